"""From a column with one value per sample to a partition, true classes, or something to colour by."""

import shlex
import unicodedata
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, UNLABELLED, Array
from unispace.base.errors import InputError, first_few
from unispace.io.columns import MISSING, is_padded
from unispace.io.values import Rows, as_column, as_text, parse_number

# How R, pandas, databases and spreadsheets write a missing value.
_NOT_AVAILABLE = frozenset({"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL"})


class _Distinct:
    """A column's distinct values as tidy text, with None for a null, and each row's position among them."""

    def __init__(self, column: Rows) -> None:
        self._column = column
        values = column.values.astype(np.float64 if column.values.dtype.kind == "f" else object)
        try:
            self.codes, distinct = pd.factorize(values, use_na_sentinel=False)
        except TypeError as error:
            raise InputError(f"{column.source}: expected one number or name per sample") from error
        self.texts = [None if pd.isna(value) else _tidy(as_text(value)) for value in distinct.tolist()]
        is_text = any(isinstance(value, str | bytes) for value in distinct.tolist())
        self.keeps_text = is_text and not column.from_text

    @cached_property
    def are_numbers(self) -> bool:
        """Whether every value is a number or a missing one. NA beside None, or beside 007, is a name."""
        missing = {text for text in self.texts if text and _is_missing_number(text)}
        present = [text for text in self.texts if text and text not in missing]
        if len(missing) > 1 or (missing and any(map(is_padded, present))):
            return False
        return all(parse_number(text) is not None for text in present)

    def is_gap(self, text: str | None) -> bool:
        """Whether a value of a column that may have gaps stands for one."""
        if not text or text == "nan":
            return True
        return text in _NOT_AVAILABLE and (self._column.from_text or self.are_numbers)

    def refuse(self, code: int, cause: str) -> InputError:
        row = int(np.argmax(self.codes == code))
        line = "" if self._column.line_of is None else f" (line {self._column.line_of(row)})"
        competing = self._column.read_as.competing_column
        way_out = f". If {competing!r} is the partition, give --labels {shlex.quote(competing)}." if competing else ""
        return InputError(f"{self._column.source}: the label in row {row + 1}{line} {cause}{way_out}")

    def whole_numbers(self, texts: list[str | None]) -> list[str | None]:
        """Spell 2.0 and 2e0 as 2. A name such as 007 stays as it is."""
        spelled = list(texts)
        for code, text in enumerate(texts):
            if text is None or (text.isascii() and text.lstrip("+-").isdigit()):
                continue
            number = float(text)
            if not number.is_integer():
                if self.keeps_text:  # as the subclusters 1.1 and 1.10 of a categorical are
                    return texts
                raise self.refuse(code, f"is {text}, which is not a whole number")
            spelled[code] = str(int(number))
        return spelled

    def numbered(self, texts: list[str | None], code_of_none: int) -> Rows:
        """The rows numbered by the sorted order of their names."""
        names = sorted({text for text in texts if text is not None})
        numbers = {name: number for number, name in enumerate(names)}
        codes = np.array([code_of_none if text is None else numbers[text] for text in texts], dtype=np.int64)
        if self.keeps_text or not all(map(_is_plain_integer, names)):
            typed_names = np.array(names, dtype=object)
        else:
            typed_names = np.array([int(name) for name in names], dtype=np.int64)
        return replace(self._column, values=codes[self.codes], names=typed_names, line_of=None)

    def count(self, texts: set[str | None]) -> int:
        """How many rows hold one of `texts`."""
        matches = np.array([text in texts for text in self.texts])
        return int(np.count_nonzero(matches[self.codes]))


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def _is_missing_number(text: str) -> bool:
    return text.lower() in MISSING


def _is_plain_integer(text: str) -> bool:
    digits = text.removeprefix("-")
    return digits.isdecimal() and len(digits) < 19 and str(int(text)) == text


def partition_of(column: Rows) -> Rows:
    """Number the clusters. The label -1, and a missing value among numbers, become NOISE."""
    distinct = _Distinct(column)
    # A clustering that failed as a whole is left out like any other with one cluster, and stops no sweep.
    texts: list[str | None] = [None] if distinct.texts == [""] else distinct.texts
    notes = column.notes
    are_numbers = distinct.are_numbers
    for code, text in enumerate(texts):
        if text == "" or (text is None and not are_numbers):
            raise distinct.refuse(code, "is empty; use -1 for a sample in no cluster")
    if are_numbers:
        missing = {text for text in texts if text is None or _is_missing_number(text)}
        if missing:
            spellings = first_few(sorted(text or "NA" for text in missing))
            notes += (
                f"{column.source}: {distinct.count({*missing, ''}):,} labels are missing ({spellings}), "
                "so those samples count as noise.",
            )
        texts = distinct.whole_numbers([None if text in missing else text for text in texts])
    # scikit-learn's HDBSCAN numbers its clusters from 0, and gives -2 for infinite values and -3 for missing ones.
    negative = {text for text in texts if text and text.startswith("-")} - {str(NOISE)}
    if are_numbers and negative and negative <= {"-2", "-3"} and "0" in texts:
        notes += (f"The labels {first_few(sorted(negative))} count as noise, as they do in scikit-learn's HDBSCAN.",)
        texts = [None if text in negative else text for text in texts]
    clusters = distinct.numbered([None if text == str(NOISE) else text for text in texts], NOISE)
    return replace(clusters, notes=notes)


def classes_of(column: Rows) -> Rows:
    """Number the classes or batches. A sample without one gets UNLABELLED."""
    distinct = _Distinct(column)
    texts = [None if distinct.is_gap(text) else text for text in distinct.texts]
    notes = column.notes
    if spelled := {text for text in distinct.texts if text and distinct.is_gap(text)}:
        count = distinct.count({*spelled})
        notes += (f"{column.source}: {first_few(sorted(spelled))} is taken as a gap, in {count:,} rows.",)
    if all(text is None or (parse_number(text) is not None and not _is_missing_number(text)) for text in texts):
        texts = distinct.whole_numbers(texts)
    return replace(distinct.numbered(texts, UNLABELLED), notes=notes)


def named_classes(column: Rows) -> Rows:
    """As `classes_of` for labels that were typed in: any text is a name, but for the #N/A of a failed lookup."""
    distinct = _Distinct(column)
    texts = [None if text in ("", "#N/A") else text for text in distinct.texts]
    classes = distinct.numbered(texts, UNLABELLED)
    notes = [
        f"{column.source}: {name!r} is taken as the name of a class. Leave a label empty where it is unknown."
        for name in sorted({text for text in texts if text and text.lower() in MISSING})
    ]
    cells = {cell for cell in column.values.tolist() if isinstance(cell, str)}
    if padded := sorted(cell for cell in cells if _tidy(cell) and cell != _tidy(cell) and _tidy(cell) in cells):
        notes.append(f"{column.source}: the spaces around {first_few(padded)} are dropped.")
    return replace(classes, notes=(*column.notes, *notes))


def truth_of(column: Rows, is_partial: bool = False) -> Rows:
    """As `classes_of`, and -1 is a gap too, unless it is a class as in -1 and 1, or -2, -1 and 0."""
    classes = classes_of(column)
    assert classes.names is not None
    names = [str(name) for name in classes.names]
    is_class = names == ["-1", "1"] if is_partial else len(names) <= 2
    if [name for name in names if name.startswith("-")] != [str(NOISE)] or is_class:
        return classes
    gap = names.index(str(NOISE))
    is_gap = classes.values == gap
    values = np.where(is_gap, UNLABELLED, classes.values - (classes.values > gap))
    note = f"{column.source}: -1 is taken as a gap, in {is_gap.sum():,} rows. If it is a class, give it another name."
    return replace(classes, values=values, names=np.delete(classes.names, gap), notes=(*classes.notes, note))


def own_values(column: Rows) -> Array:
    """The values as the user means them: numbers with NaN for a gap, or else text with None."""
    if column.names is not None:
        return np.array([*column.names.tolist(), None], dtype=object)[np.maximum(column.values, -1)]
    if column.values.dtype.kind in "iufb":
        return column.values
    distinct = _Distinct(column)
    texts = [None if distinct.is_gap(text) else text for text in distinct.texts]
    present = [text for text in texts if text is not None]
    has_padding = any(map(is_padded, present))
    if distinct.keeps_text or has_padding or any(parse_number(text) is None for text in present):
        values = np.array(texts, dtype=object)
    else:
        values = np.asarray(pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce"))
    return np.asarray(values[distinct.codes])


def same_partition(one: Array, other: Array) -> bool:
    """Whether two columns group the rows alike, under any names."""
    one_codes, other_codes = (pd.factorize(values.ravel().astype(str))[0] for values in (one, other))
    return np.array_equal(one_codes, other_codes)


def as_labels(given: Any, source: str) -> Rows:
    """A partition from an array, a list, a Series or a tensor."""
    return given if isinstance(given, Rows) else partition_of(as_column(given, source))
