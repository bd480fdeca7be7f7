"""Moved to io.arrays."""

from unispace.io.arrays import open_for_reading

__all__ = ["open_for_reading"]
