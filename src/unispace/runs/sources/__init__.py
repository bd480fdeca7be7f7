"""Moved to runs.listings."""
