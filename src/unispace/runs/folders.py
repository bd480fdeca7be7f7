"""Finding the runs among files and folders, and passing over what else lies there."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

from unispace.base.errors import InputError, first_few
from unispace.base.workers import Progress
from unispace.io.anndata_files import AnnDataFile
from unispace.io.arrays import NamedArrays
from unispace.io.files import file_errors, is_broken_link, pickle_error, real_path, visible_files
from unispace.io.formats import (
    PICKLE_SUFFIXES,
    DataFile,
    holds_anndata,
    is_data_file,
    is_path,
    open_file,
    split_key,
    split_suffix,
)
from unispace.io.labels import same_partition
from unispace.io.names import (
    EMBEDDING_NAMES,
    LABEL_NAMES,
    NEUTRAL_NAMES,
    PREDICTION_NAMES,
    describes_samples,
    is_certainty_name,
    is_partition_name,
    is_placeholder,
    is_saved_index,
    plain_name,
)
from unispace.io.options import ReadOptions
from unispace.io.values import HOW_TO_CLUSTER, Rows
from unispace.runs import listings
from unispace.runs.alignment import look_up
from unispace.runs.store import RECORD_KEY, stored_run
from unispace.runs.sweep import SweepCollector, read_labels

_NOTES_SHOWN = 8
WHAT_A_RUN_IS = (
    "A run is a file such as NAME.npz with the arrays `embedding` and `labels`, a table with a `labels` column, "
    "or a folder such as NAME/embedding.csv and NAME/labels.csv. Runs that are stored otherwise need a manifest. "
    + HOW_TO_CLUSTER
)
_UNREAD_SUFFIXES = (*PICKLE_SUFFIXES, ".xls", ".rds")
# A file of these kinds that cannot be read is most likely a log, or somebody's notes.
_STRAY_SUFFIXES = (".txt", ".dat", ".tab", ".xlsx", ".jsonl", ".ndjson", ".arrow", ".mtx")
# What numpy, pandas and R call a lone vector.
_NO_NAMES = ("array", "arr_0", "0", "x", "V1")


class NotARun(InputError):
    """An error when the entry was named, and only a note when it merely lies in the sweep's folder."""


class _Entry(NamedTuple):
    """A file or folder that may be a run."""

    path: Path
    was_named: bool
    """The user named it, rather than the folder that it lies in."""


class _LabelFile(NamedTuple):
    """A file that may hold a partition and no embedding."""

    path: Path
    file: DataFile


class SweepFiles:
    """Opens a sweep's files. An annotation is a file that is named for the truth, the raw data or the like.

    `classes` are the truth, the batch and the known labels, whose columns are never coordinates. They and the
    `others` are as the user gave them, and only FILE[:KEY] is of concern.
    """

    def __init__(self, options: ReadOptions, classes: Sequence[Any], others: Sequence[Any]) -> None:
        self.keys = _keys_by_file([*classes, *others])
        self.class_keys = _keys_by_file(classes)
        self._opened: dict[tuple[Path, ReadOptions], DataFile] = {}
        # In another file, a column whose name is a number is an axis.
        named = [(path, key) for path, key in map(split_key, filter(is_path, classes)) if key and not key.isdigit()]
        self.options = options.reserving(*(key for _, key in named))
        # Only a run's own column can change which partition is ranked. Its namesake in metadata says too little.
        in_runs = {key for path, key in named if is_partition_name(key) and self._holds_run(path)}
        self.options = replace(self.options, annotations=options.annotations | in_runs)

    def open(self, path: Path, *reserved: str | None) -> DataFile:
        """As a run. `reserved` are more columns that are no coordinates."""
        return self._open(path, self.options.reserving(*reserved))

    def open_annotation(self, path: Path) -> DataFile:
        return self._open(path, self.options.for_other_files)

    def _open(self, path: Path, options: ReadOptions) -> DataFile:
        """An annotation stays open, as it may be read for several purposes."""
        real = real_path(path)
        if real not in self.keys:
            return open_file(path, options)
        if (real, options) not in self._opened:
            self._opened[real, options] = open_file(path, options.reserving(*self.class_keys.get(real, ())))
        return self._opened[real, options]

    def _holds_run(self, path: Path) -> bool:
        return is_data_file(path) and not holds_anndata(path) and self.open(path).has_embedding


def _keys_by_file(references: Iterable[Any]) -> dict[Path, list[str | None]]:
    keys = defaultdict(list)
    for path, key in map(split_key, filter(is_path, references)):
        keys[real_path(path)].append(key)
    return dict(keys)


def add_paths(
    collector: SweepCollector,
    paths: list[Path],
    files: SweepFiles,
    dataset: str | None,
    wants_anndata: bool,
    progress: Progress,
) -> tuple[dict[str, AnnDataFile], list[str]]:
    """Add the runs at `paths`. Gives back the AnnData files by name, and notes on what was passed over."""
    collector.reads_files = True
    entries = [entry for path in paths for entry in _entries_at(collector, path, files, dataset, len(paths) == 1)]
    named = {real_path(entry.path) for entry in entries if entry.was_named}
    entries = [entry for entry in entries if entry.was_named or real_path(entry.path) not in named]
    if stored := [entry.path for entry in entries if listings.is_run_in_store(entry.path)]:
        listings.add_stored_runs(collector, stored)
        entries = [entry for entry in entries if entry.path.with_suffix(".npz") not in stored]
    # Annotations and files of labels are judged by the other runs, so they come last.
    entries.sort(key=lambda entry: real_path(entry.path) in files.keys)

    anndata: dict[str, AnnDataFile] = {}
    label_files: list[tuple[_Entry, str, _LabelFile]] = []
    causes: list[str] = []
    for done, (entry, name) in enumerate(zip(entries, _run_names(entries), strict=True), start=1):
        is_annotation = real_path(entry.path) in files.keys and not entry.was_named
        with _passing_over(entry, causes):
            _require_visible(entry)
            if holds_anndata(entry.path):
                if wants_anndata or not is_annotation or not collector.runs:
                    anndata[name] = cast(AnnDataFile, files.open(entry.path))
                    collector.files.append(entry.path)
            elif is_annotation and not entry.path.is_dir():
                causes += _add_annotation(collector, name, entry.path, files)
            elif labels := (_add_folder if entry.path.is_dir() else _add_file)(collector, name, entry.path, files):
                label_files.append((entry, name, labels))
        progress("Reading runs", done, len(entries))
    _add_label_files(collector, label_files, causes)

    notes = [f"Passed over {cause.rstrip('.')}." for cause in sorted(causes)[:_NOTES_SHOWN]]
    if len(causes) > _NOTES_SHOWN:
        notes.append(f"Passed over {len(causes) - _NOTES_SHOWN} more entries.")
    return anndata, notes


def _entries_at(
    collector: SweepCollector, path: Path, files: SweepFiles, dataset: str | None, is_alone: bool
) -> list[_Entry]:
    """The entries that are still to be read. A source that lists its runs itself is added at once."""
    if not path.exists():
        cause = "is a link that leads to no file" if is_broken_link(path) else "no such file or folder"
        raise InputError(f"{path}: {cause}")
    if manifest := listings.find_manifest(path, files.options):
        listings.add_manifest(collector, manifest, files.options, files.open)
        collector.notes += [f"Read the runs that {manifest} lists."] if path.is_dir() else []
        return []
    if table := listings.find_runs_table(path, files.options):
        listings.add_runs_table(collector, table, dataset, files.options)
        return []
    if not path.is_dir() or is_data_file(path) or (not is_alone and _is_run_folder(path)):
        return [_Entry(path, was_named=True)]
    with file_errors(path):
        listing = sorted(path.iterdir())
    if dataset or listings.find_runs(path):
        listings.add_authors_runs(collector, path, dataset)
        return []
    return [_Entry(entry, was_named=False) for entry in listing]


def _run_names(entries: list[_Entry]) -> list[str]:
    """Entries of one name in different folders are told apart by their folder."""
    named = [(_entry_name(entry.path), entry.path) for entry in entries]
    n_folders = Counter(name for name, _ in {(name, path.parent) for name, path in named})
    return [f"{path.absolute().parent.name}/{name}" if n_folders[name] > 1 else name for name, path in named]


def _entry_name(path: Path) -> str:
    name = split_suffix(path)[0] if is_data_file(path) else path.name
    if path.name in ("", ".."):
        name = path.resolve().name
    return os.fsencode(name).decode("utf-8", "backslashreplace")  # a name in another encoding stays printable


@contextmanager
def _passing_over(entry: _Entry, causes: list[str]) -> Iterator[None]:
    try:
        yield
    except NotARun as error:
        if entry.was_named:
            raise InputError(f"{error}. {WHAT_A_RUN_IS}") from error
        causes.append(str(error))


def _require_visible(entry: _Entry) -> None:
    if entry.path.name.startswith((".", "~$")) and not entry.was_named:
        raise NotARun(f"{entry.path}: is hidden")
    if is_broken_link(entry.path):
        raise NotARun(f"{entry.path}: is a link that leads to no file, or in a loop")


def _add_file(collector: SweepCollector, name: str, path: Path, files: SweepFiles) -> _LabelFile | None:
    """Add a whole run, or give back a file that may hold labels alone."""
    file = _open_candidate(path, files)
    if isinstance(file, NamedArrays) and RECORD_KEY in file:
        collector.runs.append(stored_run(name, file, str(path)))
    elif len(_telling(file.names) if file.has_labels else file.names) <= 2 and not file.has_embedding:
        return _LabelFile(path, file)
    else:
        collector.add(name, *_run_in_file(file, path))
    collector.files.append(path)
    return None


def _telling(names: Sequence[str]) -> list[str]:
    """Without the columns that come with any partition: a saved index, and how certain each label is."""
    return [name for name in names if not is_saved_index(name) and not is_certainty_name(name)]


def _open_candidate(path: Path, files: SweepFiles) -> DataFile:
    if path.suffix.lower() in PICKLE_SUFFIXES:
        raise NotARun(str(pickle_error(path)))
    try:
        return files.open(path)
    except InputError as error:
        suffix = split_suffix(path)[1]
        if suffix is None or suffix.startswith(_STRAY_SUFFIXES):
            raise NotARun(str(error).rstrip(".")) from error
        raise


def _run_in_file(file: DataFile, path: Path) -> tuple[Rows, Rows]:
    if not (file.has_embedding and file.has_labels):
        raise _incomplete(file, path)
    embedding = file.embedding()
    labels = read_labels(file.labels, embedding)
    # The rows of one file match as they stand, also where --coordinates took the likeliest ids.
    return embedding, replace(labels, ids=embedding.ids, read_as=replace(labels.read_as, ids=embedding.read_as.ids))


def _incomplete(file: DataFile, path: Path) -> InputError:
    """What a file lacks to be a run."""
    named = [name for name in file.names if name]
    # A partition usually stands before or after the many coordinates.
    names = first_few(named if len(named) <= 8 else [*named[:3], "...", *named[-4:]], 8)
    if file.has_embedding:
        advice = " If one of them is the partition, name it with --labels." if len(named) > 1 else ""
        return InputError(f"{path}: has an embedding but no labels, only {names}.{advice} {HOW_TO_CLUSTER}")
    if file.has_labels:
        return NotARun(f"{path}: has labels but no embedding among {names} (--coordinates can name it)")
    if len(named) == 1:
        return NotARun(f"{path}: has only {names}, which holds no partition of the samples")
    return NotARun(f"{path}: has no partition among {names} (--labels can name it)")


def _add_annotation(collector: SweepCollector, name: str, path: Path, files: SweepFiles) -> list[str]:
    """An annotation is a run too only if it plainly is one. Gives back the cause, if it only looks like one."""
    try:
        embedding, labels = _run_in_file(_open_candidate(path, files), path)
    except InputError as error:
        return [] if isinstance(error, NotARun) else [str(error)]
    keys = files.keys[real_path(path)]
    has_own_partition = None not in keys and labels.read_as.column not in keys
    has_axes = all(name[-1:].isdigit() for name in embedding.feature_names or ())
    others = {(other.column, other.coordinates[:1]) for other in collector.read_as.values()}
    if (
        not (has_own_partition and has_axes)
        and (labels.read_as.column, embedding.read_as.coordinates[:1]) not in others
    ):
        return [f"{path}: it describes the samples, and is unlike the runs"]
    collector.add(name, embedding, labels)
    collector.files.append(path)
    return []


def _add_folder(collector: SweepCollector, name: str, folder: Path, files: SweepFiles) -> _LabelFile | None:
    """As `_add_file`, for a folder with embedding.* and labels.*."""
    if (folder / "summary.json").is_file() and (folder / "ranking.csv").is_file():
        raise NotARun(f"{folder}: holds earlier results")
    embedding_path = _part(folder, EMBEDDING_NAMES)
    labels_path, competing = _labels_part(folder, files)
    if embedding_path is None:
        if labels_path is None or real_path(labels_path) in files.keys:
            raise NotARun(f"{folder}: has no embedding and labels files")
        return _LabelFile(labels_path, files.open(labels_path))
    file = files.open(embedding_path)
    if labels_path is None and not file.has_labels:
        raise InputError(f"{folder}: has {embedding_path.name} but no labels file. {HOW_TO_CLUSTER}")
    embedding = file.embedding()
    labels_file = file if labels_path is None else files.open(labels_path)
    labels = read_labels(partial(labels_file.labels, None, embedding), embedding)
    if competing:
        labels = replace(labels, read_as=replace(labels.read_as, competing_column=competing))
    collector.add(name, embedding, labels)
    collector.files += filter(None, (embedding_path, labels_path))
    return None


def _labels_part(folder: Path, files: SweepFiles) -> tuple[Path | None, str]:
    """The partition's file, and one that competes: as in one file, `labels` beside predictions may be the truth."""
    if files.options.labels and (chosen := _part(folder, [plain_name(files.options.labels)])):
        return chosen, ""
    found = _part(folder, LABEL_NAMES)
    predicted = _part(folder, PREDICTION_NAMES)
    if found is None or predicted is None or predicted == found or split_suffix(predicted)[1] is None:
        return found or predicted, ""
    # If one run's labels.npy is given as the truth, so is every run's.
    whole_files = {(file.parent.parent, file.name) for file, keys in files.class_keys.items() if None in keys}
    if (real_path(folder).parent, found.name) in whole_files:
        return predicted, ""
    try:
        predictions = files.open(predicted).labels().values
    except InputError:  # such as probabilities
        return found, ""
    is_same = same_partition(files.open(found).labels().values, predictions)
    return found, "" if is_same else split_suffix(predicted)[0]


def _is_run_folder(folder: Path) -> bool:
    labels = _part(folder, LABEL_NAMES)
    return bool(labels and (_part(folder, EMBEDDING_NAMES) or [labels] == visible_files(folder)))


def _part(folder: Path, known: Sequence[str]) -> Path | None:
    """The folder's file with one of the `known` names. An unreadable one is returned to be refused by name."""
    with file_errors(folder):
        stems = {file: plain_name(file.name.split(".")[0]) for file in sorted(folder.iterdir()) if file.is_file()}
    named = [file for file, stem in stems.items() if stem in known]
    readable = [file for file in named if split_suffix(file)[1] and plain_name(split_suffix(file)[0]) in known]
    readable = [file for file in readable if file.suffix.lower() != ".xlsx"] or readable  # a copy to look at
    best = [file for file in readable if stems[file] == known[0]] or readable
    if len(best) > 1:
        raise InputError(f"{folder}: has both {best[0].name} and {best[1].name}. Keep one, or use a manifest.")
    return next(iter(best or [file for file in named if file.suffix.lower() in _UNREAD_SUFFIXES]), None)


def _add_label_files(
    collector: SweepCollector, label_files: list[tuple[_Entry, str, _LabelFile]], causes: list[str]
) -> None:
    """Labels alone are a run without an embedding, unless they may say what is known of the samples."""
    found = []
    for entry, name, (path, file) in label_files:
        with _passing_over(entry, causes):
            if describes_samples(_entry_name(entry.path)) and not entry.was_named:
                raise NotARun(f"{entry.path}: by its name, it describes the samples. To rank it, name it as a run")
            collector.add(name, None, _lone_partition(file, path, collector.samples, entry))
            collector.files.append(path)
            found += [] if entry.was_named else [name]
    if found:
        collector.notes.append(
            f"Ranked as partitions with no embedding: {first_few(found, 10)}. "
            "If one holds the true labels, give it as --truth."
        )


def _lone_partition(file: DataFile, path: Path, samples: Rows, entry: _Entry) -> Rows:
    """The partition of a file that holds nothing else but ids. One that merely lies there must fit the samples."""
    is_stray = not entry.was_named and not entry.path.is_dir()
    try:
        labels = file.labels(partner=samples or None)
        if is_stray and len(samples):
            look_up(samples, labels)
    except InputError as error:
        if not is_stray:
            raise
        raise NotARun(str(error).rstrip(".")) if file.has_labels else _incomplete(file, path) from None
    if entry.was_named:
        return labels
    assert labels.names is not None
    column = labels.read_as.column
    # Without a name to vouch for them, the values must look like clusters.
    are_clusters = (is_placeholder(column) or column in _NO_NAMES) and len(labels.names) <= len(labels) / 2
    fits = len(samples) in (0, len(labels)) and not _telling(labels.read_as.ignored)
    if is_stray and not (fits and (file.has_labels or are_clusters)):
        raise _incomplete(file, path)
    are_words = not all(any(map(str.isdigit, str(name))) for name in labels.names)
    if are_words and (plain_name(column) in NEUTRAL_NAMES or not is_partition_name(column)):
        raise NotARun(f"{entry.path}: its labels are words, so they may be the true ones. To rank it, name it as a run")
    return labels
