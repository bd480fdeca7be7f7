"""A sweep: runs of the same samples, with their rows in one order."""

import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, Array, in_memory, is_spilled, rows_of, spilled
from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_run_count
from unispace.io.labels import as_labels, own_values
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.values import Rows
from unispace.runs.alignment import OverlookedIds, align, look_up
from unispace.runs.following import Followers
from unispace.runs.names import natural_key, settings_in_names
from unispace.runs.readings import Readings
from unispace.runs.run import Run, Status


@dataclass(frozen=True)
class Sweep:
    runs: list[Run]
    """Sorted by name, each with its status."""
    ids: Array | None = None
    truth: Array | None = None
    """Each sample's class, numbered 0, 1, ..., or UNLABELLED."""
    raw: Array | None = None
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    read_as: list[str] = field(default_factory=list)
    """How the files' columns were understood: one line for each different reading."""
    batch: Array | None = None
    """Each sample's batch, numbered 0, 1, ..."""
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns to colour the samples by, with the user's own values. No score looks at them."""
    known: Array | None = None
    """The classes that the user gave to help the choice, numbered 0, 1, ..., and UNLABELLED elsewhere."""
    known_names: Array | None = None
    """The user's name for each of those classes."""

    @property
    def samples(self) -> Rows:
        """What other inputs are matched with."""
        return Rows(np.empty((self.n_samples, 0)), "the runs", self.ids)

    @property
    def usable(self) -> list[Run]:
        return [run for run in self.runs if run.status is Status.OK]

    @property
    def n_samples(self) -> int:
        return max((len(run.labels) for run in self.runs), default=0)


def aligned_run(labels: Any, sweep: Sweep, name: str = "labels") -> Run:
    """One more partition of a sweep's samples, as a checked run without an embedding. A Series is matched by id."""
    if isinstance(labels, pd.Series) and sweep.ids is None:
        labels = labels.to_numpy()
    partition = as_labels(labels, "the labels")
    values = partition.values[look_up(sweep.samples, partition)]
    run = Run(name, np.empty((len(values), 0), np.float32), values, cluster_names=partition.names)
    return _select(run, slice(None)).checked()


class SweepCollector:
    """Gathers runs from any reader, then aligns and checks them together."""

    def __init__(self, common_samples: bool | None = None) -> None:
        self.runs: list[Run] = []
        self.notes: list[str] = []
        self.files: list[Path] = []
        self.readings = Readings()
        self.reads_files = False
        """Large embeddings from files wait on disk. A caller's own arrays are in memory anyway."""
        self._common_samples = common_samples
        self._dropped: set[str] = set()
        self._overlooked_ids = OverlookedIds()
        self._with_rivals: dict[str, Rows] = {}

    @property
    def samples(self) -> Rows:
        """The rows of the first run that has any. They can settle how the file of the truth is read."""
        run = next((run for run in self.runs if not run.is_empty), Run(""))
        return Rows(run.labels, "the runs", run.ids)

    def add(
        self,
        name: str,
        embedding: Rows | None,
        labels: Rows,
        hyperparameters: dict[str, Any] | None = None,
        group: str | None = None,
    ) -> None:
        """Add a run, with its labels put in the order of its embedding."""
        require_run_count(len(self.runs) + 1, "the sweep")
        if embedding is None:
            embedding = Rows(np.empty((len(labels), 0), np.float32), labels.source, labels.ids)
        self._overlooked_ids.check(embedding, labels)
        alignment = align([embedding, labels], self._common_samples, follow_first=True)
        self._dropped |= alignment.dropped
        with in_memory(embedding.values):
            points = embedding.values[alignment.positions[0]]
            is_finite = np.isfinite(points).all()
        run = Run(
            name,
            spilled(points) if self.reads_files else points,
            labels.values[alignment.positions[1]],
            self._shared(alignment.ids),
            hyperparameters or {},
            embedding.source,
            cluster_names=labels.names,
            group=group,
        )
        self.runs.append(run)
        if is_finite or labels.reading.column:
            self.readings.add_run(name, embedding.reading.beside(labels.reading))
        if is_finite:  # else the run's reason says all
            self.notes += [*embedding.notes, *labels.notes]
        if labels.reading.rival:
            self._with_rivals[name] = labels

    def _shared(self, ids: Array | None) -> Array | None:
        """The last run's ids if they are equal: a million texts take more memory than many an embedding."""
        last = self.runs[-1].ids if self.runs else None
        return last if ids is not None and last is not None and np.array_equal(ids, last) else ids

    def assign_groups(self, groups: Mapping[Any, Any]) -> None:
        """Give the named runs their groups."""
        if not isinstance(groups, Mapping):
            raise InputError(f"groups must be a mapping from run names to groups; got {type(groups).__name__}")
        by_name = {str(name): str(group) for name, group in groups.items() if group is not None}
        names = [run.name for run in self.runs]
        if unknown := [name for name in map(str, groups) if name not in names]:
            raise InputError(f"groups names {first_few(unknown)}, but the runs are called {first_few(names, 20)}")
        self.runs = [replace(run, group=by_name.get(run.name, run.group)) for run in self.runs]

    def finish(
        self,
        truth: Rows | None = None,
        raw: Rows | None = None,
        batch: Rows | None = None,
        covariates: Mapping[str, Rows] | None = None,
        known: Any = None,
        options: ReadOptions = NO_OPTIONS,
    ) -> Sweep:
        """The sweep. Truth, raw data, batch and covariates follow the runs, and never decide what is ranked.

        `known` is anything that `read_known` takes, and `options` are for its file.
        """
        runs = _sorted_with_settings(self.runs)
        tables = {run.name: Rows(run.embedding, run.origin, run.ids) for run in runs if not run.is_empty}
        if not tables:
            return Sweep(runs, notes=self.notes, files=self.files)
        alignment = align(list(tables.values()), self._common_samples)
        positions = dict(zip(tables, alignment.positions, strict=True))
        runs = [run if run.is_empty else _select(run, positions[run.name]) for run in runs]
        self._require_labels_to_vary(runs)
        first = next(run for run in runs if not run.is_empty)
        followers = Followers(
            Rows(first.labels, first.origin, alignment.ids),
            reordered=any(not isinstance(rows, slice) for rows in alignment.positions),
        )
        self._note_dropped(len(first.labels), self._dropped | alignment.dropped)

        for title, other in (("Truth", truth), ("Batch", batch), ("Raw data", raw)):
            if other is not None:
                self._overlooked_ids.check(other)
                self.readings.add_other(title, other.reading)
        truth = None if truth is None else followers.truth(truth)
        batch = None if batch is None else followers.batch(batch)
        raw_values = None if raw is None else followers.raw(raw)
        known = None if known is None else followers.known(known, options)
        if known is not None:
            self.readings.add_other("Known labels", known.reading)
        colours = {name: followers.covariate(rows) for name, rows in (covariates or {}).items()}
        return Sweep(
            [run.checked() for run in runs],
            alignment.ids,
            truth=None if truth is None else truth.values,
            raw=raw_values,
            notes=list(dict.fromkeys([*self.notes, *followers.notes])),
            files=self.files,
            read_as=self.readings.lines(),
            batch=None if batch is None else batch.values,
            covariates=_covariate_table({"truth": truth, "batch": batch}, colours),
            known=None if known is None else known.values,
            known_names=None if known is None else known.names,
        )

    def _require_labels_to_vary(self, runs: list[Run]) -> None:
        """`labels` beside another partition is not the truth if its clusters' sizes differ from run to run."""
        doubted = [run for run in runs if run.name in self._with_rivals]
        sizes = Counter(tuple(sorted(np.unique(run.labels, return_counts=True)[1])) for run in doubted)
        if doubted and max(sizes.values()) > len(doubted) / 2:
            labels = self._with_rivals[doubted[0].name]
            name = labels.reading.column or "labels"
            rival = labels.reading.rival
            raise InputError(
                f"{labels.source}: either {name!r} or {rival!r} could be the partition to rank, and {name!r} may hold "
                f"the true labels. Say which, such as --labels {shlex.quote(rival)}."
            )

    def _note_dropped(self, n_kept: int, dropped: set[str]) -> None:
        if dropped:
            self.notes.append(
                f"Kept the {n_kept:,} samples that all runs share, and dropped {len(dropped):,} "
                f"({first_few(sorted(dropped, key=natural_key), 3)})."
            )


def _sorted_with_settings(runs: list[Run]) -> list[Run]:
    """In the order of their names, which give the hyperparameters where nothing else does."""
    repeated = [name for name, count in Counter(run.name for run in runs).items() if count > 1]
    if repeated:
        sources = " and ".join(run.origin for run in runs if run.name == repeated[0])
        raise InputError(f"run names must be unique, but {first_few(repeated)} repeats: {sources}")
    runs = sorted(runs, key=lambda run: natural_key(run.name))
    if any(run.hyperparameters for run in runs):
        return runs
    settings = settings_in_names([run.name for run in runs])
    return [replace(run, hyperparameters=found) for run, found in zip(runs, settings, strict=True)]


def _select(run: Run, rows: Array | slice) -> Run:
    """Some rows of a run. Numbered by first appearance, equal partitions are equal arrays and tie exactly."""
    labels = run.labels[rows]
    clustered = labels != NOISE
    renumbered = np.full(len(labels), NOISE, dtype=np.int64)
    renumbered[clustered], old_numbers = pd.factorize(labels[clustered])
    names = old_numbers if run.cluster_names is None else run.cluster_names[old_numbers]
    embedding = rows_of(run.embedding, rows)
    if is_spilled(run.embedding):
        embedding = spilled(embedding)
    return replace(run, embedding=embedding, labels=renumbered, ids=None, cluster_names=names)


def _covariate_table(classes: Mapping[str, Rows | None], others: Mapping[str, Array]) -> pd.DataFrame:
    """Classes are categorical even where their names are numbers, and so is text."""
    columns = {name: _categorical(own_values(rows)) for name, rows in classes.items() if rows is not None}
    for name, values in others.items():
        title = f"{name} (covariate)" if name in columns else name
        columns[title] = _categorical(values) if values.dtype == object else values
    return pd.DataFrame(columns)


def _categorical(values: Array) -> pd.Categorical:
    present = pd.unique(values[pd.notna(values)])
    return pd.Categorical(values, sorted(present, key=lambda value: natural_key(str(value))))
