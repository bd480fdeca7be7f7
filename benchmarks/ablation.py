"""What it costs to switch off each rule of the default score, on the sweeps and their harder variants.

A rule is worth keeping if it is still chosen when the data set that judges it has no say in the choice.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cases import EXACT_COPIES, Case, add_folders, cases_in
from benchmarks.judging import choice_outcome
from benchmarks.quality_tables import interval
from unispace.base.workers import Workers
from unispace.embedding.neighbours import search_neighbours
from unispace.embedding.settings import SpaceSettings
from unispace.selection.concordance import PARAMETERS, concordance, find_references

NOTHING = "nothing"
SWITCHES: dict[str, dict[str, Any]] = {
    "repeated rows are one node": {"merges_repeats": False},
    "copies share a vote": {"copy_overlap": 1},
    "confirmation": {"confirmation_power": 0},
    "nearer neighbours count more": {"rank_decay": np.inf},
    "links are cubed": {"link_power": 1},
    "co-membership": {"co_membership_power": 0},
    "smoothing": {"smoothing_rounds": 0},
    "references are weighted": {"agreement_weight": 0},
    "ARI beside NMI": {"nmi_share": 1},
}


def _outcomes(case: Case, workers: Workers) -> Iterator[dict[str, Any]]:
    ensemble = case.ensemble(workers)
    neighbours = search_neighbours(ensemble.embeddings, PARAMETERS.n_neighbours, "euclidean", workers)
    for rule, change in ({NOTHING: {}} | SWITCHES).items():
        references = find_references(ensemble, SpaceSettings(), workers, neighbours, replace(PARAMETERS, **change))
        scores = concordance(ensemble.partitions, references, None, references.embedding_quality).scores
        yield case.key | {"rule": rule} | choice_outcome(case, scores)


def folds_that_keep(gains: pd.Series) -> str:
    """With each data set left out in turn, how often the rule gains on the others."""
    by_dataset = gains.groupby("dataset").mean()
    return f"{(by_dataset.sum() - by_dataset > 0).sum()} of {len(by_dataset)}"


def cost_table(outcomes: pd.DataFrame) -> str:
    """Each rule's gains: what the full score has, minus what it has without the rule."""
    outcomes = outcomes.set_index(["dataset", "sweep", "variant"])
    outcomes["saved"] = -outcomes["loss"]
    measures = ["spearman_nmi", "spearman_ari", "saved"]
    full = outcomes.loc[outcomes["rule"] == NOTHING, measures]
    rows = []
    for rule, own in outcomes[outcomes["rule"] != NOTHING].groupby("rule", sort=False):
        gains = full - own[measures]
        both = gains[["spearman_nmi", "spearman_ari"]].mean(axis=1)
        by_variant = both.groupby("variant").mean()
        rows.append(
            {
                "rule": rule,
                "Spearman gained": interval(both, 3),
                "NMI saved": interval(gains["saved"], 3),
                "folds that keep it": folds_that_keep(both + gains["saved"]),
                "it gains most on": f"{by_variant.idxmax()} ({by_variant.max():.2f})",
            }
        )
    return str(pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folders(parser)
    parser.add_argument("--no-stress", dest="stress", action="store_false", help="only the sweeps as they were made")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write one row per sweep and rule")
    arguments = parser.parse_args()
    rows = []
    with Workers(arguments.threads) as workers:
        for case in cases_in(parser, arguments.folders, arguments.stress):
            if case.variant == EXACT_COPIES:  # they change no score
                continue
            print(case.sweep, case.variant, file=sys.stderr, flush=True)
            rows += _outcomes(case, workers)
    if arguments.csv:
        pd.DataFrame(rows).to_csv(arguments.csv, index=False)
    print(cost_table(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
