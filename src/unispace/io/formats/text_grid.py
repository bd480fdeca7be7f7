"""From a delimited text file to cells: its delimiter, where its table starts, and its columns of text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from unispace.base.errors import InputError
from unispace.base.limits import require_sample_count
from unispace.io.formats.text_bytes import read_text
from unispace.io.names import LABEL_NAMES, is_id_name, plain_name
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.text_numbers import has_decimal_comma, is_number
from unispace.io.values import parse_number

# Commas come late, because they are also a decimal mark.
_DELIMITERS = "\t;|, "
_NO_DELIMITER = "\x1f"
_ROWS_TO_SNIFF = 60
_BLOCK_BYTES = 2**24
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_DECLARED_DELIMITER = re.compile(rb'"?sep=([ -~\t])"?(?=[\r\n])')  # Excel's hint
_KNOWN_NAMES = frozenset({"id", "ids", "barcode", "cell_id", "sample_id", "run", "view_1", *LABEL_NAMES})

# One cell may hold a whole vector.
csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))


class Line(NamedTuple):
    number: int
    cells: list[str]
    start: int
    """Its first byte."""

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))


class TextGrid:
    """`head` is the table's first rows, without titles and blank lines, and `width` its number of columns."""

    def __init__(self, path: Path, options: ReadOptions = NO_OPTIONS, start_only: bool = False) -> None:
        self._path = path
        self._content, self.encoding = read_text(path, options, start_only)
        self._has_short_rows = False
        if declared := _DECLARED_DELIMITER.match(self._content):
            self._content = self._content[declared.end() :]
            self.delimiter = declared[1].decode()
        else:
            self.delimiter = next(filter(self._splits_rows, _DELIMITERS), _NO_DELIMITER)
        if options.is_partial and self._find_form():
            return
        self.head = self._first_lines(self.delimiter)
        if not self.head:
            raise InputError(f"{path}: is empty")
        self._n_fields = _usual_width(self.head)
        # Spreadsheets pad rows with empty columns.
        self.width = max(_filled_width(line) for line in self.head if len(line.cells) == self._n_fields)
        while len(self.head) > 1 and self._starts_with_title():
            del self.head[0]

    def _find_form(self) -> bool:
        """Look for the header of to_label.csv, below which rows may end early."""
        for delimiter in ",;\t":
            lines = self._first_lines(delimiter)
            for place, line in enumerate(lines):
                if {"id", "label"} <= set(map(plain_name, line.cells)):
                    self.delimiter, self.head, self._has_short_rows = delimiter, lines[place:], True
                    self._n_fields = self.width = _filled_width(line)
                    return True
        return False

    @property
    def header(self) -> list[str]:
        """The first row, read as column names."""
        cells = [cell.strip() for cell in self.head[0].cells]
        if len(cells) == self._n_fields - 1 == self.width - 1:  # R leaves out the heading of its row names
            cells = ["", *cells]
        return [*cells, *[""] * self.width][: self.width]

    @cached_property
    def filled(self) -> list[int]:
        """The positions of the columns that have anything in their first rows."""
        used = {position for line in self.head for position, cell in enumerate(line.cells) if cell.strip()}
        return sorted(used.intersection(range(self.width)))

    @cached_property
    def sample(self) -> list[list[str]]:
        """The cells of `head` in those columns."""
        padded = ([*line.cells, *[""] * self.width] for line in self.head)
        return [[cells[position].strip() for position in self.filled] for cells in padded]

    def rows(self, skip: int = 0, keep_blank: bool = False) -> Iterator[Line]:
        """The table's rows after the first `skip`, each with `width` cells. `columns` is faster."""
        lines = (line for line in self._lines(self.delimiter) if line.number >= self.head[0].number)
        if len(self.head) == skip and self.width > 1:
            # Blank rows are padding, unless they are all there is: then every value was NaN, as after a divergence.
            lines = (line for line in lines if len(line.cells) > 1 or not line.is_blank)
        elif not keep_blank:
            lines = (line for line in lines if not line.is_blank)
        for count, line in enumerate(islice(lines, skip, None)):
            require_sample_count(count + 1, str(self._path))
            is_short = len(line.cells) < self.width and not self._has_short_rows
            if not line.is_blank and (is_short or _filled_width(line) > self.width):
                raise InputError(
                    f"{self._path}: line {line.number} has {len(line.cells)} fields where the others have "
                    f"{self.width}. Is the file truncated, or does it end in a footer?"
                )
            yield line._replace(cells=[*line.cells, *[""] * self.width][: self.width])

    def columns(self, skip: int) -> list[pa.ChunkedArray]:
        """The cells of the rows after the first `skip`, as text."""
        table = self._parse(self.head[skip].start) if skip < len(self.head) else None
        if table is None:
            # Only a walk through the lines can name a faulty one, or even out their spaces and padding.
            cells = [line.cells for line in self.rows(skip)]
            return [pa.chunked_array([[row[position] for row in cells]], pa.string()) for position in range(self.width)]
        require_sample_count(len(table), str(self._path))
        return list(table.columns)

    def _parse(self, start: int) -> pa.Table | None:
        """None unless every row has the same fields."""
        if f'{self.delimiter} "'.encode() in self._content[start : start + _BLOCK_BYTES // 256]:
            return None
        names = [str(position) for position in range(self._n_fields)]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(self._content)[start:]),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
                arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if not all(compute.all(_is_blank(padding)).as_py() for padding in table.columns[self.width :]):
            return None
        return _without_blank_rows(table.select(range(self.width)))

    def _lines(self, delimiter: str) -> Iterator[Line]:
        """Every row of the file, split as it is read."""
        end = 0

        def texts() -> Iterator[str]:
            nonlocal end
            for match in _LINE.finditer(self._content):
                end = match.end()
                yield match[0].decode().strip() if delimiter == " " else match[0].decode()

        reader = csv.reader(texts(), delimiter=delimiter, skipinitialspace=True)
        start = 0
        try:
            for cells in reader:
                yield Line(reader.line_num, cells, start)
                start = end
        except csv.Error as error:
            raise InputError(f"{self._path}: line {reader.line_num} cannot be read: {error}") from error

    def _first_lines(self, delimiter: str) -> list[Line]:
        return list(islice((line for line in self._lines(delimiter) if not line.is_blank), _ROWS_TO_SNIFF))

    def _splits_rows(self, delimiter: str) -> bool:
        """Whether `delimiter` makes a table of the first rows."""
        if self._content.find(delimiter.encode(), 0, _BLOCK_BYTES) < 0:
            return False
        head = self._first_lines(delimiter)
        width = _usual_width(head) if head else 0
        if delimiter == "," and width == 2 and _is_one_column_with_commas(head):
            return False
        if width < 2 or delimiter != " ":
            return width >= 2
        # Spaces also stand inside labels, such as "T cell". Columns start with an id or a number.
        firsts = [line.cells[0] for line in head if len(line.cells) == width][1:]
        if any(cell.startswith(("[", "(")) for cell in firsts):
            return False
        return len(set(firsts)) == len(firsts) or all(parse_number(cell) is not None for cell in firsts)

    def _starts_with_title(self) -> bool:
        """Whether the first row of `head` stands above the table: a title, a comment, or names of column groups."""
        cells = self.head[0].cells
        filled = [cell for cell in cells if cell.strip()]
        is_comment = cells[0].startswith("# ")
        if self.width == 1:
            header_follows = any(plain_name(line.cells[0]) in ("labels", "label") for line in self.head[1:4])
            return header_follows or is_comment or len(filled) > 1
        if is_comment or len(cells) not in (self._n_fields, self._n_fields - 1):
            return not any(map(is_number, filled[:2]))
        if _names_known_columns(self.head[1].cells) and not _names_known_columns(cells):  # group names above a header
            return not any(map(is_number, filled))
        if len(filled) != 1 or not cells[0].strip() or is_number(cells[0]):
            return False
        # With two columns, a lone cell may also be R's header for one named column.
        return self.width > 2 or len(cells) > 1 or is_id_name(self.head[1].cells[0])


def _is_one_column_with_commas(head: list[Line]) -> bool:
    """Such as 0,25 or the subcluster 1,0 below a single name. As R's row names, the first parts could not repeat."""
    split = [line.cells for line in head if len(line.cells) == 2]
    are_numbers = all(has_decimal_comma(",".join(cells)) for cells in split)
    return len(split) < len(head) and are_numbers and len({cells[0] for cells in split}) < len(split)


def _names_known_columns(cells: list[str]) -> bool:
    names = [plain_name(cell) for cell in cells if cell.strip()]
    return len(names) > 1 and not any(map(is_number, names)) and bool(_KNOWN_NAMES.intersection(names))


def _is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return compute.equal(compute.utf8_trim_whitespace(cells), "")


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blank = _is_blank(table.column(0))
    for cells in table.columns[1:]:
        if not compute.any(blank).as_py():
            return table
        blank = compute.and_(blank, _is_blank(cells))
    return table.filter(compute.invert(blank))


def _usual_width(lines: list[Line]) -> int:
    # On a tie the later rows win: titles and R's short header come first.
    return Counter(len(line.cells) for line in reversed(lines)).most_common(1)[0][0]


def _filled_width(line: Line) -> int:
    """The number of cells up to the last that is not blank."""
    return next(width for width in range(len(line.cells), 0, -1) if line.cells[width - 1].strip())
