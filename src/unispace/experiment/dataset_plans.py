"""Checking, before any job starts, the data sets that a config names."""

import os
from pathlib import Path
from typing import NamedTuple

from unispace.base.errors import InputError
from unispace.base.schema import digest
from unispace.datasets.builtin import (
    BUILTIN,
    Remote,
    expected_files,
    find_files,
    is_jules_file,
    jules_remotes,
    open_builtin,
    remotes_in_use,
    require_paper_shape,
)
from unispace.datasets.samples import FORMAT_VERSION, FROM_BUILTIN, FROM_SUBFOLDERS, DataSource
from unispace.experiment.config import Config, Dataset
from unispace.experiment.source_checksums import source_checksum
from unispace.io.files import files_at
from unispace.io.formats import existing_reference, is_data_file, split_key

_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".gz",
    ".xlsx",
    ".parquet",
    ".pq",
    ".feather",
    ".jsonl",
    ".h5ad",
    ".zarr",
    ".mtx",
)
_UNPACKED_SUFFIXES = (".h5", ".hdf5", ".npy", ".csv", ".tsv", ".txt")
_PLACES = ("path", "files", "second_view", "pairs", "paper_shape")
_FOR_VIEWS = ("aligned_share", "scale_features")
_FOR_TABLES = ("ids", "coordinates", "encoding", "transpose", "text", "encoder")
_ALIGNED_SHARE = 0.5


class DatasetPlan(NamedTuple):
    """A data set of the config, found and checked."""

    config: Dataset
    title: str
    source: DataSource | None
    """None when only existing runs are known, and not their input."""
    checksums: list[str]
    """Of the source's files, in their order."""
    labels: str | None
    annotation_checksums: list[str]
    """Of the files with the true labels, the batches and the known labels."""
    n_clusters: int | None
    downloads: dict[str, Remote]
    """By the file to make."""

    @property
    def key(self) -> str:
        """Names the prepared data by content, so that moving the source retrains nothing."""
        assert self.source is not None
        arrays = [split_key(reference)[1] for reference in self.source.references]
        settings = {key: value for key, value in self.source.changes().items() if key not in _PLACES}
        return f"{self.config.name}-{digest(FORMAT_VERSION, self.checksums, arrays, settings)}"

    def preparation_mb(self) -> float:
        """A generous guess at the memory that reading the source takes. Packed pixels swell most."""
        paths = self.source.paths if self.source else []
        files = [file for path in paths if path.exists() for file in files_at(path)]
        return sum(file.stat().st_size * (6 if file.suffix in _UNPACKED_SUFFIXES else 40) for file in files) / 1e6

    @property
    def has_views(self) -> bool:
        return self.source is not None and bool(self.source.aligned_share or self.source.pairs)

    @property
    def is_table(self) -> bool:
        """Whether it is plain, without reading a file, that it holds no images."""
        path = self.config.path
        as_text = path is not None and split_key(path)[0].suffix.lower() in _TABLE_SUFFIXES
        return self.has_views or bool(self.config.encoder) or (as_text and not self.config.image_shape)


def data_folder(config: Config) -> Path:
    """Where the user's copies of the built-in data sets are."""
    named = config.data or os.environ.get("UNISPACE_DATA")
    if named and not Path(named).expanduser().is_dir():
        raise InputError(f"{'data' if config.data else 'UNISPACE_DATA'}: {named} is not a folder")
    return Path(named or "data").expanduser()


def _builtin_name(dataset: Dataset) -> str | None:
    return dataset.name.lower() if dataset.path is None and dataset.name.lower() in BUILTIN else None


def missing_data(config: Config) -> dict[str, str]:
    """The sets that are neither at hand nor ours to download, each with what the user can do."""
    folder = data_folder(config)
    missing = {}
    for dataset in config.datasets:
        name = _builtin_name(dataset)
        if name and BUILTIN[name].how_to_get and find_files(name, folder) is None:
            missing[dataset.name] = (
                f"{BUILTIN[name].title} is never downloaded. {BUILTIN[name].how_to_get} "
                f"Put it at {expected_files(name, folder)}."
            )
    return missing


def _cut(dataset: Dataset, has_views: bool, seed: int) -> DataSource:
    """How the samples are cut down and reshaped, apart from where they are."""
    aligned_share = (dataset.aligned_share or _ALIGNED_SHARE) if has_views and not dataset.pairs else None
    return DataSource(
        aligned_share=aligned_share,
        seed=seed if dataset.subsample or aligned_share else 0,
        **dataset.model_dump(include={"scale_features", "image_shape", "image_size", "subsample", *_FOR_TABLES}),
    )


def _require_paper_data(name: str, dataset: Dataset, files: list[Path] | None, where: str) -> None:
    """Files that are still to be downloaded are checked when they are read."""
    expected = BUILTIN[name].paper_shape
    if expected and (dataset.subsample or dataset.image_size):
        sides = (dataset.image_size,) * 2 if dataset.image_size else expected[1:]
        require_paper_shape(name, (min(dataset.subsample or expected[0], expected[0]), 1, *sides), where)
    if expected and files:
        require_paper_shape(name, open_builtin(name, list(map(str, files))).shape, files[0])


def _sources(name: str, dataset: Dataset, where: str, config: Config) -> tuple[list[Path] | None, dict[str, Remote]]:
    """The user's own copy, or else the downloads, by the file to make."""
    files = find_files(name, data_folder(config))
    folder = f"{config.store_folder}/downloads/{name}"
    remotes = remotes_in_use(name, Path(folder))
    if dataset.edition and not (files and is_jules_file(files[0])):
        # Among the usual downloads, it would pass for a second source, and other experiments would take it.
        folder = f"{config.store_folder}/downloads/{dataset.edition}/{name}"
        files, remotes = None, jules_remotes(name)
        if not remotes:
            raise InputError(f"{where}.edition: JULE's repository has no data4torch.h5 of {BUILTIN[name].title}")
    return files, {f"{folder}/{remote.name}": remote for remote in remotes if files is None}


def _plan_builtin(name: str, dataset: Dataset, where: str, config: Config) -> DatasetPlan:
    builtin = BUILTIN[name]
    idle_keys = ["image_shape", *_FOR_TABLES, *(["image_size"] if builtin.has_views else _FOR_VIEWS)]
    if given := [key for key in idle_keys if getattr(dataset, key, None)]:
        raise InputError(f"{where}.{given[0]}: does not apply to {builtin.title}")
    files, downloads = _sources(name, dataset, where, config)
    if config.paper_shapes:
        _require_paper_data(name, dataset, files, where)
    checksums = [source_checksum(file) for file in files or ()]
    checksums += [remote.checksum.removeprefix("sha256:") for remote in downloads.values()]
    places = {"builtin": name, "files": list(map(str, files or downloads)), "paper_shape": config.paper_shapes}
    return DatasetPlan(
        config=dataset,
        title=dataset.title or builtin.title,
        source=_cut(dataset, builtin.has_views, config.seed).model_copy(update=places),
        checksums=checksums,
        labels=dataset.labels or FROM_BUILTIN,
        annotation_checksums=_annotation_checksums(dataset, where),
        n_clusters=dataset.n_clusters or builtin.n_classes,
        downloads=downloads,
    )


def _annotation_checksums(dataset: Dataset, where: str) -> list[str]:
    checksums = []
    for key, reference in (("labels", dataset.labels), ("batch", dataset.batch), ("known", dataset.known)):
        if reference == FROM_SUBFOLDERS:
            if dataset.path is None or not Path(dataset.path).is_dir():
                raise InputError(f"{where}.{key}: `subfolders` needs `path` to be a folder of images")
        elif reference:
            checksums.append(source_checksum(existing_reference(reference, f"{where}.{key}")))
    return checksums


def _column_among_data(dataset: Dataset, key: str, views: list[Path], where: str) -> str | None:
    """The column that `labels` or `batch` names, if it lies in a file of the data and so must be kept out of it."""
    reference = getattr(dataset, key)
    if reference in (None, FROM_SUBFOLDERS):
        return None
    file, column = split_key(reference)
    holders = [file.samefile(view) for view in views]
    if dataset.pairs and holders == [False, True]:
        raise InputError(f"{where}.{key}: are in the file of view 2, but with `pairs` they must follow view 1")
    return column if any(holders) else None


def _plan_own(dataset: Dataset, where: str, seed: int) -> DatasetPlan:
    places = {key: getattr(dataset, key) for key in ("path", "second_view", "pairs") if getattr(dataset, key)}
    files = [existing_reference(reference, f"{where}.{key}") for key, reference in places.items()]
    if dataset.edition:
        raise InputError(f"{where}.edition: applies only to a built-in data set, which has no `path`")
    if not dataset.second_view and (given := [key for key in _FOR_VIEWS if getattr(dataset, key)]):
        raise InputError(f"{where}.{given[0]}: needs a `second_view`")
    if dataset.second_view and (folders := [file for file in files if not is_data_file(file)]):
        raise InputError(f"{where}: {folders[0]} is a folder, and views are files with one row of features a sample")
    annotation_checksums = _annotation_checksums(dataset, where)
    source = None
    if files:
        views = files[:2]
        places["truth_column"] = _column_among_data(dataset, "labels", views, where)
        places["batch_column"] = _column_among_data(dataset, "batch", views, where)
        places["known_column"] = _column_among_data(dataset, "known", views, where)
        source = _cut(dataset, bool(dataset.second_view), seed).model_copy(update=places)
    return DatasetPlan(
        config=dataset,
        title=dataset.title or dataset.name,
        source=source,
        checksums=[source_checksum(file) for file in (*files, *filter(Path.is_dir, map(Path, dataset.encoder)))],
        labels=dataset.labels,
        annotation_checksums=annotation_checksums,
        n_clusters=dataset.n_clusters,
        downloads={},
    )


def plan_dataset(dataset: Dataset, where: str, config: Config) -> DatasetPlan:
    """Find and check a data set's files. `where` is its place in the config, for messages."""
    name = _builtin_name(dataset)
    return _plan_builtin(name, dataset, where, config) if name else _plan_own(dataset, where, config.seed)
