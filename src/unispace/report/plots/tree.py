"""Moved to report/figures.py."""

from unispace.report.figures import tree_figure as tree_figure
