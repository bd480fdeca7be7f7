"""Moved to io.files."""

from unispace.io.files import file_errors as reading
from unispace.io.formats import DataFile

__all__ = ["DataFile", "reading"]
