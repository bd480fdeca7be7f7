"""Sources that list their runs themselves: a manifest, the workflow's store and runs.csv, and the authors' folders."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_run_count
from unispace.io.columns import is_number, read_number
from unispace.io.csv_files import unguarded
from unispace.io.files import real_path
from unispace.io.formats import DataFile, is_text, open_file, split_key
from unispace.io.names import plain_name
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.text import read_grid
from unispace.io.values import HOW_TO_CLUSTER, Rows
from unispace.runs.run import Run, Status
from unispace.runs.store import is_stored_run, read_provenance, read_run
from unispace.runs.sweep import SweepCollector, read_labels

_REQUIRED = ("run", "embedding", "labels")
_NOT_SETTINGS = (*_REQUIRED, "group")
_SWEEP = ("dataset", "method", "task")
_DIGEST = re.compile(r"[0-9a-f]{16}")
DATASETS = ("USPS", "MNIST-test", "CMU-PIE", "UMist", "COIL-20", "COIL-100", "FRGC", "YTF")
_DATASET = f"(?P<dataset>{'|'.join(DATASETS)})"
_NUMBER = r"[0-9.]+(?:e-[0-9]+)?"
# JULE's tags have no separators: the unfolding rate is always the last three characters.
_JULE = re.compile(
    rf"feature(?P<tag>{_DATASET}(?:(?P<n_clusters>\d+)|(?P<learning_rate>{_NUMBER})(?P<unfolding_rate>\d\.\d)))\.h5"
)
_DEPICT = re.compile(
    rf"(?P<tag>output{_DATASET}_(?P<n_clusters>\d+)"
    rf"(?:_(?P<learning_rate>{_NUMBER})_(?P<reconstruction_weight>{_NUMBER})_(?P<clustering_weight>{_NUMBER}))?\.npz)"
)
_Row = dict[str, str]


def _column_names(file: Path, options: ReadOptions) -> set[str]:
    """Of a text table, in plain form. Empty for any other file."""
    if not file.is_file() or not is_text(file):
        return set()
    try:
        return set(map(plain_name, read_grid(file, options, start_only=True).header))
    except InputError:
        return set()  # whoever reads the whole file says what is wrong with it


def find_manifest(path: Path, options: ReadOptions = NO_OPTIONS) -> Path | None:
    """`path` if it is a manifest, or the manifest.csv in that folder."""
    file = path / "manifest.csv" if path.is_dir() else path
    names = _column_names(file, options)
    return file if "run" in names and names & {"embedding", "labels"} else None


def listed_files(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Path]:
    """The files that a manifest names."""
    rows = _read_rows(path, options).values()
    return [_locate(row[column], path)[0] for row in rows for column in ("embedding", "labels") if row[column]]


def add_manifest(
    collector: SweepCollector, path: Path, options: ReadOptions, open_run_file: Callable[..., DataFile]
) -> None:
    """`open_run_file` takes a path, and the columns that are no coordinates."""
    rows = _read_rows(path, options)
    require_run_count(len(rows), str(path))
    collector.files.append(path)
    partitions = [_locate(row["labels"], path) for row in rows.values()]

    @cache
    def opened(file: Path) -> DataFile:
        collector.files.append(file)
        # One table may hold coordinates and several partitions.
        return open_run_file(file, *(key for holder, key in partitions if real_path(holder) == real_path(file)))

    @cache
    def embedding_at(cell: str) -> Rows:
        file, key = _locate(cell, path)
        return opened(file).embedding(key)

    for line, row in rows.items():
        try:
            if empty := [name for name in ("run", "labels") if not row[name]]:
                raise InputError(f"`{empty[0]}` is empty")
            embedding = embedding_at(row["embedding"]) if row["embedding"] else None
            file, key = _locate(row["labels"], path)
            labels = read_labels(partial(opened(file).labels, key, embedding or collector.samples or None), embedding)
            settings = {name: _setting(cell) for name, cell in row.items() if cell and name not in _NOT_SETTINGS}
            collector.add(row["run"], embedding, labels, settings, row.get("group") or None)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error


def _read_rows(path: Path, options: ReadOptions) -> dict[int, dict[str, str]]:
    """By line number, each row's cells under their columns' names."""
    table = read_grid(path, options)
    names = [plain_name(name) if plain_name(name) in _NOT_SETTINGS else name for name in table.header]
    for name in _REQUIRED:
        if names.count(name) != 1:
            advice = f" {HOW_TO_CLUSTER}" if name == "labels" and name not in names else ""
            raise InputError(f"{path}: a manifest needs one column called {name}; it has {', '.join(names)}.{advice}")
    return {
        line.number: {name: cell.strip() for name, cell in zip(names, line.cells, strict=True) if name}
        for line in table.rows(skip=1)
    }


def _setting(cell: str) -> float | str:
    number = read_number(cell, decimal_comma="," in cell) if is_number(cell) else None
    return number if number is not None and math.isfinite(number) else cell


def _locate(cell: str, manifest: Path) -> tuple[Path, str | None]:
    file, key = split_key(cell, manifest.parent)
    return (file, key) if file.exists() else split_key(cell.replace("\\", "/"), manifest.parent)  # from Windows


def is_run_in_store(path: Path) -> bool:
    """Whether it is a stored run under the store's name for it. A damaged one counts, and gets the store's advice."""
    try:
        return _has_digest_name(path) and path.is_file() and is_stored_run(path)
    except InputError:
        return True


def _has_digest_name(path: Path) -> bool:
    return path.suffix == ".npz" and bool(_DIGEST.fullmatch(path.stem))


def add_stored_runs(collector: SweepCollector, paths: list[Path]) -> None:
    """Call each run by the settings in which the runs differ."""
    require_run_count(len(paths), str(paths[0].parent))
    runs = [read_run(path.stem, str(path)) for path in paths]
    origins = [read_provenance(path) for path in paths]
    trainers = [str(origin.get("trainer") or path.parent.name) for origin, path in zip(origins, paths, strict=True)]
    is_mixed = len(set(trainers)) > 1
    varied = {
        trainer: _varied([run for run, other in zip(runs, trainers, strict=True) if other == trainer])
        for trainer in set(trainers)
    }
    named = []
    for run, trainer in zip(runs, trainers, strict=True):
        settings = {key: run.hyperparameters.get(key) for key in varied[trainer]}
        name = ", ".join(f"{key}={value}" for key, value in settings.items()) or "default"
        if is_mixed:
            named.append(replace(run, name=f"{trainer}/{name}", hyperparameters=settings, group=trainer))
        else:
            named.append(replace(run, name=name, hyperparameters=settings))
    named = _told_apart(named, [f"seed={origin.get('seed')}" for origin in origins])
    collector.runs += _told_apart(named, [path.stem for path in paths])
    collector.files += paths


def _varied(runs: list[Run]) -> list[str]:
    keys = dict.fromkeys(key for run in runs for key in run.hyperparameters)
    return [key for key in keys if len({repr(run.hyperparameters.get(key)) for run in runs}) > 1]


def _told_apart(runs: list[Run], additions: list[str]) -> list[Run]:
    counts = Counter(run.name for run in runs)
    return [
        run if counts[run.name] == 1 else replace(run, name=f"{run.name}, {addition}")
        for run, addition in zip(runs, additions, strict=True)
    ]


def find_runs_table(path: Path, options: ReadOptions) -> Path | None:
    """`path` if it is an experiment's runs.csv, or the one in that folder."""
    file = path / "runs.csv" if path.is_dir() else path
    return file if _column_names(file, options) >= {*_SWEEP, "run", "file"} else None


def add_runs_table(collector: SweepCollector, path: Path, dataset: str | None, options: ReadOptions) -> None:
    """All runs of one data set, or those that `dataset` picks as DATASET/METHOD or DATASET/METHOD/TASK."""
    table = read_grid(path, options)
    names = [name.lower() for name in table.header]
    rows = [dict(zip(names, (unguarded(cell).strip() for cell in line.cells), strict=True)) for line in table.rows(1)]
    rows = _trained_rows(_chosen_rows(rows, dataset, path), path, collector.notes)
    sweeps = list(dict.fromkeys(map(_sweep_name, rows)))
    telling = [column for column in _SWEEP if len({row[column] for row in rows}) > 1]

    # Two tasks may share a run, which is ranked once.
    firsts: dict[str, _Row] = {}
    for position, row in enumerate(rows):
        firsts.setdefault(row["file"] or str(position), row)
    require_run_count(len(firsts), str(path))
    collector.files.append(path)
    for row in firsts.values():
        name = "/".join([*(row[column] for column in telling), row["run"]])
        run = _listed_run(name, row, path)
        settings = {"method": row["method"]} if "method" in telling else {}
        group = row["method"] if "method" in telling else None
        collector.runs.append(replace(run, hyperparameters=settings | _settings(row, run), group=group))
        if run.source:
            collector.files.append(Path(run.source))
    if len(sweeps) > 1:
        collector.notes.append(
            f"Ranked the {len(sweeps)} sweeps of {path} together ({first_few(sweeps)}). "
            f"To rank one, name it as --dataset {sweeps[0]}."
        )


def _sweep_name(row: _Row) -> str:
    return "/".join(row[column] for column in _SWEEP)


def _chosen_rows(rows: list[_Row], dataset: str | None, path: Path) -> list[_Row]:
    prefix = f"{dataset.rstrip('/')}/".lower() if dataset else ""
    chosen = [row for row in rows if f"{_sweep_name(row)}/".lower().startswith(prefix)]
    datasets = list(dict.fromkeys(row["dataset"] for row in chosen))
    if len(datasets) > 1:
        raise InputError(f"{path}: lists the data sets {first_few(datasets, 20)}. Pick one with --dataset.")
    if not datasets:
        sweeps = first_few(dict.fromkeys(map(_sweep_name, rows)), 20) or "none"
        raise InputError(f"{path}: lists no runs{f' of {dataset}' if dataset else ''}. Its sweeps are: {sweeps}.")
    return chosen


def _trained_rows(rows: list[_Row], path: Path, notes: list[str]) -> list[_Row]:
    """Without the sweeps of existing runs, for which the table does not say where the labels are."""
    existing = {
        _sweep_name(row): row["file"] for row in rows if row["file"] and not _has_digest_name(Path(row["file"]))
    }
    if not existing:
        return rows
    trained = [row for row in rows if _sweep_name(row) not in existing]
    problem = (
        f"{path}: the workflow did not train the runs of {first_few(existing)}, but read them from files such as "
        f"{next(iter(existing.values()))}. Rank those where they are."
    )
    if not trained:
        raise InputError(problem)
    notes.append(f"{problem} They are left out here.")
    return trained


def _settings(row: _Row, run: Run) -> dict[str, Any]:
    """Those that the sweep varies, or else all that the run's file records."""
    try:
        return dict(json.loads(row["hyperparameters"]))
    except (KeyError, TypeError, ValueError):
        return run.hyperparameters


def _listed_run(name: str, row: _Row, table: Path) -> Run:
    if not row["file"]:
        return Run(name, status=Status.EXCLUDED, reason=row.get("reason") or "the workflow did not train it")
    listed = Path(row["file"])
    # The path starts from the workflow's working directory, which lies above its results.
    for folder in (*table.absolute().parents, Path()):
        if (folder / listed).is_file():
            return read_run(name, str(folder / listed))
    raise InputError(
        f"{table}: lists {listed}, which is neither below the current folder nor below one above the table. "
        "Run this in the workflow's working directory."
    )


class AuthorsRun(NamedTuple):
    dataset: str
    tag: str
    embedding_file: Path
    label_file: Path
    hyperparameters: dict[str, float]


def find_runs(task_folder: Path) -> list[AuthorsRun]:
    """The runs of every data set in a folder such as JULE_hyper. None if it is no such folder."""
    nested = task_folder / "deep_clustering_outputs"
    runs = []
    for file in sorted((nested if nested.is_dir() else task_folder).iterdir()):
        if match := _JULE.fullmatch(file.name) or _DEPICT.fullmatch(file.name):
            parts = match.groupdict()
            dataset = parts.pop("dataset")
            tag = parts.pop("tag")
            labels = file.with_name(f"label{tag}.h5") if match.re is _JULE else file
            settings = {key: float(text) for key, text in parts.items() if text}
            runs.append(AuthorsRun(dataset, tag, file, labels, settings))
    return runs


def _list_file(task_folder: Path, dataset: str) -> Path | None:
    """The authors' list of the runs behind their tables."""
    root = task_folder.absolute().parent
    relative = Path("file_list", task_folder.absolute().name, f"{dataset}.txt")
    return next((file for file in (root / relative, root / "application" / relative) if file.is_file()), None)


def select_runs(task_folder: Path, dataset: str | None) -> tuple[list[AuthorsRun], list[Path]]:
    """One data set's runs, and every file that they depend on."""
    runs = find_runs(task_folder)
    present = sorted({run.dataset for run in runs})
    wanted = [name for name in present if dataset is None or name.lower() == dataset.lower()]
    if len(wanted) != 1:
        problem = f"has no runs of {dataset}" if dataset else "holds several data sets; pick one with --dataset"
        raise InputError(f"{task_folder}: {problem}. It has {', '.join(present) or 'none'}.")
    runs = [run for run in runs if run.dataset == wanted[0]]
    list_file = _list_file(task_folder, wanted[0])
    if list_file:
        tags = set(list_file.read_text(encoding="utf-8-sig", errors="replace").split())
        if missing := sorted(tags - {run.tag for run in runs}):
            raise InputError(f"{list_file}: lists runs that are not in {task_folder}: {first_few(missing)}")
        runs = [run for run in runs if run.tag in tags]
    files = sorted({file for run in runs for file in (run.embedding_file, run.label_file)})
    return runs, [*files, list_file] if list_file else files


def add_authors_runs(collector: SweepCollector, task_folder: Path, dataset: str | None) -> None:
    runs, files = select_runs(task_folder, dataset)
    collector.files += files
    for run in runs:
        is_depict = run.label_file == run.embedding_file
        embedding = open_file(run.embedding_file).embedding("y_features" if is_depict else "feature")
        labels = open_file(run.label_file).labels("y_pred" if is_depict else "label")
        collector.add(run.tag.removesuffix(".npz"), embedding, labels, run.hyperparameters)
