"""Moved to report/figures.py."""

from unispace.report.figures import space_figure as space_figure
