"""Moved to datasets.description."""

from unispace.datasets.description import dataset_warnings

__all__ = ["dataset_warnings"]
