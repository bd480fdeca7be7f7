"""The settings that differ between the ranked runs, for plotting the scores against."""

import math
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from unispace.report.sample_tables import ranked_runs
from unispace.report.wording import reading_order
from unispace.selection.result import Ranking

_LOGARITHMIC_FROM = 30


class Setting(NamedTuple):
    name: str
    values: list[float | None]
    """One for each ranked run, best first. For text, the position in `categories`. None where a run lacks it."""
    categories: list[str]
    """Empty for numbers."""
    is_logarithmic: bool


def varied_settings(ranked: Ranking) -> list[Setting]:
    """The number of clusters found, the hyperparameters and the group. One that only repeats the first is left out."""
    runs = ranked_runs(ranked)
    found = [run.n_clusters for run in runs]
    columns: list[tuple[str, list[Any]]] = [("clusters found", found)]
    for key in dict.fromkeys(key for run in runs for key in run.hyperparameters):
        values = [run.hyperparameters.get(key) for run in runs]
        if values != found and key != "run":  # names such as run07 only count the runs
            columns.append((str(key), values))
    columns.append(("group", [run.group for run in runs]))
    settings = [_setting(name, values) for name, values in columns]
    return [setting for setting in settings if len(set(setting.values) - {None}) > 1]


def _setting(name: str, values: list[Any]) -> Setting:
    values = [None if pd.isna(value) is True else value for value in values]
    given = [value for value in values if value is not None]
    if given and all(map(_is_number, given)):
        is_logarithmic = min(given) > 0 and max(given) / min(given) >= _LOGARITHMIC_FROM
        return Setting(name, [None if value is None else float(value) for value in values], [], bool(is_logarithmic))
    categories = sorted(dict.fromkeys(map(str, given)), key=reading_order)
    positions: list[float | None] = [None if value is None else categories.index(str(value)) for value in values]
    return Setting(name, positions, categories, is_logarithmic=False)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
