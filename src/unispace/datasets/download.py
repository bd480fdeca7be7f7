"""Moved to datasets.builtin."""

from unispace.datasets.builtin import Remote

__all__ = ["Remote"]
