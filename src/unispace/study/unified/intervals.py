"""How far chance could move our correlations, and how much each sweep's runs differ: Tables C3 and C4."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from unispace.base.arrays import Array
from unispace.experiment.manifest import ExperimentManifest, SweepName
from unispace.experiment.results import EXTERNALS, SWEEP, in_variant, of_sweep
from unispace.experiment.scorers import approach_named, index_in_column, index_named
from unispace.experiment.table_parts import COEFFICIENTS, UNDEFINED, Block, Cell, Table, labelled_rows, number_cells
from unispace.experiment.variants import main_variant
from unispace.metrics.indices import oriented
from unispace.selection.approaches import PAPER_APPROACHES
from unispace.study.unified.comparison import INTERVALS_TABLE, SPREAD_TABLE, published_correlations, shared_sweeps
from unispace.study.unified.resampling import N_DRAWS, draw_runs, drawn_correlations

_MEASURE = ["external", "coefficient", "approach", "index"]
_COLUMNS = [*SWEEP, *_MEASURE, "n_sweeps", "ours", "low", "high", "published"]
_QUANTILES = {"Worst run": 0, "Lower quartile": 0.25, "Median run": 0.5, "Upper quartile": 0.75, "Best run": 1}


def _in_draws(by_layout: list[pd.DataFrame], runs: list[str], counts: Array, external: str) -> dict[str, Array]:
    """One scorer's correlations for each row of `counts`. The rows take the layouts in turn."""
    found = {coefficient: np.empty(len(counts)) for coefficient in COEFFICIENTS}
    for position, scores in enumerate(by_layout):
        turns = slice(position, None, len(by_layout))
        by_run = scores.set_index("run").reindex(runs)
        values = oriented(by_run["score"].to_numpy(float), index_in_column(scores["index"].iloc[0]))
        for coefficient, drawn in drawn_correlations(values, by_run[external].to_numpy(float), counts[turns]).items():
            found[coefficient][turns] = drawn
    return found


def _measured(
    scores: pd.DataFrame, layouts: pd.DataFrame, sweep: SweepName
) -> Iterator[tuple[tuple[str, ...], float, Array]]:
    """Each defined correlation of a sweep: its values of `_MEASURE`, its own value, and its value in each draw."""
    layouts = of_sweep(layouts, sweep)
    scores = of_sweep(scores, sweep).dropna(subset=["nmi"])
    runs = sorted(set(scores["run"]))
    if not runs:
        return
    each_once = np.ones(len(runs))
    counts = np.vstack([each_once, draw_runs(len(runs), list(sweep.columns.values()))])
    for (approach, index), own in scores.groupby(["approach", "index"], sort=False):
        by_layout = [own]
        if approach == "unified" and len(layouts):
            by_layout = [rows for _, rows in layouts[layouts["index"] == index].groupby("seed", sort=False)]
        for external in EXTERNALS:
            for coefficient, found in _in_draws(by_layout, runs, counts, external).items():
                if not np.isnan(found[0]):
                    yield (external, coefficient, approach, index), found[0], found[1:]


def _interval(draws: Array) -> dict[str, float]:
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return {"low": low, "high": high}


def correlation_intervals(manifest: ExperimentManifest, scores: pd.DataFrame, layouts: pd.DataFrame) -> pd.DataFrame:
    """Our defined correlations on the paper's sweeps, each with a 95% interval and the published value.

    The rows without a data set are means over the sweeps.
    """
    scores = in_variant(scores, main_variant(manifest.scoring))
    by_coefficient = published_correlations().melt(
        [*SWEEP, "external", "approach", "index"], COEFFICIENTS, var_name="coefficient"
    )
    published = by_coefficient.set_index([*SWEEP, *_MEASURE])["value"].to_dict()
    rows = []
    by_measure = defaultdict(list)
    for sweep in shared_sweeps(manifest):
        for measure, ours, draws in _measured(scores, layouts, sweep):
            theirs = published.get((sweep.dataset.lower(), sweep.method, sweep.task, *measure), np.nan)
            rows.append(_row(measure, [ours], [draws], [theirs]) | sweep.columns)
            by_measure[measure].append((ours, draws, theirs))
    for measure, sweeps in by_measure.items():
        rows.append(_row(measure, *map(list, zip(*sweeps, strict=True))))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _row(measure: tuple[str, ...], ours: list[float], draws: list[Array], published: list[float]) -> dict[str, Any]:
    """The mean of one correlation over some sweeps. A draw that is undefined in one of them is left out."""
    means = {"n_sweeps": len(ours), "ours": np.mean(ours), "published": np.mean(published)}
    return dict(zip(_MEASURE, measure, strict=True)) | means | _interval(np.mean(draws, axis=0))


def spearman_with_nmi(intervals: pd.DataFrame) -> pd.DataFrame:
    """The rows that Table C3 and the figure show."""
    return intervals[(intervals["external"] == "nmi") & (intervals["coefficient"] == "spearman")]


def _cells(rows: pd.DataFrame, approaches: list[str]) -> list[Cell]:
    """Ours and the paper's, for each approach."""
    cells = []
    for row in rows.set_index("approach").reindex(approaches).itertuples():
        ours = UNDEFINED if pd.isna(row.ours) else f"{row.ours:z.2f} ({row.low:z.2f} to {row.high:z.2f})"
        cells += [Cell(ours), *number_cells([row.published])]
    return cells


def _intervals_table(manifest: ExperimentManifest, intervals: pd.DataFrame) -> Table:
    approaches = [name for name in PAPER_APPROACHES if name in manifest.approaches]
    sweeps = shared_sweeps(manifest)
    shown = spearman_with_nmi(intervals)
    blocks = []
    for index in manifest.scoring.indices:
        found = shown[shown["index"] == index]
        rows = [(manifest.title(sweep), _cells(of_sweep(found, sweep), approaches)) for sweep in sweeps]
        rows.append(("Mean", _cells(found[found["dataset"].isna()], approaches)))
        blocks.append(Block(index_named(index).title, rows))
    about_layouts = "The runs keep their scores, so it leaves out the chance in t-SNE."
    if manifest.scoring.layouts > 1:
        about_layouts = "Where Table S4 has several layouts of the unified space, the draws take them in turn."
    return Table(
        name=INTERVALS_TABLE,
        caption="Table C3. Each sweep's Spearman correlation with NMI, with a 95% interval, beside the paper's.",
        groups=[heading for name in approaches for heading in (approach_named(name).title, "Paper")],
        blocks=blocks,
        values=intervals,
        note=f"An interval holds the middle 95% of {N_DRAWS:,} draws of a sweep's runs with replacement. "
        f"{about_layouts} Means are over the sweeps where ours is defined. The CSV "
        "file also has Kendall's correlation, ACC, and the approaches that are not in the paper.",
    )


def _spread_table(manifest: ExperimentManifest, scores: pd.DataFrame) -> Table:
    sweeps = shared_sweeps(manifest)
    each_run = scores.dropna(subset=["nmi"]).drop_duplicates([*SWEEP, "run"])
    records = []
    for sweep in sweeps:
        nmi = of_sweep(each_run, sweep)["nmi"]
        quantiles = {f"nmi_{share:.0%}": nmi.quantile(share) for share in _QUANTILES.values()}
        spread = nmi.quantile(0.75) - nmi.quantile(0.25)
        records.append({**sweep.columns, "n_runs": len(nmi), **quantiles, "spread": spread})
    values = pd.DataFrame(records)
    columns = [number_cells(values[name], 0 if name == "n_runs" else 3) for name in values.columns.drop(SWEEP)]
    return Table(
        name=SPREAD_TABLE,
        caption="Table C4. How much the runs of each sweep differ in NMI.",
        groups=["Runs", *_QUANTILES, "Spread"],
        blocks=[Block("", labelled_rows(map(manifest.title, sweeps), columns))],
        values=values,
        note="The spread is the distance between the quartiles. Failed runs are left out.",
    )


def interval_tables(manifest: ExperimentManifest, scores: pd.DataFrame, layouts: pd.DataFrame) -> list[Table]:
    """Tables C3 and C4, where they apply."""
    if not shared_sweeps(manifest):
        return []
    intervals = correlation_intervals(manifest, scores, layouts)
    return [_intervals_table(manifest, intervals), _spread_table(manifest, scores)]
