"""Moved to report/comparison.py."""

from unispace.report.comparison import LOWER_IS_BETTER as LOWER_IS_BETTER
from unispace.report.comparison import part_title as part_title
from unispace.report.comparison import ranking_columns as ranking_columns
