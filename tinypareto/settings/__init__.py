"""What every package's settings are made of: a base class, units, knobs and YAML with line numbers."""
