"""What a few known labels gain. They are the data sets' own, revealed for the chosen samples only.

The classes are judged on the other samples, where one that is left unknown counts as a class of its own.
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.semi_supervised import LabelSpreading

from benchmarks.ablation import NOTHING, cost_table
from benchmarks.cases import Case, add_folders, cases_in
from benchmarks.judging import choice_outcome
from unispace.base.arrays import UNLABELLED, Array
from unispace.base.schema import derive_seed
from unispace.base.workers import Workers
from unispace.embedding.settings import SpaceSettings
from unispace.metrics.agreement import ari, nmi
from unispace.selection.concordance import concordance, find_references
from unispace.selection.known import LABEL_PARAMETERS, Classes, learn, questions

COUNTS = (1, 5, 10, 25, 50, 100)
ASKED, RANDOM, BY_HAND = "asked for", "random", "random, by plain ARI"
WRONG, SOME_CLASSES = "asked for, a tenth wrong", "random, of half the classes"
SWITCHES: dict[str, dict[str, Any]] = {
    "labels change the votes": {"evidence_weight": 0},
    "few labels have less say": {"enough_labels": 1},
    "co-membership in the kernel": {"co_membership_weight": 0},
    "discriminants": {"discriminant_weight": 0},
    "unlabelled clusters may be classes": {"keeps_unlabelled_clusters": False},
}


def _revealed(case: Case, asked: Array) -> Iterator[tuple[str, int, Array]]:
    """How the labels were chosen, how many they are, and each sample's known class."""
    random = np.random.default_rng(derive_seed(case.sweep))
    truth = case.truth
    shuffled = random.permutation(np.flatnonzero(truth != UNLABELLED))
    some = shuffled[np.isin(truth[shuffled], random.permutation(case.true_k)[: max(case.true_k // 2, 2)])]
    for count in COUNTS:
        for way, rows in ((ASKED, asked), (RANDOM, shuffled), (SOME_CLASSES, some), (WRONG, asked)):
            known = np.full(len(truth), UNLABELLED)
            known[rows[:count]] = truth[rows[:count]]
            if way == WRONG:
                spoilt = random.choice(rows[:count], count // 10, replace=False)
                known[spoilt] = (truth[spoilt] + random.integers(1, case.true_k, len(spoilt))) % case.true_k
            if way != WRONG or count == 50:
                yield way, count, known


def _label_spreading(embedding: Array, known: Array) -> Array:
    """With the best of seven settings that were tried on these sweeps. Its defaults do far worse."""
    peer = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9, max_iter=100)
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(peer.fit(embedding, np.maximum(known, -1)).transduction_)


def _classes_outcome(case: Case, known: Array, classes: Classes, winner: int) -> dict[str, float]:
    others = np.where(known == UNLABELLED, case.truth, UNLABELLED)
    best = max(nmi(others, run.labels) for run in case.runs)
    accuracy = np.mean((classes.labels == others)[(others != UNLABELLED) & (classes.labels != UNLABELLED)])
    _, low, high = classes.accuracy or [np.nan] * 3
    is_wrong = (known != UNLABELLED) & (known != case.truth)
    return {
        "gain": nmi(others, classes.labels) - best,
        "peer_gain": nmi(others, _label_spreading(case.runs[winner].embedding, known)) - best,
        "covered": float(low <= accuracy <= high) if classes.accuracy else np.nan,
        "suspects": len(classes.suspects),
        "caught": int(is_wrong[list(classes.suspects)].sum()),
    }


def _outcomes(case: Case, workers: Workers, switches: dict[str, dict[str, Any]]) -> Iterator[dict[str, Any]]:
    ensemble = case.ensemble(workers)
    references = find_references(ensemble, SpaceSettings(), workers)
    without = concordance(ensemble.partitions, references, None, references.embedding_quality).scores
    key = case.key | {"rule": NOTHING}
    yield key | {"way": "none", "labels": 0} | choice_outcome(case, without)
    for way, count, known in _revealed(case, questions(references, None, max(COUNTS), 0, workers)):
        key |= {"way": way, "labels": count, "variant": f"{count} {way}"}
        for rule, change in ({NOTHING: {}} | switches).items():
            heeding, classes = learn(
                ensemble, references, known, "euclidean", workers, replace(LABEL_PARAMETERS, **change)
            )
            scores = concordance(ensemble.partitions, heeding, None, heeding.embedding_quality).scores
            outcome = key | {"rule": rule} | choice_outcome(case, scores)
            is_judged = rule == NOTHING and count >= 25
            yield outcome | (_classes_outcome(case, known, classes, int(scores.argmax())) if is_judged else {})
        if way == RANDOM:
            by_hand = np.array([ari(known, run.labels) for run in case.runs])
            yield key | {"way": BY_HAND, "rule": None} | choice_outcome(case, by_hand)


def tables(outcomes: pd.DataFrame) -> Iterator[str]:
    """Means over the sweeps."""
    means = outcomes.groupby(["way", "labels"], sort=False).mean(numeric_only=True)
    cells = means["spearman_nmi"].map("{:.2f}".format) + means["loss"].map("; {:.3f}".format)
    yield f"Spearman with NMI; NMI lost. Without labels: {cells['none', 0]}"
    yield (
        cells.unstack()
        .loc[[ASKED, WRONG, RANDOM, SOME_CLASSES, BY_HAND], list(COUNTS)]
        .rename_axis("labels")
        .fillna("")
        .to_markdown()
    )
    titles = {
        "gain": "NMI of the classes, minus the best run's",
        "peer_gain": "the same for LabelSpreading",
        "covered": "intervals that hold the accuracy",
        "suspects": "labels called wrong",
        "caught": "rightly so",
    }
    judged = means[list(titles)].dropna(subset="gain").rename(columns=titles)
    judged.index = pd.Index([f"{count} {way}" for way, count in judged.index], name="labels")
    yield judged.to_markdown(floatfmt=("", "+.3f", "+.3f", ".2f", ".1f", ".1f"))


def loss_figure(outcomes: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(5.2, 3.2), layout="constrained")
    axes = figure.subplots()
    losses = outcomes.groupby(["way", "labels"])["loss"].mean()
    axes.axhline(losses["none", 0], color="0.4", linestyle=":", label="no labels")
    for way, colour, marker in ((BY_HAND, "#D55E00", "^"), (RANDOM, "#009E73", "s"), (ASKED, "#0072B2", "o")):
        axes.plot(losses[way], color=colour, marker=marker, label=way if way == BY_HAND else f"{way}, by unispace")
    axes.set(xscale="log", xlabel="known labels", ylabel="NMI lost against the best run", ylim=0)
    axes.set_xticks(COUNTS, map(str, COUNTS))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folders(parser)
    parser.add_argument("--figure", type=Path, default="results/labels.png", help="default: %(default)s")
    parser.add_argument("--ablation", action="store_true", help="also switch off each rule of the spreading")
    arguments = parser.parse_args()
    rows = []
    with Workers(arguments.threads) as workers:
        for case in cases_in(parser, arguments.folders, stress=False):
            print(case.sweep, file=sys.stderr, flush=True)
            rows += _outcomes(case, workers, SWITCHES if arguments.ablation else {})
    outcomes = pd.DataFrame(rows)
    as_shipped = outcomes[~outcomes["rule"].isin(list(SWITCHES))]
    print(*tables(as_shipped), sep="\n\n")
    if arguments.ablation:
        print(f"\n{cost_table(outcomes[outcomes['rule'].notna() & (outcomes['labels'] > 0)])}")
    arguments.figure.parent.mkdir(parents=True, exist_ok=True)
    loss_figure(as_shipped).savefig(arguments.figure, dpi=130)


if __name__ == "__main__":
    main()
