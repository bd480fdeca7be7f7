"""Moved to report/page.py."""

from unispace.report.page import environment as environment
from unispace.report.page import render as render
