"""Moved to io.arrays."""

from unispace.io.arrays import open_npz

__all__ = ["open_npz"]
