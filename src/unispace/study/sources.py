"""Checking, before any job starts, the data sets and existing runs that a config points to."""

from pathlib import Path
from typing import NamedTuple

from unispace.base.errors import InputError
from unispace.base.files import checksum, visible_files
from unispace.base.schema import digest
from unispace.datasets.builtin import BUILTIN
from unispace.datasets.samples import FORMAT_VERSION
from unispace.datasets.source import FROM_BUILTIN, FROM_SUBFOLDERS, DataSource
from unispace.study.config import Dataset, Method, Task
from unispace.study.outline import SweepPlan

_AUTHORS_DATA = "data4torch.h5"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq")


class DatasetPlan(NamedTuple):
    config: Dataset
    title: str
    source: DataSource | None
    """None when only existing runs are known, and not their input."""
    checksum: str
    labels: str | None
    labels_checksum: str
    n_clusters: int | None

    @property
    def key(self) -> str:
        """Names the prepared data by content, so that moving the source retrains nothing."""
        assert self.source is not None
        array = _split(self.source.path)[1] if self.source.path else None
        settings = {key: value for key, value in self.source.changes().items() if key != "path"}
        return f"{self.config.name}-{digest(FORMAT_VERSION, self.checksum, array, settings)}"

    @property
    def is_table(self) -> bool:
        """Whether the file's format alone shows that it holds no images."""
        path = self.config.path
        return path is not None and not self.config.image_shape and _split(path)[0].suffix.lower() in _TABLE_SUFFIXES


def _split(reference: str) -> tuple[Path, str | None]:
    from unispace.runs.formats import split_key  # imports pandas, which the demo's planning can do without

    return split_key(reference)


def _existing(reference: str, where: str) -> tuple[Path, str | None]:
    path, key = _split(reference)
    if not path.exists():
        raise InputError(f"{where}: {path} does not exist. Paths start from the working directory, {Path.cwd()}.")
    return path, key


def plan_dataset(dataset: Dataset, where: str, seed: int) -> DatasetPlan:
    builtin = BUILTIN.get(dataset.name) if dataset.path is None else None
    path = _existing(dataset.path, f"{where}.path")[0] if dataset.path else None
    labels, labels_checksum, truth_column = dataset.labels or (FROM_BUILTIN if builtin else None), "", None
    if labels == FROM_SUBFOLDERS:
        if path is None or not path.is_dir():
            raise InputError(f"{where}.labels: `subfolders` needs `path` to be a folder of images")
    elif dataset.labels:
        labels_path, key = _existing(dataset.labels, f"{where}.labels")
        labels_checksum = checksum(labels_path)
        truth_column = key if path and labels_path.samefile(path) else None
    source = None
    if builtin or path:
        source = DataSource(
            builtin=dataset.name if builtin else None,
            path=dataset.path,
            truth_column=truth_column,
            seed=seed if dataset.subsample else 0,
            **dataset.model_dump(include={"image_shape", "image_size", "subsample"}),
        )
    title = dataset.title or (builtin.title if builtin else dataset.name)
    n_clusters = dataset.n_clusters or (builtin.n_classes if builtin else None)
    return DatasetPlan(dataset, title, source, checksum(path) if path else "", labels, labels_checksum, n_clusters)


def _require_authors_data(dataset: Dataset, where: str) -> None:
    """Other copies of these data sets have other row orders, and would give wrong tables without any error."""
    for key in ("path", "labels"):
        file = _split(getattr(dataset, key) or "")[0].absolute()
        if file.name != _AUTHORS_DATA or file.parent.name.lower() != dataset.name.lower():
            raise InputError(
                f"{where}: these are the authors' runs, whose rows follow {dataset.name}/{_AUTHORS_DATA}. "
                f"Set the `{key}` of the data set {dataset.name!r} to that file."
            )


def plan_existing(method: Method, where: str, dataset: Dataset, task: Task) -> SweepPlan:
    from unispace.runs.layouts.authors import find_runs, select_runs
    from unispace.runs.layouts.manifest import find_manifest, listed_files

    assert method.runs is not None
    where = f"{where}.runs.{task}"
    if task not in method.runs:
        raise InputError(f"{where}: is missing, though `tasks` lists it")
    path = _existing(method.runs[task].replace("{dataset}", dataset.name), where)[0]
    if dataset.subsample:
        raise InputError(f"{where}: existing runs cover every sample, so {dataset.name!r} cannot have `subsample`")
    authors_layout = path.is_dir() and bool(find_runs(path))
    if authors_layout:
        _require_authors_data(dataset, where)
        files = select_runs(path, dataset.name)[1]
    elif manifest := find_manifest(path):
        files = [manifest, *listed_files(manifest)]
    else:
        files = visible_files(path) if path.is_dir() else [path]
    state = digest([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()])
    return SweepPlan(
        dataset=dataset.name,
        method=method.name,
        task=task,
        existing=str(path),
        authors_layout=authors_layout,
        pair=method.pair,
        existing_state=state,
    )
