"""Moved to datasets.samples."""

from unispace.datasets.samples import FROM_BUILTIN, FROM_SUBFOLDERS, DataSource

__all__ = ["FROM_BUILTIN", "FROM_SUBFOLDERS", "DataSource"]
