"""Families of networks, and the space of choices that leads to a `Candidate`."""
