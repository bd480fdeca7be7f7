"""Truth, batch, covariates and raw data follow the samples. They never decide which are ranked, or in what order."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unispace.base.arrays import UNLABELLED, Array
from unispace.base.errors import InputError, first_few
from unispace.io.labels import own_values
from unispace.io.options import ReadOptions
from unispace.io.values import Rows
from unispace.runs.alignment import ABSENT, look_up
from unispace.runs.known import read_known
from unispace.runs.run import embedding_fault


@dataclass
class Followers:
    """Puts other inputs in the order of `rows`, and collects the notes on them."""

    rows: Rows
    reordered: bool = False
    """The runs did not all list the same rows in the same order, so only ids can match."""
    notes: list[str] = field(default_factory=list)

    def truth(self, truth: Rows) -> Rows:
        positions = self._positions(truth, may_lack="They count as unlabelled.")
        values = np.where(positions == ABSENT, UNLABELLED, truth.values[positions])
        if (values == UNLABELLED).all():
            raise InputError(f"{truth.source}: has no label for any of the samples")
        return _without_unused_names(truth, values)

    def known(self, given: Any, options: ReadOptions) -> Rows:
        known = read_known(given, self.rows, options, self.reordered)
        self.notes += known.notes
        return known

    def batch(self, batch: Rows) -> Rows:
        values = batch.values[self._positions(batch)]
        gaps = np.flatnonzero(values == UNLABELLED)
        if len(gaps):
            first = f"row {gaps[0] + 1}" if self.rows.ids is None else repr(self.rows.ids[gaps[0]])
            raise InputError(
                f"{batch.source}: gives no batch for {len(gaps):,} of {len(values):,} samples, first for {first}. "
                "Every sample needs one; name a batch of their own for those, such as `unknown`."
            )
        return _without_unused_names(batch, values)

    def covariate(self, column: Rows) -> Array:
        positions = self._positions(column, may_lack="They get no colour.")
        values = own_values(column)[positions]
        if (positions == ABSENT).any():
            is_number = values.dtype.kind in "iuf"
            values = values.astype(float if is_number else object)
            values[positions == ABSENT] = np.nan if is_number else None
        return values

    def raw(self, raw: Rows) -> Array:
        positions = self._positions(raw)
        in_order = np.array_equal(positions, np.arange(len(raw)))
        values = raw.values if in_order else raw.values[positions]
        if fault := embedding_fault(values, "data"):
            raise InputError(f"{raw.source}: cannot serve as the raw space: {fault[1]}")
        return values

    def _positions(self, other: Rows, may_lack: str = "") -> Array:
        """Each sample's row in `other`. `may_lack` says what becomes of absent samples, where that is allowed."""
        if other.ids is None and self.reordered:
            raise InputError(
                f"{other.source}: has no sample ids, and the runs list different rows or another order, "
                "so its rows cannot be matched. Save it with ids too."
            )
        self.notes += other.notes
        positions = look_up(self.rows, other, may_lack=bool(may_lack))
        absent = positions == ABSENT
        if absent.any():
            assert self.rows.ids is not None
            self.notes.append(
                f"{other.source}: lacks {absent.sum():,} of the {len(absent):,} samples "
                f"({first_few(self.rows.ids[absent], 3)}). {may_lack}"
            )
        return positions


def _without_unused_names(classes: Rows, values: Array) -> Rows:
    """`classes` with other values, numbered 0, 1, ... again."""
    labelled = values != UNLABELLED
    renumbered = values.astype(np.int64)
    used, renumbered[labelled] = np.unique(values[labelled], return_inverse=True)
    return replace(classes, values=renumbered, names=used if classes.names is None else classes.names[used])
