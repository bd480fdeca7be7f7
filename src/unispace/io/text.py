"""CSV, TSV and similar files: from bytes to text, from text to a grid of cells, and from the grid to a table."""

import codecs
import csv
import gzip
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from unispace.base.errors import InputError, first_few
from unispace.base.limits import MAX_SAMPLES, require_memory, require_sample_count
from unispace.io.columns import (
    MISSING,
    TextColumn,
    counts_up,
    has_decimal_comma,
    is_meant_as_number,
    is_number,
    is_printed_vector,
    may_group_thousands,
)
from unispace.io.files import file_errors, pickle_error
from unispace.io.names import (
    BATCH_NAMES,
    LABEL_NAMES,
    NEUTRAL_NAMES,
    TRUTH_NAMES,
    indicated_partition,
    is_id_name,
    is_partition_name,
    is_placeholder,
    placeholder,
    plain_name,
)
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.table import Table
from unispace.io.values import Rows, parse_number

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_BLOCK_BYTES = 2**24
_START_BYTES = 2**16
# Titles and the header are no samples. The exact count is checked once the rows are parsed.
_SPARE_LINES = 1000
# The bytes, the text, the parsed cells and the numbers are all held for a moment.
_MEMORY_PER_BYTE = 5

# Commas come late, because they are also a decimal mark.
_DELIMITERS = "\t;|, "
_NO_DELIMITER = "\x1f"
_ROWS_TO_SNIFF = 60
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_DECLARED_DELIMITER = re.compile(rb'"?sep=([ -~\t])"?(?=[\r\n])')  # Excel's hint
_SPACED_NUMBERS = re.compile(r"\s*-?[\d.]+ +-?[\d.]+ ")
_KNOWN_NAMES = frozenset({"id", "ids", "barcode", "cell_id", "sample_id", "run", "view_1", *LABEL_NAMES})
# R calls a lone vector x or V1.
_USUAL_HEADINGS = (*TRUTH_NAMES, *BATCH_NAMES, "x", "v1", "leiden", "louvain", "text", "sentence")

# One cell may hold a whole vector.
csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))


def _read_text(path: Path, encoding: str | None, start_only: bool) -> tuple[bytes, str | None]:
    """The file as UTF-8, and its own encoding if that is another. `start_only` reads enough to see a header."""
    content = _read_up_to_limit(path, start_only).rstrip(b"\x1a")  # DOS's end of file
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: is a workbook or a zip archive, not text. Export it as CSV, or call it .xlsx.")
    if re.match(rb"\x80[\x02-\x05]", content):
        raise pickle_error(path)
    # Code pages cannot be told apart from a few words, so there is one candidate: the user's, or the Western one.
    other = encoding or "cp1252"
    try:
        found = chardet.detect(
            content, max_bytes=len(content) + 1, include_encodings=(*_UNICODE, other), no_match_encoding=other
        )
        name = codecs.lookup(found["encoding"] or other).name
        text = content.decode(name, "ignore" if start_only else "strict")
    except ValueError as error:
        raise InputError(f"{path}: is not text in {other} ({error}). Name its encoding with --encoding.") from error
    return text.removeprefix("\ufeff").encode("utf-8", "replace"), None if name in _UNICODE[:3] else name


def _read_up_to_limit(path: Path, start_only: bool) -> bytes:
    """Stops as soon as the file has too many rows, or would not fit in memory."""
    chunks = []
    n_line_ends = 0
    next_count = MAX_SAMPLES + _SPARE_LINES
    with file_errors(path), path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        if start_only:
            return stream.read(_START_BYTES)
        while chunk := stream.read(_BLOCK_BYTES // 4):
            chunks.append(chunk)
            needed = _MEMORY_PER_BYTE * sum(map(len, chunks))
            require_memory(needed, f"{path}, read as text,", "Save it as .npy or Parquet.")
            n_line_ends += chunk.count(b"\n") or chunk.count(b"\r")
            if n_line_ends > next_count:  # blank lines, and line ends inside a cell, are no rows
                rows = re.finditer(rb"[^\s\0,;][^\r\n]*", re.sub(rb'"[^"]*"', b"_", b"".join(chunks)))
                require_sample_count(sum(1 for _ in rows) - _SPARE_LINES, str(path))
                next_count = 2 * n_line_ends
    return b"".join(chunks)


def _read_workbook(path: Path) -> bytes:
    """Its one sheet as CSV, so that titles and headers are found as in any other table."""
    with file_errors(path), warnings.catch_warnings(action="ignore"):  # of styles that openpyxl does not know
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    filled = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    if len(filled) > 1:
        raise InputError(
            f"{path}: has the sheets {first_few(filled)}. Save the one that you mean as a file of its own."
        )
    return "".join(sheet.to_csv(header=False, index=False) for sheet in filled.values()).encode()


class Line(NamedTuple):
    number: int
    cells: list[str]
    start: int
    """Its first byte."""

    @property
    def filled_width(self) -> int:
        """The number of cells up to the last that is not blank."""
        return next((width for width in range(len(self.cells), 0, -1) if self.cells[width - 1].strip()), 0)


@dataclass(frozen=True)
class Grid:
    """A file's cells, before it is known whether the first row is a header."""

    source: str
    content: bytes
    """As UTF-8."""
    encoding: str | None
    """Of the file, if that is another."""
    delimiter: str
    head: list[Line]
    """The table's first rows, without titles and blank lines."""
    titles: list[Line]
    """The lines above them."""
    n_fields: int
    """In a usual line."""
    width: int
    """Without the empty columns with which spreadsheets pad their rows."""
    is_form: bool = False
    """It was filled in by hand, so its rows may end early."""

    @property
    def header(self) -> list[str]:
        """The first row, read as column names."""
        cells = [cell.strip() for cell in self.head[0].cells]
        if len(cells) == self.n_fields - 1 == self.width - 1:  # R leaves out the heading of its row names
            cells = ["", *cells]
        return self._padded(cells)

    @cached_property
    def filled(self) -> list[int]:
        """The positions of the columns that have anything in their first rows."""
        used = {position for line in self.head for position, cell in enumerate(line.cells) if cell.strip()}
        return sorted(used.intersection(range(self.width)))

    @cached_property
    def sample(self) -> list[list[str]]:
        """The cells of `head` in those columns."""
        padded = (self._padded(line.cells) for line in self.head)
        return [[cells[position].strip() for position in self.filled] for cells in padded]

    @cached_property
    def decimal_commas(self) -> list[str]:
        """The numbers of `head` that have a comma, if that is the file's decimal mark."""
        cells = [cell.strip() for line in self.head for cell in line.cells]
        with_comma = [cell for cell in cells if "," in cell and has_decimal_comma(cell)]
        if not with_comma or any(re.fullmatch(r"-?\d{1,3}(,\d{3}){2,}", cell) for cell in cells):
            return []
        with_point = [cell for cell in cells if "." in cell and is_number(cell)]
        if self.delimiter == ";" and all(map(may_group_thousands, with_point)):
            return with_comma
        return with_comma if len(with_comma) > len(with_point) else []

    def rows(self, skip: int = 0, keep_blank: bool = False) -> Iterator[Line]:
        """The table's rows after the first `skip`, each with `width` cells. `columns` is faster."""
        lines = (
            line for line in _lines(self.content, self.delimiter, self.source) if line.number >= self.head[0].number
        )
        if len(self.head) == skip and self.width > 1:
            # Blank rows are padding, unless they are all there is: then every value was NaN, as after a divergence.
            lines = (line for line in lines if len(line.cells) > 1 or line.filled_width)
        elif not keep_blank:
            lines = (line for line in lines if line.filled_width)
        for count, line in enumerate(islice(lines, skip, None)):
            require_sample_count(count + 1, self.source)
            is_short = len(line.cells) < self.width and not self.is_form
            if line.filled_width > (0 if is_short else self.width):
                is_doubled = not is_short and self.delimiter == "\t" and "" in line.cells
                cause = "Are some tabs doubled" if is_doubled else "Is the file truncated, or does it end in a footer"
                cause = "Is its label in the wrong column" if self.is_form else cause
                raise InputError(
                    f"{self.source}: line {line.number} has {len(line.cells)} fields where the others have "
                    f"{self.width}. {cause}?"
                )
            yield line._replace(cells=self._padded(line.cells))

    def columns(self, with_header: bool) -> list[pa.ChunkedArray]:
        """The cells as text. The file is parsed once, whichever the first row turns out to be."""
        if with_header:
            return self._below_first_row
        # Below a lone row, lines of bare delimiters are padding.
        below = [cells if len(self.head) > 1 else cells[:0] for cells in self._below_first_row]
        require_sample_count(len(below[0]) + 1, self.source)
        first = next(self.rows()).cells
        return [
            pa.chunked_array([[cell], *cells.chunks], pa.string()) for cell, cells in zip(first, below, strict=True)
        ]

    @cached_property
    def _below_first_row(self) -> list[pa.ChunkedArray]:
        table = self._parse(self.head[1].start) if len(self.head) > 1 else None
        if table is None:
            # Only a walk through the lines can name a faulty one, or even out their spaces and padding.
            cells = [line.cells for line in self.rows(skip=1)]
            return [pa.chunked_array([[row[position] for row in cells]], pa.string()) for position in range(self.width)]
        require_sample_count(len(table), self.source)
        return list(table.columns)

    def _padded(self, cells: list[str]) -> list[str]:
        return [*cells, *[""] * self.width][: self.width]

    def _parse(self, start: int) -> pa.Table | None:
        """None unless every row has the same fields."""
        if f'{self.delimiter} "'.encode() in self.content[start : start + _START_BYTES]:
            return None
        names = [str(position) for position in range(self.n_fields)]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.content)[start:]),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
                arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if not all(compute.all(_is_blank(padding)).as_py() for padding in table.columns[self.width :]):
            return None
        table = table.select(range(self.width))
        blank_rows = _is_blank(table.column(0))
        for cells in table.columns[1:]:
            if not compute.any(blank_rows).as_py():
                return table
            blank_rows = compute.and_(blank_rows, _is_blank(cells))
        return table.filter(compute.invert(blank_rows))


def read_grid(path: Path, options: ReadOptions = NO_OPTIONS, start_only: bool = False) -> Grid:
    """Find a file's delimiter, and where its table starts. `start_only` reads enough to see a header."""
    source = str(path)
    is_workbook = path.suffix.lower() == ".xlsx"
    content, encoding = (_read_workbook(path), None) if is_workbook else _read_text(path, options.encoding, start_only)
    if options.is_partial and (form := _read_form(content, encoding, source)):
        return form

    content, delimiter = (content, ",") if is_workbook else _find_delimiter(content, source)
    head = _first_lines(content, delimiter, source)
    if not head:
        raise InputError(f"{path}: is empty")
    titles = []
    n_fields = _usual_width(head)
    width = max(line.filled_width for line in head if len(line.cells) == n_fields)
    while len(head) > 1:
        if names := _commented_header(head, delimiter, width):
            head[0] = head[0]._replace(cells=names)
        if names or not _starts_with_title(head, delimiter, n_fields, width):
            break
        titles.append(head.pop(0))
    if width > 1 and len(head) > 1 and set(head[1].cells) - {""} == {"-"}:
        raise InputError(f"{path}: line {head[1].number} has only dashes. If it gives units, remove it.")
    return Grid(source, content, encoding, delimiter, head, titles, n_fields, width)


def _lines(content: bytes, delimiter: str, source: str) -> Iterator[Line]:
    """Every row of the file, split as it is read."""
    end = 0

    def texts() -> Iterator[str]:
        nonlocal end
        for match in _LINE.finditer(content):
            end = match.end()
            yield match[0].decode().strip() if delimiter == " " else match[0].decode()

    reader = csv.reader(texts(), delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            yield Line(reader.line_num, cells, start)
            start = end
    except csv.Error as error:
        raise InputError(f"{source}: line {reader.line_num} cannot be read: {error}") from error


def _first_lines(content: bytes, delimiter: str, source: str) -> list[Line]:
    return list(islice((line for line in _lines(content, delimiter, source) if line.filled_width), _ROWS_TO_SNIFF))


def _read_form(content: bytes, encoding: str | None, source: str) -> Grid | None:
    """None unless it has the header of to_label.csv."""
    if re.match(rb"id,label[;\r\n]", content) and re.search(rb'(?m)^(id,label|[^,;"\n]*,);', content):
        # A spreadsheet that splits at semicolons showed each line in one cell, and the labels were typed beside it.
        content = re.sub(rb",?;", b",", content)
    elif re.match(rb'[^\r\n]*"label"', content):  # R quotes all text, and writes an empty cell as a bare NA
        content = re.sub(rb"(?<=[,;\t])NA(?![^,;\t\r\n])", b"", content)
    for delimiter in ",;\t":
        lines = _first_lines(content, delimiter, source)
        for place, line in enumerate(lines):
            if {"id", "label"} <= set(map(plain_name, line.cells)):
                width = line.filled_width
                return Grid(
                    source, content, encoding, delimiter, lines[place:], lines[:place], width, width, is_form=True
                )
    return None


def _find_delimiter(content: bytes, source: str) -> tuple[bytes, str]:
    """The text with one delimiter between its fields, and that delimiter."""
    if declared := _DECLARED_DELIMITER.match(content):
        content, delimiter = content[declared.end() :], declared[1].decode()
    else:
        delimiter = next((mark for mark in _DELIMITERS if _splits_rows(content, mark, source)), _NO_DELIMITER)
    if delimiter == " ":
        content = content.replace(b"\t", b" ")
    elif delimiter == "\t" and b"\t\t" in content:
        content = _without_doubled_tabs(content)
    return content, delimiter


def _splits_rows(content: bytes, delimiter: str, source: str) -> bool:
    """Whether `delimiter` makes a table of the first rows."""
    if content.find(delimiter.encode(), 0, _BLOCK_BYTES) < 0:
        return False
    head = _first_lines(content, delimiter, source)
    width = _usual_width(head) if head else 0
    rows = [line.cells for line in head if len(line.cells) == width]
    if width < 2 or _are_sentences(head, rows, delimiter):
        return False
    firsts = [cells[0] for cells in rows]
    if delimiter == "\t" and all(_SPACED_NUMBERS.match(cell) for cell in firsts):  # any white space splits
        return False
    if delimiter == "," and width == 2 and len(rows) < len(head) and len(set(firsts)) < len(firsts):
        # Such as 0,25 or the subcluster 1,0 below a single name. R's row names could not repeat.
        return not all(has_decimal_comma(",".join(cells)) for cells in rows)
    if delimiter != " ":
        return True
    # Spaces also stand inside labels, such as "T cell". Columns start with an id or a number.
    firsts = firsts[1:]
    is_vector = any(cell.startswith(("[", "(")) for cell in firsts)
    return not is_vector and (len(set(firsts)) == len(firsts) or all(map(is_number, firsts)))


def _commented_header(head: list[Line], delimiter: str, width: int) -> list[str] | None:
    """numpy.savetxt writes its header after `# `, and leaves the header's delimiter to the user."""
    text, below = delimiter.join(head[0].cells), head[1].cells
    if not re.match(r"#(?: |[^\W\d])", text) or below[0].startswith("#"):
        return None
    splits = (text[1:].strip().split(delimiter), re.split(r"[\s,;]+", text[1:].strip()))
    names = next((names for names in splits if len(names) == width), None)
    is_data = any(cell.strip() and is_number(cell) for cell in below) and not counts_up(below)
    return names if names and is_data and not (width == 1 and " " in names[0]) else None


def _starts_with_title(head: list[Line], delimiter: str, n_fields: int, width: int) -> bool:
    """Whether the first row of `head` stands above the table: a title, a comment, or names of column groups."""
    cells = head[0].cells
    filled = [cell for cell in cells if cell.strip()]
    is_comment = delimiter.join(cells).startswith("# ")
    if width == 1:
        header_follows = any(plain_name(line.cells[0]) in NEUTRAL_NAMES for line in head[1:4])
        return header_follows or is_comment or len(filled) > 1
    if is_comment or len(cells) not in (n_fields, n_fields - 1):
        return is_comment or not any(map(is_number, filled[:2]))
    if _names_known_columns(head[1].cells) and not _names_known_columns(cells):  # group names above a header
        return not any(map(is_number, filled))
    if len(filled) != 1 or not cells[0].strip() or is_number(cells[0]):
        return False
    # With two columns, a lone cell may also be R's header for one named column.
    return width > 2 or len(cells) > 1 or is_id_name(head[1].cells[0])


def _are_sentences(head: list[Line], rows: list[list[str]], delimiter: str) -> bool:
    """Whether a delimiter only cuts prose apart. `rows` are those of `head` that have the usual width."""
    n_numeric = sum(all(map(is_meant_as_number, column)) for column in zip(*rows[len(rows) > 1 :], strict=True))
    width = len(rows[0])
    is_ragged = len(rows) < 0.8 * (len(head) - 1)
    if delimiter == " ":
        has_header = len(head[0].cells) in (width, width - 1)
        return n_numeric < (width - 1) / 2 and (is_ragged or width > 3 or not has_header)
    has_prose = all(len(" ".join(cells).split()) > width + 1 for cells in rows)
    has_ids = len({cells[0] for cells in rows if " " not in cells[0].strip()}) == len(rows)
    return not n_numeric and has_prose and not has_ids and (is_ragged or len(head[0].cells) == 1)


def _without_doubled_tabs(content: bytes) -> bytes:
    """Tabs that were doubled to line up columns, which shows if only single ones make the rows equally wide."""

    def is_rectangular(text: bytes) -> bool:
        return len({line.count(b"\t") for line in [line for line in text.splitlines() if b"\t" in line][1:]}) == 1

    if is_rectangular(content):
        return content
    single = re.sub(rb"\t+(?=[\r\n]|\Z)|(?<=\t)\t+", b"", content)
    return single if is_rectangular(single) else content


def _names_known_columns(cells: list[str]) -> bool:
    names = [plain_name(cell) for cell in cells if cell.strip()]
    return len(names) > 1 and not any(map(is_number, names)) and bool(_KNOWN_NAMES.intersection(names))


def _is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return compute.equal(compute.utf8_trim_whitespace(cells), "")


def _usual_width(lines: list[Line]) -> int:
    # On a tie the later rows win: titles and R's short header come first.
    return Counter(len(line.cells) for line in reversed(lines)).most_common(1)[0][0]


class TextFile:
    """A `DataFile` whose first row is a header or not, which can depend on what it is read for."""

    def __init__(self, path: Path, options: ReadOptions = NO_OPTIONS) -> None:
        self.grid = read_grid(path, options)
        self._options = options
        self._table = cache(partial(_table_of, self.grid, options))

    @cached_property
    def names(self) -> list[str]:
        return _column_names(self.grid, self.has_header())

    @property
    def has_labels(self) -> bool:
        """Judged by the names first, so that a log or another stray table is never parsed."""
        named = (
            is_partition_name(name) or indicated_partition(name) or name == self._options.labels for name in self.names
        )
        return any(named) and self._table(self.has_header()).has_labels

    @property
    def has_embedding(self) -> bool:
        return self.has_labels and self._table(self.has_header()).has_embedding

    def embedding(self, key: str | None = None, flatten: bool = False) -> Rows:
        grid = self.grid
        with_header = self.has_header(key)
        rows = self._table(with_header).embedding(key, flatten)
        if cell := _ambiguous_number(grid):
            raise InputError(
                f"{grid.source}: the {'comma' if ',' in cell else 'point'} in {cell!r} could mark decimals or "
                "thousands. Save it with decimal points and without thousands separators."
            )
        if not with_header:
            return replace(rows, feature_names=None)
        if counts_up(grid.sample[0]):
            hint = f"line {grid.head[0].number} was read as a header, since it counts the columns"
            return replace(rows, numbered_header=True, hint=hint)
        return rows

    def labels(self, key: str | None = None, partner: Rows | None = None) -> Rows:
        with_header = self.has_header(key, of_labels=True, partner=partner)
        return _with_hint(self._table(with_header).labels(key, partner), self.grid, with_header, partner)

    def column(
        self, key: str | None = None, partner: Rows | None = None, usual_names: Sequence[str] = TRUTH_NAMES
    ) -> Rows:
        _require_header_on_top(self.grid, partner)
        with_header = self.has_header(key, of_labels=True, partner=partner)
        return _with_gaps(self._table(with_header).column(key, partner, usual_names), self.grid, with_header, partner)

    def columns(self, partner: Rows | None = None) -> dict[str, Rows]:
        with_header = self.has_header(of_labels=True, partner=partner)
        found = self._table(with_header).columns(partner)
        return {name: _with_gaps(rows, self.grid, with_header, partner) for name, rows in found.items()}

    def has_header(self, key: str | None = None, of_labels: bool = False, partner: Rows | None = None) -> bool:
        """A first row `of_labels` may be text, or 0 and 1, as any other. Then `partner`'s ids and length decide."""
        grid, options = self.grid, self._options
        named = {key, options.labels, options.ids, *options.reserved, *options.features}
        first = grid.sample[0]
        if (key and of_labels and not is_placeholder(key)) or len(grid.head[0].cells) < grid.width:
            return True
        if any(cell in named and not is_number(cell) for cell in first):
            return True
        has_known_name = (first[0] and is_id_name(first[0])) or any(plain_name(cell) in LABEL_NAMES for cell in first)
        if len(first) > 1 and has_known_name and not _is_id(first[0], partner):
            return True
        if any(map(is_printed_vector, first)):
            return False
        if of_labels and len(first) == 1:
            return _heads_labels(grid, partner)
        if of_labels and len(first) == 2:
            return _heads_ids_and_labels(grid, partner)
        return _heads_numbers(first, grid.sample[1:])


def _column_names(grid: Grid, with_header: bool) -> list[str]:
    return grid.header if with_header else list(map(placeholder, range(grid.width)))


def _table_of(grid: Grid, options: ReadOptions, with_header: bool) -> Table:
    def line_of(row: int) -> int:
        return next(islice(grid.rows(skip=with_header), row, None)).number

    names, cells = _column_names(grid, with_header), grid.columns(with_header)
    columns = [TextColumn(names[place], cells[place], place + 1, bool(grid.decimal_commas)) for place in grid.filled]
    return Table(grid.source, columns, options, line_of, grid.encoding)


def _ambiguous_number(grid: Grid) -> str | None:
    """Such as 1,200, or 1.200 beside 700 among semicolons, where no other number shows what its mark means."""
    if grid.delimiter != ";":
        commas = grid.decimal_commas
        return commas[0] if commas and all(map(may_group_thousands, commas)) else None
    marked = [cell for cells in grid.sample for cell in cells if re.search(r"\d[.,]\d", cell) and is_number(cell)]
    if grid.decimal_commas or not all(map(may_group_thousands, marked)):
        return None
    beside_whole = (cells for cells in zip(*grid.sample[1:], strict=True) if any(map(str.isdigit, cells)))
    return next((cell for cells in beside_whole for cell in cells if cell in marked), None)


def _require_header_on_top(grid: Grid, partner: Rows | None) -> None:
    """A spreadsheet can sort the header in among the rows. Those above it would pass for titles."""
    for line in grid.titles:
        first = line.cells[0].strip()
        is_sample = first.isdigit() if partner is None or partner.ids is None else _is_id(first, partner)
        if is_sample and line.filled_width > 1:
            raise InputError(
                f"{grid.source}: line {line.number} holds a sample, but the header is below it, in line "
                f"{grid.head[0].number}. Was it sorted with the rows? Move it to the top."
            )


def _heads_numbers(first: list[str], below: list[list[str]]) -> bool:
    """Whether the `first` row of a table of numbers is a header."""
    numbers = [cell for cell in first if cell and is_number(cell)]
    words = [place for place, cell in enumerate(first) if not is_meant_as_number(cell)]
    n_words_above_numbers = sum(all(is_number(cells[place]) for cells in below) for place in words) if below else 0
    has_values = any(cell.lower() not in MISSING for cell in numbers)  # Na may be sodium
    if not numbers or n_words_above_numbers > has_values:
        return True
    if numbers == ["0"] and first[0]:  # pandas' name for a lone column, unless it is a value like those below it
        return not all(cells[first.index("0")].lstrip("-").isdecimal() for cells in below)
    if counts_up(numbers) and (len(numbers) > 1 or not first[0]):
        return True
    # Other numbers as names follow a scale as years do, or leave the corner above the ids empty.
    is_scale = _is_scale(first) and not any(map(_is_scale, below))
    return bool(below) and (is_scale or (not first[0] and not any(is_number(cells[0]) for cells in below)))


def _heads_ids_and_labels(grid: Grid, partner: Rows | None) -> bool:
    """A header is neither a known id nor a label that recurs."""
    first, *below = grid.sample
    if not first[0] or _is_id(first[0], partner):
        return not first[0]
    if first == ["0", "1"]:
        return not all(is_number(cells[0]) for cells in below)
    return not any(map(is_number, first)) and not _is_id(first[1], partner) and first[1] not in _last_column(grid)


def _heads_labels(grid: Grid, partner: Rows | None) -> bool:
    """Whether the first line of a single column is a header."""
    label = grid.sample[0][0]
    rest = _last_column(grid)
    one_too_many = partner is not None and len(rest) == len(partner)
    if is_number(label):
        return label == "0" and one_too_many and partner is not None and partner.numbered_header
    if label in rest:
        return False
    if one_too_many or plain_name(label) in _USUAL_HEADINGS or all(map(is_number, rest)):
        return True
    others_repeat = len(set(rest)) < len(rest) / 2
    if others_repeat and partner is not None and len(rest) + 1 == len(partner):
        raise InputError(
            f"{grid.source}: line {grid.head[0].number}, {label!r}, is either a header, and then a row is "
            "missing, or a cluster of one sample. Start the file with the line `labels`."
        )
    return others_repeat


def _last_column(grid: Grid) -> list[str]:
    """Below the first row."""
    return [cell.strip() for cell in grid.columns(with_header=True)[grid.filled[-1]].to_pylist()]


def _with_gaps(rows: Rows, grid: Grid, with_header: bool, partner: Rows | None) -> Rows:
    """In a file without ids, blank lines are gaps if the samples are too few without them."""
    if partner is not None and rows.ids is None and len(rows) < len(partner):
        filled = [bool(line.filled_width) for line in grid.rows(skip=with_header, keep_blank=True)]
        if len(filled) >= len(partner) and not any(filled[len(partner) :]):
            values = np.full(len(partner), "", dtype=object)
            values[filled[: len(partner)]] = rows.values
            return replace(rows, values=values, line_of=None)
    return _with_hint(rows, grid, with_header, partner)


def _with_hint(rows: Rows, grid: Grid, with_header: bool, partner: Rows | None) -> Rows:
    """Add what would explain a wrong number of rows, where they are matched by position."""
    if partner is None or len(rows) == len(partner) or (rows.ids is not None and partner.ids is not None):
        return rows
    for row, (line, following) in enumerate(pairwise(grid.rows(skip=with_header)), start=2):
        if following.number > line.number + 1:
            return replace(rows, hint=f"row {row} (line {line.number + 1}) is empty and was skipped")
    if not with_header and grid.header[0] == "0":
        return replace(rows, hint="the first line, 0, is a label or pandas' header; if a header, make it `labels`")
    return rows


def _is_scale(cells: list[str]) -> bool:
    """Whether its numbers are ordered as years or wavelengths are, and as measurements hardly are by chance."""
    numbers = np.array([number for cell in cells if (number := parse_number(cell)) is not None])
    steps = np.diff(numbers)
    is_even = len(steps) > 1 and numbers.min() >= 100 and (steps == steps[0]).all()
    return bool(((steps > 0).all() or (steps < 0).all()) and (is_even or len(numbers) >= 10))


def _is_id(cell: str, partner: Rows | None) -> bool:
    return partner is not None and partner.ids is not None and cell in partner.ids
