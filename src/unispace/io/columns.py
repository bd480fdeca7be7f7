"""One column of a table from any format: the kind of its values, and numbers as people spell them."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from unispace.base.arrays import Array
from unispace.io.csv_files import unguarded
from unispace.io.names import EMBEDDING_NAMES, plain_name
from unispace.io.values import as_text, parse_number

MISSING = (
    *("", "na", "nan", "n/a", "n.a.", "#n/a", "<na>", "null", "none", "missing", "\\n", "?", ".", "-", "--"),
    *("\N{EN DASH}", "\N{EM DASH}", "#num!", "#div/0!", "#value!", "#null!"),
)
"""In lower case."""
ROW_INDEX = "the row index"
UNNAMED_COLUMN = "the unnamed column"
_MINUS_SIGN = "\N{MINUS SIGN}"
_DECIMAL_COMMA = re.compile(rf"[+\-{_MINUS_SIGN}]?\d*,\d+([eE][+-]?\d+)?")
_CURRENCY = r"(?:\s?(?:[A-Z]{0,2}\$|[€£¥₹₩₽]|USD|EUR|GBP|CHF)\s?)?"
# As a spreadsheet shows it: -$1,200.50, (0.78), 12 % or 3,50 €.
_FORMATTED = re.compile(
    rf"(?P<bracket>{_CURRENCY}\()?(?P<sign>[+-]?){_CURRENCY}(?P<inner_sign>-?)(?P<digits>[.,]?\d(?:[\d.,'\s]*\d)?)"
    rf"{_CURRENCY}(?P<percent>\s?%)?(?(bracket)\))"
)
_CELLS_SAMPLED = 200
_CELLS_GLANCED_AT = 3
# A list as Python, JSON, numpy, torch or R prints it. The group is what stands between the brackets.
_VECTOR = re.compile(r"\s*(?:(?:tensor|array)\()?(?:\[+|\{|c?\()([^\[\]{}]*?)(?:\]+[^\[\]]*|[})])\s*")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(|\)")


def read_number(cell: str, decimal_comma: bool) -> float | None:
    """NaN for a missing value, None for text."""
    text = cell.strip().replace(_MINUS_SIGN, "-")
    if text.lower() in MISSING:
        return float("nan")
    if decimal_comma:
        return None if "." in text else parse_number(text.replace(",", "."))
    return parse_number(text)


def _read_formatted(cell: str, decimal_comma: bool) -> float | None:
    """As `read_number`, and also with a currency, thousands separators, a per cent sign, or brackets for minus."""
    plain = read_number(cell, decimal_comma)
    match = _FORMATTED.fullmatch(cell.strip().replace(_MINUS_SIGN, "-"))
    if plain is not None or match is None:
        return plain
    group, point = (r"[.'\s]", ",") if decimal_comma else (r"[,'\s]", r"\.")
    if not re.fullmatch(rf"(?:\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)(?:{point}\d+)?", match["digits"]):
        return None
    number = float(re.sub(group, "", match["digits"]).replace(",", ".")) / (100 if match["percent"] else 1)
    return -number if match["bracket"] or "-" in match["sign"] + match["inner_sign"] else number


def is_number(cell: str) -> bool:
    """With either decimal mark. A missing value counts as one."""
    return read_number(cell, decimal_comma=False) is not None or has_decimal_comma(cell)


def is_meant_as_number(cell: str) -> bool:
    return is_number(cell) or any(_read_formatted(cell, decimal_comma) is not None for decimal_comma in (False, True))


def counts_up(cells: Sequence[str]) -> bool:
    """From 0, as pandas numbers rows and columns, or from 1, as R does."""
    if not cells or cells[0] not in ("0", "1"):
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, start=int(cells[0])))


def is_padded(cell: str) -> bool:
    """Such as 007, which is a name rather than a number."""
    return bool(re.fullmatch(r"\s*0[0-9]+\s*", cell))


def may_group_thousands(cell: str) -> bool:
    """Such as 1,200 or 1.200."""
    return bool(re.fullmatch(r"\W?[1-9]\d{0,2}[.,]\d{3}", cell))


def written_number(cell: str) -> Decimal | None:
    """With either decimal mark. Its exponent tells the place of the last digit that was written."""
    is_numeral = re.fullmatch(r"-?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]{1,3})?", cell)
    return Decimal(cell.replace(",", ".")) if is_numeral else None


def _is_exact_float(cell: str) -> bool:
    number = written_number(cell.strip())
    has_decimals = "." in cell or ("," in cell and not may_group_thousands(cell))
    return number is not None and has_decimals and int(number.as_tuple().exponent) <= 0


def has_decimal_comma(cell: str) -> bool:
    return bool(_DECIMAL_COMMA.fullmatch(cell.strip()))


class Kind(Enum):
    EMPTY = auto()
    WHOLE = auto()
    FRACTIONAL = auto()
    VECTOR = auto()
    TEXT = auto()
    OTHER = auto()


class UnreadableCell(ValueError):
    """A cell of a coordinate that holds no number."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


class Column:
    """A column whose file states its type, as Parquet and a DataFrame do."""

    def __init__(self, name: str, cells: pa.Array | pa.ChunkedArray, is_index: bool = False) -> None:
        self.name = name
        self.is_index = is_index
        """The file marks it as the row index."""
        self._is_categorical = pa.types.is_dictionary(cells.type)
        self._cells = _plain(cells)

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def title(self) -> str:
        return self.name or (ROW_INDEX if self.is_index else UNNAMED_COLUMN)

    @cached_property
    def kind(self) -> Kind:
        stored = self._cells.type
        if pa.types.is_null(stored):
            return Kind.EMPTY
        if _holds_numbers(stored) and not self._is_categorical:
            return _kind_of(self.numbers())
        if pa.types.is_list(stored) or pa.types.is_large_list(stored) or pa.types.is_fixed_size_list(stored):
            return Kind.VECTOR if _holds_numbers(stored.value_type) else Kind.OTHER
        if pa.types.is_nested(stored):
            return Kind.OTHER
        return Kind.VECTOR if self._has_printed_vectors() else Kind.TEXT

    @property
    def is_plain(self) -> bool:
        """Whether each cell holds one value."""
        return self.kind not in (Kind.VECTOR, Kind.OTHER)

    @property
    def is_numeric(self) -> bool:
        return self.kind in (Kind.WHOLE, Kind.FRACTIONAL)

    @property
    def has_integers(self) -> bool:
        """Whether its numbers are written as 1, 2, 3 rather than as 1.0, 2.0, 3.0."""
        return bool(pa.types.is_integer(self._cells.type)) and self.kind is Kind.WHOLE

    @cached_property
    def n_distinct(self) -> int:
        if pa.types.is_string(self._cells.type) or pa.types.is_large_string(self._cells.type):
            return len(self._cells.unique())
        return len(pd.unique(self.values()))

    @property
    def is_unique(self) -> bool:
        return self.n_distinct == len(self)

    @property
    def counts_rows(self) -> bool:
        return counts_up([str(cell).strip() for cell in self.values().tolist()])

    def values(self) -> Array:
        """The cells as the file has them, with None or NaN for a null."""
        if self._cells.null_count and pa.types.is_integer(self._cells.type):
            return np.array(self._cells.to_pylist(), dtype=object)
        return np.asarray(self._cells.to_numpy(zero_copy_only=False))

    def as_ids(self) -> Array:
        return self.values()

    def as_labels(self) -> Array:
        return self.values()

    def numbers(self) -> Array:
        """One number a row, with NaN for a missing one."""
        if pa.types.is_floating(self._cells.type) or (
            pa.types.is_integer(self._cells.type) and not self._cells.null_count
        ):
            return self.values()
        if _holds_numbers(self._cells.type) or pa.types.is_null(self._cells.type):
            return np.asarray(self._cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        cells = [as_text(cell) for cell in self.values()]
        row = next((row for row, cell in enumerate(cells) if not is_number(cell)), 0)
        cause = " as text, not as a number" if is_number(cells[row]) else ", which is not a number"
        raise UnreadableCell(row, f"holds {cells[row]!r}{cause}")

    def vectors(self) -> Array:
        """One list of numbers a row. A missing list becomes a row of NaN."""
        rows = [_parse_vector(cell, row) if isinstance(cell, str) else cell for row, cell in enumerate(self.values())]
        width = Counter(len(vector) for vector in rows if vector is not None).most_common(1)
        usual = width[0][0] if width else 1
        for row, vector in enumerate(rows):
            if vector is not None and len(vector) != usual:
                raise UnreadableCell(row, f"holds {len(vector):,} numbers where the others have {usual:,}")
        return np.stack([np.full(usual, np.nan) if vector is None else vector for vector in rows])

    def _sample(self, size: int = _CELLS_SAMPLED) -> list[str]:
        """Some cells from all over the column, without the missing ones."""
        rows = np.unique(np.linspace(0, len(self) - 1, min(len(self), size), dtype=np.int64))
        cells = map(as_text, self._cells.take(rows).to_pylist())
        return [cell for cell in cells if cell.strip().lower() not in MISSING]

    def _has_printed_vectors(self) -> bool:
        sample = self._sample()[:_CELLS_GLANCED_AT]
        if not sample:
            return False
        if plain_name(self.name) in EMBEDDING_NAMES and all(map(_is_bare_vector, sample)):
            return True
        return all(map(is_printed_vector, sample))


class TextColumn(Column):
    """A column of a text file, whose type shows only in its cells."""

    def __init__(self, name: str, cells: pa.Array | pa.ChunkedArray, number: int, decimal_comma: bool) -> None:
        if compute.any(compute.starts_with(cells, "'")).as_py():  # as unispace writes what could be a formula
            cells = pa.array(map(unguarded, cells.to_pylist()), pa.string())
        super().__init__(name, cells)
        self.number = number
        """Its place in the line, from 1."""
        self._decimal_comma = decimal_comma

    @cached_property
    def kind(self) -> Kind:
        if self._clean_numbers is not None:
            kind = _kind_of(self._clean_numbers)
            return Kind.TEXT if kind is Kind.WHOLE and any(map(is_padded, self._sample())) else kind
        if self._has_printed_vectors():
            return Kind.VECTOR
        # A stray word does not turn numbers into text: it is reported if the column is used.
        sample = self._sample()
        if sum(map(is_meant_as_number, sample)) <= len(sample) / 2:
            return Kind.TEXT
        readable = [_read_formatted(cell, self._has_comma) for cell in sample]
        has_fractions = any(number is not None and number % 1 for number in readable)
        n_words = len({cell for cell in sample if not is_meant_as_number(cell)})
        if not has_fractions and n_words > max(2, len(sample) / 10):
            return Kind.TEXT  # codes, such as the tickets 113803 and PC 17599
        return Kind.FRACTIONAL if has_fractions or not any(readable) else Kind.WHOLE

    @property
    def has_integers(self) -> bool:
        return self.kind is Kind.WHOLE and all(cell.strip().lstrip("-").isdigit() for cell in self._sample())

    def as_ids(self) -> Array:
        """Whole numbers that were saved as 7.0 or 7.000e+00 become 7. 1.23457E+11 has lost digits, and stays."""
        saved_as_floats = self.kind is Kind.WHOLE and all(map(_is_exact_float, self._sample()))
        return self._clean_numbers if saved_as_floats and self._clean_numbers is not None else self.values()

    def as_labels(self) -> Array:
        """A spreadsheet's 1,0 is the number 1.0. scanpy's 1,0 beside 1,1 are the names of subclusters."""
        if not self._decimal_comma:
            return self.values()
        distinct = {cell.strip() for cell in self._cells.unique().to_pylist()}
        subclusters = [cell for cell in distinct if re.fullmatch(r"\d+,[1-9]\d*", cell)]
        are_names = bool(subclusters) and all(f"{cell.split(',')[0]},0" in distinct for cell in subclusters)
        if are_names or not all(map(is_number, distinct)):
            return self.values()
        return np.asarray(compute.replace_substring(self._cells, ",", ".").to_numpy(zero_copy_only=False))

    def numbers(self) -> Array:
        if self._clean_numbers is not None:
            return self._clean_numbers
        cells = self.values().tolist()
        numbers = [_read_formatted(cell, self._has_comma) for cell in cells]
        if None in numbers:
            row = numbers.index(None)
            mark = " with a decimal comma, like the others" if self._decimal_comma else ""
            raise UnreadableCell(row, f"holds {cells[row]!r}, which is not a number{mark}")
        return np.array(numbers, dtype=np.float64)

    @cached_property
    def _has_comma(self) -> bool:
        """As its decimal mark: in the whole file, or in amounts such as 3,50 €, which can be read in no other way."""
        amounts = [cell for cell in self._sample() if not is_number(cell) and is_meant_as_number(cell)]
        return self._decimal_comma or any(_read_formatted(cell, decimal_comma=False) is None for cell in amounts)

    @cached_property
    def _clean_numbers(self) -> Array | None:
        """None unless every cell is a number or a missing value."""
        cells = self._cells
        glanced = self._sample(_CELLS_GLANCED_AT)
        if glanced and all(cell.lower() in ("true", "false") for cell in glanced):  # 1 and 0, as in Parquet
            with suppress(pa.ArrowInvalid):
                return np.asarray(cells.cast(pa.bool_()).cast(pa.float64()).to_numpy(zero_copy_only=False))
        if not all(map(is_meant_as_number, glanced)):
            return None
        if self._decimal_comma:
            # A point is no decimal mark here, so it must fail to convert.
            cells = compute.replace_substring(compute.replace_substring(cells, ".", "?"), ",", ".")
        with suppress(pa.ArrowInvalid):
            return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
        cells = compute.replace_substring(compute.utf8_trim_whitespace(cells), _MINUS_SIGN, "-")
        missing = compute.is_in(compute.utf8_lower(cells), pa.array(MISSING))
        with suppress(pa.ArrowInvalid):
            return np.asarray(compute.if_else(missing, "nan", cells).cast(pa.float64()).to_numpy(zero_copy_only=False))
        return None


def _plain(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Categories as their values, and extension types, such as tensors and intervals, as they are stored."""
    if pa.types.is_dictionary(cells.type):
        whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        cells = whole.dictionary_decode()
    return cells.cast(cells.type.storage_type) if isinstance(cells.type, pa.BaseExtensionType) else cells


def _holds_numbers(stored: pa.DataType) -> bool:
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(stored) for check in checks)


def _kind_of(numbers: Array) -> Kind:
    finite = np.isfinite(numbers)
    if not finite.any():
        return Kind.EMPTY
    return Kind.FRACTIONAL if (finite & (numbers != np.floor(numbers))).any() else Kind.WHOLE


def _vector_parts(cell: str) -> list[str] | None:
    match = _VECTOR.fullmatch(cell)
    return None if match is None else re.split(r"[\s,;]+", _NUMPY_SCALAR.sub("", match[1]).strip(" \r\n,"))


def is_printed_vector(cell: str) -> bool:
    parts = None if is_meant_as_number(cell) else _vector_parts(cell)
    return parts is not None and bool(parts[0]) and read_number(parts[0], decimal_comma=False) is not None


def _is_bare_vector(cell: str) -> bool:
    """Numbers without brackets around them, which only a column's name can vouch for."""
    return not is_meant_as_number(cell) and len(_vector_parts(f"[{cell}]") or ()) > 1 and is_printed_vector(f"[{cell}]")


def _parse_vector(cell: str, row: int) -> Array | None:
    if cell.strip().lower() in MISSING:
        return None
    parts = _vector_parts(cell) or _vector_parts(f"[{cell}]") or [cell]
    if "..." in parts:
        raise UnreadableCell(row, "holds a list that was cut short with `...` when it was saved. Save it as Parquet")
    numbers = [read_number(part, decimal_comma=False) for part in parts]
    if None in numbers:
        raise UnreadableCell(row, f"holds {cell[:60]!r}, which is not a list of numbers")
    return np.array(numbers)
