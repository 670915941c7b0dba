"""A space of the user's own: layers written in YAML."""
