"""Errors, files, threads and compilation: what every layer may use."""
