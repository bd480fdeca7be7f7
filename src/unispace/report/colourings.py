"""Moved to report/drawing.py."""

from unispace.report.drawing import find_colouring as find_colouring
