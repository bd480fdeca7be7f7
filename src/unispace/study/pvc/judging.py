"""Judging the runs of the PVC supplement's experiments by the true classes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.datasets.samples import Samples
from unispace.datasets.views import hiding_order
from unispace.metrics.agreement import acc, f_measure, nmi
from unispace.runs.run import Run
from unispace.study.pvc.alignment_trial import Matching, Trial
from unispace.study.pvc.plan import WITHOUT_LOSS

Runs = dict[tuple[str, str, int], Run]
"""By data set, method and seed."""


class Contest(NamedTuple):
    """One seed's trial, and what each way of aligning made of it."""

    seed: int
    trial: Trial
    matchings: dict[str, Matching]


def clustering_scores(runs: Runs, classes: dict[str, Array], split_seed: int) -> pd.DataFrame:
    """The rows of pvc_comparison.csv: each run's ACC, F-measure and NMI."""
    rows = []
    for (dataset, method, seed), stored in runs.items():
        if method == WITHOUT_LOSS:
            continue
        row: dict[str, Any] = {"dataset": dataset, "method": method, "seed": seed, "status": str(stored.status)}
        if not stored.is_empty:
            truth = classes[dataset]
            if method == "second_view":  # judged by its own rows' classes, so that a wrong match costs it nothing
                truth = truth[hiding_order(len(truth), split_seed)[stored.extras["matching"]]]
            row |= {measure.__name__: measure(truth, stored.labels) for measure in (acc, f_measure, nmi)}
        rows.append(row)
    return pd.DataFrame(rows)


def _usable(stored: Run) -> Run:
    if stored.is_empty:
        raise InputError(f"{stored.source}: Table 5 needs this run, but {stored.reason}. Change PVC's settings.")
    return stored


def contests(
    runs: Runs, dataset: str, samples: Samples, classes: Array, n_rows: int, split_seed: int
) -> Iterator[Contest]:
    """One for each seed that the runs were trained with."""
    for seed in sorted({seed for _, _, seed in runs}):
        trial = Trial(samples, classes, hiding_order(len(classes), split_seed), n_rows, seed)
        matchings = {
            "hungarian": trial.hungarian(),
            "without_loss": trial.module(_usable(runs[dataset, WITHOUT_LOSS, seed])),
            "with_loss": trial.module(_usable(runs[dataset, "pvc", seed])),
            "hungarian_on_codes": trial.hungarian_on_codes(runs[dataset, "pvc", seed]),
        }
        yield Contest(seed, trial, matchings)


def alignment_scores(dataset: str, held: list[Contest]) -> pd.DataFrame:
    """The rows of pvc_alignment.csv."""
    return pd.DataFrame(
        [
            (dataset, seed, len(trial.classes), trial.chance_errors, method, matching.errors, matching.seconds)
            for seed, trial, matchings in held
            for method, matching in matchings.items()
        ],
        columns=["dataset", "seed", "rows", "chance_errors", "method", "errors", "seconds"],
    )
