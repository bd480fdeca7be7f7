"""Moved to report/drawing.py."""

from unispace.report.drawing import cluster_tree as cluster_tree
