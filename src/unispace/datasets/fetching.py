"""Moved to datasets.builtin."""

from unispace.datasets.builtin import fetch

__all__ = ["fetch"]
