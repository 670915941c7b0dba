"""From the records of cameras to a count of visitors."""
