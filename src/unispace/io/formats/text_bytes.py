"""From a text file's bytes, packed or not, to UTF-8."""

import codecs
import gzip
import re
from pathlib import Path
from typing import NamedTuple

import chardet

from unispace.base.errors import InputError
from unispace.base.limits import MAX_SAMPLES, require_memory, require_sample_count
from unispace.io.formats.contract import pickle_error, reading
from unispace.io.options import CODE_PAGES, ReadOptions

_UTF_8 = ("ascii", "utf-8", "utf-8-sig")
_UNICODE = (*_UTF_8, "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CHUNK_BYTES = 2**22
_START_BYTES = 2**16
# Titles and the header are no samples. The exact count is checked once the rows are parsed.
_SPARE_LINES = 1000
# The bytes, the text, the parsed cells and the numbers are all held for a moment.
_MEMORY_PER_BYTE = 5
_DOS_END_OF_FILE = b"\x1a"


class Text(NamedTuple):
    utf_8: bytes
    encoding: str | None
    """The file's own, where that is not UTF-8."""


def read_text(path: Path, options: ReadOptions, start_only: bool = False) -> Text:
    """With `start_only`, enough to see a header, which may end in the middle of a line."""
    content = _read_up_to_limit(path, start_only).rstrip(_DOS_END_OF_FILE)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: is a workbook or a zip archive, not text. Export it as CSV.")
    if re.match(rb"\x80[\x02-\x05]", content):
        raise pickle_error(path)
    encoding = _encoding_of(content, options)
    if encoding is None:
        raise InputError(f"{path}: is not text in an encoding that can be detected. If it is text, give --encoding.")
    try:
        text = content.decode(encoding, "ignore" if start_only else "strict").removeprefix(
            "\N{ZERO WIDTH NO-BREAK SPACE}"
        )
    except UnicodeError as error:
        raise InputError(f"{path}: is not text in {encoding} ({error}). Name its encoding with --encoding.") from error
    name = codecs.lookup(encoding).name
    if name in _UTF_8 and not start_only:
        return Text(content.removeprefix(codecs.BOM_UTF8), None)
    return Text(text.encode("utf-8", "replace"), None if name in _UTF_8 else name)


def _encoding_of(content: bytes, options: ReadOptions) -> str | None:
    """A named code page leaves Unicode files as they are, since a spreadsheet's file often lies beside a program's."""
    named = options.encoding and codecs.lookup(options.encoding).name
    if named and named not in CODE_PAGES:
        return named
    candidates = (*_UNICODE, named) if named else (*_UNICODE, *options.code_pages)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=candidates, no_match_encoding=None)
    return found["encoding"] or named


def _read_up_to_limit(path: Path, start_only: bool) -> bytes:
    """Stops as soon as the file has too many rows, or would not fit in memory."""
    chunks = []
    n_line_ends = 0
    next_count = MAX_SAMPLES + _SPARE_LINES
    with reading(path), path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        if start_only:
            return stream.read(_START_BYTES)
        while chunk := stream.read(_CHUNK_BYTES):
            chunks.append(chunk)
            needed = _MEMORY_PER_BYTE * sum(map(len, chunks))
            require_memory(needed, f"{path}, read as text,", "Save it as .npy or Parquet.")
            n_line_ends += chunk.count(b"\n") or chunk.count(b"\r")
            if n_line_ends > next_count:
                require_sample_count(_count_rows(b"".join(chunks)) - _SPARE_LINES, str(path))
                next_count = 2 * n_line_ends
    return b"".join(chunks)


def _count_rows(content: bytes) -> int:
    """Without blank lines, and without the line ends inside a cell, as where numpy printed a vector into one."""
    unquoted = re.sub(rb'"[^"]*"', b"_", content)
    return sum(1 for _ in re.finditer(rb"[^\s\0,;][^\r\n]*", unquoted))
