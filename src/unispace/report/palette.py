"""Moved to report/drawing.py."""

from unispace.report.drawing import BLUE as BLUE
from unispace.report.drawing import GREY as GREY
from unispace.report.drawing import VERMILION as VERMILION
from unispace.report.drawing import cluster_colours as cluster_colours
