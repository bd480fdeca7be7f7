"""Moved to datasets.builtin."""

from unispace.datasets.builtin import find_files, open_builtin

__all__ = ["find_files", "open_builtin"]
