"""Every job of an experiment and the files that it reads, worked out from the config alone."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from unispace.base.errors import InputError, first_few
from unispace.base.limits import MAX_RUNS
from unispace.base.schema import derive_seed, digest
from unispace.datasets.builtin import BUILTIN, Remote
from unispace.experiment.config import TASKS, Config, Dataset, Method, Task, parse_config
from unispace.experiment.dataset_plans import DatasetPlan, missing_data, plan_dataset
from unispace.experiment.grids import (
    GridPoint,
    check_method,
    finds_k_itself,
    grid_of,
    grid_points,
    require_grid_size,
    trainer_of,
    variety_of,
)
from unispace.experiment.outline import Outline, SweepName, SweepPlan, TrainedRun, resolve_scoring
from unispace.io.files import files_at
from unispace.io.formats import existing_reference, split_key
from unispace.io.options import ReadOptions
from unispace.runs.listings import find_manifest, find_runs, listed_files, select_runs
from unispace.selection.request import as_approach, as_index
from unispace.training import TRAINERS
from unispace.training.contract import Recipe, TrainingJob
from unispace.training.inputs import can_read, wrong_data_message

_RESERVED = ("published", "rebuilt")
_AUTHORS_DATA = "data4torch.h5"


class Plan:
    """An experiment's data sets, sweeps and training jobs.

    Files in the store are named by a digest of all that they depend on, so they never go stale.

    Parameters
    ----------
    values : mapping
        The config, as YAML gives it. Any fault in it raises `InputError`.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.config = parse_config(values)
        self.results = f"results/{self.config.experiment}"
        self.store = self.config.store_folder
        self._check_folders()
        self.skipped = _skipped_datasets(self.config)
        """The data sets left out, each with how to get it."""
        self.warnings = [f"Going on without a data set. {advice}" for advice in self.skipped.values()]
        self.datasets = {
            dataset.name: plan_dataset(dataset, f"datasets[{position}]", self.config)
            for position, dataset in enumerate(self.config.datasets)
            if dataset.name not in self.skipped
        }
        self.training: dict[str, TrainingJob] = {}
        """By the digest in the file's name."""
        self.sweeps: dict[str, SweepPlan] = {}
        """By folder."""
        for position, method in enumerate(self.config.methods):
            self._add_method(method, f"methods[{position}]")
        self._check_exclusions()
        self._check_groups()
        self._check_scoring()
        self.pools = self._plan_pools() if self.config.compare_methods else {}
        """By data set: the sweeps whose runs are also ranked together."""

    @property
    def downloads(self) -> dict[str, Remote]:
        """By the file to make."""
        return {file: remote for plan in self.datasets.values() for file, remote in plan.downloads.items()}

    @property
    def shared_jobs(self) -> dict[str, list[TrainingJob]]:
        """The runs of cheap trainers, which share a job for each data set. By "DATASET/TRAINER"."""
        shared: dict[str, list[TrainingJob]] = {}
        planned = {file for sweep in self.sweeps.values() for file in sweep.files}
        for job in self.training.values():
            if job.file in planned and job.recipe.trainer and TRAINERS[job.recipe.trainer].variety:
                shared.setdefault(f"{job.recipe.dataset}/{job.recipe.trainer}", []).append(job)
        return shared

    def data_file(self, dataset: str) -> str | None:
        """The prepared samples in the store; None where only existing runs are known."""
        plan = self.datasets[dataset]
        return f"{self.store}/data/{plan.key}.npz" if plan.source else None

    @property
    def outline(self) -> Outline:
        names = {folder: SweepName.model_validate(sweep.columns) for folder, sweep in self.sweeps.items()}
        return Outline(
            experiment=self.config.experiment,
            dataset_titles={name: plan.title for name, plan in self.datasets.items()},
            labelled=[name for name, plan in self.datasets.items() if plan.labels],
            method_titles={method.name: _method_title(method) for method in self.config.methods},
            sweeps=list(names.values()),
            scoring=self.config.scoring,
            has_supplement=self.config.pvc_supplement is not None,
            repeated=[names[folder] for folder, sweep in self.sweeps.items() if sweep.is_repeated],
            pooled=list(self.pools),
            held_out=[names[folder] for folder in self.held_out_sweeps],
            with_known=[name for name, plan in self.datasets.items() if plan.config.known],
        )

    @property
    def datasets_with_published_runs(self) -> list[str]:
        """Runs and classes tell of each sample, so those of a user's own data are published only on request."""
        wanted = self.config.publish_runs
        return [name for name, plan in self.datasets.items() if (not plan.config.path if wanted is None else wanted)]

    @property
    def two_view_sweeps(self) -> list[str]:
        """The folders of the sweeps whose runs also match the rows of two views."""
        trainers = {method.name: trainer_of(method) for method in self.config.methods}
        readers = [name for name, trainer in trainers.items() if trainer and TRAINERS[trainer].reads == "views"]
        return [folder for folder, sweep in self.sweeps.items() if sweep.method in readers]

    @property
    def held_out_sweeps(self) -> list[str]:
        """The folders of the sweeps whose runs all hold out the same pairs. Those say nothing of K."""
        shares = {job.file: job.recipe.settings.get("held_out_share") for job in self.training.values()}
        folders = []
        for folder in self.two_view_sweeps:
            sweep = self.sweeps[folder]
            own_shares = {shares[file] for file in sweep.files}
            if sweep.task == "hyperparameters" and len(own_shares) == 1 and all(own_shares):
                folders.append(folder)
        return folders

    def add_run(self, point: GridPoint) -> str:
        """Plan the training of a run, and give its file in the store."""
        pretrained = self._add_job("pretrained", point.pretraining) if point.pretraining else None
        return self._add_job("runs", point.recipe, pretrained, point.pretraining)

    def _add_job(
        self, kind: str, recipe: Recipe, pretrained: str | None = None, pretraining: Recipe | None = None
    ) -> str:
        key = digest(kind, self.datasets[recipe.dataset].key, recipe.changes())
        file = f"{self.store}/{kind}/{recipe.dataset}/{recipe.trainer or 'command'}/{key}.npz"
        self.training[key] = TrainingJob(recipe, str(self.data_file(recipe.dataset)), pretrained, file, pretraining)
        return file

    def _check_folders(self) -> None:
        if self.config.experiment in _RESERVED:
            raise InputError(f"experiment: {self.results} has another use; choose another name")
        if Path(self.store).resolve().is_relative_to(Path(self.results).resolve()):
            raise InputError(f"store: must lie outside {self.results}, the experiment's own folder")

    def _add_method(self, method: Method, where: str) -> None:
        require_grid_size(method.grid, 1, f"{where}.grid")
        check_method(method, where)
        for name in method.datasets or self.datasets:
            if name in self.skipped:
                continue
            dataset = self.datasets[name]
            if method.runs is None:
                _require_trainable(method, where, dataset)
            for task in _tasks(method, where, dataset):
                if method.runs is None:
                    sweep = self._plan_trained(method, where, dataset, task)
                else:
                    sweep = _plan_existing(method, where, dataset.config, task)
                self.sweeps[sweep.folder] = sweep

    def _plan_trained(self, method: Method, where: str, dataset: DatasetPlan, task: Task) -> SweepPlan:
        name = dataset.config.name
        ks = _cluster_counts(method, where, dataset, task)
        repetitions = method.repetitions or self.config.repetitions
        if task == "n_clusters":
            require_grid_size({"n_clusters": ks}, repetitions, f"the `cluster_grid` of the data set {name!r}")
        else:
            require_grid_size(grid_of(method), repetitions, f"{where}.grid")
        runs = []
        for repetition in range(1, repetitions + 1):
            # The first keeps the experiment's own seed, so that asking for repetitions trains only the others.
            seed = self.config.seed if repetition == 1 else derive_seed(self.config.seed, "repetition", repetition)
            points = grid_points(method, where, name, task, ks, seed)
            require_grid_size({"runs": points}, repetitions, where)
            runs += [self._plan_run(method, point, repetition) for point in points]
        groups = {
            run.name: method.groups[key] for run in runs for key in (run.setting, run.name) if key in method.groups
        }
        if variety_of(method) and not groups:
            # Equal partitions share a vote. As groups, the resolutions that find one each vote for it.
            groups = {run.name: str(each) for run in runs if (each := run.hyperparameters.get("resolution"))}
        return SweepPlan(dataset=name, method=method.name, task=task, trained=runs, groups=groups)

    def _plan_run(self, method: Method, point: GridPoint, repetition: int) -> TrainedRun:
        name = point.name if repetition == 1 else f"{point.name}, repetition={repetition}"
        reasons = {(entry.dataset, entry.method, entry.run): entry.reason for entry in self.config.exclude}
        return TrainedRun(
            name=name,
            setting=point.name,
            repetition=repetition,
            file=self.add_run(point),
            seed=point.recipe.seed,
            requested_clusters=point.recipe.settings.get("n_clusters"),
            hyperparameters=point.hyperparameters,
            excluded=reasons.get((point.recipe.dataset, method.name, name), ""),
        )

    def _trained_names(self, method: str, dataset: str | None = None) -> list[str]:
        sweeps = [
            sweep for sweep in self.sweeps.values() if sweep.method == method and dataset in (None, sweep.dataset)
        ]
        return [run.name for sweep in sweeps for run in sweep.trained]

    def _check_exclusions(self) -> None:
        for position, entry in enumerate(self.config.exclude):
            names = self._trained_names(entry.method, entry.dataset)
            if entry.run not in names and entry.dataset not in self.skipped:
                known = f"Its runs are {first_few(names)}." if names else "It has no trained runs there."
                raise InputError(
                    f"exclude[{position}]: {entry.method!r} has no run {entry.run!r} on {entry.dataset!r}. {known}"
                )

    def _check_groups(self) -> None:
        """The names of existing runs are known only once they are read, and are checked then."""
        for position, method in enumerate(self.config.methods):
            names = self._trained_names(method.name)
            if names and (unknown := [name for name in method.groups if name not in names]):
                raise InputError(
                    f"methods[{position}].groups: there is no run {first_few(unknown)}; there are {first_few(names)}"
                )

    def _check_scoring(self) -> None:
        scoring = resolve_scoring(self.config.scoring)
        approaches = list(map(as_approach, scoring.approaches or ()))  # refuses one whose extra is not installed
        for scorers in (approaches, map(as_index, scoring.indices)):
            titles = Counter(scorer.title for scorer in scorers)
            self.warnings += [
                f"scoring: the tables call {count} functions {title!r}. Give them the attribute `title`."
                for title, count in titles.items()
                if count > 1
            ]
        without_data = [name for name, dataset in self.datasets.items() if dataset.source is None]
        if self.config.scoring.approach == "raw" and without_data:
            raise InputError(f"scoring.approach: 'raw' needs the input data, and {without_data[0]!r} has no `path`")

    def _plan_pools(self) -> dict[str, list[SweepPlan]]:
        pools = {}
        for name, dataset in self.datasets.items():
            sweeps = [sweep for sweep in self.sweeps.values() if sweep.dataset == name]
            # A run in both tasks' grids has one file. An excluded run has none, and is listed by its name.
            n_runs = len(
                {(each.method, run.name if run.excluded else run.file) for each in sweeps for run in each.trained}
            )
            if len({sweep.method for sweep in sweeps}) < 2:
                continue
            if n_runs > MAX_RUNS:
                self.warnings.append(
                    f"The methods are not compared on {dataset.title}: together they have {n_runs:,} runs, "
                    f"and the limit for one ranking is {MAX_RUNS}."
                )
            else:
                pools[name] = sweeps
        return pools


def _skipped_datasets(config: Config) -> dict[str, str]:
    missing = missing_data(config)
    if missing and not config.skip_missing_data:
        raise InputError("\n".join([*missing.values(), "To go on without, add `--config skip_missing_data=true`."]))
    if len(missing) == len(config.datasets):
        raise InputError("\n".join(missing.values()))
    return missing


def _method_title(method: Method) -> str:
    return method.title or (TRAINERS[method.name].title if method.name in TRAINERS else method.name)


def _tasks(method: Method, where: str, dataset: DatasetPlan) -> list[Task]:
    """Those that the method lists, or else those for which there is a grid or there are existing runs."""
    if method.tasks:
        return method.tasks
    if method.runs is not None:
        available = [task for task in TASKS if method.runs.get(task)]
    else:
        has_grid = {
            "hyperparameters": method.grid or (grid_of(method) and dataset.n_clusters),
            "n_clusters": dataset.config.cluster_grid,
        }
        available = [task for task in TASKS if has_grid[task]]
        if variety_of(method) and (dataset.n_clusters or not available):
            available = [task for task in TASKS if task in (*available, "hyperparameters")]
    if not available:
        raise InputError(
            f"{where}: has no runs of {dataset.config.name!r}. "
            "Give the data set a `cluster_grid`, or `n_clusters` and the method a `grid`."
        )
    return available


def _cluster_counts(method: Method, where: str, dataset: DatasetPlan, task: Task) -> list[int]:
    """The values of K for a task. A command that tunes hyperparameters may find K itself, and then gets none."""
    name = dataset.config.name
    if finds_k_itself(method):
        if task != "hyperparameters":
            raise InputError(f"{where}.estimator: takes no number of clusters, so set `tasks: [hyperparameters]`")
        return []
    if task == "hyperparameters":
        if not dataset.n_clusters and trainer_of(method) and not variety_of(method):
            raise InputError(f"{where}: the task {task} needs `n_clusters` in the data set {name!r}")
        return [dataset.n_clusters] if dataset.n_clusters else []
    if not dataset.config.cluster_grid:
        raise InputError(f"{where}: the task {task} needs `cluster_grid` in the data set {name!r}")
    if method.command is not None and "{n_clusters}" not in method.command:
        raise InputError(f"{where}.command: a K sweep needs {{n_clusters}}; or set `tasks: [hyperparameters]`")
    return dataset.config.cluster_grid


def _require_trainable(method: Method, where: str, dataset: DatasetPlan) -> None:
    name = dataset.config.name
    if dataset.source is None:
        raise InputError(f"{where}: the data set {name!r} has no `path`, and is not built in ({', '.join(BUILTIN)})")
    trainer = trainer_of(method)
    if trainer and not can_read(TRAINERS[trainer], is_table=dataset.is_table, has_views=dataset.has_views):
        raise InputError(f"{where}: {wrong_data_message(TRAINERS[trainer], name)}")


def _require_authors_data(dataset: Dataset, where: str) -> None:
    """Other copies of these data sets have other row orders, and would give wrong tables without any error."""
    for key in ("path", "labels"):
        file = split_key(getattr(dataset, key) or "")[0].absolute()
        if file.name != _AUTHORS_DATA or file.parent.name.lower() != dataset.name.lower():
            raise InputError(
                f"{where}: these are the authors' runs, whose rows follow {dataset.name}/{_AUTHORS_DATA}. "
                f"Set the `{key}` of the data set {dataset.name!r} to that file."
            )


def _plan_existing(method: Method, where: str, dataset: Dataset, task: Task) -> SweepPlan:
    """Find the runs that `method` names for a data set and a task. `where` is its place in the config."""
    assert method.runs is not None
    where = f"{where}.runs.{task}"
    if task not in method.runs:
        raise InputError(f"{where}: is missing, though `tasks` lists it")
    path = existing_reference(method.runs[task].replace("{dataset}", dataset.name), where)
    if dataset.subsample:
        raise InputError(f"{where}: existing runs cover every sample, so {dataset.name!r} cannot have `subsample`")
    read_options = method.model_dump(include={"labels", "ids", "coordinates", "encoding"}, exclude_none=True)
    options = ReadOptions(**read_options)
    authors_layout = path.is_dir() and bool(find_runs(path))
    if authors_layout:
        _require_authors_data(dataset, where)
        files = select_runs(path, dataset.name)[1]
    elif manifest := find_manifest(path, options):
        files = [manifest, *listed_files(manifest, options)]
    else:
        files = files_at(path)
    state = digest([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()])
    return SweepPlan(
        dataset=dataset.name,
        method=method.name,
        task=task,
        existing=str(path),
        authors_layout=authors_layout,
        pair=method.pair,
        cross=method.cross,
        read_options=read_options,
        groups=method.groups,
        existing_state=state,
    )
