"""From a user's YAML file to one validated, frozen `Experiment`."""
