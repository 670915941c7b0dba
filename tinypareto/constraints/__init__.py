"""Devices, what a network costs on them, and the limits that it must keep."""
