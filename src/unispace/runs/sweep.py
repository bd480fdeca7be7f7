"""A sweep: runs of the same samples, with their rows in one order."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import NOISE, Array, in_memory, is_spilled, rows_of, spilled
from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_run_count
from unispace.io.labels import as_labels, own_values
from unispace.io.names import natural_key, settings_in_names
from unispace.io.options import NO_IDS, NO_OPTIONS, ReadOptions
from unispace.io.values import ReadAs, Rows, listed, to_array
from unispace.runs.alignment import (
    OverlookedIds,
    align,
    aligned_batch,
    aligned_covariate,
    aligned_raw,
    aligned_truth,
    look_up,
)
from unispace.runs.known import read_known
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
    """How the files' columns were understood: one line for all files that were read alike."""
    batch: Array | None = None
    """Each sample's batch, numbered 0, 1, ..."""
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns to colour the samples by, with the user's own values. No score looks at them."""
    known: Array | None = None
    """The classes that the user gave to help the choice, numbered 0, 1, ..., and UNLABELLED elsewhere."""
    known_names: Array | None = None
    """The user's name for each of those classes."""
    batch_name: str = "batch"
    """The column that the batch came from."""
    reordered: bool = False
    """The runs list their rows in different orders, so only ids can match another input."""
    coordinates: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By run, what its embedding's columns or array were called."""

    @property
    def samples(self) -> Rows:
        """What other inputs are matched with."""
        return Rows(np.empty((self.n_samples, 0)), "the runs", self.ids, is_reordered=self.reordered)

    @property
    def usable(self) -> list[Run]:
        return [run for run in self.runs if run.status is Status.OK]

    @property
    def n_samples(self) -> int:
        return max((len(run.labels) for run in self.runs), default=0)


def in_row_order(values: pd.Series, source: str) -> pd.Series:
    """For samples without ids. A result's own Series number them as `id`; any other shuffled index is ambiguous."""
    if values.index.is_monotonic_increasing or not values.index.sort_values().equals(pd.RangeIndex(len(values))):
        return values
    if values.index.name != "id":
        raise InputError(
            f"{source}: are indexed by row numbers that are out of order. Use .sort_index() if those number the "
            "samples, and .to_numpy() if the present order is theirs."
        )
    return values.sort_index()


def aligned_run(labels: Any, sweep: Sweep, name: str = "labels") -> Run:
    """One more partition of a sweep's samples, as a checked run without an embedding. A Series is matched by id."""
    if isinstance(labels, pd.Series) and sweep.ids is None:
        labels = in_row_order(labels, "the labels").to_numpy()
    partition = as_labels(labels, "the labels")
    values = partition.values[look_up(sweep.samples, partition)]
    run = Run(name, np.empty((len(values), 0), np.float32), values, cluster_names=partition.names)
    return _select(run, slice(None)).checked()


def read_labels(read: Callable[[], Rows], embedding: Rows | None) -> Rows:
    """A run that diverged is only listed, so it needs no sound labels."""
    try:
        return read()
    except InputError:
        if embedding is None or np.isfinite(embedding.values).all():
            raise
        return Rows(np.full(len(embedding), NOISE), embedding.source, embedding.ids)


class SweepCollector:
    """Gathers runs from any reader, then aligns and checks them together."""

    def __init__(self, common_samples: bool | None = None) -> None:
        self.runs: list[Run] = []
        self.notes: list[str] = []
        self.files: list[Path] = []
        self.read_as: dict[str, ReadAs] = {}
        self.descriptions: dict[str, str] = {}
        """For runs whose source says in its own words how they were read."""
        self.reads_files = False
        """Large embeddings from files wait on disk. A caller's own arrays are in memory anyway."""
        self._common_samples = common_samples
        self._dropped: set[str] = set()
        self._overlooked_ids = OverlookedIds()
        self._disputed: dict[str, Rows] = {}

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
        if is_finite or labels.read_as.column:
            self.read_as[name] = embedding.read_as.beside(labels.read_as)
        if is_finite:  # else the run's reason says all
            self.notes += [*embedding.notes, *labels.notes]
        if labels.read_as.competing_column:
            self._disputed[name] = labels

    def _shared(self, ids: Array | None) -> Array | None:
        """The last run's ids if they are equal: a million texts take more memory than many an embedding."""
        last = self.runs[-1].ids if self.runs else None
        return last if ids is not None and last is not None and np.array_equal(ids, last) else ids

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

        `known` is anything that `read_known` takes, and `options` are those with which the files were read.
        """
        runs = _sorted_with_settings(self.runs)
        tables = {
            run.name: Rows(run.embedding, run.origin, run.ids, read_as=self.read_as.get(run.name, ReadAs()))
            for run in runs
            if not run.is_empty
        }
        if not tables:
            return Sweep(runs, notes=self.notes, files=self.files)
        alignment = align(list(tables.values()), self._common_samples)
        positions = dict(zip(tables, alignment.positions, strict=True))
        runs = [run if run.is_empty else _select(run, positions[run.name]) for run in runs]
        self._require_labels_to_vary(runs)
        first = next(run for run in runs if not run.is_empty)
        samples = Rows(
            first.labels,
            first.origin,
            alignment.ids,
            read_as=ReadAs(encodings=tuple(name for rows in tables.values() for name in rows.read_as.encodings)),
            is_reordered=any(not isinstance(rows, slice) for rows in alignment.positions),
        )
        if dropped := sorted(self._dropped | alignment.dropped, key=natural_key):
            self.notes.append(
                f"Kept the {len(samples):,} samples that all runs share, and dropped {len(dropped):,} "
                f"({first_few(dropped, 3)})."
            )

        for other in (truth, batch, raw):
            if other is not None:
                self._overlooked_ids.check(other)
        truth = None if truth is None else aligned_truth(truth, samples)
        batch = None if batch is None else aligned_batch(batch, samples)
        raw = None if raw is None else aligned_raw(raw, samples)
        known = None if known is None else read_known(known, samples, options)
        colours = {name: aligned_covariate(rows, samples) for name, rows in (covariates or {}).items()}
        others = {"Truth": truth, "Batch": batch, "Raw data": raw, "Known labels": known}
        given = {title: rows for title, rows in others.items() if rows is not None}
        _require_named_columns([*self.read_as.values(), *(rows.read_as for rows in given.values())], options)
        notes = [note for rows in (*given.values(), *colours.values()) for note in rows.notes]
        return Sweep(
            [run.checked() for run in runs],
            alignment.ids,
            truth=None if truth is None else truth.values,
            raw=None if raw is None else raw.values,
            notes=list(dict.fromkeys([*self.notes, *notes])),
            files=self.files,
            read_as=self._read_as_lines(given),
            batch=None if batch is None else batch.values,
            covariates=_covariate_table({"truth": truth, "batch": batch}, colours),
            known=None if known is None else known.values,
            known_names=None if known is None else known.names,
            batch_name=(batch and batch.name) or "batch",
            reordered=samples.is_reordered,
            coordinates={name: roles.coordinates for name, roles in self.read_as.items()},
        )

    def _read_as_lines(self, others: Mapping[str, Rows]) -> list[str]:
        lines = _lines_of_runs({name: roles for name, roles in self.read_as.items() if name not in self.descriptions})
        for description, count in Counter(self.descriptions.values()).items():
            lines.append(f"{_count_runs(count)} read as: {description}")
        for title, rows in others.items():
            roles = replace(rows.read_as, ignored=()) if rows.read_as.column else rows.read_as
            if description := roles.describe(column_role="column", coordinates_role="features"):
                lines.append(f"{title} read as: {description}")
        return lines

    def _require_labels_to_vary(self, runs: list[Run]) -> None:
        """`labels` beside another partition is not the truth if its clusters' sizes differ from run to run."""
        doubted = [run for run in runs if run.name in self._disputed]
        sizes = Counter(tuple(sorted(np.unique(run.labels, return_counts=True)[1])) for run in doubted)
        if doubted and max(sizes.values()) > len(doubted) / 2:
            labels = self._disputed[doubted[0].name]
            name = labels.read_as.column or "labels"
            competing = labels.read_as.competing_column
            raise InputError(
                f"{labels.source}: either {name!r} or {competing!r} could be the partition to rank, and {name!r} may "
                f"hold the true labels. Say which, such as --labels {shlex.quote(competing)}."
            )


def _require_named_columns(files: list[ReadAs], options: ReadOptions) -> None:
    """A file may lack the named ids or array and use its own, but a name that no file has is a mistake."""
    if options.ids not in (None, NO_IDS) and not any(options.ids in file.ids for file in files):
        raise InputError(f"--ids {options.ids}: no file has a column or an array of that name")
    if options.coordinates and not any(file.coordinates_named for file in files):
        raise InputError(f"--coordinates {options.coordinates}: no run has columns or an array of that name")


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


def _covariate_table(classes: Mapping[str, Rows | None], others: Mapping[str, Rows]) -> pd.DataFrame:
    """Classes are categorical even where their names are numbers, and so is text."""
    columns = {name: _categorical(own_values(rows)) for name, rows in classes.items() if rows is not None}
    for name, rows in others.items():
        title = f"{name} (covariate)" if name in columns else name
        columns[title] = _categorical(rows.values) if rows.values.dtype == object else rows.values
    return pd.DataFrame(columns)


def _categorical(values: Array) -> pd.Categorical:
    present = pd.unique(values[pd.notna(values)])
    return pd.Categorical(values, sorted(present, key=lambda value: natural_key(str(value))))


def _lines_of_runs(of_runs: Mapping[str, ReadAs]) -> list[str]:
    """One line for all runs that were read alike, most first. Several partitions of one table count as alike."""
    alike: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for name in sorted(of_runs, key=natural_key):
        roles = of_runs[name]
        if roles.describe():
            alike[roles.ids, roles.coordinates, frozenset({roles.column, *roles.ignored}), roles.encodings].append(name)
    lines = []
    for names in sorted(alike.values(), key=len, reverse=True):
        first = of_runs[names[0]]
        partitions = list(dict.fromkeys(of_runs[name].column for name in names))
        ignored = tuple(name for name in first.ignored if name not in partitions)
        which = f" ({first_few(names, 3)})" if len(alike) > 1 else ""
        description = replace(first, column=listed(partitions), ignored=ignored).describe()
        lines.append(f"{_count_runs(len(names))} read as: {description}{which}")
    return lines


def _count_runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"


def with_groups(sweep: Sweep, groups: Mapping[Any, Any]) -> Sweep:
    """The sweep, with a group for each run that `groups` names."""
    named = {name: str(group) for name, group in _by_run(groups, "groups", sweep).items() if group is not None}
    return replace(sweep, runs=[replace(run, group=named.get(run.name, run.group)) for run in sweep.runs])


def with_neighbour_graphs(sweep: Sweep, graphs: Mapping[Any, Any]) -> Sweep:
    """The sweep, with a graph for each run that `graphs` names."""
    by_name = _by_run(graphs, "neighbours", sweep)
    links = {name: _links(graph, sweep.n_samples, f"the neighbours of run {name!r}") for name, graph in by_name.items()}
    return replace(sweep, runs=[replace(run, neighbour_graph=links.get(run.name)) for run in sweep.runs])


def _by_run(given: Any, argument: str, sweep: Sweep) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{argument} must be a mapping with the runs' names as keys; got {type(given).__name__}")
    names = [run.name for run in sweep.runs]
    if unknown := [name for name in map(str, given) if name not in names]:
        raise InputError(f"{argument} names {first_few(unknown)}, but the runs are called {first_few(names, 20)}")
    return {str(name): value for name, value in given.items()}


def _links(graph: Any, n_samples: int, source: str) -> sparse.csr_array:
    """Which other samples each sample lists. The graph's own distances or weights are not needed."""
    if sparse.issparse(graph):
        if graph.shape != (n_samples, n_samples):
            raise InputError(f"{source}: expected a matrix of {n_samples:,} x {n_samples:,}; got {graph.shape}")
        entries = sparse.coo_array(graph)  # a stored zero is a neighbour at distance 0
        rows, columns = entries.row, entries.col
    else:
        listed = to_array(graph, source)
        if listed.ndim != 2 or len(listed) != n_samples or listed.dtype.kind not in "iu":
            raise InputError(
                f"{source}: expected a sparse matrix, or whole row numbers of shape ({n_samples:,}, k); "
                f"got {listed.dtype} of shape {listed.shape}"
            )
        if (listed >= n_samples).any():
            raise InputError(f"{source}: lists row {listed.max():,}, but rows count from 0 to {n_samples - 1:,}")
        rows = np.repeat(np.arange(n_samples), listed.shape[1])
        columns = listed.ravel()
    is_link = (columns != rows) & (columns >= 0)  # faiss and pynndescent fill empty places with -1
    marks = np.ones(np.count_nonzero(is_link), bool)
    return sparse.csr_array((marks, (rows[is_link], columns[is_link])), shape=(n_samples, n_samples))
