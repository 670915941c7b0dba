"""The search: what to train next, on which worker, and when to stop."""
