"""Files as users keep them, read into arrays."""
