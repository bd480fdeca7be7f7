"""The paper's figures, and what all of an experiment's figures share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from unispace.base.arrays import Array
from unispace.experiment.scorers import approach_named, index_named, scorer_title
from unispace.io.files import atomic_path
from unispace.report.palette import cluster_colours
from unispace.report.scatter import sample_rows, to_plane
from unispace.selection.approaches import PAPER_APPROACHES

DOTS_PER_INCH = 150
_PANELS_PER_ROW = 4
_MOST_POINTS = 20_000
_APPROACH_COLOURS = dict(zip(PAPER_APPROACHES, ("#b4b9bf", "#e69f00", "#56b4e9", "#0072b2"), strict=True))
_CHOOSER_COLOUR = "#333333"
_ESTIMATE: dict[str, Any] = {"marker": "D", "markersize": 5, "color": _CHOOSER_COLOUR, "markerfacecolor": "white"}
_GROUP_WIDTH = 0.8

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


def panel_grid(title: str, count: int, size: tuple[float, float], per_row: int) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, each `size` inches wide and high."""
    n_rows = math.ceil(count / per_row)
    n_columns = min(count, per_row)
    figure = Figure(figsize=(size[0] * n_columns, size[1] * n_rows + 0.4), layout="constrained")
    figure.suptitle(title, fontweight="bold")
    return figure, [figure.add_subplot(n_rows, n_columns, position + 1) for position in range(count)]


def _mark_empty(axes: Axes) -> None:
    axes.text(0.5, 0.5, "no run could be scored", ha="center", va="center", transform=axes.transAxes)


def add_legend(figure: Figure, keys: Sequence[Any]) -> None:
    """Below the panels, in as many columns as fit."""
    n_columns = min(len(keys), max(2, int(figure.get_figwidth() / 1.5)))
    figure.legend(handles=keys, loc="outside lower center", ncols=n_columns, frameon=False, fontsize=8)


def _draw_bars(axes: Axes, places: Sequence[float], choices: pd.DataFrame, width: float, colour: str) -> None:
    bars = axes.bar(places, choices["chosen_clusters"].to_numpy(int), width, color=colour)
    axes.bar_label(bars, padding=2, fontsize=8, bbox={"color": "white", "pad": 0.3, "alpha": 0.8})


def _draw_choices(
    axes: Axes, choices: pd.DataFrame, approaches: list[str], indices: Sequence[str], chooser: tuple[str, str]
) -> None:
    """A group of bars for each index, and then the scorer that chooses."""
    width = _GROUP_WIDTH / len(PAPER_APPROACHES)
    for position, approach in enumerate(approaches):
        own = choices[choices["approach"] == approach]
        offset = (position - (len(approaches) - 1) / 2) * width
        places = [indices.index(index) + offset for index in own["index"]]
        _draw_bars(axes, places, own, width, _APPROACH_COLOURS[approach])
    chosen = choices[(choices["approach"] == chooser[0]) & (choices["index"] == chooser[1])]
    _draw_bars(axes, [len(indices) - width / 2] * len(chosen), chosen, width, _CHOOSER_COLOUR)
    for row in chosen.dropna(subset="estimated_clusters").itertuples():
        place = len(indices) + width
        axes.plot([place, place], [row.clusters_low, row.clusters_high], color=_CHOOSER_COLOUR, linewidth=1)
        axes.plot(place, row.estimated_clusters, **_ESTIMATE)


def optimal_k_figure(
    title: str, choices: dict[str, pd.DataFrame], indices: Sequence[str], chooser: tuple[str, str]
) -> Figure:
    """The K that the paper's approaches pick under each index, beside the K of the scorer that chooses.

    `choices` has the rows of choices.csv for each panel, by its title. `chooser` is an approach and an index.
    """
    figure, panels = panel_grid(title, len(choices), (6.2, 2.9), per_row=2)
    present = {approach for own in choices.values() for approach in own["approach"]}
    approaches = [approach for approach in PAPER_APPROACHES if approach in present]
    indices = indices if approaches else []
    groups = [*(index_named(index).title for index in indices), "The choice"]
    keys: list[Any] = [
        Patch(color=_APPROACH_COLOURS[approach], label=approach_named(approach).title) for approach in approaches
    ]
    keys.append(Patch(color=_CHOOSER_COLOUR, label=scorer_title(*chooser)))
    if any(own["estimated_clusters"].notna().any() for own in choices.values()):
        keys.append(Line2D([], [], label="Suggested K and its range", linewidth=1, **_ESTIMATE))
    true_key = []
    for axes, (dataset, own) in zip(panels, choices.items(), strict=True):
        axes.set(title=dataset, ylabel="K")
        axes.set_xticks(range(len(groups)), groups)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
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
    add_legend(figure, [*keys, *true_key])
    return figure


def spaces_figure(title: str, spaces: Sequence[SpacePanel]) -> Figure:
    """A scatter plot of each space. Noise and unlabelled samples are grey."""
    panel_size = (4.0, 4.0) if len(spaces) < 3 else (2.9, 3.0)
    figure, panels = panel_grid(title, len(spaces), panel_size, _PANELS_PER_ROW)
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
