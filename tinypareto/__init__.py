"""Hardware-aware neural architecture search for small devices."""
