"""Moved to report/figures.py."""
