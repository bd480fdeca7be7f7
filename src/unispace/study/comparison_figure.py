"""The figure of our correlations against the paper's."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from unispace.experiment.config import TASKS
from unispace.experiment.manifest import ExperimentManifest, SweepName
from unispace.experiment.scorers import approach_named, index_named
from unispace.report.palette import BLUE, GREY, VERMILION
from unispace.selection.approaches import PAPER_APPROACHES
from unispace.study.figures import add_legend, panel_grid
from unispace.study.unified.comparison import shared_sweeps
from unispace.study.unified.intervals import spearman_with_nmi

_COLOURS = {"jule": BLUE, "depict": VERMILION}
_MARKERS = dict(zip(TASKS, "o^", strict=True))
_LIMITS = (-1.08, 1.08)
_TICKS = (-1, -0.5, 0, 0.5, 1)


def _draw_sweeps(axes: Axes, cells: pd.DataFrame) -> None:
    axes.axline((0, 0), slope=1, color=GREY, linewidth=1, zorder=0)
    for (method, task), own in cells.groupby(["method", "task"]):
        axes.vlines(own["published"], own["low"], own["high"], color=_COLOURS[method], alpha=0.35, linewidth=1)
        axes.scatter(own["published"], own["ours"], 16, _COLOURS[method], marker=_MARKERS[task], zorder=3)
    if cells["ours"].isna().all():
        axes.text(0, 0, "No sweep has\na correlation", ha="center", va="center", backgroundcolor="white")
    axes.set(xlim=_LIMITS, ylim=_LIMITS, xticks=_TICKS, yticks=_TICKS, aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)


def _key(manifest: ExperimentManifest, sweep: SweepName) -> Line2D:
    colour = _COLOURS[sweep.method]
    return Line2D([], [], color=colour, marker=_MARKERS[sweep.task], linewidth=0, label=manifest.describe(sweep))


def comparison_figure(manifest: ExperimentManifest, intervals: pd.DataFrame) -> Figure:
    """A panel for each index and approach, and in it a point for each sweep. `intervals` is Table C3's CSV file."""
    cells = spearman_with_nmi(intervals).dropna(subset=["published"])
    approaches = [name for name in PAPER_APPROACHES if name in manifest.approaches]
    scorers = [(index, approach) for index in manifest.scoring.indices for approach in approaches]
    title = f"Spearman correlation with NMI, with 95% intervals: {manifest.experiment} against the paper"
    figure, panels = panel_grid(title, len(scorers), (2.6, 2.7), per_row=len(approaches))
    for axes, (index, approach) in zip(panels, scorers, strict=True):
        _draw_sweeps(axes, cells[(cells["index"] == index) & (cells["approach"] == approach)])
        axes.set_title(f"{approach_named(approach).title}\n{index_named(index).title}", fontsize=9)
        axes.set(xlabel="The paper's", ylabel="Ours")
        axes.label_outer()
    kinds = {(sweep.method, sweep.task): sweep for sweep in shared_sweeps(manifest)}
    add_legend(figure, [_key(manifest, sweep) for sweep in kinds.values()])
    return figure
