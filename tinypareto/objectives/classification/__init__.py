"""One class a sample."""
