"""Moved to runs.listings."""

from unispace.runs.listings import find_manifest, listed_files

__all__ = ["find_manifest", "listed_files"]
