"""A ranking's figures, sized for a journal's columns. Importing this loads matplotlib."""

import io
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from unispace.base.arrays import Array
from unispace.report.comparison import Setting
from unispace.report.drawing import (
    BLUE,
    GREY,
    MOST_POINTS,
    VERMILION,
    Categories,
    ClusterTree,
    Colouring,
    Level,
    Quantity,
    ScoreChart,
    label_places,
    plane_caveat,
    sample_rows,
    score_chart,
    to_plane,
    to_unit_square,
)
from unispace.report.wording import short_names
from unispace.selection.result import Ranking

INK = "#1c2530"
FULL_WIDTH = 7.2
"""Inches: two columns of a journal's page."""
LABEL_BOX = {"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.7}
STYLE: Any = {
    "text.parse_math": False,  # a dollar sign in a name is text
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "pdf.fonttype": 42,  # text that editors can change, as journals ask
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.title_fontsize": 7,
    "legend.frameon": False,
    "axes.grid": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.dpi": 300,
}


_STYLE_LOCK = threading.RLock()


@contextmanager
def _styled() -> Iterator[None]:
    """matplotlib's settings belong to the whole process, so threads take turns, and each puts back what it found."""
    with _STYLE_LOCK, matplotlib.rc_context(STYLE):
        yield


class PaperFigure(Figure):
    """A figure that is saved in this style, and shows in a notebook without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


@_styled()
def _png_and_pdf(figure: Figure) -> dict[str, bytes]:
    """The figure's bytes by file suffix. They hold no date, so the same figure gives the same bytes."""
    contents = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # drawn as a box, which says as much
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)  # or each format is laid out again, and drawn twice
        for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix, metadata=metadata)
            contents[suffix] = buffer.getvalue()
    return contents


def _shortened(text: str, length: int) -> str:
    return short_names([text], length)[0]


def _legend_dot(colour: str, size: float = 5) -> Line2D:
    return Line2D([], [], marker="o", linestyle="", color=colour, markersize=size)


_MOST_KEYS = 40
_LONGEST_KEY = 28
# In inches. Panels are placed by hand, which keeps them square and equal whatever their legends need.
_MARGIN = 0.22
_TITLE = 0.28
_KEY_ROW = 0.145
_KEY = 0.24
_LETTER = 0.055


@_styled()
def space_figure(points: Array, colourings: Sequence[Colouring], name: str, caveat: str) -> Figure:
    """One panel for each colouring, with its legend below it. The axes bear `name`, and the footnote `caveat`."""
    partitions = [colouring.codes for colouring in colourings if isinstance(colouring, Categories)]
    rows = sample_rows(partitions or [np.zeros(len(points), int)], MOST_POINTS)
    plane = to_unit_square(to_plane(points)[rows])
    sampled = f"{len(rows):,} of {len(points):,} samples are drawn." if len(rows) < len(points) else ""
    footnote = " ".join(filter(None, [plane_caveat(points.shape[1]), caveat, sampled]))
    figure, panels = _space_panels(colourings, footnote)
    for axes, colouring in zip(panels, colourings, strict=True):
        axes.set(xticks=[], yticks=[], xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))
        axes.set_title(_shortened(colouring.title, int(_side(axes) / 0.075)))
        axes.set_xlabel(f"{name} 1", labelpad=2, size=7)
        axes.set_ylabel(f"{name} 2", labelpad=2, size=7)
        if isinstance(colouring, Categories):
            _draw_categories(axes, plane, colouring._replace(codes=colouring.codes[rows]))
        else:
            _draw_quantity(axes, plane, colouring._replace(values=colouring.values[rows]))
    return figure


def _space_panels(colourings: Sequence[Colouring], footnote: str) -> tuple[Figure, list[Axes]]:
    """One panel takes one column of a page, and more take two."""
    n_columns = 3 if len(colourings) % 3 == 0 else min(len(colourings), 2)
    cell = FULL_WIDTH / max(n_columns, 2)
    side = cell - 1.5 * _MARGIN
    row_heights = []
    for first in range(0, len(colourings), n_columns):
        n_key_rows = max(_legend_rows(colouring, side) for colouring in colourings[first : first + n_columns])
        row_heights.append(_TITLE + side + _MARGIN + _KEY_ROW * n_key_rows + 0.06)
    width = cell * n_columns
    footnote_rows = math.ceil(len(footnote) * _LETTER / width)
    height = sum(row_heights) + (_KEY_ROW * (footnote_rows + 1) if footnote else 0)
    figure = PaperFigure(figsize=(width, height))
    if footnote:
        figure.text(0.5, 0.05 / height, footnote, ha="center", size=7, wrap=True)
    panels = []
    for position in range(len(colourings)):
        row, column = divmod(position, n_columns)
        left = column * cell + _MARGIN
        bottom = height - sum(row_heights[:row]) - _TITLE - side
        panels.append(figure.add_axes((left / width, bottom / height, side / width, side / height)))
    return figure, panels


def _side(axes: Axes) -> float:
    """A panel's width in inches."""
    return float(axes.bbox.width / axes.figure.dpi)


def _keys(colouring: Categories) -> list[str]:
    return short_names(colouring.names[:_MOST_KEYS], _LONGEST_KEY)


def _legend_columns(colouring: Categories, side: float) -> int:
    longest = max(map(len, _keys(colouring)))
    return max(int((side + 1.4 * _MARGIN) / (_KEY + _LETTER * longest)), 1)


def _legend_rows(colouring: Colouring, side: float) -> int:
    """A colour bar takes the room of two, and a title that of one."""
    if isinstance(colouring, Quantity):
        return 2
    n_rows = math.ceil(len(_keys(colouring)) / _legend_columns(colouring, side))
    return n_rows + (len(colouring.names) > _MOST_KEYS)


def _dots(axes: Axes, plane: Array, **colours: Any) -> PathCollection:
    area = float(np.clip(900 * _side(axes) ** 2 / len(plane), 0.6, 12))
    return axes.scatter(plane[:, 0], plane[:, 1], s=area, linewidths=0, rasterized=True, **colours)


def _draw_categories(axes: Axes, plane: Array, colouring: Categories) -> None:
    _dots(axes, plane, c=to_rgba_array(colouring.colours)[colouring.codes])
    if colouring.needs_labels:
        _name_clusters(axes, plane, colouring)
    keys = _keys(colouring)
    legend = axes.legend(
        [_legend_dot(colour, 4.5) for colour in colouring.colours[: len(keys)]],
        [""] * len(keys),
        title=f"the first {len(keys)} of {len(colouring.names):,}" if len(keys) < len(colouring.names) else None,
        loc="upper center",
        bbox_to_anchor=(0.48, -_MARGIN / _side(axes)),
        ncols=_legend_columns(colouring, _side(axes)),
        borderpad=0,
        borderaxespad=0,
        handlelength=1,
        handletextpad=0.3,
        columnspacing=0.8,
        labelspacing=0.4,
    )
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set_text(key)  # given at once, a name that starts with an underscore would be dropped


def _name_clusters(axes: Axes, plane: Array, colouring: Categories) -> None:
    """Names on the clusters spare the reader from telling colours apart. One that would cover another is left out."""
    letter = _LETTER / _side(axes)
    names = short_names(colouring.names, 16)
    written: list[tuple[float, float, float]] = []
    for code, (x, y) in label_places(plane, colouring.codes).items():
        name = names[code]
        reach = letter * (len(name) + 0.8) / 2
        x = min(max(x, reach - 0.05), 1.05 - reach)
        covers = any(abs(x - u) < reach + other and abs(y - v) < 2 * letter for u, v, other in written)
        if colouring.colours[code] != GREY and not covers:
            axes.text(x, y, name, ha="center", va="center", size=7, color=INK, bbox=LABEL_BOX)
            written.append((x, y, reach))


def _draw_quantity(axes: Axes, plane: Array, colouring: Quantity) -> None:
    scale = matplotlib.colormaps["viridis"].with_extremes(bad=GREY)
    limits = {"vmin": colouring.low, "vmax": colouring.high}
    dots = _dots(axes, plane, c=colouring.values, cmap=scale, plotnonfinite=True, **limits)
    inch = 1 / _side(axes)
    bar = axes.inset_axes((0.15, -(_MARGIN + 0.1) * inch, 0.7, 0.08 * inch))
    axes.figure.colorbar(dots, cax=bar, orientation="horizontal")
    bar.spines["outline"].set_visible(False)


_PANELS_PER_ROW = 3
_MOST_RUNS_NAMED = 30
_MOST_CATEGORIES_NAMED = 12
# Shapes differ too, for print without colour.
_MARKS: dict[str, dict[str, Any]] = {
    "best run": {"color": VERMILION, "marker": "D", "markersize": 5},
    "may be as good": {"color": BLUE, "marker": "o", "markersize": 4.5},
    "other runs": {"color": "#6b7683", "marker": "o", "markersize": 4, "markerfacecolor": "white"},
}


def scores_figure(ranked: Ranking) -> Figure:
    """One panel by the runs' names, and one against each setting that varies."""
    return _scores_figure(score_chart(ranked))


@_styled()
def _scores_figure(chart: ScoreChart) -> Figure:
    title, rows, settings = chart
    figure, by_name, by_setting = _score_panels(len(rows), len(settings))
    _draw_by_name(by_name, rows)
    by_name.set_xlabel(title)
    for axes, setting in zip(by_setting, settings, strict=True):
        _draw_by_setting(axes, rows, setting)
    keys = {kind: Line2D([], [], linestyle="", **mark) for kind, mark in _MARKS.items() if kind in set(rows["kind"])}
    if rows["score_low"].notna().any():
        keys["90% of simulations"] = Line2D([], [], color=INK, linewidth=0.8)
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys), handletextpad=0.4)
    return figure


def _score_panels(n_runs: int, n_settings: int) -> tuple[Figure, Axes, list[Axes]]:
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
    axes.set_yticks(range(len(shown)), short_names(shown["run"].tolist(), 40))
    axes.set_ylim(len(shown) - 0.3, -0.7)
    axes.grid(axis="y", color="#e9ecef", linewidth=0.5)
    axes.set_axisbelow(True)
    if len(shown) < len(rows):
        axes.set_title(f"The best {len(shown)} of {len(rows)} runs", loc="left", size=8)


def _draw_by_setting(axes: Axes, rows: pd.DataFrame, setting: Setting) -> None:
    rows = rows.assign(value=np.array(setting.values, float)).dropna(subset="value")
    places = np.exp(_dodged(np.log(rows["value"]))) if setting.is_logarithmic else _dodged(rows["value"])
    _draw_marks(axes, rows.assign(place=places), horizontal=False)
    axes.set_xlabel(_shortened(setting.name, 36))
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
    names = short_names(categories, 18)[::every]
    is_crowded = max(map(len, names)) * len(names) > 28
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(0, len(categories), every), names, **slant)
    axes.set_xlim(-0.5, len(categories) - 0.5)


def _number_axis(axes: Axes, distinct: Array, is_logarithmic: bool) -> None:
    """Ticks stand at the values that were tried, where those are few and far apart."""
    scaled = np.log(distinct) if is_logarithmic else distinct
    if is_logarithmic:
        axes.set_xscale("log")
        if distinct[-1] < 300 * distinct[0]:  # too few powers of ten
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if distinct[-1] > 70 * distinct[0] else (1, 2, 5)))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=bool((distinct % 1 == 0).all()), steps=[1, 2, 5, 10]))
    if np.diff(scaled).min() > 0.18 * np.ptp(scaled):
        axes.set_xticks(distinct)
    axes.xaxis.set_major_formatter("{x:g}")


_POINTS_PER_INCH = 72
_SMALLEST_TEXT = 5


@_styled()
def tree_figure(tree: ClusterTree) -> Figure:
    """Runs from left to right, a disc for each cluster, and a line for the samples that two clusters share."""
    levels = tree.levels
    most_nodes = max(len(level.nodes) for level in levels)
    inches = float(np.clip(0.2 * most_nodes, 2.2, 7.6))
    figure = PaperFigure(figsize=(min(2.4 + 0.9 * len(levels), FULL_WIDTH), inches + 1.1), layout="constrained")
    axes = figure.subplots()
    height = inches * _POINTS_PER_INCH
    # Discs hardly overlap, and areas compare across all levels.
    largest = max(node.size for level in levels for node in level.nodes)
    per_root = min(24 / math.sqrt(largest), *(_largest_scale(level, height) for level in levels))
    for column, level in enumerate(levels):
        _draw_nodes(axes, level, column, per_root, text_size=min(7, height / len(level.nodes)))
        if column:
            _draw_links(axes, levels[column - 1], level, column, 0.6 * per_root / math.sqrt(largest))
        if level.is_best:
            axes.axvspan(column - 0.3, column + 0.4, color="#e8f1f9", linewidth=0, zorder=0)
    _label_levels(axes, levels)
    keys = {
        "a cluster: area is size, colour its match in the best run": _legend_dot(BLUE, 7),
        "shared samples: width is their number": Line2D([], [], color=INK, alpha=0.45, linewidth=2.5),
    }
    n_columns = 2 if figure.get_figwidth() > 6 else 1
    is_cut = any(len(level.nodes) < level.n_clusters for level in levels)
    title = f"Only a run's {most_nodes} largest clusters are drawn." if is_cut else None
    figure.legend(keys.values(), keys, title=title, loc="outside lower center", ncols=n_columns, handletextpad=0.5)
    return figure


def _largest_scale(level: Level, height: float) -> float:
    """The points of diameter, for each root of a sample, at which the level's largest disc just fits."""
    return 1.1 * height / len(level.nodes) / math.sqrt(max(node.size for node in level.nodes))


def _draw_nodes(axes: Axes, level: Level, column: int, per_root: float, text_size: float) -> None:
    places = [node.place for node in level.nodes]
    diameters = np.maximum(per_root * np.sqrt([node.size for node in level.nodes]), 3)
    colours = [node.colour for node in level.nodes]
    axes.scatter([column] * len(places), places, diameters**2, colours, linewidths=0, zorder=3)
    if text_size < _SMALLEST_TEXT:
        return
    for node, diameter in zip(level.nodes, diameters, strict=True):
        # Above the disc's right side, where no line leaves it.
        offset = np.array([diameter / 2 + 1, 0.5]) / _POINTS_PER_INCH
        beside = axes.transData + ScaledTranslation(offset[0], offset[1], axes.figure.dpi_scale_trans)
        axes.text(column, node.place, node.label, transform=beside, va="bottom", size=text_size, in_layout=False)


def _draw_links(axes: Axes, before: Level, level: Level, column: int, points_per_sample: float) -> None:
    steps = np.linspace(0, 1, 16)
    eased = steps**2 * (3 - 2 * steps)
    curves = []
    for link in level.links:
        start = before.nodes[link.source].place
        end = level.nodes[link.target].place
        curves.append(np.column_stack([column - 1 + steps, start + (end - start) * eased]))
    widths = [max(link.size * points_per_sample, 0.5) for link in level.links]
    colours = [to_rgba(INK, 0.1 + 0.3 * link.share) for link in level.links]
    axes.add_collection(LineCollection(curves, linewidths=widths, colors=colours))


def _label_levels(axes: Axes, levels: list[Level]) -> None:
    """The number of clusters above, and the run's name below."""
    axes.set(xlim=(-0.35, len(levels) - 0.45), ylim=(1.02, -0.03), yticks=[])
    names = short_names([level.run for level in levels], 32)
    slant: Any = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 13 else {}
    axes.set_xticks(range(len(levels)), names, **slant)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    for column, level in enumerate(levels):
        title = f"K = {level.n_clusters}" + (" (best)" if level.is_best else "")
        axes.text(column + 0.05, 1.005, title, transform=axes.get_xaxis_transform(), ha="center", va="bottom")


def figure_files(chart: ScoreChart, tree: ClusterTree, space: tuple[Any, ...] | None) -> dict[str, bytes]:
    """The figures of a ranking's folder, by file name. `space` holds the arguments of `space_figure`."""
    figures = {"scores": _scores_figure(chart), "tree": tree_figure(tree)}
    if space is not None:
        figures["space"] = space_figure(*space)
    return {
        f"{name}.{suffix}": content
        for name, figure in figures.items()
        for suffix, content in _png_and_pdf(figure).items()
    }


@_styled()
def warm_up() -> None:
    """Load the fonts and the file formats, which matplotlib leaves until the first figure."""
    figure = PaperFigure(figsize=(1, 1), layout="constrained")
    figure.subplots()
    _png_and_pdf(figure)
