"""Moved to `supplement`."""

from unispace.study.supplement import Trial

__all__ = ["Trial"]
