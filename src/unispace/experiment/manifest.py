"""Moved to `outline`."""

from unispace.experiment.outline import SweepPlan
from unispace.experiment.outline import read_outline as read_published_manifest

__all__ = ["SweepPlan", "read_published_manifest"]
