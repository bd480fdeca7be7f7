"""From a method's grids to the recipe of each run."""

import glob
import math
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from unispace.base.errors import InputError
from unispace.base.limits import MAX_RUNS
from unispace.base.schema import Checked, derive_seed, describe
from unispace.experiment.config import Method, Task
from unispace.io.files import checksum, files_at
from unispace.training import TRAINERS
from unispace.training.command import PROVIDED, RESERVED, named_files, placeholders
from unispace.training.contract import Recipe
from unispace.training.tabular import estimator_class, k_parameter


class GridPoint(NamedTuple):
    """One combination of a grid's values, with one seed."""

    name: str
    hyperparameters: dict[str, Any]
    recipe: Recipe
    pretraining: Recipe | None


def trainer_of(method: Method) -> str | None:
    """The built-in trainer of a method; None for a command or existing runs."""
    if method.command is not None or method.runs is not None:
        return None
    return "estimator" if method.estimator else method.trainer or method.name


def finds_k_itself(method: Method) -> bool:
    """Whether the method is an estimator without a parameter for K."""
    return method.estimator is not None and k_parameter(estimator_class(method.estimator)) is None


def variety_of(method: Method) -> Callable[[bool], list[dict[str, Any]]] | None:
    """See `Trainer.variety`."""
    trainer = trainer_of(method)
    return TRAINERS[trainer].variety if trainer else None


def _checked_settings(method: Method, trainer: str, settings: dict[str, Any]) -> Any:
    if method.estimator:
        settings = {key: _as_number(value) for key, value in settings.items()} | {"estimator": method.estimator}
    return TRAINERS[trainer].settings.model_validate(settings)


def grid_of(method: Method) -> dict[str, list[Any]]:
    """The method's own grid, or else its trainer's, less the settings that the method fixes."""
    trainer = trainer_of(method)
    if method.grid or trainer is None:
        return method.grid
    fixed = {*method.settings, *(key for override in method.overrides for key in override.settings)}
    return {key: list(values) for key, values in TRAINERS[trainer].default_grid.items() if key not in fixed}


def require_grid_size(grid: dict[str, list[Any]], repetitions: int, where: str) -> None:
    """Refuse a sweep of more runs than can be ranked, before any is planned."""
    n_points = math.prod(len(values) for values in grid.values())
    if n_points * repetitions > MAX_RUNS:
        repeated = f", trained {repetitions} times each," if repetitions > 1 else ""
        raise InputError(
            f"{where}: {n_points:,} grid points{repeated} are more runs than the limit of {MAX_RUNS} for a sweep. "
            "Use a coarser grid."
        )


def _settings_by_place(method: Method) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "settings", method.settings
    for position, override in enumerate(method.overrides):
        yield f"overrides[{position}].settings", override.settings
    for key, values in method.grid.items():
        for value in values:
            yield "grid", {key: value}


def _check_command_setting(command: str, key: str, value: Any, where: str) -> None:
    if key in RESERVED:
        raise InputError(f"{where}: unispace fills in {{{key}}} itself; choose another name")
    if key not in placeholders(command):
        raise InputError(f"{where}: the command has no {{{key}}}")
    if not isinstance(value, str | int | float):
        raise InputError(f"{where}: should be a number or text; got {value!r}")


def check_method(method: Method, where: str) -> None:
    """Refuse every bad setting by name, even one that no planned run would use."""
    trainer = trainer_of(method)
    if trainer is not None and trainer not in TRAINERS:
        raise InputError(
            f"{where}: {trainer!r} is not a trainer ({', '.join(TRAINERS)}). "
            "Set `trainer`, `estimator`, `command` or `runs`."
        )
    for place, settings in _settings_by_place(method):
        if "n_clusters" in settings:
            raise InputError(f"{where}.{place}.n_clusters: K comes from the data set's `n_clusters` or `cluster_grid`")
        if method.command is not None:
            for key, value in settings.items():
                _check_command_setting(method.command, key, value, f"{where}.{place}.{key}")
        if trainer is not None:
            try:
                _checked_settings(method, trainer, settings | {"n_clusters": 2})
            except ValidationError as error:
                raise InputError(describe(error, f"{where}.{place}")) from error


def _trainer_recipe(trainer: str, dataset: str, stage: str, settings: Checked, seed: int) -> Recipe:
    changes = settings.changes()
    own_seed = derive_seed(seed, dataset, trainer, stage, changes)
    return Recipe(dataset=dataset, trainer=trainer, version=TRAINERS[trainer].version, settings=changes, seed=own_seed)


def _pretraining_recipe(name: str, dataset: str, settings: Any, seed: int) -> Recipe | None:
    trainer = TRAINERS[name]
    early_settings = trainer.pretraining_settings(settings)
    if early_settings is None:
        return None
    return _trainer_recipe(trainer.pretrained_by or name, dataset, "pretraining", early_settings, seed)


def _as_number(value: Any) -> Any:
    """YAML reads 1e-3 as text."""
    try:
        return float(value) if isinstance(value, str) and "e" in value.lower() and "_" not in value else value
    except ValueError:
        return value


def _source_files(method: Method, where: str) -> list[Path]:
    """The files that `sources` lists. Python's compiled files change as the command runs, so they are left out."""
    files: set[Path] = set()
    for pattern in method.sources:
        matches = [pattern] if Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
        if not matches:
            raise InputError(
                f"{where}.sources: nothing matches {pattern}. Paths start from the working directory, {Path.cwd()}."
            )
        files.update(file for match in matches for file in files_at(Path(match)))
    return sorted(file for file in files if "__pycache__" not in file.parts)


def _command_checksums(method: Method, where: str) -> list[str]:
    try:
        named = named_files(str(method.command))
    except InputError as error:
        raise InputError(f"{where}.command: {error}") from error
    return [checksum(file) for file in (*named, *_source_files(method, where))]


def _check_command(command: str, dataset: str, settings: dict[str, Any], where: str) -> None:
    used = placeholders(command)
    if "output" not in used:
        raise InputError(f"{where}: must write its run to {{output}}")
    if unset := sorted(used - {*PROVIDED, *settings}):
        raise InputError(
            f"{where}: has {{{unset[0]}}}, which has no value. A grid's keys need one under `settings` for a K sweep."
        )
    if "n_clusters" in used and "n_clusters" not in settings:
        raise InputError(f"{where}: has {{n_clusters}}, so the data set {dataset!r} needs `n_clusters`")


def _fixed_settings(method: Method, dataset: str, task: Task) -> dict[str, Any]:
    fixed = dict(method.settings)
    for override in method.overrides:
        if dataset in (override.datasets or [dataset]) and task in (override.tasks or [task]):
            fixed |= override.settings
    return fixed


def _varied_settings(method: Method, task: Task, ks: list[int], fixed: dict[str, Any]) -> list[dict[str, Any]]:
    """What differs between the runs of a sweep. A cheap trainer tries all its combinations at each K."""
    grid = grid_of(method)
    combinations = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    variety = variety_of(method)
    if variety and not grid:
        free = [{key: value for key, value in each.items() if key not in fixed} for each in variety(bool(ks))]
        combinations = [each for position, each in enumerate(free) if each not in free[:position]]
    if task == "hyperparameters":
        return combinations
    return [each | {"n_clusters": k} for each in (combinations if variety else [{}]) for k in ks]


def grid_points(method: Method, where: str, dataset: str, task: Task, ks: list[int], seed: int) -> list[GridPoint]:
    """Every run of one sweep, for one seed.

    `ks` is the K grid for the task `n_clusters`. Otherwise it holds the one K, or none for a command that finds
    its own.
    """
    fixed = _fixed_settings(method, dataset, task)
    if task == "hyperparameters" and ks:
        fixed["n_clusters"] = ks[0]
    trainer = trainer_of(method)
    checksums = _command_checksums(method, where) if trainer is None else []
    points: dict[str, GridPoint] = {}
    for changes in _varied_settings(method, task, ks, fixed):
        given = fixed | changes
        if trainer is None:
            settings = {key: _as_number(value) for key, value in given.items()}
            _check_command(str(method.command), dataset, settings, f"{where}.command")
            recipe = Recipe(
                dataset=dataset,
                command=method.command,
                version=method.version,
                file_checksums=checksums,
                settings=settings,
                seed=derive_seed(seed, dataset, method.name, settings),
            )
            pretraining = None
        else:
            checked = _checked_settings(method, trainer, given)
            settings = dict(checked)
            recipe = _trainer_recipe(trainer, dataset, task, checked, seed)
            pretraining = _pretraining_recipe(trainer, dataset, checked, seed)
        varied = {key: settings[key] for key in changes}
        name = ", ".join(f"{key}={value}" for key, value in varied.items()) or "default"
        if name in points:
            raise InputError(f"{where}.grid: lists {name} twice")
        points[name] = GridPoint(name, varied, recipe, pretraining)
    return list(points.values())
