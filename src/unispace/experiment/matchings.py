"""On two views: a run's matching of their rows, and how well it fits the known pairs that were held out."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from unispace.base.arrays import Array
from unispace.datasets.samples import Samples
from unispace.datasets.views import hiding_order, row_names
from unispace.experiment.outline import Outline, SweepPlan
from unispace.experiment.results import SWEEP, of_sweep
from unispace.runs.run import Run

HELD_OUT_FILE = "held_out.csv"
# Halfway from chance to perfect. Below it, a run that matches better has mostly bent one view to the other's noise.
LOWEST_TRUSTED_SCORE = 0.75
MATCHING_COLUMNS = ("view_1", "view_2", "known", "cluster", "run")
_HELD_OUT_COLUMNS = [*SWEEP, "run", "score", "file"]


def pair_score(first: Array, second: Array) -> float:
    """How often a row's own partner is nearer to it than another row's: 1 at best, and 0.5 by chance.

    Row i of `first` and of `second` are the codes of a pair. A tie counts half.
    """
    wins = 0.0
    for row, code in enumerate(first):
        distances = cdist(code[None], second)[0]
        wins += (1 + np.sign(np.delete(distances, row) - distances[row])).mean() / 2
    return wins / len(first)


def _score_of(run: Run) -> float:
    rows, partners = run.extras["held_out_pairs"].T
    return pair_score(run.extras["first_codes"][rows], run.extras["second_codes"][partners])


def held_out_scores(sweep: SweepPlan, runs: list[Run]) -> pd.DataFrame:
    """A sweep's rows of held_out.csv. They choose no run: the one that matches best often has worse clusters."""
    rows = [{"run": run.name, "score": _score_of(run), "file": run.source} for run in runs if run.status == "ok"]
    return pd.DataFrame(rows, columns=_HELD_OUT_COLUMNS).assign(**sweep.columns)


def held_out_notes(outline: Outline, scores: pd.DataFrame) -> list[str]:
    """A warning for each sweep in which no run matches the held-out pairs well."""
    best_scores = {outline.title(sweep): of_sweep(scores, sweep)["score"].max() for sweep in outline.held_out}
    return [
        f"{title}: one view alone may give better clusters. No run matches the held-out pairs well (the best "
        f"scores {best:.2f}, and chance 0.50). Try `two_view_baseline` with the models first_view and second_view."
        for title, best in best_scores.items()
        if best < LOWEST_TRUSTED_SCORE
    ]


def matching_table(run: Run, samples: Samples, shuffle_seed: int | None) -> pd.DataFrame:
    """A row for each row of view 1. `shuffle_seed` is given where it was unispace that shuffled view 2."""
    assert samples.second_view is not None
    assert samples.pairs is not None
    first = np.array(row_names(samples.n_source_rows, samples.source_ids))[samples.rows]
    if shuffle_seed is None:
        second = np.array(row_names(len(samples.second_view), samples.second_ids))
    else:
        second = first[hiding_order(len(first), shuffle_seed)]
    matching = run.extras["matching"]
    paired_first, paired_second = samples.pairs.T
    known = np.zeros(len(first), dtype=bool)
    known[paired_first] = matching[paired_first] == paired_second
    values = (first, second[matching], known, run.labels, run.name)
    return pd.DataFrame(dict(zip(MATCHING_COLUMNS, values, strict=True)))
