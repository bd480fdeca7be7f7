"""Moved to report/figures.py."""

from unispace.report.figures import scores_figure as scores_figure
