"""The schedule, the memory and the costs of a network that is compiled to C. None needs weights."""
