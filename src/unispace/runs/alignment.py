"""Putting the rows of several files in one order: by id where there are ids, else by position."""

import re
import shlex
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import UNLABELLED, Array
from unispace.base.errors import InputError, first_few
from unispace.io.columns import ROW_INDEX, UNNAMED_COLUMN, counts_up, may_group_thousands, written_number
from unispace.io.labels import own_values
from unispace.io.names import is_saved_index, natural_key
from unispace.io.values import Rows
from unispace.runs.run import embedding_fault

ABSENT = -1
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]+")
# From here on a spreadsheet writes 1E+11 for a number that it has rounded.
_FIRST_ROUNDED = 10**11
_Order = tuple[str, ...]
"""An input's ids, in the order of its rows."""


class Alignment(NamedTuple):
    positions: list[Array | slice]
    """Which rows to take from each input."""
    ids: Array | None
    dropped: frozenset[str] = frozenset()
    """The ids that some input lacks."""


class OverlookedIds:
    """Stops where a column that was not taken for ids lists the same numbers in two files, in different orders."""

    def __init__(self) -> None:
        self._first_with: dict[str, Rows] = {}

    def check(self, *tables: Rows) -> None:
        """Take in the parts of one run, or one other input."""
        coordinates = {name for rows in tables for name in rows.read_as.coordinates}
        for rows in tables:
            for name in sorted(rows.possible_ids.keys() - coordinates):
                first = self._first_with.setdefault(name, rows)
                is_used = name in rows.read_as.ids and name in first.read_as.ids
                if not is_used and _is_reordered(rows.possible_ids[name], first.possible_ids[name]):
                    raise InputError(
                        f"{rows.source}: {name!r} holds the same numbers as in {first.source}, in another order. If "
                        f"they are the sample ids, give --ids {shlex.quote(name)}; --ids none matches rows by position."
                    )


def _is_reordered(one: Array, other: Array) -> bool:
    return not np.array_equal(one, other) and np.array_equal(np.sort(one), np.sort(other))


def align(tables: Sequence[Rows], common_samples: bool | None = None, follow_first: bool = False) -> Alignment:
    """Match the rows of several inputs, or say why they cannot be matched.

    Parameters
    ----------
    tables : the inputs, with or without ids
    common_samples : keep the shared ids instead of refusing ids that differ. None where the user has no such switch.
    follow_first : the first input sets the order. Otherwise the most usual order does, whichever input comes first.
    """
    orders = _orders(tables)
    distinct = list(dict.fromkeys(order for order in orders if order is not None))
    if len(distinct) <= 1:
        _require_equal_lengths(tables)
        if None in (orders[:1] if follow_first else orders):
            for rows in tables:
                _require_rows_in_place(rows, tables[orders.index(None)])
        ids = tables[orders.index(distinct[0])].ids if distinct else None
        return Alignment([slice(None)] * len(tables), ids)

    id_sets = {order: frozenset(order) for order in distinct}
    for order in distinct[1:]:
        require_same_accents(tables[orders.index(order)], tables[orders.index(distinct[0])])
    if not common_samples:
        way_out = "" if common_samples is None else ", or keep only the shared rows with --common-samples"
        with_ids = [(rows.source, id_sets[order]) for rows, order in zip(tables, orders, strict=True) if order]
        _require_equal_ids(with_ids, way_out)
    if None in orders:
        raise InputError(
            f"{tables[orders.index(None)].source}: has no sample ids, and the files that do have them list "
            "different rows or another order, so its rows cannot be matched. Save it with ids too."
        )
    shared = frozenset.intersection(*id_sets.values())
    if not shared:
        examples = "; ".join(first_few(order, 2) for order in distinct[:3])
        raise InputError(f"{tables[0].source}: no sample id is in every input. Their ids start {examples}")
    shared_orders = [tuple(name for name in order or () if name in shared) for order in orders]
    wanted = list(shared_orders[0] if follow_first else _most_usual(shared_orders))
    positions = [pd.Index(list(order or ())).get_indexer(wanted) for order in orders]
    ids = np.asarray(tables[0].ids)[positions[0]]
    return Alignment(positions, ids, frozenset.union(*id_sets.values()) - shared)


def _most_usual(orders: list[_Order]) -> _Order:
    """On a tie the ids are sorted, so that the order of the inputs plays no part."""
    ranked = Counter(orders).most_common(2)
    is_tie = len(ranked) > 1 and ranked[0][1] == ranked[1][1]
    return tuple(sorted(orders[0], key=natural_key)) if is_tie else ranked[0][0]


def look_up(samples: Rows, other: Rows, may_lack: bool = False) -> Array:
    """Each sample's row in `other`, which may have more. With `may_lack`, ABSENT for those that it has not."""
    wanted, available = _orders([samples, other])
    if other.ids is None and samples.is_reordered:
        raise InputError(
            f"{other.source}: has no sample ids, and the runs list different rows or another order, "
            "so its rows cannot be matched. Save it with ids too."
        )
    if wanted is None or available is None:
        _require_equal_lengths([samples, other])
        if wanted is None:
            _require_rows_in_place(other, samples)
        return np.arange(len(samples))
    positions: Array = pd.Index(list(available)).get_indexer(list(wanted))
    n_found = np.count_nonzero(positions != ABSENT)
    if n_found < len(wanted):
        require_same_accents(other, samples)
    # Row numbers that fit only in part probably count from 1 in one file and from 0 in the other.
    shifted = n_found < len(available) and (counts_up(wanted) or counts_up(available))
    if n_found < len(wanted) and (not may_lack or not n_found or shifted):
        _require_equal_ids([(samples.source, frozenset(wanted)), (other.source, frozenset(available))], "")
    return positions


def _require_rows_in_place(rows: Rows, without_ids: Rows) -> None:
    """Stop where a table's ids are row numbers out of order. It may have been sorted since, or shuffled before."""
    ids = rows.ids.tolist() if rows.ids is not None and rows.read_as.ids else []
    if all(map(str.isdecimal, ids)) and not counts_up(ids) and counts_up(sorted(ids, key=int)):
        raise InputError(
            f"{rows.source}: its ids are row numbers in another order ({first_few(ids, 3)}), and there are no ids in "
            f"{without_ids.source}. If they number those rows, sort it by them. If both list the samples in the same "
            "order, give --ids none."
        )


def with_ids_restored(other: Rows, samples: Rows) -> Rows:
    """Spell its ids as the samples do, where a spreadsheet or R saved them as numbers: 007 as 7, 100000 as 1E+05."""
    if other.ids is None or samples.ids is None:
        return other
    listed, wanted = other.ids.tolist(), samples.ids.tolist()
    lacking, unknown = set(wanted).difference(listed), set(listed).difference(wanted)
    heading = "".join(other.read_as.ids)
    is_index = heading in (ROW_INDEX, UNNAMED_COLUMN) or is_saved_index(heading)
    if not lacking or not unknown or (is_index and counts_up(listed)):
        return other
    by_number = sorted((number, name) for name in wanted if (number := written_number(name)) is not None)
    found = {name: _saved_from(name, by_number) for name in unknown}
    n_claims = Counter(found.values())
    restored = {name: sample for name, sample in found.items() if sample in lacking and n_claims[sample] == 1}
    if not restored:
        return other
    example = min(restored)
    note = f"{other.source}: its ids were saved as numbers, so {example!r} is taken as {restored[example]!r}."
    ids = np.array([restored.get(name, name) for name in listed], dtype=object)
    return replace(other, ids=ids, notes=(*other.notes, note))


def _saved_from(cell: str, by_number: list[tuple[Decimal, str]]) -> str | None:
    """The id that has the value of `cell`, unless another could have been rounded to it."""
    number = written_number(cell)
    if number is None or may_group_thousands(cell):
        return None
    last_place = int(number.as_tuple().exponent)
    may_be_rounded = last_place > 0 and (not cell[1].isalpha() or number >= _FIRST_ROUNDED)
    margin = Decimal(10) ** last_place / 2 if may_be_rounded else 0
    start = bisect_left(by_number, number - margin, key=itemgetter(0))
    end = bisect_right(by_number, number + margin, key=itemgetter(0))
    return by_number[start][1] if end - start == 1 and by_number[start][0] == number else None


def require_same_accents(one: Rows, other: Rows) -> None:
    """Stop where ids fail to match only in their letters beyond ASCII, and a file was not Unicode."""
    encodings = one.read_as.encodings + other.read_as.encodings
    if not encodings or one.ids is None or other.ids is None:
        return
    ours, theirs = set(_composed(one.ids)), set(_composed(other.ids))
    outlines = {_BEYOND_ASCII.sub("?", name): name for name in sorted(theirs - ours)}
    for name in sorted(ours - theirs):
        if partner := outlines.get(_BEYOND_ASCII.sub("?", name)):
            raise InputError(
                f"{one.source}: its sample ids differ from those of {other.source}, as {name!r} does from {partner!r}. "
                f"A file that is not UTF-8 was read as {encodings[0]}. Name its encoding with --encoding, "
                "such as cp1250 for Central European text or cp1251 for Cyrillic."
            )


def _orders(tables: Sequence[Rows]) -> list[_Order | None]:
    """Each input's ids in a form that can be compared. None where its rows go by position."""
    return _without_mere_row_numbers([None if rows.ids is None else _composed(rows.ids) for rows in tables])


def _composed(ids: Array) -> _Order:
    """macOS stores an accent apart from its letter, and that is still the same id."""
    order = tuple(ids.tolist())
    if "".join(order).isascii():
        return order
    composed = tuple(unicodedata.normalize("NFC", name) for name in order)
    return composed if len(set(composed)) == len(order) else order


def _without_mere_row_numbers(orders: list[_Order | None]) -> list[_Order | None]:
    """pandas numbers rows from 0 and R from 1. Beside other kinds of id, such numbers are positions."""
    distinct = {order for order in orders if order is not None}
    counters = {order for order in distinct if counts_up(order)}
    others_are_numbers = any(all(map(str.isdigit, order)) for order in distinct - counters)
    one_start = len({order[0] for order in counters}) == 1
    if others_are_numbers or (distinct == counters and one_start):
        return orders
    return [None if order in counters else order for order in orders]


def _require_equal_lengths(tables: Sequence[Rows]) -> None:
    usual = Counter(len(rows) for rows in tables).most_common(1)[0][0]
    model = next(rows for rows in tables if len(rows) == usual)
    for rows in tables:
        if len(rows) != usual:
            hints = [f"In {table.source}, {table.hint}." for table in (rows, model) if table.hint]
            for table, other in ((rows, model), (model, rows)):
                if table.values.shape[1:] == (len(other),):
                    hints.append(f"{table.source} looks transposed: samples belong in rows.")
            mismatch = (
                f"{rows.source}: has {len(rows):,} rows, but {model.source} has {usual:,}, "
                f"so row {min(len(rows), usual) + 1} has no partner."
            )
            raise InputError(" ".join([mismatch, *hints]))


def _require_equal_ids(id_sets: list[tuple[str, frozenset[str]]], way_out: str) -> None:
    usual = Counter(ids for _, ids in id_sets).most_common(1)[0][0]
    model = next(source for source, ids in id_sets if ids == usual)
    for source, ids in id_sets:
        differences = [
            f"{verb} {len(odd):,} ({first_few(sorted(odd, key=natural_key), 3)})"
            for verb, odd in (("lacks", usual - ids), ("adds", ids - usual))
            if odd
        ]
        if differences:
            raise InputError(
                f"{source}: its sample ids differ from those of {model}: it {' and '.join(differences)}. "
                f"Correct the ids{way_out}."
            )


def aligned_truth(truth: Rows, samples: Rows) -> Rows:
    """The true classes in the order of `samples`. As all that follow, it never decides which samples are ranked."""
    positions, notes = _positions_with_gaps(truth, samples, "They count as unlabelled.")
    values = np.where(positions == ABSENT, UNLABELLED, truth.values[positions])
    if (values == UNLABELLED).all():
        raise InputError(f"{truth.source}: has no label for any of the samples")
    return replace(_without_unused_names(truth, values), notes=notes)


def aligned_batch(batch: Rows, samples: Rows) -> Rows:
    batch = with_ids_restored(batch, samples)
    values = batch.values[look_up(samples, batch)]
    gaps = np.flatnonzero(values == UNLABELLED)
    if len(gaps):
        first = f"row {gaps[0] + 1}" if samples.ids is None else repr(samples.ids[gaps[0]])
        raise InputError(
            f"{batch.source}: gives no batch for {len(gaps):,} of {len(values):,} samples, first for {first}. "
            "Every sample needs one; name a batch of their own for those, such as `unknown`."
        )
    return _without_unused_names(batch, values)


def aligned_covariate(column: Rows, samples: Rows) -> Rows:
    """With the user's own values, and NaN or None for a gap."""
    positions, notes = _positions_with_gaps(column, samples, "They get no colour.")
    values = own_values(column)[positions]
    if (positions == ABSENT).any():
        is_number = values.dtype.kind in "iuf"
        values = values.astype(float if is_number else object)
        values[positions == ABSENT] = np.nan if is_number else None
    return Rows(values, column.source, notes=notes)


def aligned_raw(raw: Rows, samples: Rows) -> Rows:
    positions = look_up(samples, raw)
    values = raw.values if np.array_equal(positions, np.arange(len(raw))) else raw.values[positions]
    if fault := embedding_fault(values, "data"):
        raise InputError(f"{raw.source}: cannot serve as the raw space: {fault[1]}")
    return replace(raw, values=values)


def _positions_with_gaps(other: Rows, samples: Rows, consequence: str) -> tuple[Array, tuple[str, ...]]:
    """Each sample's row in `other`, and the notes on `other`, with one on the samples that it lacks."""
    other = with_ids_restored(other, samples)
    positions = look_up(samples, other, may_lack=True)
    absent = positions == ABSENT
    if samples.ids is None or not absent.any():
        return positions, other.notes
    lacking = f"lacks {absent.sum():,} of the {len(absent):,} samples ({first_few(samples.ids[absent], 3)})"
    return positions, (*other.notes, f"{other.source}: {lacking}. {consequence}")


def _without_unused_names(classes: Rows, values: Array) -> Rows:
    """`classes` with other values, numbered 0, 1, ... again."""
    labelled = values != UNLABELLED
    renumbered = values.astype(np.int64)
    used, renumbered[labelled] = np.unique(values[labelled], return_inverse=True)
    return replace(classes, values=renumbered, names=used if classes.names is None else classes.names[used])
