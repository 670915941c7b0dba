"""Following people from one sample of a sequence to the next."""
