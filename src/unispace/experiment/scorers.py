"""Moved to `config`."""

from unispace.experiment.config import index_named

__all__ = ["index_named"]
