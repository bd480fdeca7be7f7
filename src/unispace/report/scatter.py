"""Moved to report/drawing.py."""

from unispace.report.drawing import sample_rows as sample_rows
from unispace.report.drawing import to_plane as to_plane
