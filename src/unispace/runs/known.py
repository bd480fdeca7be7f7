"""Labels that the user knows for some of the samples."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from unispace.base.arrays import UNLABELLED, Array
from unispace.base.errors import InputError, first_few
from unispace.io.columns import counts_up
from unispace.io.formats import is_path, open_file, split_key
from unispace.io.labels import named_classes, truth_of
from unispace.io.names import TRUTH_NAMES, plain_name
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.values import Rows, as_column, id_texts
from unispace.runs.alignment import ABSENT, look_up, require_same_accents, with_ids_restored


def read_known(given: Any, samples: Rows | None, options: ReadOptions = NO_OPTIONS) -> Rows:
    """The known classes of `samples`, numbered from 0 with UNLABELLED elsewhere, with their `names` and `notes`.

    `given` is FILE[:COLUMN], `{id: class}`, an array, a Series, or a column that was read already.
    Where the samples have no ids, their ids are the row numbers from 0. Without `samples`, they are those listed.
    """
    listed = _with_one_spelling(_listed_classes(given, samples, options))
    if samples is None:
        ids = None if listed.ids is None else pd.unique(listed.ids)
        samples = Rows(listed.values if ids is None else ids, listed.source, ids)
    ids = np.arange(len(samples)).astype(str).astype(object) if samples.ids is None else samples.ids
    listed = with_ids_restored(listed, replace(samples, ids=ids))
    rows, notes = _sample_rows(listed, samples, ids.tolist())
    values = np.full(len(samples), UNLABELLED, dtype=np.int64)
    is_used = (listed.values != UNLABELLED) & (rows != ABSENT)
    values[rows[is_used]] = listed.values[is_used]
    assert listed.names is not None
    if (disputed := rows[is_used][values[rows[is_used]] != listed.values[is_used]]).size:
        entries = np.flatnonzero(is_used & (rows == disputed[0]))
        assert listed.ids is not None
        raise InputError(
            f"{listed.source}: gives {listed.ids[entries[0]]!r} the classes "
            f"{first_few(dict.fromkeys(listed.names[listed.values[entries]]))}{_places(listed, entries)}. Keep one."
        )
    if not is_used.any():
        others = listed.read_as.ignored
        advice = f" If they are in another column ({first_few(others)}), name it as FILE:COLUMN." if others else ""
        notes.append(f"{listed.source}: has no label filled in, so no known labels are used.{advice}")
    is_known = values != UNLABELLED
    used, values[is_known] = np.unique(values[is_known], return_inverse=True)
    return replace(
        listed, values=values, ids=samples.ids, names=listed.names[used], line_of=None, notes=(*listed.notes, *notes)
    )


def _listed_classes(given: Any, samples: Rows | None, options: ReadOptions) -> Rows:
    """One class for each entry of `given`, whose ids may repeat."""
    source = "the known labels"
    if isinstance(given, Mapping):
        cells = np.fromiter(given.values(), dtype=object, count=len(given))
        if all(isinstance(cell, Real) for cell in cells):  # scikit-learn's -1 for no label, as in an array
            cells[cells == -1] = None
        return named_classes(Rows(cells, source, id_texts(list(given))))
    if is_path(given):
        path, key = split_key(given)
        file = open_file(path, replace(options.for_other_files, is_partial=True))
        column = file.column(key, samples, ("known", *TRUTH_NAMES))
        if [plain_name(name) for name in (*column.read_as.ids, column.read_as.column)] == ["id", "label"]:
            return replace(named_classes(column), line_of=column.line_of)
    elif isinstance(given, Rows):
        if given.names is not None:
            return given
        column = given
    elif isinstance(given, pd.DataFrame) and {"id", "label"} <= set(given.columns):
        return named_classes(Rows(given["label"].to_numpy(object), source, id_texts(given["id"].tolist())))
    elif isinstance(given, pd.Series | pd.DataFrame):
        column = replace(as_column(given.to_numpy(), source), ids=id_texts(given.index.to_flat_index().tolist()))
    else:
        column = as_column(given, source)
    return replace(truth_of(column, is_partial=True), line_of=column.line_of)


def _with_one_spelling(classes: Rows) -> Rows:
    """Names that differ only in case become one class, under the commonest spelling."""
    assert classes.names is not None
    counts = Counter(classes.values.tolist())
    spellings: dict[str, list[int]] = defaultdict(list)
    for number, name in enumerate(classes.names):
        spellings[str(name).casefold()].append(number)
    values = classes.values.copy()
    notes = list(classes.notes)
    for numbers in spellings.values():
        if len(numbers) > 1:
            usual = max(numbers, key=counts.__getitem__)
            values[np.isin(values, numbers)] = usual
            notes.append(
                f"{classes.source}: {first_few(classes.names[numbers])} differ only in case, "
                f"and are taken as one class, {classes.names[usual]!r}."
            )
    return replace(classes, values=values, notes=tuple(notes))


def _sample_rows(listed: Rows, samples: Rows, ids: list[str]) -> tuple[Array, list[str]]:
    """The sample of each entry, and notes on how they were matched."""
    is_whole = len(listed) == len(samples)
    if listed.ids is None:
        if not is_whole:
            raise InputError(
                f"{listed.source}: has {len(listed):,} rows and no ids, but there are {len(samples):,} samples. "
                "Give one row for each sample, or the columns id and label."
            )
        return look_up(samples, listed), []
    row_of = {unicodedata.normalize("NFC", name): row for row, name in enumerate(ids)}
    names = [unicodedata.normalize("NFC", name) for name in listed.ids]
    rows = np.array([row_of.get(name, ABSENT) for name in names], dtype=np.int64)
    if (rows != ABSENT).all():
        return rows, []
    require_same_accents(listed, samples)
    has_no_match = (rows == ABSENT).all()
    if is_whole and ((samples.ids is None and has_no_match) or (counts_up(names) and (has_no_match or counts_up(ids)))):
        return look_up(samples, replace(listed, ids=None)), []  # only one side has ids of its own

    unknown = np.flatnonzero((rows == ABSENT) & (listed.values != UNLABELLED))
    if not unknown.size:
        return rows, []
    if len(np.unique(rows[rows != ABSENT])) == len(samples):
        return rows, [f"{listed.source}: lists every sample, and {unknown.size:,} others that are passed over."]
    known_ids = f"row numbers from 0 to {len(ids) - 1}" if samples.ids is None else f"such as {first_few(ids, 3)}"
    is_rounded = re.fullmatch(r"[\d.,]+E\+\d+", names[unknown[0]])
    advice = " A spreadsheet has rounded them: import the column as text." if is_rounded else ""
    raise InputError(
        f"{listed.source}: no sample has the id {first_few(listed.ids[unknown])}{_places(listed, unknown)}. "
        f"The samples' ids are {known_ids}.{advice}"
    )


def _places(listed: Rows, entries: Array) -> str:
    unit, place = ("row", lambda entry: entry + 1) if listed.line_of is None else ("line", listed.line_of)
    numbers = ", ".join(str(place(int(entry))) for entry in entries[:5])
    return f" ({unit}{'s' * (len(entries) > 1)} {numbers}{', ...' * (len(entries) > 5)})"
