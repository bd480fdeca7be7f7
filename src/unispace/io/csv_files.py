"""The CSV files that unispace writes: UTF-8, one header row, and inert in a spreadsheet."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from unispace.io.files import write_text

# Leading quotes are matched too, so that the guard can be undone without ambiguity.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+\-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+\-]?[0-9]+)?")
_QUOTED_OR_LINE_END = re.compile(r'("[^"]*")|\r\n')


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    """A cell of one of our own files, as it was before it was made inert."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(table: pd.DataFrame) -> str:
    """A table without its index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guarded = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        guarded[column] = pd.Series(map(_guard, table[column]), index=table.index, dtype=object)
    # The csv module quotes a carriage return only if the line terminator has one.
    text = guarded.rename(columns=_guard).to_csv(index=False, lineterminator="\r\n")
    return _QUOTED_OR_LINE_END.sub(lambda match: match[1] or "\n", text)


def write_csv(target: Path, table: pd.DataFrame) -> None:
    write_text(target, csv_text(table))


def read_own_csv(path: Path, numeric: Collection[str]) -> pd.DataFrame:
    """Undo `write_csv`. Columns outside `numeric` stay text, so a run called `NA` or `007` survives."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False).rename(columns=unguarded)
    for column in table:
        if column in numeric:
            table[column] = table[column].map(lambda cell: float(cell or "nan")).astype(float)
        else:
            table[column] = table[column].map(unguarded).astype(object)
    return table
