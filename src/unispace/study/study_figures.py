"""The figures of any experiment: the methods compared, settings with their error bars, and training curves."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from unispace.base.arrays import Array
from unispace.experiment.manifest import ExperimentManifest
from unispace.experiment.results import of_chooser, of_sweep, read_results
from unispace.experiment.scorers import scorer_title
from unispace.report.palette import BLUE, GREY, VERMILION, cluster_colours
from unispace.runs.store import read_curves
from unispace.study.figures import add_legend, panel_grid
from unispace.study.study_tables import curves_figure_name, methods_figure_name, settings_figure_name

Curves = Mapping[str, Array]
"""A title, such as "pretraining: loss", and one value for each epoch."""

Style = dict[str, Any]

_MARKERS = "osD^vP"
_MOST_SETTINGS = 40
_WINNER: Style = {"marker": "*", "markersize": 15, "color": "black", "markerfacecolor": "none", "linestyle": ""}


def _without_frame(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)


def methods_figure(title: str, pooled: pd.DataFrame, method_titles: Mapping[str, str], score_title: str) -> Figure:
    """Every run's score, by method and, if that varies, by its number of clusters. `pooled` has the winner first."""
    has_k_panel = pooled["n_clusters"].nunique() > 2
    figure, panels = panel_grid(title, 1 + has_k_panel, (4.8, 3.0), per_row=2)
    methods = pooled["method"].unique().tolist()
    colours = dict(zip(method_titles, cluster_colours(range(1, len(method_titles) + 1)), strict=True))
    keys = []
    for row, method in enumerate(methods):
        runs = pooled[pooled["method"] == method]
        marker = _MARKERS[list(method_titles).index(method) % len(_MARKERS)]
        style: Style = {"color": colours[method], "marker": marker, "linestyle": "", "markersize": 4.5, "alpha": 0.85}
        offsets = 0.2 * np.sin(2.4 * np.arange(len(runs)))  # so that equal scores do not hide each other
        keys += panels[0].plot(runs["score"], row + offsets, label=method_titles[method], **style)
        if has_k_panel:
            panels[1].plot(runs["n_clusters"].astype(int), runs["score"], **style)
    winner = pooled.iloc[0]
    keys += panels[0].plot(winner["score"], 0, label="The chosen run", **_WINNER)
    panels[0].set_yticks(range(len(methods)), [method_titles[method] for method in methods])
    panels[0].set(xlabel=score_title, ylim=(len(methods) - 0.5, -0.5))
    if has_k_panel:
        panels[1].plot(winner["n_clusters"], winner["score"], **_WINNER)
        panels[1].set(xlabel="Clusters found", ylabel=score_title)
        panels[1].xaxis.set_major_locator(MaxNLocator(integer=True))
        panels[1].margins(y=0.1)
    for axes in panels:
        _without_frame(axes)
    add_legend(figure, keys)
    return figure


def settings_figure(title: str, settings: pd.DataFrame, ranked: pd.DataFrame, score_title: str) -> Figure:
    """The settings' means and standard deviations, best first, with a dot for each repetition."""
    shown = settings.head(_MOST_SETTINGS)
    if len(shown) < len(settings):
        title += f" (the best {len(shown)} of {len(settings)} settings)"
    measures = {"score": score_title}
    if shown["nmi_mean"].notna().any():
        measures["nmi"] = "NMI with the true labels"
    figure, panels = panel_grid(title, len(measures), (4.6, 1.0 + 0.26 * len(shown)), per_row=2)
    rows = {setting: row for row, setting in enumerate(shown["setting"])}
    runs = ranked[ranked["setting"].isin(rows)].dropna(subset=["score"])
    for axes, (measure, label) in zip(panels, measures.items(), strict=True):
        (dots,) = axes.plot(
            runs[measure], runs["setting"].map(rows), "o", color=GREY, markersize=4, label="A repetition"
        )
        bars = axes.errorbar(
            shown[f"{measure}_mean"],
            range(len(shown)),
            xerr=shown[f"{measure}_sd"].fillna(0),
            fmt="D",
            color=BLUE,
            markersize=4,
            capsize=3,
            label="Mean \u00b1 standard deviation",
        )
        (star,) = axes.plot(runs[measure].iloc[0], 0, label="The run to keep", **_WINNER)
        axes.set(xlabel=label, ylim=(len(shown) - 0.5, -0.7))
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.set_yticks(range(len(shown)), list(rows) if axes is panels[0] else [""] * len(rows))
        _without_frame(axes)
    add_legend(figure, [bars, dots, star])
    return figure


def curves_figure(title: str, curves: Mapping[str, Curves], chosen: str) -> Figure:
    """A panel for each kind of curve, with a line for each run. `curves` is by the run's name."""
    kinds = list(dict.fromkeys(kind for own in curves.values() for kind in own))
    figure, panels = panel_grid(title, len(kinds), (3.3, 2.4), per_row=3)
    for axes, kind in zip(panels, kinds, strict=True):
        lines = {run: own[kind] for run, own in curves.items() if kind in own}
        for run, values in lines.items():
            style: Style = {"color": VERMILION, "zorder": 3} if run == chosen else {"color": GREY, "linewidth": 0.9}
            axes.plot(np.arange(1, len(values) + 1), values, marker="." if len(values) == 1 else "", **style)
        everything = np.concatenate(list(lines.values()))
        finite = everything[np.isfinite(everything)]
        if len(finite) and 0 < 100 * finite.min() < finite.max():
            axes.set_yscale("log")
        axes.set(title=kind, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        _without_frame(axes)
    keys = [Line2D([], [], color=GREY, label="Other runs")]
    if chosen in curves:
        keys.insert(0, Line2D([], [], color=VERMILION, label=f"The chosen run: {chosen}"))
    add_legend(figure, keys)
    return figure


def _stored_curves(runs: pd.DataFrame) -> dict[str, Curves]:
    """Of the runs that the workflow trained, which are those with a seed. Not every trainer keeps curves."""
    trained = runs[runs["seed"].notna() & (runs["file"] != "")]
    curves = {run: read_curves(Path(file)) for run, file in zip(trained["run"], trained["file"], strict=True)}
    return {run: own for run, own in curves.items() if own}


def study_figures(manifest: ExperimentManifest, folder: Path) -> Iterator[tuple[str, Figure]]:
    """Those of the figures for which the experiment in `folder` has data, each with its name."""
    score_title = scorer_title(*manifest.chooser)
    if manifest.pooled:
        scored = read_results(folder / "pooled.csv").dropna(subset=["score"])
        for dataset, pooled in scored.groupby("dataset", sort=False):
            title = f"{manifest.dataset_titles[dataset]}: all methods' runs, ranked together"
            yield methods_figure_name(dataset), methods_figure(title, pooled, manifest.method_titles, score_title)
    runs = read_results(folder / "runs.csv")
    settings = read_results(folder / "settings.csv")
    rankings = of_chooser(read_results(folder / "rankings.csv"), manifest)
    for sweep in manifest.sweeps:
        title = manifest.title(sweep)
        ranked = of_sweep(rankings, sweep)
        if len(ranked) and sweep in manifest.repeated:
            yield settings_figure_name(sweep), settings_figure(title, of_sweep(settings, sweep), ranked, score_title)
        if curves := _stored_curves(of_sweep(runs, sweep)):
            chosen = ranked["run"].iloc[0] if len(ranked) else ""
            yield curves_figure_name(sweep), curves_figure(title, curves, chosen)
