"""Our results against the paper's: which of its claims hold, and our correlations beside its own (C1 to C4)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import Array
from unispace.base.schema import derive_seed
from unispace.experiment.config import TASKS, approach_named, index_in_column
from unispace.experiment.outline import (
    Outline,
    SweepName,
    Variant,
    dimension_variants,
    main_variant,
    perplexity_variants,
)
from unispace.experiment.results import SWEEP, in_variant, of_sweep, read_layouts, read_results
from unispace.metrics.indices import oriented
from unispace.selection.approaches import PAPER_APPROACHES
from unispace.selection.request import as_index
from unispace.study.contents import published_correlations, shared_sweeps
from unispace.study.typesetting import (
    COEFFICIENTS,
    UNDEFINED,
    Block,
    Cell,
    Table,
    correlation_cells,
    labelled_rows,
    number_cells,
)

CLEAR_DIFFERENCE = 0.05
"""Two means that are closer count as a tie."""
SMALL_RANGE = 0.1
"""Of the mean correlation over the perplexities."""
N_DRAWS = 2000
"""Of a sweep's runs with replacement, for an interval."""

_ROUNDING_ERROR = 1e-9
_NUMBERS = {"nmi": "C1", "acc": "C2"}
_SIDES = ("ours", "published")
_MEAN_COLUMNS = [f"{name}_{side}" for side in _SIDES for name in COEFFICIENTS]
_TASK_HEADINGS = {"hyperparameters": "Hyperparameters", "n_clusters": "K"}
_SCORER = ["method", "index", "approach"]
_MEASURE = ["external", "coefficient", "approach", "index"]
_INTERVAL_COLUMNS = [*SWEEP, *_MEASURE, "n_sweeps", "ours", "low", "high", "published"]
_QUANTILES = {"Worst run": 0, "Lower quartile": 0.25, "Median run": 0.5, "Upper quartile": 0.75, "Best run": 1}

Finding = tuple[bool, str]
"""Whether a claim holds with one index, and the figures that say so."""


class Claim(NamedTuple):
    """A claim of the paper, tested on an experiment's runs."""

    text: str
    findings: dict[str, Finding]
    """By the index's title. Empty if the experiment cannot test it."""

    @property
    def outcome(self) -> str:
        held = [holds for holds, _ in self.findings.values()]
        if not held:
            return "not tested"
        return "holds" if all(held) else "holds in part" if any(held) else "does not hold"


def paper_claims(outline: Outline, correlations: pd.DataFrame, choices: pd.DataFrame) -> list[Claim]:
    """The paper's four claims, each tested with every index. None, if the experiment can test none of them."""
    scoring = outline.scoring
    with_nmi = correlations[correlations["external"] == "nmi"]
    picks = choices[choices["task"] == "n_clusters"].dropna(subset="nmi")
    errors = picks.assign(error=(picks["chosen_clusters"] / picks["true_clusters"] - 1).astype(float).abs())
    unified = with_nmi[with_nmi["approach"] == "unified"]
    gradient = "sklearn" if "sklearn" in scoring.gradients else "true"  # the authors' program has scikit-learn's
    dimensions = [variant for variant in dimension_variants(scoring) if variant.gradient in ("", gradient)]

    def claim(text: str, test: Callable[..., Finding | None], table: pd.DataFrame, *arguments: Any) -> Claim:
        found = {as_index(name).title: test(table[table["index"] == name], *arguments) for name in scoring.indices}
        return Claim(text, {title: finding for title, finding in found.items() if finding})

    main = in_variant(with_nmi, main_variant(scoring))
    claims = [
        claim("The unified space ranks runs better than the other three spaces.", _lead, main, "spearman"),
        claim("The unified space picks a number of clusters nearer the truth.", _lead, errors, "error"),
        claim(
            "The unified space's perplexity matters little.", _perplexity_effect, unified, perplexity_variants(scoring)
        ),
        claim("More dimensions make the unified space worse.", _dimension_effect, unified, dimensions),
    ]
    return claims if any(each.findings for each in claims) else []


def _common_means(by_sweep: pd.DataFrame) -> pd.Series:
    """Of each column that has any value, over the sweeps where all of these have one."""
    return by_sweep.astype(float).dropna(axis=1, how="all").dropna().mean().dropna()


def _lead(table: pd.DataFrame, column: str) -> Finding | None:
    own = table[table["approach"].isin(PAPER_APPROACHES)]
    means = _common_means(own.pivot(index=SWEEP, columns="approach", values=column))
    if "unified" not in means or len(means) < 2:
        return None
    gains = -means if column == "error" else means
    rival = gains.drop("unified").idxmax()
    measure = "error of K" if column == "error" else "correlation"
    text = f"{measure} {means['unified']:z.2f}, against {means[rival]:z.2f} for the best other space ({rival})"
    return bool(gains["unified"] - gains[rival] >= CLEAR_DIFFERENCE), text


def _by_variant(unified: pd.DataFrame, variants: list[Variant], setting: str) -> pd.Series:
    columns = {getattr(each, setting): in_variant(unified, each).set_index(SWEEP)["spearman"] for each in variants}
    return _common_means(pd.DataFrame(columns)).sort_index()


def _perplexity_effect(unified: pd.DataFrame, variants: list[Variant]) -> Finding | None:
    means = _by_variant(unified, variants, "perplexity")
    if len(means) < 2:
        return None
    text = "correlation " + ", ".join(f"{mean:z.2f} at {perplexity:g}" for perplexity, mean in means.items())
    return bool(means.max() - means.min() <= SMALL_RANGE), text


def _dimension_effect(unified: pd.DataFrame, variants: list[Variant]) -> Finding | None:
    means = _by_variant(unified, variants, "dimension")
    if len(means) < 2:
        return None
    text = f"correlation {means.iloc[0]:z.2f} in {means.index[0]}, and {means.iloc[-1]:z.2f} in {means.index[-1]}"
    return bool(means.iloc[0] - means.iloc[-1] >= CLEAR_DIFFERENCE), f"{text} dimensions"


def comparison_tables(outline: Outline, folder: Path) -> Iterator[Table]:
    """Tables C1 to C4, if the experiment has a sweep and an approach that the paper has too."""
    if shared_sweeps(outline):
        correlations, scores = (read_results(folder / f"{name}.csv") for name in ("correlations", "scores"))
        yield from (
            means_table(outline, correlations, external)
            for external in _NUMBERS
            if external in outline.scoring.external
        )
        yield _intervals_table(outline, correlation_intervals(outline, scores, read_layouts(outline, folder)))
        yield spread_table(outline, scores)


def _averages(correlations: pd.DataFrame, outline: Outline) -> pd.DataFrame:
    """A data set whose correlation is undefined here leaves both averages."""
    ours = in_variant(correlations, main_variant(outline.scoring)).dropna(subset=list(COEFFICIENTS))
    ours = ours.assign(dataset=ours["dataset"].str.lower())
    keys = ["dataset", "task", "external", *_SCORER]
    both = ours.merge(published_correlations(), on=keys, suffixes=["_ours", "_published"])
    means = {column: (column, "mean") for column in _MEAN_COLUMNS}
    grouped = both.groupby(["external", "task", *_SCORER], as_index=False)
    return grouped.agg(**means, n_datasets=("dataset", "size"), datasets=("dataset", " ".join))


def _means_block(title: str, averages: pd.DataFrame, tasks: list[str]) -> Block:
    columns = []
    counts = []
    for task in tasks:
        found = averages[averages["task"] == task].set_index("approach").reindex(PAPER_APPROACHES)
        columns += [correlation_cells(found[column]) for column in _MEAN_COLUMNS]
        n_datasets = sorted(set(found["n_datasets"].dropna()))
        counts += [" or ".join(f"{count:.0f}" for count in n_datasets)] * len(_SIDES)
    labels = [approach_named(name).title for name in PAPER_APPROACHES]
    return Block(title, labelled_rows(labels, columns), counts)


def means_table(outline: Outline, correlations: pd.DataFrame, external: str) -> Table:
    """Table C1 or C2: our correlations and the published ones, averaged over the same data sets."""
    averages = _averages(correlations, outline)
    values = averages[averages["external"] == external].drop(columns="external")
    tasks: list[str] = [task for task in TASKS if outline.select(task, labelled=True)]
    blocks = []
    for method, title in outline.method_titles.items():
        for index in outline.scoring.indices:
            found = values[(values["method"] == method) & (values["index"] == index)]
            if len(found):
                blocks.append(_means_block(f"{title}: {as_index(index).title}", found, tasks))
    return Table(
        name=f"table_{_NUMBERS[external]}",
        caption=f"Table {_NUMBERS[external]}. Rank consistency with {external.upper()}, here and in the paper.",
        groups=[f"{_TASK_HEADINGS[task]}, {side}" for task in tasks for side in _SIDES],
        blocks=blocks,
        values=values,
        note="Mean Spearman and Kendall correlations over the data sets that both have. The best of each column is "
        "bold, if it is positive. The paper's figures are from its own runs, on whole data sets.",
        parts=COEFFICIENTS,
        count_label="Data sets",
    )


def draw_runs(n_runs: int, sweep: list[str]) -> Array:
    """How often each run is drawn, (N_DRAWS, n_runs). A sweep's draws follow from its name alone."""
    random = np.random.default_rng(derive_seed(sweep))
    return random.multinomial(n_runs, np.full(n_runs, 1 / n_runs), size=N_DRAWS)


def _signs(values: Array) -> Array:
    """1 where the column's value is above the row's, -1 where it is below, and 0 for a tie."""
    return np.asarray((values > values[:, None]).astype(float) - (values < values[:, None]))


def _cosine(product: Array, first_square: Array, second_square: Array) -> Array:
    with np.errstate(invalid="ignore"):  # a constant side gives 0 / 0
        return np.asarray(product / np.sqrt(first_square * second_square))


def drawn_correlations(first: Array, second: Array, counts: Array) -> dict[str, Array]:
    """Spearman's correlation and Kendall's tau-b for each row of `counts`, which says how often each pair is taken.

    Pairs with a NaN are left out. A draw in which one side is constant gives NaN.
    """
    known = ~(np.isnan(first) | np.isnan(second))
    counts = counts[:, known].astype(float)
    first_signs = _signs(first[known])
    second_signs = _signs(second[known])

    def over_runs(values: Array) -> Array:
        return np.asarray((counts * values).sum(axis=1))

    def over_pairs(values: Array) -> Array:
        return over_runs(counts @ values)

    # The number of drawn values below one, less the number above it, is twice its centred rank.
    first_ranks = counts @ first_signs
    second_ranks = counts @ second_signs
    of_ranks = (first_ranks * second_ranks, first_ranks**2, second_ranks**2)
    of_signs = (first_signs * second_signs, first_signs**2, second_signs**2)
    return {"spearman": _cosine(*map(over_runs, of_ranks)), "kendall": _cosine(*map(over_pairs, of_signs))}


def _in_draws(by_layout: list[pd.DataFrame], runs: list[str], counts: Array, external: str) -> dict[str, Array]:
    """One scorer's correlations for each row of `counts`. The rows take the layouts in turn."""
    found = {coefficient: np.empty(len(counts)) for coefficient in COEFFICIENTS}
    for position, scores in enumerate(by_layout):
        turns = slice(position, None, len(by_layout))
        by_run = scores.set_index("run").reindex(runs, columns=["score", external])
        values = oriented(by_run["score"].to_numpy(float), index_in_column(scores["index"].iloc[0]))
        for coefficient, drawn in drawn_correlations(values, by_run[external].to_numpy(float), counts[turns]).items():
            found[coefficient][turns] = drawn
    return found


def _sweep_correlations(
    scores: pd.DataFrame, layouts: pd.DataFrame, sweep: SweepName, externals: Sequence[str]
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
        for external in externals:
            for coefficient, found in _in_draws(by_layout, runs, counts, external).items():
                if not np.isnan(found[0]):
                    yield (external, coefficient, approach, index), found[0], found[1:]


def _interval(draws: Array) -> dict[str, float]:
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return {"low": low, "high": high}


def correlation_intervals(outline: Outline, scores: pd.DataFrame, layouts: pd.DataFrame) -> pd.DataFrame:
    """Our defined correlations on the paper's sweeps, each with a 95% interval and the published value.

    The rows without a data set are means over the sweeps.
    """
    scores = in_variant(scores, main_variant(outline.scoring))
    by_coefficient = published_correlations().melt(
        [*SWEEP, "external", "approach", "index"], COEFFICIENTS, var_name="coefficient"
    )
    published = by_coefficient.set_index([*SWEEP, *_MEASURE])["value"].to_dict()
    rows = []
    by_measure = defaultdict(list)
    for sweep in shared_sweeps(outline):
        for measure, ours, draws in _sweep_correlations(scores, layouts, sweep, outline.scoring.external):
            theirs = published.get((sweep.dataset.lower(), sweep.method, sweep.task, *measure), np.nan)
            rows.append(_interval_row(measure, [ours], [draws], [theirs]) | sweep.columns)
            by_measure[measure].append((ours, draws, theirs))
    for measure, sweeps in by_measure.items():
        rows.append(_interval_row(measure, *map(list, zip(*sweeps, strict=True))))
    return pd.DataFrame(rows, columns=_INTERVAL_COLUMNS)


def _interval_row(
    measure: tuple[str, ...], ours: list[float], draws: list[Array], published: list[float]
) -> dict[str, Any]:
    """The mean of one correlation over some sweeps. A draw that is undefined in one of them is left out."""
    means = {"n_sweeps": len(ours), "ours": np.mean(ours), "published": np.mean(published)}
    return dict(zip(_MEASURE, measure, strict=True)) | means | _interval(np.mean(draws, axis=0))


def spearman_with_nmi(intervals: pd.DataFrame) -> pd.DataFrame:
    """The rows that Table C3 and the figure show."""
    return intervals[(intervals["external"] == "nmi") & (intervals["coefficient"] == "spearman")]


def _interval_cells(rows: pd.DataFrame, approaches: list[str]) -> list[Cell]:
    """Ours and the paper's, for each approach."""
    cells = []
    for row in rows.set_index("approach").reindex(approaches).itertuples():
        ours = UNDEFINED if pd.isna(row.ours) else f"{row.ours:z.2f}"
        # Draws that all agree, as those of two runs must, say nothing of the uncertainty.
        interval = f" ({row.low:z.2f} to {row.high:z.2f})" if row.high - row.low > _ROUNDING_ERROR else ""
        cells += [Cell(ours + interval), *number_cells([row.published])]
    return cells


def _intervals_table(outline: Outline, intervals: pd.DataFrame) -> Table:
    approaches = [name for name in PAPER_APPROACHES if name in outline.approaches]
    sweeps = shared_sweeps(outline)
    shown = spearman_with_nmi(intervals)
    blocks = []
    for index in outline.scoring.indices:
        found = shown[shown["index"] == index]
        rows = [(outline.title(sweep), _interval_cells(of_sweep(found, sweep), approaches)) for sweep in sweeps]
        if len(sweeps) > 1:
            rows.append(("Mean", _interval_cells(found[found["dataset"].isna()], approaches)))
        blocks.append(Block(as_index(index).title, rows))
    about_layouts = "The runs keep their scores, so it leaves out the chance in t-SNE."
    if outline.scoring.layouts > 1:
        about_layouts = "Where Table S4 has several layouts of the unified space, the draws take them in turn."
    about_means = "Means are over the sweeps where ours is defined. " if len(sweeps) > 1 else ""
    other_measures = "".join(f"{external.upper()}, " for external in outline.scoring.external[1:])
    return Table(
        name="table_C3",
        caption="Table C3. Each sweep's Spearman correlation with NMI, with a 95% interval, beside the paper's.",
        groups=[heading for name in approaches for heading in (approach_named(name).title, "Paper")],
        blocks=blocks,
        values=intervals,
        note=f"An interval holds the middle 95% of {N_DRAWS:,} draws of a sweep's runs with replacement, and is left "
        f"out if it has no width. {about_layouts} {about_means}The CSV file also has Kendall's correlation, "
        f"{other_measures}and the approaches that are not in the paper.",
    )


def spread_table(outline: Outline, scores: pd.DataFrame) -> Table:
    sweeps = shared_sweeps(outline)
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
        name="table_C4",
        caption="Table C4. How much the runs of each sweep differ in NMI.",
        groups=["Runs", *_QUANTILES, "Spread"],
        blocks=[Block("", labelled_rows(map(outline.title, sweeps), columns))],
        values=values,
        note="The spread is the distance between the quartiles. Failed runs are left out.",
    )
