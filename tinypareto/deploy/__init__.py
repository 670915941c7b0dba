"""From a trained network to verified files for a device."""
