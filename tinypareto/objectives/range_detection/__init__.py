"""Where people are along a radar's range axis (González Navarro, 2022)."""
