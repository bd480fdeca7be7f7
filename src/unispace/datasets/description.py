"""A data set as used: its row of Table A1, what is known of its samples, and warnings about it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from unispace.base.arrays import UNLABELLED, Array, class_count
from unispace.base.errors import InputError
from unispace.datasets.builtin import open_builtin
from unispace.datasets.loaders import Collection
from unispace.datasets.samples import FROM_BUILTIN, FROM_SUBFOLDERS, DataSource, Samples, dense
from unispace.datasets.views import unit_features
from unispace.io.arrays import open_npz
from unispace.io.files import atomic_path, checksum
from unispace.io.formats import open_file, split_key
from unispace.io.labels import classes_of, truth_of
from unispace.io.names import BATCH_NAMES, TRUTH_NAMES
from unispace.io.options import ReadOptions
from unispace.io.values import ReadAs, Rows, as_column
from unispace.runs.alignment import aligned_batch, aligned_truth
from unispace.runs.known import read_known

_SQUEEZED_SHARE = 0.05
_MOST_PAIRS_TESTED = 500
_SHUFFLES = 199
# With fewer rows beyond the first of each class, a feature can follow the classes by chance.
_FEWEST_REPEATS = 20


def _size(samples: Samples) -> str:
    if samples.data.ndim == 4:
        return f"{samples.data.shape[2]} x {samples.data.shape[3]}"
    second = "" if samples.second_view is None else f" and {samples.second_view.shape[1]}"
    return f"{samples.data.shape[1]}{second} features"


def _source_shape(source: DataSource, samples: Samples, builtin: Collection | None) -> tuple[int, ...]:
    """Before any cutting down. The user's own images may differ in size, so once resized they are only counted."""
    if builtin:
        return builtin.shape
    return samples.n_source_rows, *(() if source.image_size else samples.data.shape[1:])


def describe_dataset(
    name: str, source: DataSource, samples: Samples | None, labels: str | None
) -> tuple[dict[str, Any], Rows | None]:
    """What was read, as JSON's types, and the true labels that `labels` names."""
    builtin = open_builtin(source.builtin, source.files) if source.builtin else None
    truth = read_truth(name, labels, samples, builtin, source.read_options) if labels else None
    description: dict[str, Any] = {
        "dataset": name,
        "samples": None if truth is None else len(truth),
        "size": None,
        "channels": None,
        "classes": None if truth is None else class_count(truth.values),
        "files": " ".join(file.name for file in source.paths) or None,
        "source_shape": None,
        "sha256": " ".join(map(checksum, source.paths)) or None,
    }
    if samples is None:
        return description, truth
    description["samples"] = len(samples)
    description["size"] = _size(samples)
    description["source_shape"] = " x ".join(map(str, _source_shape(source, samples, builtin)))
    if samples.data.ndim == 4:
        description["channels"] = samples.data.shape[1]
    if samples.second_view is not None and samples.pairs is not None:
        description |= {"second_view_samples": len(samples.second_view), "known_pairs": len(samples.pairs)}
    return description, truth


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
    return classes if samples is None else _of_samples(aligned_truth(classes, _source_rows(dataset, samples)), samples)


def read_batch(dataset: str, reference: str, samples: Samples | None, options: ReadOptions | None = None) -> Rows:
    """As `read_truth`, for batches. A gap is refused."""
    if reference == FROM_SUBFOLDERS:
        batches = _subfolders(dataset, samples)
    else:
        batches = classes_of(_read_column(dataset, reference, samples, options, BATCH_NAMES))
    if samples is None:
        return aligned_batch(batches, batches)
    return _of_samples(aligned_batch(batches, _source_rows(dataset, samples)), samples)


def read_known_labels(dataset: str, reference: str, samples: Samples | None) -> Rows:
    """As `read_truth`, for the labels that the user knows of a few samples. Their ids are those of the source."""
    if samples is None:
        return read_known(reference, None)
    return _of_samples(read_known(reference, _source_rows(dataset, samples), _options_of(samples)), samples)


def _options_of(samples: Samples | None) -> ReadOptions:
    settings = {} if samples is None else samples.source or {}
    return ReadOptions(ids=settings.get("ids"), encoding=settings.get("encoding"))


def _source_rows(dataset: str, samples: Samples) -> Rows:
    read_as = ReadAs(encodings=tuple(samples.encodings or ()))
    return Rows(np.empty(samples.n_source_rows), f"the data set {dataset!r}", samples.source_ids, read_as=read_as)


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
    path, key = split_key(reference)
    options = replace(options or _options_of(samples), rows_are_features=False)
    return open_file(path, options.for_other_files).column(key, source, usual_names)


def _of_samples(classes: Rows, samples: Samples) -> Rows:
    return replace(classes, values=classes.values[samples.rows], ids=samples.ids)


def save_truth(path: Path, truth: Rows | None) -> None:
    """Keep classes or batches for later jobs. None gives a file that says there are none."""
    arrays: dict[str, Any] = {}
    if truth is not None:
        arrays["labels"] = truth.values
        if truth.ids is not None:
            arrays["ids"] = truth.ids.astype(str)
        if truth.name:
            arrays["name"] = truth.name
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
    return replace(truth, name=str(arrays.get("name", ""))).with_ids(arrays.get("ids"))


def dataset_warnings(dataset: str, samples: Samples, labels: Array | None) -> list[str]:
    """One sentence or two on each thing that deserves a look. `labels` are the true classes, if any."""
    found = list(samples.notes or ())
    if labels is not None:
        found += _leaked_labels(samples, labels)
    if samples.second_view is not None and samples.pairs is not None:
        found += _view_warnings(samples.data, samples.second_view, samples.pairs)
    return [f"Data set {dataset}: {warning}" for warning in found]


def _leaked_labels(samples: Samples, labels: Array) -> Iterator[str]:
    if samples.second_view is not None and samples.pairs is not None:
        paired = (samples.second_view[samples.pairs[:, 1]], labels[samples.pairs[:, 0]])
        tables = {" of view 1": (samples.data, labels), " of view 2": paired}
    else:
        tables = {"": (samples.data, labels)} if samples.data.ndim == 2 else {}
    for where, (features, classes) in tables.items():
        labelled = classes != UNLABELLED
        if found := _label_like_features(features[labelled], classes[labelled]):
            yield (
                f"feature {found[0]}{where} is constant within each true class, so training may be reading "
                "the labels. Remove that column, or name it as `labels: FILE:COLUMN`."
            )


def _label_like_features(features: Array, labels: Array) -> list[int]:
    """Those that vary between the classes and within none, counted from 1."""
    _, first_rows, classes = np.unique(labels, return_index=True, return_inverse=True)
    if len(labels) - len(first_rows) < _FEWEST_REPEATS:
        return []
    constant_in_classes = (features != features[first_rows[classes]]).sum(axis=0) == 0
    varies = dense(features.max(axis=0)) > dense(features.min(axis=0))
    return [int(position) + 1 for position in np.flatnonzero(constant_in_classes & varies)]


def _view_warnings(first: Array, second: Array, pairs: Array) -> Iterator[str]:
    for number, view in enumerate((first, second), start=1):
        share = _typical_share_of_range(view)
        if share < _SQUEEZED_SHARE:
            yield (
                f"a typical feature of view {number} spans {share:.1%} of that view's range, so PVC will hardly "
                "see it. Set `scale_features: true` for the data set."
            )
    if not pairs_beat_chance(first[pairs[:, 0]], second[pairs[:, 1]]):
        yield (
            f"its {len(pairs):,} known pairs look no different from random ones, so expect a poor matching. "
            "They may be too few, have their two columns swapped, or number the rows from 1 instead of 0."
        )


def _typical_share_of_range(view: Array) -> float:
    """The median feature's range, as a share of the range of all values."""
    values = view.astype(np.float64)
    ranges = np.ptp(values, axis=0)
    return float(np.median(ranges[ranges > 0]) / np.ptp(values)) if ranges.any() else 1.0


def pairs_beat_chance(first: Array, second: Array) -> bool:
    """A permutation test of the distance covariance, at the level of 0.5%. Row i of each makes a pair."""
    random = np.random.default_rng(0)
    rows = random.permutation(len(first))[:_MOST_PAIRS_TESTED]
    first_distances = _centred_distances(first[rows])
    second_distances = _centred_distances(second[rows])
    covariance = np.vdot(first_distances, second_distances)
    orders = (random.permutation(len(rows)) for _ in range(_SHUFFLES))
    return all(np.vdot(first_distances, second_distances[np.ix_(order, order)]) < covariance for order in orders)


def _centred_distances(rows: Array) -> Array:
    """Distances with the mean of each row and of each column taken out."""
    distances = squareform(pdist(unit_features(rows)))
    centred: Array = distances - distances.mean(axis=0) - distances.mean(axis=1, keepdims=True) + distances.mean()
    return centred
