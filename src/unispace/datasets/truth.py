"""A data set's true labels, which only ever judge an outcome, and its batches."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unispace.base.arrays import UNLABELLED
from unispace.base.errors import InputError
from unispace.datasets.loaders import Collection
from unispace.datasets.samples import Samples
from unispace.datasets.source import FROM_BUILTIN, FROM_SUBFOLDERS
from unispace.io.files import atomic_path
from unispace.io.formats import open_file, split_key
from unispace.io.formats.numpy_files import open_npz
from unispace.io.labels import classes_of, truth_of
from unispace.io.names import BATCH_NAMES, TRUTH_NAMES
from unispace.io.options import ReadOptions
from unispace.io.values import Rows, as_column
from unispace.runs.following import Followers
from unispace.runs.known import read_known


def read_truth(
    dataset: str,
    reference: str,
    samples: Samples | None,
    builtin: Collection | None = None,
    options: ReadOptions | None = None,
) -> Rows:
    """A data set's true classes.

    Parameters
    ----------
    dataset : its name, for messages
    reference : FILE[:KEY], FROM_BUILTIN or FROM_SUBFOLDERS
    samples : the prepared data. Without it, the labels come as the file has them.
    builtin : the opened data set, for FROM_BUILTIN
    options : for the file. By default, the ids and the encoding that the samples were read with.

    Returns
    -------
    Rows whose values number the classes of `samples` in their order, with UNLABELLED for a gap.
    """
    if reference == FROM_BUILTIN:
        assert builtin is not None
        classes = classes_of(as_column(builtin.classes, f"the classes of {dataset}"))
    elif reference == FROM_SUBFOLDERS:
        classes = _subfolders(dataset, samples)
    else:
        classes = truth_of(_read_column(dataset, reference, samples, options, TRUTH_NAMES))
    if samples is None:
        return classes
    followers = Followers(_source_rows(dataset, samples))
    return _of_samples(followers.truth(classes), samples, followers.notes)


def read_batch(dataset: str, reference: str, samples: Samples | None, options: ReadOptions | None = None) -> Rows:
    """As `read_truth`, for batches. A gap is refused."""
    if reference == FROM_SUBFOLDERS:
        batches = _subfolders(dataset, samples)
    else:
        batches = classes_of(_read_column(dataset, reference, samples, options, BATCH_NAMES))
    followers = Followers(batches if samples is None else _source_rows(dataset, samples))
    in_order = followers.batch(batches)
    return in_order if samples is None else _of_samples(in_order, samples, followers.notes)


def read_known_labels(dataset: str, reference: str, samples: Samples) -> Rows:
    """As `read_truth`, for the labels that the user knows of a few samples. Their ids are those of the source."""
    settings = samples.source or {}
    options = ReadOptions(ids=settings.get("ids"), encoding=settings.get("encoding"))
    known = read_known(reference, _source_rows(dataset, samples), options)
    return _of_samples(known, samples, list(known.notes))


def _source_rows(dataset: str, samples: Samples) -> Rows:
    return Rows(np.empty(samples.n_source_rows), f"the data set {dataset!r}", samples.source_ids)


def _subfolders(dataset: str, samples: Samples | None) -> Rows:
    """Each image's top folder. Any name is a class, also 0.5 or NA."""
    assert samples is not None
    assert samples.source_ids is not None
    source = _source_rows(dataset, samples).source
    if loose := [name for name in samples.source_ids if "/" not in name]:
        raise InputError(f"{source}: has `labels: subfolders`, but {loose[0]!r} is in no subfolder")
    names, classes = np.unique([name.split("/")[0] for name in samples.source_ids], return_inverse=True)
    return Rows(classes, source, names=names.astype(object))


def _read_column(
    dataset: str, reference: str, samples: Samples | None, options: ReadOptions | None, usual_names: tuple[str, ...]
) -> Rows:
    source = None if samples is None else _source_rows(dataset, samples)
    if options is None:
        settings = (samples and samples.source) or {}
        options = ReadOptions(ids=settings.get("ids"), encoding=settings.get("encoding"))
    path, key = split_key(reference)
    return open_file(path, options.for_other_files).column(key, source, usual_names)


def _of_samples(classes: Rows, samples: Samples, notes: list[str]) -> Rows:
    return replace(classes, values=classes.values[samples.rows], ids=samples.ids, notes=tuple(notes))


def n_classes(truth: Rows) -> int:
    return len(np.unique(truth.values[truth.values != UNLABELLED]))


def save_truth(path: Path, truth: Rows | None) -> None:
    """Keep classes or batches for later jobs. None gives a file that says there are none."""
    arrays: dict[str, Any] = {}
    if truth is not None:
        arrays["labels"] = truth.values
        if truth.ids is not None:
            arrays["ids"] = truth.ids.astype(str)
        if truth.names is not None:
            arrays["names"] = truth.names.astype(str) if truth.names.dtype == object else truth.names
    with atomic_path(path) as scratch:
        np.savez(scratch, **arrays)


def load_truth(path: Path, dataset: str) -> Rows | None:
    """Undo `save_truth`. A file from before classes had names gives their numbers as names."""
    arrays = open_npz(path)
    if "labels" not in arrays:
        return None
    source = f"the labels of {dataset!r}"
    if "names" in arrays:
        names = arrays["names"]
        truth = Rows(arrays["labels"], source, names=names.astype(object) if names.dtype.kind == "U" else names)
    else:
        labels = arrays["labels"]
        truth = truth_of(as_column(np.where(labels == UNLABELLED, np.nan, labels), source))
    return truth.with_ids(arrays.get("ids"))
