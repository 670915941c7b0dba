"""Readers, splits, preprocessing and the radar simulator."""
