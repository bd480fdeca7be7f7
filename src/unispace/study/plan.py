"""Every job of an experiment and the files that it reads, worked out from the config alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from unispace.base.errors import InputError
from unispace.base.schema import digest
from unispace.datasets.builtin import BUILTIN
from unispace.datasets.samples import not_images_message
from unispace.study.config import TASKS, Method, Task, parse_config
from unispace.study.grids import check_method, grid_points, trainer_of
from unispace.study.outline import Outline, SweepName, SweepPlan, TrainedRun
from unispace.study.sources import DatasetPlan, plan_dataset, plan_existing
from unispace.training import TRAINERS
from unispace.training.recipe import Recipe


class TrainingJob(NamedTuple):
    recipe: Recipe
    data: str
    pretrained: str | None = None


class Plan:
    """Files in the store are named by a digest of all that they depend on, so they never go stale."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.config = config = parse_config(values)
        self.results = f"results/{config.experiment}"
        self.store = Path(config.store).expanduser().as_posix()
        if Path(self.store).resolve().is_relative_to(Path(self.results).resolve()):
            raise InputError(f"store: must lie outside {self.results}, the experiment's own folder")
        self.datasets = {
            dataset.name: plan_dataset(dataset, f"datasets[{position}]", config.seed)
            for position, dataset in enumerate(config.datasets)
        }
        self.training: dict[str, TrainingJob] = {}
        """By the digest in the file's name."""
        self.sweeps: dict[str, SweepPlan] = {}
        """By folder."""
        for position, method in enumerate(config.methods):
            self._add_method(method, f"methods[{position}]")

    def data_file(self, dataset: str) -> str | None:
        plan = self.datasets[dataset]
        return f"{self.store}/data/{plan.key}.npz" if plan.source else None

    @property
    def outline(self) -> Outline:
        titles = {
            method.name: method.title or (TRAINERS[method.name].title if method.name in TRAINERS else method.name)
            for method in self.config.methods
        }
        return Outline(
            experiment=self.config.experiment,
            dataset_titles={name: plan.title for name, plan in self.datasets.items()},
            labelled=[name for name, plan in self.datasets.items() if plan.labels],
            method_titles=titles,
            sweeps=[SweepName(dataset=s.dataset, method=s.method, task=s.task) for s in self.sweeps.values()],
            scoring=self.config.scoring,
        )

    def _add_method(self, method: Method, where: str) -> None:
        check_method(method, where)
        for name in method.datasets or self.datasets:
            dataset = self.datasets[name]
            if method.runs is None:
                _require_trainable(method, where, dataset)
            has_grid = {"hyperparameters": method.grid, "n_clusters": dataset.config.cluster_grid}
            tasks = method.tasks or [
                task for task in TASKS if (has_grid if method.runs is None else method.runs).get(task)
            ]
            if not tasks:
                raise InputError(
                    f"{where}: has no runs of {name!r}. Give it a `grid`, or the data set a `cluster_grid`."
                )
            for task in tasks:
                if method.runs is None:
                    sweep = self._plan_trained(method, where, dataset, task)
                else:
                    sweep = plan_existing(method, where, dataset.config, task)
                self.sweeps[sweep.folder] = sweep

    def _plan_trained(self, method: Method, where: str, dataset: DatasetPlan, task: Task) -> SweepPlan:
        name, trainer = dataset.config.name, trainer_of(method)
        ks = dataset.config.cluster_grid if task == "n_clusters" else [dataset.n_clusters] if dataset.n_clusters else []
        if not ks and (trainer or task == "n_clusters"):
            missing = "cluster_grid" if task == "n_clusters" else "n_clusters"
            raise InputError(f"{where}: the task {task} needs `{missing}` in the data set {name!r}")
        if task == "n_clusters" and method.command is not None and "{n_clusters}" not in method.command:
            raise InputError(f"{where}.command: a K sweep needs {{n_clusters}}; or set `tasks: [hyperparameters]`")
        runs = []
        for point in grid_points(method, where, name, task, ks, self.config.seed):
            pretrained = self._add_job("pretrained", dataset, point.pretraining) if point.pretraining else None
            runs.append(
                TrainedRun(
                    name=point.name,
                    file=self._add_job("runs", dataset, point.recipe, pretrained),
                    seed=point.recipe.seed,
                    requested_clusters=point.recipe.settings.get("n_clusters"),
                    hyperparameters=point.hyperparameters,
                )
            )
        return SweepPlan(dataset=name, method=method.name, task=task, trained=runs)

    def _add_job(self, kind: str, dataset: DatasetPlan, recipe: Recipe, pretrained: str | None = None) -> str:
        key = digest(kind, dataset.key, recipe.changes())
        self.training[key] = TrainingJob(recipe, str(self.data_file(dataset.config.name)), pretrained)
        return f"{self.store}/{kind}/{dataset.config.name}/{recipe.trainer or 'command'}/{key}.npz"


def _require_trainable(method: Method, where: str, dataset: DatasetPlan) -> None:
    name, trainer = dataset.config.name, trainer_of(method)
    if dataset.source is None:
        raise InputError(f"{where}: the data set {name!r} has no `path`, and is not built in ({', '.join(BUILTIN)})")
    if trainer and dataset.is_table:
        raise InputError(f"{where}: {not_images_message(TRAINERS[trainer].title, name)}")
