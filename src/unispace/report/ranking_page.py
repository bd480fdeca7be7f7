"""Moved to report/page.py."""

from unispace.report.page import notebook_summary as notebook_summary
