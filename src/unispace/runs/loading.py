"""Building a sweep from whatever the user names: paths, a mapping of arrays, or AnnData."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_run_count
from unispace.base.workers import Progress, no_progress
from unispace.io.files import is_broken_link, real_path
from unispace.io.formats import holds_anndata, is_data_file, is_path, split_key, split_suffix
from unispace.io.formats.anndata_files import AnnDataFile, from_object, is_anndata
from unispace.io.formats.contract import reading
from unispace.io.formats.named_arrays import NamedArrays
from unispace.io.labels import as_labels
from unispace.io.names import NEUTRAL_NAMES, describes_samples, is_partition_name, plain_name
from unispace.io.options import NO_IDS, NO_OPTIONS, ReadOptions
from unispace.io.read_as import Reading
from unispace.io.table import table_of
from unispace.io.values import HOW_TO_CLUSTER, Rows, as_embedding
from unispace.runs.annotations import AnnotationReader, references_in
from unispace.runs.opening import FileOpener
from unispace.runs.sources.authors import add_authors_runs, find_runs
from unispace.runs.sources.entries import (
    NotARun,
    is_run_folder,
    lone_labels_file,
    open_candidate,
    read_labels,
    read_lone_partition,
    read_run_file,
    read_run_folder,
)
from unispace.runs.sources.manifest import add_manifest, find_manifest
from unispace.runs.sources.pairs import add_pairs
from unispace.runs.sources.stored import add_runs_table, add_stored_runs, find_runs_table, is_in_store
from unispace.runs.store import RECORD_KEY, stored_run
from unispace.runs.sweep import Sweep, SweepCollector

_NOTES_SHOWN = 8
_WHAT_A_RUN_IS = (
    "A run is a file such as NAME.npz with the arrays `embedding` and `labels`, a table with a `labels` column, "
    "or a folder such as NAME/embedding.csv and NAME/labels.csv. Runs that are stored otherwise need a manifest."
)


class _Entry(NamedTuple):
    """A file or folder that may be a run."""

    path: Path
    was_named: bool
    """The user named it, rather than the folder that it lies in."""


class SweepLoader:
    """Reads one sweep. The arguments are those of `unispace.rank`; `common_samples` is None where it is not offered."""

    def __init__(
        self,
        pairs: Sequence[str] = (),
        dataset: str | None = None,
        common_samples: bool | None = None,
        progress: Progress = no_progress,
        options: ReadOptions = NO_OPTIONS,
        cross: bool = False,
    ) -> None:
        self._pairs = pairs
        self._dataset = dataset
        self._progress = progress
        self._cross = cross
        self._opener = FileOpener(options)
        self._collector = SweepCollector(common_samples)
        self._anndata: dict[str, AnnDataFile] = {}
        self._passed_over: list[str] = []
        # The files of the truth, the batch and so on, with the keys that are taken from each.
        self._other_files: dict[Path, list[str | None]] = {}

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
        classes = [split_key(given) for given in (truth, batch, known) if is_path(given)]
        for path, key in classes:
            self._opener.reserve_classes(path, key)
        for path, key in [*classes, *references_in(raw), *references_in(covariates)]:
            self._other_files.setdefault(real_path(path), []).append(key)
        self._add_runs(runs)
        if groups is not None:
            self._collector.assign_groups(groups)
        reader = AnnotationReader(self._opener, next(iter(self._anndata.values()), None), self._collector.samples)
        sweep = self._collector.finish(
            None if truth is None else reader.truth(truth),
            None if raw is None else reader.raw(raw),
            None if batch is None else reader.batch(batch),
            None if covariates is None else reader.covariates(covariates),
            reader.known(known),
            self._opener.options,
        )
        self._collector.readings.require_followed(self._opener.options)
        return replace(sweep, files=[*sweep.files, *reader.files])

    def _add_runs(self, runs: Any) -> None:
        options = self._opener.options
        if is_anndata(runs):
            self._anndata["data"] = from_object(runs, options)
        elif isinstance(runs, Mapping):
            self._add_mapping(runs)
        elif is_path(runs):
            self._add_paths([Path(runs)])
        elif isinstance(runs, Sequence) and all(map(is_path, runs)):
            self._add_paths([Path(path) for path in runs])
        else:
            raise InputError(
                "runs must be a mapping such as {'a': (embedding, labels), ...}, a path, a list of paths "
                f"or an AnnData object; got {type(runs).__name__}"
            )
        if self._anndata:
            named = [f"{options.coordinates}:{options.labels}"] if options.coordinates and options.labels else []
            add_pairs(self._collector, self._anndata, self._pairs or named, self._cross)
        elif self._pairs:
            raise InputError("--pair names runs inside AnnData, but no .h5ad file or AnnData object was given")
        self._note_passed_over()

    def _add_mapping(self, runs: Mapping[Any, Any]) -> None:
        require_run_count(len(runs), "the sweep")
        for name, parts in runs.items():
            if not isinstance(parts, tuple | list) or len(parts) != 2 or parts[1] is None:
                raise InputError(f"run {name!r}: expected the pair (embedding, labels). {HOW_TO_CLUSTER}")
            source = f"the embedding of run {name!r}"
            embedding = None if parts[0] is None else self._embedding_in_memory(parts[0], source)
            read = partial(self._labels_in_memory, parts[1], f"the labels of run {name!r}", embedding)
            self._collector.add(str(name), embedding, read_labels(read, embedding))

    def _embedding_in_memory(self, given: Any, source: str) -> Rows:
        if not isinstance(given, pd.DataFrame) or given.empty:
            return as_embedding(given, source)
        options = self._opener.options
        # The caller handed it over as the embedding, so columns of any name belong to it, as features do.
        rows = table_of(given, source, options).embedding(flatten=True)
        is_plain = len(rows.reading.coordinates) == given.shape[1] and not options.coordinates
        return replace(rows, reading=Reading()) if is_plain else rows

    def _labels_in_memory(self, given: Any, source: str, embedding: Rows | None) -> Rows:
        options = self._opener.options
        if (
            isinstance(given, pd.DataFrame)
            and given.shape[1] > 1
            and any(dtype.kind not in "fb" for dtype in given.dtypes)
        ):
            return table_of(given, source, options).labels(partner=embedding)
        if (
            isinstance(given, pd.Series)
            and (embedding is None or embedding.ids is None)
            and (options.ids == NO_IDS or not given.index.is_unique)
        ):
            given = given.to_numpy()
        return as_labels(given, source)

    def _add_paths(self, paths: list[Path]) -> None:
        self._collector.reads_files = True
        entries = [entry for path in paths for entry in self._entries_at(path, is_alone=len(paths) == 1)]
        named = {real_path(entry.path) for entry in entries if entry.was_named}
        entries = [entry for entry in entries if entry.was_named or real_path(entry.path) not in named]
        stored = [entry.path for entry in entries if is_in_store(entry.path) and self._is_stored_run(entry.path)]
        if stored:
            add_stored_runs(self._collector, stored)
            entries = [entry for entry in entries if entry.path.with_suffix(".npz") not in stored]
        # Whether the truth's file is a run too is judged by the other runs, so it comes last.
        entries.sort(key=lambda entry: real_path(entry.path) in self._other_files)
        # Entries of one name in different folders are told apart by their folder.
        folders = Counter(name for name, _ in {(_entry_name(path), path.parent) for path, _ in entries})
        without_embedding: list[tuple[_Entry, str, NotARun]] = []
        for done, entry in enumerate(entries, start=1):
            name = _entry_name(entry.path)
            if folders[name] > 1:
                name = f"{entry.path.absolute().parent.name}/{name}"
            try:
                self._add_entry(entry, name)
            except NotARun as error:
                without_embedding.append((entry, name, error))
            self._progress("Reading runs", done, len(entries))
        self._add_lone_partitions(without_embedding)

    def _add_lone_partitions(self, entries: list[tuple[_Entry, str, NotARun]]) -> None:
        """Of the entries that are no whole runs, those that hold labels alone and do not describe the samples."""
        found = []
        for entry, name, error in entries:
            labels, file = self._lone_partition(entry)
            if labels is None and entry.was_named:
                raise InputError(f"{error}. {_WHAT_A_RUN_IS} {HOW_TO_CLUSTER}") from error
            if labels is None:
                self._passed_over.append(f"Passed over {error}.")
            elif entry.was_named or not _may_be_classes(entry.path, labels):
                self._collector.add(name, None, labels)
                self._collector.files.append(file)
                found += [] if entry.was_named else [name]
            else:
                self._passed_over.append(
                    f"Passed over {entry.path}: its labels may be the true ones. To rank it, name it as a run."
                )
        if found:
            self._collector.notes.append(
                f"Ranked as partitions with no embedding: {first_few(found, 10)}. "
                "If one holds the true labels, give it as --truth."
            )

    def _lone_partition(self, entry: _Entry) -> tuple[Rows | None, Path]:
        path = entry.path
        if is_broken_link(path) or (path.name.startswith((".", "~$")) and not entry.was_named):
            return None, path
        file = lone_labels_file(path, self._opener) if path.is_dir() else path
        if file is None or (real_path(file) in self._other_files and not entry.was_named):
            return None, path
        samples = self._collector.samples or None
        if path.is_dir():
            return self._opener.open(file).labels(partner=samples), file
        try:
            return read_lone_partition(open_candidate(file, self._opener), samples), file
        except InputError as error:
            if isinstance(error, NotARun) or (not entry.was_named and describes_samples(_entry_name(path))):
                return None, path
            raise

    def _is_stored_run(self, path: Path) -> bool:
        if not path.is_file():
            return False
        try:
            file = self._opener.open(path)
        except InputError:
            return True  # the store's reader says what to do about a damaged one
        return isinstance(file, NamedArrays) and RECORD_KEY in file

    def _entries_at(self, path: Path, is_alone: bool) -> list[_Entry]:
        """The entries that are still to be read. A source that lists its runs itself is added at once."""
        if not path.exists():
            cause = "is a link that leads to no file" if is_broken_link(path) else "no such file or folder"
            raise InputError(f"{path}: {cause}")
        if manifest := find_manifest(path, self._opener.options):
            add_manifest(self._collector, manifest, self._opener)
            if path.is_dir():
                self._collector.notes.append(f"Read the runs that {manifest} lists.")
            return []
        if table := find_runs_table(path, self._opener.options):
            add_runs_table(self._collector, table, self._dataset, self._opener.options)
            return []
        if not path.is_dir() or is_data_file(path):
            return [_Entry(path, was_named=True)]
        with reading(path):
            listing = sorted(path.iterdir())
        if not is_alone and is_run_folder(path):
            return [_Entry(path, was_named=True)]
        if self._dataset or find_runs(path):
            add_authors_runs(self._collector, path, self._dataset)
            return []
        return [_Entry(entry, was_named=False) for entry in listing]

    def _add_entry(self, entry: _Entry, name: str) -> None:
        path = entry.path
        if path.name.startswith((".", "~$")) and not entry.was_named:
            raise NotARun(f"{path}: is hidden")
        if is_broken_link(path):
            raise NotARun(f"{path}: is a link that leads to no file, or in a loop")
        if holds_anndata(path):
            self._add_anndata(entry, name)
        elif path.is_dir():
            embedding, labels, files = read_run_folder(path, self._opener)
            self._collector.add(name, embedding, labels)
            self._collector.files += files
        elif real_path(path) in self._other_files and not entry.was_named:
            self._add_if_also_a_run(path, name)
        else:
            self._add_file(path, name)

    def _add_anndata(self, entry: _Entry, name: str) -> None:
        is_only_annotation = real_path(entry.path) in self._other_files and not self._pairs and self._collector.runs
        if is_only_annotation and not entry.was_named:
            return
        file = self._opener.open(entry.path)
        assert isinstance(file, AnnDataFile)
        self._anndata[name] = file
        self._collector.files.append(entry.path)

    def _add_file(self, path: Path, name: str) -> None:
        file = open_candidate(path, self._opener)
        if isinstance(file, NamedArrays) and RECORD_KEY in file:
            self._collector.runs.append(stored_run(name, file, str(path)))
        else:
            self._collector.add(name, *read_run_file(file, path))
        self._collector.files.append(path)

    def _add_if_also_a_run(self, path: Path, name: str) -> None:
        """The file of the truth, the batch or the raw data is a run only if it plainly is one."""
        try:
            embedding, labels = read_run_file(open_candidate(path, self._opener), path)
        except NotARun:
            return
        except InputError as error:
            self._passed_over.append(f"Passed over {str(error).rstrip('.')}.")
            return
        keys = self._other_files[real_path(path)]
        has_own_partition = None not in keys and labels.reading.column not in keys
        has_axes = all(name[-1:].isdigit() for name in embedding.feature_names or ())
        if (has_own_partition and has_axes) or self._collector.readings.has_run_like(
            embedding.reading.beside(labels.reading)
        ):
            self._collector.add(name, embedding, labels)
            self._collector.files.append(path)
        else:
            self._passed_over.append(f"Passed over {path}: it describes the samples, and is unlike the runs.")

    def _note_passed_over(self) -> None:
        notes = self._passed_over[:_NOTES_SHOWN]
        if len(self._passed_over) > _NOTES_SHOWN:
            notes.append(f"Passed over {len(self._passed_over) - _NOTES_SHOWN} more entries.")
        if not self._collector.runs:
            raise InputError("\n".join(["found no runs.", *notes, _WHAT_A_RUN_IS, HOW_TO_CLUSTER]))
        self._collector.notes += notes


def _may_be_classes(path: Path, labels: Rows) -> bool:
    """By the name of their file, or as words under a heading such as `label`. Clusters are mostly numbers."""
    assert labels.names is not None
    are_words = not all(any(map(str.isdigit, str(name))) for name in labels.names)
    column = labels.reading.column
    is_vouched_for = is_partition_name(column) and plain_name(column) not in NEUTRAL_NAMES
    return describes_samples(_entry_name(path)) or (are_words and not is_vouched_for)


def _entry_name(path: Path) -> str:
    if path.name in ("", ".."):
        name = path.resolve().name
    else:
        name = split_suffix(path)[0] if is_data_file(path) else path.name
    return os.fsencode(name).decode("utf-8", "backslashreplace")  # a name in another encoding stays printable
