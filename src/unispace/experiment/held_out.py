"""Moved to `chosen`."""

from unispace.experiment.chosen import held_out_scores

__all__ = ["held_out_scores"]
