"""An experiment's figures: the papers', and those of its methods, settings and training."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from unispace.base.arrays import Array
from unispace.experiment.config import TASKS, approach_named, scorer_title
from unispace.experiment.outline import Outline, SweepName
from unispace.experiment.results import of_chooser, of_sweep, read_results
from unispace.io.files import atomic_path
from unispace.report.drawing import BLUE, GREY, VERMILION, cluster_colours, sample_rows, to_plane
from unispace.runs.store import read_curves
from unispace.selection.approaches import PAPER_APPROACHES
from unispace.selection.request import as_index
from unispace.study.comparison import spearman_with_nmi
from unispace.study.contents import (
    PERMUTATION_FIGURE,
    RANKS_FIGURE,
    FigurePlan,
    own_figure,
    own_figures,
    paper_figures,
    shared_sweeps,
)
from unispace.study.significance import LEVEL, alike_groups, by_dataset, p_text, rank_test, title_of
from unispace.study.typesetting import run_title

Curves = Mapping[str, Array]
"""A title, such as "pretraining: loss", and one value for each epoch."""
Style = dict[str, Any]

DOTS_PER_INCH = 150
_PANELS_PER_ROW = 4
_MOST_POINTS = 20_000
_APPROACH_COLOURS = dict(zip(PAPER_APPROACHES, ("#b4b9bf", "#e69f00", "#56b4e9", "#0072b2"), strict=True))
_CHOOSER_COLOUR = "#333333"
_ESTIMATE: dict[str, Any] = {"marker": "D", "markersize": 5, "color": _CHOOSER_COLOUR, "markerfacecolor": "white"}
_GROUP_WIDTH = 0.8
_METHOD_COLOURS = {"jule": BLUE, "depict": VERMILION}
_TASK_MARKERS = dict(zip(TASKS, "o^", strict=True))
_CORRELATION_LIMITS = (-1.08, 1.08)
_CORRELATION_TICKS = (-1, -0.5, 0, 0.5, 1)
_METHOD_MARKERS = "osD^vP"
_MOST_SETTINGS = 40
_WINNER: Style = {"marker": "*", "markersize": 15, "color": "black", "markerfacecolor": "none", "linestyle": ""}

# Only the workflow's own processes load this module.
matplotlib.rcParams.update({"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42})


class SpacePanel(NamedTuple):
    """Points, (n, dimension), with the class or cluster that colours each."""

    title: str
    points: Array
    classes: Array


def save(figure: Figure, stem: Path) -> None:
    """Write STEM.png and STEM.pdf. Without a date, the same figure gives the same bytes."""
    for suffix, metadata in ((".png", None), (".pdf", {"CreationDate": None})):
        with atomic_path(stem.with_name(stem.name + suffix)) as scratch:
            figure.savefig(scratch, dpi=DOTS_PER_INCH, metadata=metadata, bbox_inches="tight")


def _panel_grid(title: str, count: int, size: tuple[float, float], per_row: int) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, each `size` inches wide and high."""
    n_rows = math.ceil(count / per_row)
    n_columns = min(count, per_row)
    figure = Figure(figsize=(size[0] * n_columns, size[1] * n_rows + 0.4), layout="constrained")
    figure.suptitle(title, fontweight="bold")
    return figure, [figure.add_subplot(n_rows, n_columns, position + 1) for position in range(count)]


def _without_frame(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)


def _mark_empty(axes: Axes) -> None:
    axes.text(0.5, 0.5, "no run could be scored", ha="center", va="center", transform=axes.transAxes)


def _add_legend(figure: Figure, keys: Sequence[Any]) -> None:
    """Below the panels, in as many columns as fit."""
    n_columns = min(len(keys), max(2, int(figure.get_figwidth() / 1.5)))
    figure.legend(handles=keys, loc="outside lower center", ncols=n_columns, frameon=False, fontsize=8)


def _draw_bars(axes: Axes, places: Sequence[float], choices: pd.DataFrame, width: float, colour: str) -> None:
    bars = axes.bar(places, choices["chosen_clusters"].to_numpy(int), width, color=colour)
    axes.bar_label(bars, padding=2, fontsize=8, bbox={"color": "white", "pad": 0.3, "alpha": 0.8})


def _draw_choices(
    axes: Axes, choices: pd.DataFrame, approaches: list[str], indices: Sequence[str], chooser: tuple[str, str]
) -> None:
    """The scorer that chooses comes first, where a narrow screen shows it, and then a group for each index."""
    width = _GROUP_WIDTH / len(PAPER_APPROACHES)
    for position, approach in enumerate(approaches):
        own = choices[choices["approach"] == approach]
        offset = (position - (len(approaches) - 1) / 2) * width
        places = [1 + indices.index(index) + offset for index in own["index"]]
        _draw_bars(axes, places, own, width, _APPROACH_COLOURS[approach])
    chosen = choices[(choices["approach"] == chooser[0]) & (choices["index"] == chooser[1])]
    _draw_bars(axes, [-width / 2] * len(chosen), chosen, width, _CHOOSER_COLOUR)
    for row in chosen.dropna(subset="estimated_clusters").itertuples():
        axes.plot([width, width], [row.clusters_low, row.clusters_high], color=_CHOOSER_COLOUR, linewidth=1)
        axes.plot(width, row.estimated_clusters, **_ESTIMATE)


def optimal_k_figure(
    title: str, choices: dict[str, pd.DataFrame], indices: Sequence[str], chooser: tuple[str, str]
) -> Figure:
    """The K that the paper's approaches pick under each index, beside the K of the scorer that chooses.

    `choices` has the rows of choices.csv for each panel, by its title. `chooser` is an approach and an index.
    """
    figure, panels = _panel_grid(title, len(choices), (6.2, 2.9), per_row=2)
    present = {approach for own in choices.values() for approach in own["approach"]}
    approaches = [approach for approach in PAPER_APPROACHES if approach in present]
    indices = indices if approaches else []
    groups = ["The choice", *(as_index(index).title for index in indices)]
    keys: list[Any] = [Patch(color=_CHOOSER_COLOUR, label=scorer_title(*chooser))]
    keys += [Patch(color=_APPROACH_COLOURS[name], label=approach_named(name).title) for name in approaches]
    if any(own["estimated_clusters"].notna().any() for own in choices.values()):
        keys.append(Line2D([], [], label="Suggested K and its range", linewidth=1, **_ESTIMATE))
    true_key = []
    for axes, (dataset, own) in zip(panels, choices.items(), strict=True):
        axes.set(title=dataset, ylabel="K")
        axes.set_xticks(range(len(groups)), groups)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        _without_frame(axes)
        axes.margins(y=0.12)
        if own.empty:
            _mark_empty(axes)
            continue
        _draw_choices(axes, own, approaches, indices, chooser)
        true_k = own["true_clusters"].iloc[0]
        if not pd.isna(true_k):
            axes.bar(range(len(groups)), int(true_k), 0.86, fill=False, edgecolor="red", linewidth=1.3)
            axes.set_title(f"{dataset} (true K = {true_k})")
            true_key = [Patch(fill=False, edgecolor="red", label="True K")]
    _add_legend(figure, [*keys, *true_key])
    return figure


def spaces_figure(title: str, spaces: Sequence[SpacePanel]) -> Figure:
    """A scatter plot of each space. Noise and unlabelled samples are grey."""
    panel_size = (4.0, 4.0) if len(spaces) < 3 else (2.9, 3.0)
    figure, panels = _panel_grid(title, len(spaces), panel_size, _PANELS_PER_ROW)
    for axes, space in zip(panels, spaces, strict=True):
        axes.set_title(space.title, fontsize=9)
        axes.set(xticks=[], yticks=[])
        if not len(space.points):
            _mark_empty(axes)
            continue
        colour_numbers = np.maximum(space.classes + 1, 0)
        rows = sample_rows([colour_numbers], _MOST_POINTS)
        x, y = to_plane(space.points)[rows].T
        size = float(np.clip(10_000 / len(rows), 1, 20))
        axes.scatter(x, y, s=size, c=cluster_colours(colour_numbers[rows]), linewidths=0, rasterized=True)
        axes.set_aspect("equal", adjustable="datalim")
    return figure


def _draw_sweeps(axes: Axes, cells: pd.DataFrame) -> None:
    axes.axline((0, 0), slope=1, color=GREY, linewidth=1, zorder=0)
    for (method, task), own in cells.groupby(["method", "task"]):
        axes.vlines(own["published"], own["low"], own["high"], color=_METHOD_COLOURS[method], alpha=0.35, linewidth=1)
        axes.scatter(own["published"], own["ours"], 16, _METHOD_COLOURS[method], marker=_TASK_MARKERS[task], zorder=3)
    if cells["ours"].isna().all():
        axes.text(0, 0, "No sweep has\na correlation", ha="center", va="center", backgroundcolor="white")
    axes.set(
        xlim=_CORRELATION_LIMITS,
        ylim=_CORRELATION_LIMITS,
        xticks=_CORRELATION_TICKS,
        yticks=_CORRELATION_TICKS,
        aspect="equal",
    )
    _without_frame(axes)


def _sweep_key(outline: Outline, sweep: SweepName) -> Line2D:
    colour = _METHOD_COLOURS[sweep.method]
    return Line2D([], [], color=colour, marker=_TASK_MARKERS[sweep.task], linewidth=0, label=outline.describe(sweep))


def comparison_figure(outline: Outline, intervals: pd.DataFrame) -> Figure:
    """A panel for each index and approach, and in it a point for each sweep. `intervals` is Table C3's CSV file."""
    cells = spearman_with_nmi(intervals).dropna(subset=["published"])
    approaches = [name for name in PAPER_APPROACHES if name in outline.approaches]
    scorers = [(index, approach) for index in outline.scoring.indices for approach in approaches]
    title = f"Spearman correlation with NMI, with 95% intervals: {outline.experiment} against the paper"
    figure, panels = _panel_grid(title, len(scorers), (2.6, 2.7), per_row=len(approaches))
    for axes, (index, approach) in zip(panels, scorers, strict=True):
        _draw_sweeps(axes, cells[(cells["index"] == index) & (cells["approach"] == approach)])
        axes.set_title(f"{approach_named(approach).title}\n{as_index(index).title}", fontsize=9)
        axes.set(xlabel="The paper's", ylabel="Ours")
        axes.label_outer()
    kinds = {(sweep.method, sweep.task): sweep for sweep in shared_sweeps(outline)}
    _add_legend(figure, [_sweep_key(outline, sweep) for sweep in kinds.values()])
    return figure


def ranks_figure(values: pd.DataFrame) -> Figure:
    """Demsar's critical-difference diagram. `values` has a row for each data set, and its columns' titles."""
    figure = Figure(figsize=(7.0, 1.3 + 0.16 * values.shape[1]), layout="constrained")
    axes = figure.add_subplot()
    axes.set_axis_off()
    n, k = values.shape
    if n < 2 or k < 2:
        axes.text(0.5, 0.5, "Too few data sets have a correlation for every approach", ha="center")
        return figure
    test = rank_test(values)
    places = test.mean_ranks.to_numpy()
    groups = alike_groups(test)
    axes.hlines(0, 1, k, "black", linewidth=1)
    axes.vlines(range(1, k + 1), 0, -0.25, "black", linewidth=1)
    for place in range(1, k + 1):
        axes.text(place, -0.4, str(place), ha="center", va="bottom")
    axes.plot([1, 1 + test.critical_difference], [-1.6, -1.6], "k|-", linewidth=1)
    axes.text(1, -1.9, f"Critical difference at {LEVEL}: {test.critical_difference:.2f}", va="bottom")
    for row, (first, last) in enumerate(groups, 1):
        axes.hlines(0.4 * row, places[first] - 0.04, places[last] + 0.04, BLUE, linewidth=3, zorder=3)
    margin = 0.04 * k
    for position, (title, place) in enumerate(test.mean_ranks.items()):
        is_left = position < k / 2
        depth = 0.4 * len(groups) + 0.7 + (position if is_left else k - 1 - position)
        end, side = (1 - margin, "right") if is_left else (k + margin, "left")
        axes.plot([place, place, end], [0, depth, depth], color="black", linewidth=0.7)
        axes.text(end, depth, f" {title} ({place:.2f}) ", ha=side, va="center")
    axes.set_ylim(0.4 * len(groups) + math.ceil(k / 2), -2.8)
    figure.suptitle(f"Mean rank over {n} data sets (Friedman's p: {p_text(test.p_value)})", fontweight="bold")
    return figure


def permutation_figure(title: str, hungarian: Array, soft: Array, classes: Array) -> Figure:
    """Draw two (n, n) matchings, whose rows and columns are sorted by `classes`."""
    plans = {
        "(a) Hungarian method, on PCA": hungarian,
        "(b) PVC's soft matching": soft,
        "(c) Its largest entry in each row": np.eye(soft.shape[1])[soft.argmax(axis=1)],
    }
    figure = Figure(figsize=(10.8, 4.0), layout="constrained")
    figure.suptitle(f"{title}: matching {len(classes)} unaligned rows", fontweight="bold")
    panels = figure.subplots(ncols=len(plans))
    _, starts, sizes = np.unique(classes, return_index=True, return_counts=True)
    for axes, (name, plan) in zip(panels, plans.items(), strict=True):
        rows, columns = np.nonzero(plan)
        # Dots, as single pixels would vanish when the figure is scaled.
        opacity = np.clip(plan[rows, columns] / np.quantile(plan[rows, columns], 0.99), 0, 1)
        axes.scatter(columns, rows, s=4, c="black", alpha=opacity, linewidths=0, rasterized=True)
        for start, size in zip(starts, sizes, strict=True):
            axes.add_patch(Rectangle((start - 0.5, start - 0.5), size, size, fill=False, edgecolor="#2a9d4b"))
        limits = (-0.5, len(classes) - 0.5)
        axes.set(title=name, xlim=limits, ylim=limits[::-1], xlabel="view 2", ylabel="view 1", aspect="equal")
    return figure


def methods_figure(title: str, pooled: pd.DataFrame, method_titles: Mapping[str, str], score_title: str) -> Figure:
    """Every run's score, by method and, if that varies, by its number of clusters. `pooled` has the winner first."""
    has_k_panel = pooled["n_clusters"].nunique() > 2
    figure, panels = _panel_grid(title, 1 + has_k_panel, (4.8, 3.0), per_row=2)
    methods = pooled["method"].unique().tolist()
    colours = dict(zip(method_titles, cluster_colours(range(1, len(method_titles) + 1)), strict=True))
    keys = []
    for row, method in enumerate(methods):
        runs = pooled[pooled["method"] == method]
        marker = _METHOD_MARKERS[list(method_titles).index(method) % len(_METHOD_MARKERS)]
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
    _add_legend(figure, keys)
    return figure


def settings_figure(title: str, settings: pd.DataFrame, ranked: pd.DataFrame, score_title: str) -> Figure:
    """The settings' means and standard deviations, best first, with a dot for each repetition."""
    shown = settings.head(_MOST_SETTINGS)
    if len(shown) < len(settings):
        title += f" (the best {len(shown)} of {len(settings)} settings)"
    measures = {"score": score_title}
    if shown["nmi_mean"].notna().any():
        measures["nmi"] = "NMI with the true labels"
    figure, panels = _panel_grid(title, len(measures), (4.6, 1.0 + 0.26 * len(shown)), per_row=2)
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
        axes.set_yticks(range(len(shown)), list(map(run_title, rows)) if axes is panels[0] else [""] * len(rows))
        _without_frame(axes)
    _add_legend(figure, [bars, dots, star])
    return figure


def curves_figure(title: str, curves: Mapping[str, Curves], chosen: str) -> Figure:
    """A panel for each kind of curve, with a line for each run. `curves` is by the run's name."""
    kinds = list(dict.fromkeys(kind for own in curves.values() for kind in own))
    figure, panels = _panel_grid(title, len(kinds), (3.3, 2.4), per_row=3)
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
        keys.insert(0, Line2D([], [], color=VERMILION, label=f"The chosen run: {run_title(chosen)}"))
    _add_legend(figure, keys)
    return figure


def _stored_curves(runs: pd.DataFrame) -> dict[str, Curves]:
    """Of the runs that the workflow trained, which are those with a seed. Not every trainer keeps curves."""
    trained = runs[runs["seed"].notna() & (runs["file"] != "")]
    curves = {run: read_curves(Path(file)) for run, file in zip(trained["run"], trained["file"], strict=True)}
    return {run: own for run, own in curves.items() if own}


def _own_figures(outline: Outline, folder: Path) -> Iterator[tuple[str, Figure]]:
    """Those of the figures for which the experiment in `folder` has data, each with its name."""
    score_title = scorer_title(*outline.chooser)
    if outline.pooled:
        scored = read_results(folder / "pooled.csv").dropna(subset=["score"])
        for dataset, pooled in scored.groupby("dataset", sort=False):
            title = f"{outline.dataset_titles[dataset]}: all methods' runs, ranked together"
            yield own_figure("methods", dataset), methods_figure(title, pooled, outline.method_titles, score_title)
    runs = read_results(folder / "runs.csv")
    settings = read_results(folder / "settings.csv")
    rankings = of_chooser(read_results(folder / "rankings.csv"), outline)
    for sweep in outline.sweeps:
        title = outline.title(sweep)
        ranked = of_sweep(rankings, sweep)
        if len(ranked) and sweep in outline.repeated:
            figure = settings_figure(title, of_sweep(settings, sweep), ranked, score_title)
            yield own_figure("settings", sweep.folder), figure
        if curves := _stored_curves(of_sweep(runs, sweep)):
            chosen = ranked["run"].iloc[0] if len(ranked) else ""
            yield own_figure("curves", sweep.folder), curves_figure(title, curves, chosen)


def _space_panel(sweep: SweepName, outline: Outline, folder: Path) -> SpacePanel:
    """Coloured by true class or, without labels, by the chosen run's clusters."""
    title = outline.dataset_titles[sweep.dataset]
    with np.load(folder / sweep.place / "space.npz") as space:
        points, classes = space["points"], space["classes"]
    if len(points):
        title += ", by true class" if sweep.dataset in outline.labelled else ", by the chosen run's clusters"
        title += f"\n(2 principal components of {points.shape[1]})" if points.shape[1] > 2 else ""
    return SpacePanel(title, points, classes)


def draw_paper_figure(plan: FigurePlan, outline: Outline, folder: Path) -> None:
    """From the files in an experiment's folder, into its figures/."""
    if plan.topic == "optimal-k":
        choices = read_results(folder / "choices.csv")
        panels = {outline.dataset_titles[sweep.dataset]: of_sweep(choices, sweep) for sweep in plan.sweeps}
        title = f"{outline.method_titles[plan.sweeps[0].method]}: the chosen number of clusters"
        figure = optimal_k_figure(title, panels, outline.scoring.indices, outline.chooser)
    elif plan.topic == "spaces":
        spaces = [_space_panel(sweep, outline, folder) for sweep in plan.sweeps]
        figure = spaces_figure(outline.describe(plan.sweeps[0]), spaces)
    elif plan.name == RANKS_FIGURE:
        values = by_dataset(outline, read_results(folder / "correlations.csv"))
        figure = ranks_figure(values.rename(columns=lambda approach: title_of(approach, outline)))
    else:
        figure = comparison_figure(outline, pd.read_csv(folder / "tables/table_C3.csv"))
    save(figure, folder / "figures" / plan.name)


def draw_figures(outline: Outline, folder: Path) -> None:
    """All but the supplement's, which is drawn where its runs are judged."""
    for plan in paper_figures(outline):
        if plan.name != PERMUTATION_FIGURE:
            draw_paper_figure(plan, outline, folder)
    for name, suffix in product(own_figures(outline), ("png", "pdf")):
        (folder / f"{name}.{suffix}").unlink(missing_ok=True)  # other runs may have nothing to draw
    for name, figure in _own_figures(outline, folder):
        save(figure, folder / name)
