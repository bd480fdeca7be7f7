"""Moved to report/comparison.py."""

from unispace.report.comparison import Differences as Differences
from unispace.report.comparison import differences as differences
from unispace.report.comparison import overlaps as overlaps
