"""A KerasTuner build function as a space."""
