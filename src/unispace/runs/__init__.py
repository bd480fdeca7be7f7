"""Runs and sweeps: their types, their checks, and the files that hold them."""
