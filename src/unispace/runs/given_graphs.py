"""Moved to runs.sweep."""

from unispace.runs.sweep import with_neighbour_graphs

__all__ = ["with_neighbour_graphs"]
