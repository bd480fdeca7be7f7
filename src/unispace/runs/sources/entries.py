"""One entry per run: a file with both parts, or a folder with an embedding file and a label file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from unispace.base.arrays import NOISE
from unispace.base.errors import InputError, first_few
from unispace.io.files import visible_files
from unispace.io.formats import PICKLE_SUFFIXES, is_text, split_suffix
from unispace.io.formats.contract import DataFile, pickle_error, reading
from unispace.io.names import EMBEDDING_NAMES, LABEL_NAMES, PREDICTION_NAMES, is_placeholder, plain_name
from unispace.io.roles.partition import same_partition
from unispace.io.values import HOW_TO_CLUSTER, Rows
from unispace.runs.opening import FileOpener

_UNREAD_SUFFIXES = (*PICKLE_SUFFIXES, ".xlsx", ".xls", ".rds")


class NotARun(InputError):
    """An error when the entry was named, and only a note when it merely lies in the sweep's folder."""


def read_parts(embedding_file: DataFile, labels_file: DataFile) -> tuple[Rows, Rows]:
    embedding = embedding_file.embedding()
    labels = read_labels(partial(labels_file.labels, None, embedding), embedding)
    if labels_file is embedding_file:  # its rows match as they stand
        labels = replace(labels, ids=embedding.ids, reading=replace(labels.reading, ids=embedding.reading.ids))
    return embedding, labels


def read_labels(read: Callable[[], Rows], embedding: Rows | None) -> Rows:
    """A run that diverged is only listed, so it needs no sound labels."""
    try:
        return read()
    except InputError:
        if embedding is None or np.isfinite(embedding.values).all():
            raise
        return Rows(np.full(len(embedding), NOISE), embedding.source, embedding.ids)


def is_run_folder(folder: Path) -> bool:
    labels = _part(folder, LABEL_NAMES)
    return bool(labels and (_part(folder, EMBEDDING_NAMES) or [labels] == visible_files(folder)))


def _part(folder: Path, known: Sequence[str]) -> Path | None:
    """The folder's file with one of the `known` names. An unreadable one is returned to be refused by name."""
    with reading(folder):
        stems = {file: plain_name(file.name.split(".")[0]) for file in sorted(folder.iterdir()) if file.is_file()}
    named = [file for file, stem in stems.items() if stem in known]
    readable = [file for file in named if split_suffix(file)[1] and plain_name(split_suffix(file)[0]) in known]
    best = [file for file in readable if stems[file] == known[0]] or readable
    if len(best) > 1:
        raise InputError(f"{folder}: has both {best[0].name} and {best[1].name}. Keep one, or use a manifest.")
    unreadable = [file for file in named if file.suffix.lower() in _UNREAD_SUFFIXES]
    return next(iter(best or unreadable), None)


def _labels_part(folder: Path, opener: FileOpener) -> tuple[Path | None, str]:
    """The file of the partition, and its rival: as in one file, `labels` beside predictions may be the truth."""
    if opener.options.labels and (chosen := _part(folder, [plain_name(opener.options.labels)])):
        return chosen, ""
    found = _part(folder, LABEL_NAMES)
    predicted = _part(folder, PREDICTION_NAMES)
    if found is None or predicted is None or predicted == found or split_suffix(predicted)[1] is None:
        return found or predicted, ""
    if opener.is_reserved(found):
        return predicted, ""
    try:
        predictions = opener.open(predicted).labels().values
    except InputError:  # such as probabilities
        return found, ""
    is_rival = not same_partition(opener.open(found).labels().values, predictions)
    return found, split_suffix(predicted)[0] if is_rival else ""


def read_run_folder(folder: Path, opener: FileOpener) -> tuple[Rows, Rows, list[Path]]:
    """A run's embedding and labels, and the files that hold them."""
    embedding_path = _part(folder, EMBEDDING_NAMES)
    if (folder / "summary.json").is_file() and (folder / "ranking.csv").is_file():
        raise NotARun(f"{folder}: holds earlier results")
    labels_path, rival = _labels_part(folder, opener)
    if embedding_path is None:
        raise NotARun(f"{folder}: has no embedding and labels files")
    file = opener.open(embedding_path)
    if labels_path is not None:
        embedding, labels = read_parts(file, opener.open(labels_path))
        labels = replace(labels, reading=replace(labels.reading, rival=rival or labels.reading.rival))
        return embedding, labels, [embedding_path, labels_path]
    if not file.has_labels:
        raise InputError(f"{folder}: has {embedding_path.name} but no labels file. {HOW_TO_CLUSTER}")
    return *read_parts(file, file), [embedding_path]


def open_candidate(path: Path, opener: FileOpener) -> DataFile:
    """A file that may or may not be a run."""
    suffix = split_suffix(path)[1]
    if path.suffix.lower() in PICKLE_SUFFIXES:
        raise NotARun(str(pickle_error(path)))
    if suffix is None:
        raise NotARun(f"{path}: is not in a format that unispace reads")
    try:
        return opener.open(path)
    except InputError as error:
        if is_text(path) and suffix.startswith(".txt"):  # most likely a log
            raise NotARun(str(error)) from error
        raise


def lone_labels_file(folder: Path, opener: FileOpener) -> Path | None:
    """Of a run's folder that has no embedding."""
    return None if _part(folder, EMBEDDING_NAMES) else _labels_part(folder, opener)[0]


def read_lone_partition(file: DataFile, samples: Rows | None) -> Rows | None:
    """The partition of a file that holds nothing else but ids. None for any other file."""
    if file.has_embedding or len(file.names) > 2:
        return None
    if file.has_labels:
        labels = file.labels(partner=samples)
        return None if labels.reading.ignored else labels
    # Without a name to vouch for them, the values must look like clusters of these samples.
    try:
        labels = file.labels(partner=samples)
    except InputError:
        return None
    assert labels.names is not None
    is_unnamed = is_placeholder(labels.reading.column) or labels.reading.column in ("array", "arr_0", "0", "x", "V1")
    fits = samples is None or len(labels) == len(samples)
    return (
        labels if is_unnamed and fits and not labels.reading.ignored and len(labels.names) <= len(labels) / 2 else None
    )


def read_run_file(file: DataFile, path: Path) -> tuple[Rows, Rows]:
    """A run's embedding and labels."""
    if file.has_embedding and file.has_labels:
        return read_parts(file, file)
    named = [name for name in file.names if name]
    # A partition usually stands before or after the many coordinates.
    names = first_few(named if len(named) <= 8 else [*named[:3], "...", *named[-4:]], 8)
    if file.has_embedding:
        advice = " If one of them is the partition, name it with --labels." if len(named) > 1 else ""
        raise InputError(f"{path}: has an embedding but no labels, only {names}.{advice} {HOW_TO_CLUSTER}")
    if file.has_labels:
        raise NotARun(f"{path}: has labels but no embedding among {names} (--coordinates can name it)")
    if len(named) == 1:
        raise NotARun(f"{path}: has only {names}, where a run has an embedding and labels")
    raise NotARun(f"{path}: has no partition among {names} (--labels can name it)")
