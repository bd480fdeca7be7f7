"""Moved to datasets.views."""

from unispace.datasets.views import row_names

__all__ = ["row_names"]
