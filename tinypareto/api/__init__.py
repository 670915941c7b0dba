"""The public functions, one for each command. Each module imports only what its own commands need."""
