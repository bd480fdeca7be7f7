"""Moved to runs.listings."""

from unispace.runs.listings import find_runs, select_runs

__all__ = ["find_runs", "select_runs"]
