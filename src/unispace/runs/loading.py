"""Building a sweep from whatever the user names: paths, a mapping of arrays, or AnnData."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_run_count
from unispace.base.workers import Progress, no_progress
from unispace.io.anndata_files import AnnDataFile, from_object, is_anndata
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
from unispace.io.labels import as_labels, classes_of, same_partition, truth_of
from unispace.io.names import (
    BATCH_NAMES,
    EMBEDDING_NAMES,
    LABEL_NAMES,
    NEUTRAL_NAMES,
    PREDICTION_NAMES,
    TRUTH_NAMES,
    describes_samples,
    is_partition_name,
    is_placeholder,
    plain_name,
)
from unispace.io.options import NO_IDS, NO_OPTIONS, ReadOptions
from unispace.io.table import table_of
from unispace.io.values import HOW_TO_CLUSTER, ReadAs, Rows, as_column, as_embedding, to_array
from unispace.runs import listings
from unispace.runs.alignment import look_up
from unispace.runs.pairs import add_pairs
from unispace.runs.store import RECORD_KEY, stored_run
from unispace.runs.sweep import Sweep, SweepCollector, read_labels

_NOTES_SHOWN = 8
_WHAT_A_RUN_IS = (
    "A run is a file such as NAME.npz with the arrays `embedding` and `labels`, a table with a `labels` column, "
    "or a folder such as NAME/embedding.csv and NAME/labels.csv. Runs that are stored otherwise need a manifest."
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
        self._options = options
        self._cross = cross
        self._collector = SweepCollector(common_samples)
        self._anndata: dict[str, AnnDataFile] = {}
        self._passed_over: list[str] = []
        # By file, the keys that are taken from it for the truth, the batch, the raw data and so on.
        self._other_keys: dict[Path, list[str | None]] = defaultdict(list)
        # The same for the truth, the batch and the known labels alone, which are never coordinates.
        self._class_keys: dict[Path, list[str | None]] = defaultdict(list)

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
        colours = covariates.values() if isinstance(covariates, Mapping) else covariates
        colours = colours if isinstance(covariates, Mapping | list | tuple) else [covariates]
        self._set_aside([truth, batch, known], [raw, *colours])
        self._add_runs(runs)
        if groups is not None:
            self._collector.assign_groups(groups)
        if truth is not None and not isinstance(truth, Rows):
            truth = truth_of(self._column(truth, "the true labels"))
        if batch is not None and not isinstance(batch, Rows):
            batch = classes_of(self._column(batch, "the batch", BATCH_NAMES))
        if is_path(known) and is_data_file(split_key(known)[0]):
            self._collector.files.append(split_key(known)[0])
        elif is_path(known):
            known = self._column(known, "the known labels")
        raw = None if raw is None else self._raw(raw)
        covariates = None if covariates is None else self._covariates(covariates)
        sweep = self._collector.finish(truth, raw, batch, covariates, known, self._options)
        self._collector.require_named_columns(self._options)
        return sweep

    def _set_aside(self, classes: list[Any], others: list[Any]) -> None:
        """Before any run is read, note the files and columns that have another job."""
        for path, key in map(split_key, filter(is_path, [*classes, *others])):
            self._other_keys[real_path(path)].append(key)
        for path, key in map(split_key, filter(is_path, classes)):
            self._class_keys[real_path(path)].append(key)
            if key is None or key.isdigit():  # in another file, a number is an axis
                continue
            self._options = self._options.reserving(key)
            # A namesake in a file of metadata says too little to change which partition is ranked.
            if is_data_file(path) and not holds_anndata(path) and self._open(path).has_embedding:
                self._options = replace(self._options, annotations=self._options.annotations | {key})

    def _open(self, path: Path, *reserved: str | None) -> DataFile:
        return open_file(path, self._options.reserving(*self._class_keys.get(real_path(path), ()), *reserved))

    def _add_runs(self, runs: Any) -> None:
        options = self._options
        if is_anndata(runs):
            self._anndata["data"] = from_object(runs, options)
        elif isinstance(runs, Mapping):
            require_run_count(len(runs), "the sweep")
            for name, parts in runs.items():
                self._collector.add(str(name), *_run_in_memory(name, parts, options))
        elif is_path(runs) or (isinstance(runs, Sequence) and all(map(is_path, runs))):
            self._add_paths([Path(runs)] if is_path(runs) else [Path(path) for path in runs])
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
        notes = [f"Passed over {cause.rstrip('.')}." for cause in sorted(self._passed_over)[:_NOTES_SHOWN]]
        if len(self._passed_over) > _NOTES_SHOWN:
            notes.append(f"Passed over {len(self._passed_over) - _NOTES_SHOWN} more entries.")
        if not self._collector.runs:
            raise InputError("\n".join(["found no runs.", *notes, _WHAT_A_RUN_IS, HOW_TO_CLUSTER]))
        self._collector.notes += notes

    def _add_paths(self, paths: list[Path]) -> None:
        self._collector.reads_files = True
        entries = [entry for path in paths for entry in self._entries_at(path, is_alone=len(paths) == 1)]
        named = {real_path(entry.path) for entry in entries if entry.was_named}
        entries = [entry for entry in entries if entry.was_named or real_path(entry.path) not in named]
        if stored := [entry.path for entry in entries if listings.is_run_in_store(entry.path)]:
            listings.add_stored_runs(self._collector, stored)
            entries = [entry for entry in entries if entry.path.with_suffix(".npz") not in stored]
        # Whether the truth's file is a run too is judged by the other runs, so it comes last.
        entries.sort(key=lambda entry: real_path(entry.path) in self._other_keys)
        # Entries of one name in different folders are told apart by their folder.
        folders = Counter(name for name, _ in {(_entry_name(path), path.parent) for path, _ in entries})
        label_files: list[tuple[_Entry, str, Path, DataFile]] = []
        for done, entry in enumerate(entries, start=1):
            name = _entry_name(entry.path)
            name = f"{entry.path.absolute().parent.name}/{name}" if folders[name] > 1 else name
            try:
                if label_file := self._add_entry(entry, name):
                    label_files.append((entry, name, *label_file))
            except NotARun as error:
                self._pass_over(entry, error)
            self._progress("Reading runs", done, len(entries))
        self._add_lone_partitions(label_files)

    def _pass_over(self, entry: _Entry, error: NotARun) -> None:
        if entry.was_named:
            raise InputError(f"{error}. {_WHAT_A_RUN_IS} {HOW_TO_CLUSTER}") from error
        self._passed_over.append(str(error))

    def _entries_at(self, path: Path, is_alone: bool) -> list[_Entry]:
        """The entries that are still to be read. A source that lists its runs itself is added at once."""
        if not path.exists():
            cause = "is a link that leads to no file" if is_broken_link(path) else "no such file or folder"
            raise InputError(f"{path}: {cause}")
        if manifest := listings.find_manifest(path, self._options):
            listings.add_manifest(self._collector, manifest, self._options, self._open)
            self._collector.notes += [f"Read the runs that {manifest} lists."] if path.is_dir() else []
            return []
        if table := listings.find_runs_table(path, self._options):
            listings.add_runs_table(self._collector, table, self._dataset, self._options)
            return []
        if not path.is_dir() or is_data_file(path) or (not is_alone and _is_run_folder(path)):
            return [_Entry(path, was_named=True)]
        with file_errors(path):
            listing = sorted(path.iterdir())
        if self._dataset or listings.find_runs(path):
            listings.add_authors_runs(self._collector, path, self._dataset)
            return []
        return [_Entry(entry, was_named=False) for entry in listing]

    def _add_entry(self, entry: _Entry, name: str) -> tuple[Path, DataFile] | None:
        """Add a whole run. A file that may hold labels alone is given back, to be judged by the whole runs."""
        path = entry.path
        is_annotation = real_path(path) in self._other_keys and not entry.was_named
        if path.name.startswith((".", "~$")) and not entry.was_named:
            raise NotARun(f"{path}: is hidden")
        if is_broken_link(path):
            raise NotARun(f"{path}: is a link that leads to no file, or in a loop")
        if holds_anndata(path):
            if not (is_annotation and not self._pairs and self._collector.runs):
                data = self._open(path)
                assert isinstance(data, AnnDataFile)
                self._anndata[name] = data
                self._collector.files.append(path)
            return None
        if path.is_dir():
            return self._add_folder(path, name)
        if is_annotation:
            self._add_if_also_a_run(path, name)
            return None
        file = self._open_candidate(path)
        if isinstance(file, NamedArrays) and RECORD_KEY in file:
            self._collector.runs.append(stored_run(name, file, str(path)))
        elif len(file.names) <= 2 and not file.has_embedding:
            return path, file
        else:
            self._collector.add(name, *_run_in_file(file, path))
        self._collector.files.append(path)
        return None

    def _open_candidate(self, path: Path) -> DataFile:
        suffix = split_suffix(path)[1]
        if path.suffix.lower() in PICKLE_SUFFIXES:
            raise NotARun(str(pickle_error(path)))
        try:
            return self._open(path)
        except InputError as error:
            if suffix is None or suffix.startswith(_STRAY_SUFFIXES):
                raise NotARun(str(error).rstrip(".")) from error
            raise

    def _add_folder(self, folder: Path, name: str) -> tuple[Path, DataFile] | None:
        if (folder / "summary.json").is_file() and (folder / "ranking.csv").is_file():
            raise NotARun(f"{folder}: holds earlier results")
        embedding_path = _part(folder, EMBEDDING_NAMES)
        labels_path, competing = self._labels_part(folder)
        if embedding_path is None:
            if labels_path is None or real_path(labels_path) in self._other_keys:
                raise NotARun(f"{folder}: has no embedding and labels files")
            return labels_path, self._open(labels_path)
        file = self._open(embedding_path)
        if labels_path is None and not file.has_labels:
            raise InputError(f"{folder}: has {embedding_path.name} but no labels file. {HOW_TO_CLUSTER}")
        embedding, labels = _run_in(file, file if labels_path is None else self._open(labels_path))
        if competing:
            labels = replace(labels, read_as=replace(labels.read_as, competing_column=competing))
        self._collector.add(name, embedding, labels)
        self._collector.files += filter(None, (embedding_path, labels_path))
        return None

    def _labels_part(self, folder: Path) -> tuple[Path | None, str]:
        """The partition's file, and one that competes: as in one file, `labels` beside predictions may be the truth."""
        if self._options.labels and (chosen := _part(folder, [plain_name(self._options.labels)])):
            return chosen, ""
        found = _part(folder, LABEL_NAMES)
        predicted = _part(folder, PREDICTION_NAMES)
        if found is None or predicted is None or predicted == found or split_suffix(predicted)[1] is None:
            return found or predicted, ""
        # If one run's labels.npy is given as the truth, so is every run's.
        whole_files = {(file.parent.parent, file.name) for file, keys in self._class_keys.items() if None in keys}
        if (real_path(folder).parent, found.name) in whole_files:
            return predicted, ""
        try:
            predictions = self._open(predicted).labels().values
        except InputError:  # such as probabilities
            return found, ""
        return found, "" if same_partition(self._open(found).labels().values, predictions) else split_suffix(predicted)[
            0
        ]

    def _add_if_also_a_run(self, path: Path, name: str) -> None:
        """The file of the truth, the batch or the raw data is a run only if it plainly is one."""
        try:
            embedding, labels = _run_in_file(self._open_candidate(path), path)
        except InputError as error:
            self._passed_over += [] if isinstance(error, NotARun) else [str(error)]
            return
        keys = self._other_keys[real_path(path)]
        has_own_partition = None not in keys and labels.read_as.column not in keys
        has_axes = all(name[-1:].isdigit() for name in embedding.feature_names or ())
        others = {(other.column, other.coordinates[:1]) for other in self._collector.read_as.values()}
        if (has_own_partition and has_axes) or (labels.read_as.column, embedding.read_as.coordinates[:1]) in others:
            self._collector.add(name, embedding, labels)
            self._collector.files.append(path)
        else:
            self._passed_over.append(f"{path}: it describes the samples, and is unlike the runs")

    def _add_lone_partitions(self, label_files: list[tuple[_Entry, str, Path, DataFile]]) -> None:
        """Labels alone are a run without an embedding, unless they may say what is known of the samples."""
        found = []
        for entry, name, path, file in label_files:
            try:
                if describes_samples(_entry_name(entry.path)) and not entry.was_named:
                    raise NotARun(f"{entry.path}: by its name, it describes the samples. To rank it, name it as a run")
                labels = _lone_partition(file, path, self._collector.samples, entry)
            except NotARun as error:
                self._pass_over(entry, error)
                continue
            self._collector.add(name, None, labels)
            self._collector.files.append(path)
            found += [] if entry.was_named else [name]
        if found:
            self._collector.notes.append(
                f"Ranked as partitions with no embedding: {first_few(found, 10)}. "
                "If one holds the true labels, give it as --truth."
            )

    def _open_other(self, reference: Any) -> tuple[DataFile, str | None]:
        """FILE[:KEY] or, beside AnnData, the bare name of one of its entries."""
        path, key = split_key(reference)
        name = os.fspath(reference)
        data = next(iter(self._anndata.values()), None)
        if data and not is_data_file(path) and (name in data.names or not path.suffix):
            return data, name
        self._collector.files.append(path)
        return open_file(path, self._options.for_other_files.reserving(*self._class_keys.get(real_path(path), ()))), key

    def _column(self, given: Any, source: str, usual_names: Sequence[str] = TRUTH_NAMES) -> Rows:
        if not is_path(given):
            return given if isinstance(given, Rows) else as_column(given, source)
        file, key = self._open_other(given)
        return file.column(key, self._collector.samples, usual_names)

    def _raw(self, given: Any) -> Rows:
        if not is_path(given):
            return as_embedding(given, "the raw data", flatten=True)
        file, key = self._open_other(given)
        rows = file.embedding(key, flatten=True)
        return replace(rows, values=to_array(rows.values, rows.source))

    def _covariates(self, given: Any) -> dict[str, Rows]:
        if isinstance(given, pd.Series):
            given = {"covariate" if given.name is None else given.name: given}
        if isinstance(given, pd.DataFrame | Mapping):
            return {str(name): self._column(values, f"the covariate {name!r}") for name, values in given.items()}
        references = [given] if is_path(given) else given
        if not isinstance(references, Sequence) or not all(map(is_path, references)):
            raise InputError(
                "covariates must be a DataFrame, a mapping from names to columns, or a list of FILE[:KEY]; "
                f"got {type(given).__name__}"
            )
        columns: dict[str, Rows] = {}
        samples = self._collector.samples
        for reference in dict.fromkeys(references):
            file, key = self._open_other(reference)
            for name, column in ({key: file.column(key, samples)} if key else file.columns(samples)).items():
                columns[f"{split_key(reference)[0].name}:{name}" if name in columns else name] = column
        return columns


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
    if (
        isinstance(labels, pd.DataFrame)
        and labels.shape[1] > 1
        and any(kind.kind not in "fb" for kind in labels.dtypes)
    ):
        return embedding, read_labels(partial(table_of(labels, source, options).labels, None, embedding), embedding)
    is_positional = embedding is None or embedding.ids is None
    if isinstance(labels, pd.Series) and is_positional and (options.ids == NO_IDS or not labels.index.is_unique):
        labels = labels.to_numpy()
    return embedding, read_labels(partial(as_labels, labels, source), embedding)


def _run_in(embedding_file: DataFile, labels_file: DataFile) -> tuple[Rows, Rows]:
    embedding = embedding_file.embedding()
    labels = read_labels(partial(labels_file.labels, None, embedding), embedding)
    if labels_file is embedding_file:  # its rows match as they stand
        labels = replace(labels, ids=embedding.ids, read_as=replace(labels.read_as, ids=embedding.read_as.ids))
    return embedding, labels


def _run_in_file(file: DataFile, path: Path) -> tuple[Rows, Rows]:
    if not (file.has_embedding and file.has_labels):
        raise _incomplete(file, path)
    return _run_in(file, file)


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
    fits = len(samples) in (0, len(labels)) and not labels.read_as.ignored
    if is_stray and not (fits and (file.has_labels or are_clusters)):
        raise _incomplete(file, path)
    are_words = not all(any(map(str.isdigit, str(name))) for name in labels.names)
    if are_words and (plain_name(column) in NEUTRAL_NAMES or not is_partition_name(column)):
        raise NotARun(f"{entry.path}: its labels are words, so they may be the true ones. To rank it, name it as a run")
    return labels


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


def _entry_name(path: Path) -> str:
    name = split_suffix(path)[0] if is_data_file(path) else path.name
    if path.name in ("", ".."):
        name = path.resolve().name
    return os.fsencode(name).decode("utf-8", "backslashreplace")  # a name in another encoding stays printable
