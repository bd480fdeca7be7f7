"""Labelling new samples with the model of a stored run, or from a ranking's exemplars."""

from collections import Counter
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.errors import InputError, first_few
from unispace.datasets.images import resize, with_channels
from unispace.datasets.reading import fill_gaps, read_new_samples
from unispace.datasets.samples import DataSource, Samples, dense, samples_checksum
from unispace.io.anndata_files import AnnDataFile
from unispace.io.files import real_path
from unispace.io.formats import holds_anndata, is_data_file, open_file, split_key
from unispace.io.names import is_reduction_name
from unispace.io.options import NO_IDS
from unispace.report.exemplars import Exemplars, Voters, exemplar_rows, find_voters
from unispace.runs.run import Run
from unispace.runs.store import files_folder, is_stored_run, read_provenance, read_run
from unispace.training import TRAINERS
from unispace.training.contract import Diverged
from unispace.training.encoders import encoded, of_one_encoder
from unispace.training.models import Model, has_whole_numbers, some_rows, typical_size
from unispace.training.scaling import FeatureSettings, Scaling
from unispace.training.stages import require_torch

NO_CLUSTER = "none"
_VOTERS = 15
_MOST_MISSING_SHARE = 1 / 3
_SUSPICIOUS_FACTOR = 5


class Labelled(NamedTuple):
    """New samples with their clusters."""

    ids: Array
    """The samples' own, or else their row numbers from 0."""
    labels: Array
    """Numbered as the run's clusters are."""
    notes: list[str]
    """What the user should know about how the labels came about."""
    confidence: Array
    """The share of a sample's nearest exemplars that are in its cluster."""
    is_far: Array
    others: dict[str, Array]
    """Their `consensus` and `class`, where the ranking has those."""

    def table(self) -> pd.DataFrame:
        """The columns of predictions.csv."""

        def unless_far(values: Array) -> Array:
            return np.where(self.is_far, NO_CLUSTER, values.astype(object))

        confidence = np.where(self.is_far, 0, self.confidence).round(3)
        own = {"id": self.ids, "cluster": unless_far(self.labels), "confidence": confidence, "nearest": self.labels}
        return pd.DataFrame(own | {name: unless_far(values) for name, values in self.others.items()})


def label_new_rows(exemplars: Exemplars, data: str, ids: str | None = None, encoding: str | None = None) -> Labelled:
    """As `label_new_samples`, for new rows of the embedding of a ranking's best run."""
    assert exemplars.points is not None
    samples = read_new_samples(data, DataSource(ids=ids, encoding=encoding))
    points, shape = dense(samples.data), exemplars.points.shape[1:]
    if points.shape[1:] != shape:
        raise InputError(
            f"{data}: has {_described(points.shape[1:])}, but the best run's embedding has {shape[0]:,} columns. "
            "Give the new samples as that run's model embeds them, and name those columns as FILE:PATTERN."
        )
    if not np.isfinite(points).all():
        raise InputError(f"{data}: has a missing value in row {np.isnan(points).any(axis=1).argmax() + 1}")
    notes = list(samples.notes or ())
    found = [] if samples.columns is None else samples.columns.tolist()
    if found and sorted(set(found)) == sorted(exemplars.names):
        points = points[:, [found.index(name) for name in exemplars.names]]
    elif found:
        notes.append(f"The columns {first_few(found)} were matched to the embedding's by their order.")
    voters = find_voters(points, exemplars.points, exemplars.metric)
    columns = {name: voters.winners(values) for name, values in exemplars.columns.items()}
    labels = columns.pop("cluster")
    confidence = voters.share_of(labels, np.array(exemplars.columns["cluster"], dtype=object))
    notes.append("The clusters are right only if the best run's own fitted model embedded the new samples.")
    return Labelled(
        samples.rows if samples.ids is None else samples.ids, labels, notes, confidence, voters.is_far, columns
    )


def label_new_samples(
    run_file: Path, data: str, ids: str | None = None, encoding: str | None = None, exemplars: Exemplars | None = None
) -> Labelled:
    """Give each new sample one of a stored run's clusters.

    Parameters
    ----------
    run_file : Path
        A run in the workflow's store.
    data : str
        FILE[:KEY], an image or a folder of images, in the form and the units of the run's training data.
    ids, encoding : str, optional
        The column that names the samples, and a text file's encoding. By default as for the training data.
    exemplars : Exemplars, optional
        Those of the run's ranking, which add the consensus and the classes.

    Returns
    -------
    Labelled
        `ids` and `labels` are shaped (n,).
    """
    if not is_stored_run(run_file):
        raise InputError(f"{run_file}: is not a run that unispace has trained, so it holds no model")
    run = read_run("", str(run_file))
    model = _usable_model(run, run_file)
    trainer = TRAINERS[model.trainer]
    require_torch(trainer)
    given = {name: value for name, value in (("ids", ids), ("encoding", encoding)) if value is not None}
    trained_on = DataSource.model_validate(model.source | given)
    data, notes = _with_training_key(data, trained_on)
    image_size = (model.sample_shape[1], model.sample_shape[2]) if len(model.sample_shape) == 3 else None
    try:
        samples = read_new_samples(data, trained_on, model.feature_range, model.columns, image_size)
    except InputError as error:
        if "--coordinates" not in str(error):
            raise
        raise InputError(f"{error} For `unispace predict`, write FILE:PATTERN in place of that flag.") from error
    samples = encoded(samples, None, trained_on.revisions)
    if ids not in (None, NO_IDS) and samples.ids is None:
        raise InputError(f"{data}: has no column {ids!r} for the ids")
    if not notes and model.columns and all(map(is_reduction_name, model.columns)):
        notes.append(_same_axes(f"{model.columns[0]} .. {model.columns[-1]}"))
    values, column_notes = _training_columns(samples, model, data)
    values, form_notes = _as_in_training(values, model, data)
    notes += [*(samples.notes or []), *column_notes, *form_notes, *_unit_notes(values, model, not form_notes)]
    predict = trainer.load().predict
    assert predict is not None
    try:
        embedding, labels = predict(values, trainer.settings(**model.settings), model.weights)
    except (InputError, Diverged) as error:
        raise InputError(f"{data}: {error}") from error
    if not np.isfinite(embedding).all():
        raise InputError(f"{data}: has values so large that their embedding is not finite")
    if labels is None:
        labels = _vote(run, embedding)
        notes.append(
            "Each sample got the cluster of its nearest neighbours among the training samples, in the run's embedding."
        )
    rows = exemplar_rows(run) if exemplars is None else exemplars.rows
    voters = find_voters(embedding, run.embedding[rows, : embedding.shape[1]])
    if (trained := _training_rows(run_file, model, rows)) is not None:
        # An embedding drops just what its training data lacked, so only the input shows a sample to be foreign.
        scaling = Scaling.fit(trained, FeatureSettings(scaling=model.settings.get("scaling", "auto")))
        second = find_voters(scaling.apply(values), scaling.apply(trained))
        shares = np.hstack([voters.shares, second.shares]) / 2
        voters = Voters(np.hstack([voters.positions, second.positions]), shares, second.is_far)
    others = {name: voters.winners(each) for name, each in (exemplars.columns if exemplars else {}).items()}
    others.pop("cluster", None)
    confidence = voters.share_of(labels, run.labels[rows])
    return Labelled(
        samples.rows if samples.ids is None else samples.ids, labels, notes, confidence, voters.is_far, others
    )


def _training_rows(run_file: Path, model: Model, rows: Array) -> Array | None:
    """Some of the run's training data. None if the run has left its store."""
    provenance = read_provenance(run_file)
    for store in run_file.absolute().parents[3:4]:
        for file in store.glob(f"data/{provenance.get('dataset')}-*.npz"):
            samples = Samples.load(file)
            if samples_checksum(samples) == provenance.get("data_checksum"):
                encoder = model.settings.get("encoder")
                return (of_one_encoder(samples, encoder) if encoder else samples).data[rows]
    return None


def _usable_model(run: Run, run_file: Path) -> Model:
    if run.is_empty:
        raise InputError(f"{run_file}: holds no model, because its training diverged: {run.reason}")
    model = Model.read(run_file)
    if model is None:
        raise InputError(f"{run_file}: holds no model. {_why_no_model(run_file)}")
    if model.trainer not in TRAINERS or model.version != TRAINERS[model.trainer].version:
        raise InputError(
            f"{run_file}: its model is of version {model.version} of the trainer {model.trainer!r}, which this "
            "unispace does not have. Use the unispace that trained it, or run the workflow again."
        )
    return model


def _why_no_model(run_file: Path) -> str:
    provenance = read_provenance(run_file)
    if provenance.get("command"):
        folder = files_folder(run_file)
        where = f"The files that it saved are in {folder}." if folder.is_dir() else "It left no files beside the run."
        return f"Your own command trained it, and unispace cannot apply that command's network. {where}"
    trainer = TRAINERS.get(provenance.get("trainer", ""))
    if trainer and find_spec("torch") and trainer.load().predict is None:
        return f"The trainer {trainer.title!r} only serves as a comparison, and keeps none."
    return "It was stored before unispace kept models. Delete the file, and the workflow trains it again with one."


def _with_training_key(data: str, trained_on: DataSource) -> tuple[str, list[str]]:
    """A run that was trained on cells.h5ad:counts reads new.h5ad:counts, unless another key is given.

    The key of a computed embedding is never inherited: the new file's own X_pca has other axes than the old one's.
    """
    path, key = split_key(data)
    training_path, training_key = split_key(trained_on.path or "")
    if not training_key or not is_data_file(path):
        return data, []
    is_alike = path.suffix == training_path.suffix or (holds_anndata(path) and holds_anndata(training_path))
    if real_path(path) == real_path(training_path) or not _is_computed(training_key, path):
        return f"{data}:{training_key}" if key is None and is_alike else data, []
    if key is not None or not is_alike:
        return data, [_same_axes(training_key)]
    raise InputError(
        f"{data}: the run was trained on {training_key}, an embedding that was computed from {training_path.name}. "
        "One that is computed from the new samples has other axes, and would give wrong clusters. Project the new "
        "samples with the same fitted model, as scanpy.tl.ingest(new, old, embedding_method='pca') or a fitted PCA's "
        f"transform does, save the result, and name it: {data}:KEY."
    )


def _is_computed(key: str, path: Path) -> bool:
    """In AnnData, whatever is in obsm. Elsewhere, what is named like an embedding."""
    file = open_file(path) if holds_anndata(path) else None
    if isinstance(file, AnnDataFile):
        with suppress(InputError):
            return file.locate(key)[0] == "obsm"
    return is_reduction_name(key) or key.lower() == "embeddings"


def _same_axes(name: str) -> str:
    return (
        f"The run was trained on {name}, a computed embedding. The clusters are right only if the new samples were "
        "projected with the same fitted model, and not with one fitted to them."
    )


def _as_in_training(values: Array, model: Model, source: str) -> tuple[Array, list[str]]:
    """The new samples in the training data's shape, stretched as that was when it was read, and without gaps."""
    shape = tuple(model.sample_shape)
    found = values.shape[1:]
    notes = []
    if values.ndim == 4 and len(shape) == 3 and found != shape:
        values = resize(with_channels(values, shape[0]), None if found[1:] == shape[1:] else (shape[1], shape[2]))
        notes.append(f"The {_described(found)} were converted to {_described(shape)}, as in training.")
    if values.shape[1:] != shape:
        raise InputError(f"{source}: has {_described(found)}, but the run was trained on {_described(shape)}")
    if values.ndim == 4:
        return values, notes
    if model.feature_range is not None:
        low, high = model.feature_range
        values = (dense(values) - low) / np.where(high > low, high - low, 1)
    values, notes = fill_gaps(values, model.columns, model.cluster_means)
    return values, [f"{source}: {note}" for note in notes]


def _unit_notes(values: Array, model: Model, is_unfilled: bool) -> list[str]:
    """A warning if all the values, or those of some columns, seem to be in other units than in training."""
    size = typical_size(values)
    if not model.typical_size / _SUSPICIOUS_FACTOR <= size <= model.typical_size * _SUSPICIOUS_FACTOR:
        finding = (
            f"The new values have a root mean square of {size:.3g}, and those of the training data had "
            f"{model.typical_size:.3g}."
        )
    elif model.whole_numbers and is_unfilled and not has_whole_numbers(values):
        finding = "The new values have fractions, but those of the training data were whole numbers, as raw counts are."
    elif columns := _columns_out_of_range(values, model):
        finding = f"Most new values lie far outside the training data's range in these columns: {first_few(columns)}."
    else:
        return []
    return [f"{finding} Check that both are in the same units, and were prepared alike."]


def _columns_out_of_range(values: Array, model: Model) -> list[str]:
    """Those in which most values are further from the training data's range than that range is wide."""
    if model.column_range is None:
        return []
    low, high = model.column_range.astype(np.float64)
    width = high - low
    rows = some_rows(values)
    is_far = (rows < low - width) | (rows > high + width)
    suspects = np.flatnonzero((is_far.mean(axis=0) > 0.5) & (width > 0))
    return [model.columns[column] if model.columns else f"column {column + 1}" for column in suspects]


def _training_columns(samples: Samples, model: Model, source: str) -> tuple[Array, list[str]]:
    """Columns are matched by name where both tables have names."""
    found = None if samples.columns is None else [str(name) for name in samples.columns]
    if found == model.columns:
        return samples.data, []
    if samples.data.ndim != 2 or len(model.sample_shape) != 1:
        if found and model.columns and sorted(found) == sorted(model.columns):
            raise InputError(f"{source}: its columns are pixels, so they must be in the training data's order")
        return samples.data, []
    if found is None or model.columns is None:
        nameless = source if found is None else "The training data"
        return samples.data, [f"{nameless} has no column names, so the columns were matched by their order."]
    counts = Counter(found)
    missing = [name for name in model.columns if name not in counts]
    lacking = (
        f"{source}: lacks {len(missing):,} of the {len(model.columns):,} columns that the run was trained on: "
        f"{first_few(missing)}."
    )
    if len(missing) > _MOST_MISSING_SHARE * len(model.columns):
        raise InputError(lacking)
    if missing and model.cluster_means is None:
        raise InputError(f"{lacking} The run is too old to fill them: delete it, and train it again.")
    wanted = Counter(model.columns)
    if repeated := [name for name in wanted if wanted[name] > 1 or counts[name] > 1]:
        raise InputError(
            f"{source}: its columns cannot be matched by name, as {first_few(repeated)} occurs more than once. "
            "Give it exactly the training data's columns, in their order."
        )
    position = {name: place for place, name in enumerate(found)}
    values = samples.data
    notes = []
    if missing and sparse.issparse(values):  # a gene is left out of a sparse matrix because it has no counts
        values = sparse.hstack([values, sparse.csr_array((len(samples), 1), dtype=values.dtype)], format="csr")
        notes.append(f"{lacking} They are taken as 0.")
    elif missing:
        values = np.column_stack([values, np.full(len(samples), np.nan, values.dtype)])
        notes.append(f"{lacking} They are treated as missing values.")
    if unused := [name for name in found if name not in wanted]:
        notes.append(f"Columns that the run was not trained on were left out: {first_few(unused)}.")
    return values[:, [position.get(name, len(found)) for name in model.columns]], notes


def _described(sample_shape: tuple[int, ...]) -> str:
    if len(sample_shape) == 1:
        return f"a table of {sample_shape[0]:,} features"
    channels, height, width = sample_shape
    return f"images of {height} x {width} pixels with {channels} channel{'s' * (channels > 1)}"


def _vote(run: Run, embedding: Array) -> Array:
    """Nearer neighbours weigh more, so a training sample gets its own cluster back."""
    from sklearn.neighbors import KNeighborsClassifier

    known = run.embedding[:, : embedding.shape[1]].astype(np.float64)
    voters = KNeighborsClassifier(min(_VOTERS, len(known)), weights="distance").fit(known, run.labels)
    return np.asarray(voters.predict(embedding.astype(np.float64)))
