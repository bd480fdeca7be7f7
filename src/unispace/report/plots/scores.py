"""The runs' scores with their intervals."""

import math
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from unispace.base.arrays import Array
from unispace.report.palette import BLUE, VERMILION
from unispace.report.plots.style import FULL_WIDTH, INK, STYLE, PaperFigure, shortened
from unispace.report.sample_tables import ranked_rows
from unispace.report.scorers import chosen_scorer
from unispace.report.varied_settings import Setting, varied_settings
from unispace.selection.result import Ranking

_PANELS_PER_ROW = 3
_MOST_RUNS_NAMED = 30
_MOST_CATEGORIES_NAMED = 12
# Shapes differ too, for print without colour.
_MARKS: dict[str, dict[str, Any]] = {
    "best run": {"color": VERMILION, "marker": "D", "markersize": 5},
    "may be as good": {"color": BLUE, "marker": "o", "markersize": 4.5},
    "other runs": {"color": "#6b7683", "marker": "o", "markersize": 4, "markerfacecolor": "white"},
}


@matplotlib.rc_context(STYLE)
def scores_figure(ranked: Ranking) -> Figure:
    """One panel by the runs' names, and one against each setting that varies."""
    rows = ranked_rows(ranked).reindex(columns=["run", "score", "score_low", "score_high"])
    is_kind = [rows["run"] == ranked.best, rows["run"].isin(ranked.close_to_best)]
    rows["kind"] = np.select(is_kind, ["best run", "may be as good"], "other runs")
    scorer = chosen_scorer(ranked)
    settings = varied_settings(ranked)
    figure, by_name, by_setting = _panels(len(rows), len(settings))
    _draw_by_name(by_name, rows)
    by_name.set_xlabel(f"{scorer.title} ({scorer.direction})")
    for axes, setting in zip(by_setting, settings, strict=True):
        _draw_by_setting(axes, rows, setting)
    keys = {kind: Line2D([], [], linestyle="", **mark) for kind, mark in _MARKS.items() if kind in set(rows["kind"])}
    if rows["score_low"].notna().any():
        keys["90% of simulations"] = Line2D([], [], color=INK, linewidth=0.8)
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys), handletextpad=0.4)
    return figure


def _panels(n_runs: int, n_settings: int) -> tuple[Figure, Axes, list[Axes]]:
    """A single setting stands beside the names. More stand in rows below them."""
    height = 0.8 + 0.125 * min(n_runs, _MOST_RUNS_NAMED)
    if n_settings < 2:
        figure = PaperFigure(figsize=(FULL_WIDTH, max(height, 2.4 * n_settings) + 0.3), layout="constrained")
        by_name, *by_setting = figure.subplots(1, 1 + n_settings, squeeze=False).flat
        for axes in by_setting:
            axes.set_ylabel("score")
        return figure, by_name, by_setting
    n_rows = math.ceil(n_settings / _PANELS_PER_ROW)
    n_columns = math.ceil(n_settings / n_rows)
    figure = PaperFigure(figsize=(FULL_WIDTH, height + 2.1 * n_rows + 0.3), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[height, 2.1 * n_rows], squeeze=False).flat
    grid = below.subplots(n_rows, n_columns, sharey=True, squeeze=False)
    for axes in grid[:, 0]:
        axes.set_ylabel("score")
    for axes in grid.flat[n_settings:]:
        axes.remove()
    return figure, above.subplots(), list(grid.flat[:n_settings])


def _draw_marks(axes: Axes, rows: pd.DataFrame, horizontal: bool) -> None:
    """Each run's score and interval, at its `place` along the other axis. The best run lies on top."""
    draw_intervals = axes.hlines if horizontal else axes.vlines
    for kind, mark in reversed(_MARKS.items()):
        own = rows[(rows["kind"] == kind) & np.isfinite(rows["score"])]
        low, high = own[["score_low", "score_high"]].to_numpy(float).T
        draw_intervals(own["place"], low, high, color=mark["color"], linewidth=0.8)
        position = (own["score"], own["place"]) if horizontal else (own["place"], own["score"])
        axes.plot(*position, linestyle="", markeredgewidth=0.8, label=kind, **mark)


def _draw_by_name(axes: Axes, rows: pd.DataFrame) -> None:
    shown = rows[:_MOST_RUNS_NAMED]
    _draw_marks(axes, shown.assign(place=range(len(shown))), horizontal=True)
    axes.set_yticks(range(len(shown)), [shortened(name, 32) for name in shown["run"]])
    axes.set_ylim(len(shown) - 0.3, -0.7)
    axes.grid(axis="y", color="#e9ecef", linewidth=0.5)
    axes.set_axisbelow(True)
    if len(shown) < len(rows):
        axes.set_title(f"The best {len(shown)} of {len(rows)} runs", loc="left", size=8)


def _draw_by_setting(axes: Axes, rows: pd.DataFrame, setting: Setting) -> None:
    rows = rows.assign(value=np.array(setting.values, float)).dropna(subset="value")
    places = np.exp(_dodged(np.log(rows["value"]))) if setting.is_logarithmic else _dodged(rows["value"])
    _draw_marks(axes, rows.assign(place=places), horizontal=False)
    axes.set_xlabel(shortened(setting.name, 36))
    axes.margins(x=0.08)
    if setting.categories:
        _name_categories(axes, setting.categories)
    else:
        _number_axis(axes, np.unique(rows["value"]), setting.is_logarithmic)


def _dodged(values: pd.Series) -> pd.Series:
    """Equal values step aside a little, to the right and left in turn, so that their intervals all show."""
    twins = values.groupby(values)
    turns = twins.cumcount()
    steps = np.ceil(turns / 2) * np.where(turns % 2, 1, -1)
    smallest_gap = np.diff(np.unique(values)).min()
    return values + steps * min(0.02 * np.ptp(values), 0.5 * smallest_gap / twins.size().max())


def _name_categories(axes: Axes, categories: list[str]) -> None:
    every = math.ceil(len(categories) / _MOST_CATEGORIES_NAMED)
    names = [shortened(name, 18) for name in categories[::every]]
    is_crowded = max(map(len, names)) * len(names) > 28
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(0, len(categories), every), names, **slant)
    axes.set_xlim(-0.5, len(categories) - 0.5)


def _number_axis(axes: Axes, distinct: Array, is_logarithmic: bool) -> None:
    """Ticks stand at the values that were tried, where those are few and far apart."""
    scaled = np.log(distinct) if is_logarithmic else distinct
    if is_logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=bool((distinct % 1 == 0).all()), steps=[1, 2, 5, 10]))
    if np.diff(scaled).min() > 0.18 * np.ptp(scaled):
        axes.set_xticks(distinct)
    axes.xaxis.set_major_formatter("{x:g}")
