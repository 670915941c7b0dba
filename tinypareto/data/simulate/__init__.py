"""Simulated radar recordings."""
