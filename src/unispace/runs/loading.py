"""Building a sweep from whatever the user names: paths, a mapping of arrays, or AnnData."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from unispace.base.errors import InputError
from unispace.base.limits import require_run_count
from unispace.base.workers import Progress, no_progress
from unispace.io.anndata_files import AnnDataFile, from_object, is_anndata
from unispace.io.formats import DataFile, is_data_file, is_path, split_key
from unispace.io.labels import as_labels, classes_of, truth_of
from unispace.io.names import BATCH_NAMES, TRUTH_NAMES
from unispace.io.options import NO_IDS, NO_OPTIONS, ReadOptions
from unispace.io.table import table_of
from unispace.io.values import HOW_TO_CLUSTER, ReadAs, Rows, as_column, as_embedding, to_array
from unispace.runs.folders import WHAT_A_RUN_IS, SweepFiles, add_paths
from unispace.runs.pairs import add_pairs
from unispace.runs.sweep import Sweep, SweepCollector, read_labels, with_groups


@dataclass(frozen=True)
class SweepLoader:
    """How to read a sweep. The fields are arguments of `unispace.rank`."""

    pairs: Sequence[str] = ()
    dataset: str | None = None
    common_samples: bool | None = None
    """None where the user has no such switch."""
    progress: Progress = no_progress
    options: ReadOptions = NO_OPTIONS
    cross: bool = False

    def load(
        self,
        runs: Any,
        truth: Any = None,
        raw: Any = None,
        batch: Any = None,
        covariates: Any = None,
        groups: Mapping[Any, Any] | None = None,
        known: Any = None,
    ) -> Sweep:
        """Read the runs, then what the user knows of their samples, and put all rows in one order."""
        covariates = _listed_covariates(covariates)
        colours = covariates.values() if isinstance(covariates, Mapping) else covariates
        files = SweepFiles(self.options, classes=[truth, batch, known], others=[raw, *colours])
        collector = SweepCollector(self.common_samples)
        anndata = self._add_runs(collector, runs, files)

        annotations = _Annotations(files, anndata, collector.samples, collector.files)
        if truth is not None and not isinstance(truth, Rows):
            truth = truth_of(annotations.column(truth, "the true labels"))
        if batch is not None and not isinstance(batch, Rows):
            batch = classes_of(annotations.column(batch, "the batch", BATCH_NAMES))
        if is_path(known) and is_data_file(split_key(known)[0]):  # it may be a form, which `finish` reads
            collector.files.append(split_key(known)[0])
        elif is_path(known):
            known = annotations.column(known, "the known labels")
        raw = None if raw is None else annotations.raw(raw)
        sweep = collector.finish(truth, raw, batch, annotations.covariates(covariates), known, files.options)
        return sweep if groups is None else with_groups(sweep, groups)

    def _add_runs(self, collector: SweepCollector, runs: Any, files: SweepFiles) -> AnnDataFile | None:
        """Gives back the first AnnData among them, whose entries can be named without a file."""
        options = files.options
        anndata: dict[str, AnnDataFile] = {}
        passed_over: list[str] = []
        if is_anndata(runs):
            anndata["data"] = from_object(runs, options)
        elif isinstance(runs, Mapping):
            require_run_count(len(runs), "the sweep")
            for name, parts in runs.items():
                collector.add(str(name), *_run_in_memory(name, parts, options))
        elif is_path(runs) or (isinstance(runs, Sequence) and all(map(is_path, runs))):
            paths = [Path(runs)] if is_path(runs) else [Path(path) for path in runs]
            anndata, passed_over = add_paths(collector, paths, files, self.dataset, bool(self.pairs), self.progress)
        else:
            raise InputError(
                "runs must be a mapping such as {'a': (embedding, labels), ...}, a path, a list of paths "
                f"or an AnnData object; got {type(runs).__name__}"
            )
        if anndata:
            named = [f"{options.coordinates}:{options.labels}"] if options.coordinates and options.labels else []
            add_pairs(collector, anndata, self.pairs or named, self.cross)
        elif self.pairs:
            raise InputError("--pair names runs inside AnnData, but no .h5ad file or AnnData object was given")
        if not collector.runs:
            raise InputError("\n".join(["found no runs.", *passed_over, WHAT_A_RUN_IS]))
        collector.notes += passed_over
        return next(iter(anndata.values()), None)


@dataclass(frozen=True)
class _Annotations:
    """Reads what the user knows of the samples: from memory, from FILE[:KEY], or from the runs' AnnData."""

    files: SweepFiles
    anndata: AnnDataFile | None
    samples: Rows
    opened: list[Path]
    """Gains each file that is read."""

    def column(self, given: Any, source: str, usual_names: Sequence[str] = TRUTH_NAMES) -> Rows:
        if not is_path(given):
            return given if isinstance(given, Rows) else as_column(given, source)
        file, key = self._open(given)
        return file.column(key, self.samples, usual_names)

    def raw(self, given: Any) -> Rows:
        if not is_path(given):
            return as_embedding(given, "the raw data", flatten=True)
        file, key = self._open(given)
        rows = file.embedding(key, flatten=True)
        return replace(rows, values=to_array(rows.values, rows.source))

    def covariates(self, given: Mapping[Any, Any] | Sequence[Any]) -> dict[str, Rows]:
        if isinstance(given, Mapping):
            return {str(name): self.column(values, f"the covariate {name!r}") for name, values in given.items()}
        columns: dict[str, Rows] = {}
        for reference in dict.fromkeys(given):
            file, key = self._open(reference)
            for name, column in ({key: file.column(key, self.samples)} if key else file.columns(self.samples)).items():
                columns[f"{split_key(reference)[0].name}:{name}" if name in columns else name] = column
        return columns

    def _open(self, reference: Any) -> tuple[DataFile, str | None]:
        path, key = split_key(reference)
        name = os.fspath(reference)
        if self.anndata and not is_data_file(path) and (name in self.anndata.names or not path.suffix):
            return self.anndata, name
        self.opened.append(path)
        return self.files.open_annotation(path), key


def _listed_covariates(given: Any) -> Mapping[Any, Any] | Sequence[Any]:
    """As a mapping from names to columns, or as a list of FILE[:KEY]."""
    if isinstance(given, pd.Series):
        return {"covariate" if given.name is None else given.name: given}
    if isinstance(given, pd.DataFrame | Mapping):
        return dict(given.items())
    references = [] if given is None else [given] if is_path(given) else given
    if not isinstance(references, Sequence) or not all(map(is_path, references)):
        raise InputError(
            "covariates must be a DataFrame, a mapping from names to columns, or a list of FILE[:KEY]; "
            f"got {type(given).__name__}"
        )
    return references


def _run_in_memory(name: object, parts: Any, options: ReadOptions) -> tuple[Rows | None, Rows]:
    if not isinstance(parts, tuple | list) or len(parts) != 2 or parts[1] is None:
        raise InputError(f"run {name!r}: expected the pair (embedding, labels). {HOW_TO_CLUSTER}")
    points, labels = parts
    source = f"the embedding of run {name!r}"
    embedding: Rows | None
    if isinstance(points, pd.DataFrame) and not points.empty:
        # The caller handed it over as the embedding, so columns of any name belong to it, as features do.
        embedding = table_of(points, source, options).embedding(flatten=True)
        if len(embedding.read_as.coordinates) == points.shape[1] and not options.coordinates:
            embedding = replace(embedding, read_as=ReadAs())
    else:
        embedding = None if points is None else as_embedding(points, source)

    source = f"the labels of run {name!r}"
    is_table = isinstance(labels, pd.DataFrame) and labels.shape[1] > 1
    if is_table and any(dtype.kind not in "fb" for dtype in labels.dtypes):
        return embedding, read_labels(partial(table_of(labels, source, options).labels, None, embedding), embedding)
    is_positional = embedding is None or embedding.ids is None
    if isinstance(labels, pd.Series) and is_positional and (options.ids == NO_IDS or not labels.index.is_unique):
        labels = labels.to_numpy()
    return embedding, read_labels(partial(as_labels, labels, source), embedding)
