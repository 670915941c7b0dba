"""One number a sample, such as a count of people."""
