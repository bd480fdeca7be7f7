"""Whether the approaches differ over data sets, by the tests that Demsar (2006) recommends: Table S5."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import Array
from unispace.experiment.config import approach_named, scorer_title
from unispace.experiment.outline import Outline, main_variant
from unispace.experiment.results import SWEEP, in_variant
from unispace.metrics.indices import NO_INDEX
from unispace.report.wording import counted
from unispace.selection.approaches import index_for
from unispace.study.typesetting import Block, Cell, Table, correlation_cells, labelled_rows, number_cells

LEVEL = 0.05
_DIGITS = 12  # so that rounding errors break no tie


class RankTest(NamedTuple):
    """Friedman's test of all approaches at once, and Nemenyi's of each pair."""

    mean_ranks: pd.Series
    """By approach, the best first."""
    p_value: float
    critical_difference: float
    """Two mean ranks that lie this far apart differ significantly."""


def by_dataset(outline: Outline, correlations: pd.DataFrame) -> pd.DataFrame:
    """Spearman's correlation with NMI: a row for each data set, and a column for each approach that has any.

    Sweeps of one data set are not independent, so they are averaged: those in which every approach has a value.
    """
    main = in_variant(correlations, main_variant(outline.scoring))
    main = main[(main["external"] == "nmi") & main["index"].isin([outline.scoring.index, NO_INDEX])]
    by_sweep = main.pivot(index=SWEEP, columns="approach", values="spearman").reindex(columns=outline.approaches)
    return by_sweep.astype(float).dropna(axis=1, how="all").dropna().groupby("dataset").mean().round(_DIGITS)


def rank_test(values: pd.DataFrame) -> RankTest:
    """`values` has a row for each data set, and a column for each approach. Higher is better."""
    from scipy import stats

    n, k = values.shape
    places = values.rank(axis=1, ascending=False)
    can_test = n > 1 and k > 2 and places.to_numpy().std() > 0
    p_value = stats.friedmanchisquare(*places.to_numpy().T).pvalue if can_test else math.nan
    critical_range = stats.studentized_range.ppf(1 - LEVEL, k, math.inf)
    difference = critical_range * math.sqrt(k * (k + 1) / (12 * n)) if n else math.nan
    return RankTest(places.mean().sort_values(kind="stable"), float(p_value), float(difference))


def alike_groups(test: RankTest) -> list[tuple[int, int]]:
    """The first and last place of each largest group of approaches that Nemenyi's test does not tell apart."""
    places = test.mean_ranks.to_numpy()
    if not test.p_value < LEVEL:  # pairs are tested only once some difference is established
        return [(0, len(places) - 1)]
    lasts = np.searchsorted(places, places + test.critical_difference).astype(int) - 1
    return [(first, last) for first, last in enumerate(lasts.tolist()) if last > max([first, *lasts[:first]])]


def holm(p_values: Array) -> Array:
    """P-values corrected for being several, by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(corrected, 1)[np.argsort(order)])


def paired_tests(values: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each other column against `reference`, by Wilcoxon's two-sided signed-rank test. Ties are left out."""
    from scipy.stats import wilcoxon

    leads = values.drop(columns=reference).sub(values[reference], axis=0).round(_DIGITS)
    p_values = np.array([wilcoxon(lead[lead != 0]).pvalue if lead.any() else 1.0 for _, lead in leads.items()])
    counts = {"wins": (leads > 0).sum(), "ties": (leads == 0).sum(), "losses": (leads < 0).sum()}
    return pd.DataFrame(counts, dtype="Int64").assign(p_wilcoxon=p_values, p_holm=holm(p_values))


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else number_cells([p_value], 3)[0].text


def _index_of(approach: str, outline: Outline) -> str:
    return index_for(approach_named(approach), str(outline.scoring.index))


def title_of(approach: str, outline: Outline) -> str:
    """With the index by which it is tested, if it uses one."""
    return scorer_title(approach, _index_of(approach, outline))


def _note(outline: Outline, test: RankTest, n_datasets: int) -> str:
    note = (
        "A data set's value is the mean Spearman correlation with NMI over its sweeps in which every approach has "
        f"one; {counted(n_datasets, 'data set')} had such sweeps. Wins, ties and losses are against "
        f"{scorer_title(*outline.chooser)}, which chooses. p: Wilcoxon's two-sided signed-rank test against it, before "
        "and after Holm's correction."
    )
    if (lowest := min(1, (len(test.mean_ranks) - 1) * 2 / 2**n_datasets)) > LEVEL:
        note += f" With so few data sets the corrected p cannot fall below {lowest:.2f}, whatever the differences."
    if not math.isnan(test.p_value):
        note += (
            f" Friedman's test of all approaches, in its chi-squared form, gives a p of {p_text(test.p_value)}."
            f" Nemenyi's critical difference of mean ranks at {LEVEL} is {test.critical_difference:.2f}."
        )
    return note


def significance_table(outline: Outline, correlations: pd.DataFrame) -> Table:
    """Table S5: the approaches' mean ranks over the data sets, and each against the one that chooses."""
    found = by_dataset(outline, correlations)
    test = rank_test(found)
    chooser = outline.chooser[0]
    values = pd.DataFrame({"spearman": found.mean(), "mean_rank": test.mean_ranks}).loc[test.mean_ranks.index]
    against_chooser = paired_tests(found, chooser) if chooser in found and len(found) else pd.DataFrame()
    values = values.join(against_chooser.reindex(columns=["wins", "ties", "losses", "p_wilcoxon", "p_holm"]))
    values = values.assign(n_datasets=len(found), p_friedman=test.p_value, critical_difference=test.critical_difference)
    against = [number_cells(values[name], 0) for name in ("wins", "ties", "losses")]
    against += [[Cell(p_text(p_value)) for p_value in values[name]] for name in ("p_wilcoxon", "p_holm")]
    columns = [correlation_cells(values["spearman"]), number_cells(values["mean_rank"], 2, "min")]
    for cells in against:
        columns.append([Cell("") if name == chooser else cell for name, cell in zip(values.index, cells, strict=True)])
    values.insert(0, "index", [_index_of(name, outline) for name in values.index])
    return Table(
        name="table_S5",
        caption="Table S5. Paired tests between the approaches, over data sets.",
        groups=["Correlation", "Mean rank", "Wins", "Ties", "Losses", "p", "Holm's p"],
        blocks=[Block("", labelled_rows((title_of(name, outline) for name in values.index), columns))],
        values=values.rename_axis("approach").reset_index(),
        note=_note(outline, test, len(found)),
        corner="Approach",
    )
