"""What one scorer achieves on one sweep. unispace is called through `rank`, as a user calls it, without the truth."""

import hashlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.cases import AS_MADE, Case
from benchmarks.peers import PEERS, hbgf_consensus
from unispace import Ranking, UnispaceWarning, rank
from unispace.base.arrays import UNLABELLED, Array
from unispace.io.files import atomic_path
from unispace.metrics.agreement import nmi
from unispace.metrics.correlation import spearman
from unispace.selection.approaches import DEFAULT_APPROACH

ORACLE = "highest NMI"
# The slower scorers, whose definitions do not change.
_CACHED = ("raw", "coupled", "all", "unified", "ace", "combined", "DBCV", "HBGF")

Outcome = dict[str, Any]


def _rank(case: Case, approach: str, threads: int | None, assess: bool, seed: int = 0) -> Ranking:
    runs = {run.name: (run.embedding, run.labels) for run in case.runs}
    raw = case.raw if approach == "raw" else None
    with warnings.catch_warnings(action="ignore", category=UnispaceWarning):
        return rank(runs, approach=approach, raw=raw, assess=assess, n_jobs=threads, random_state=seed)


def _negated_ranks(case: Case, ranking: Ranking) -> Array:
    ranks = ranking.table.set_index("run")["rank"]
    return -ranks[[run.name for run in case.runs]].to_numpy(float)


def _scores(case: Case, scorer: str, threads: int | None) -> Array:
    """One per run, and higher is better."""
    if scorer == ORACLE:
        return case.nmi
    if scorer in PEERS:
        return PEERS[scorer](case.runs)
    return _negated_ranks(case, _rank(case, scorer, threads, assess=False))


def _cached_scores(case: Case, scorer: str, threads: int | None, cache: Path) -> Array:
    content = hashlib.sha256(b"" if case.raw is None else case.raw.tobytes())
    for run in case.runs:
        content.update(run.embedding.tobytes() + run.labels.tobytes())
    file = cache / f"{case.sweep}-{scorer}-{content.hexdigest()[:16]}.npy"
    if not file.exists():
        scores = _scores(case, scorer, threads)
        with atomic_path(file) as scratch:
            np.save(scratch, scores)
    return np.load(file)


def _k_error(case: Case, k: Array | int) -> float:
    return float(np.abs(np.log2(k / case.true_k)).mean()) if case.varies_k else np.nan


def choice_outcome(case: Case, scores: Array) -> Outcome:
    """Runs that tie for first place share the win, and a scorer that ties all runs has a correlation of 0."""
    winners = scores == scores.max()
    own = slice(len(case.runs) - case.n_copies)
    return {
        "spearman_nmi": np.nan_to_num(spearman(scores[own], case.nmi[own])),
        "spearman_ari": np.nan_to_num(spearman(scores[own], case.ari[own])),
        "loss": case.nmi.max() - case.nmi[winners].mean(),
        "k_error": _k_error(case, case.cluster_counts[winners]),
    }


def confidence_auc(truth: Array, labels: Array, confidence: Array) -> float:
    """The chance that a sample outside its cluster's majority class has less confidence than one inside it."""
    labelled = truth != UNLABELLED
    truth, labels, confidence = truth[labelled], labels[labelled], confidence[labelled]
    in_majority = np.zeros(len(truth), dtype=bool)
    for cluster in np.unique(labels):
        members = labels == cluster
        classes, counts = np.unique(truth[members], return_counts=True)
        in_majority[members] = truth[members] == classes[counts.argmax()]
    return np.nan if in_majority.all() else float(roc_auc_score(in_majority, confidence))


def _answers_outcome(case: Case, ranking: Ranking) -> Outcome:
    """How good the answers beside the ranking are: the close runs, K, the consensus and the samples' confidence."""
    named = [ranking.best, *ranking.close_to_best]
    is_named = np.array([run.name in named for run in case.runs])
    winner = next(run for run in case.runs if run.name == ranking.best)
    lowest_k, highest_k = ranking.n_clusters_range
    return {
        "verdict": ranking.verdict,
        "winner_nmi": nmi(case.truth, winner.labels),
        "best_is_named": float(case.nmi[is_named].max() == case.nmi.max()),
        "share_named": is_named.mean(),
        "n_clusters_error": _k_error(case, ranking.n_clusters),
        "range_holds_k": float(lowest_k <= case.true_k <= highest_k) if case.varies_k else np.nan,
        "range_ratio": highest_k / lowest_k if case.varies_k else np.nan,
        "consensus_gain": nmi(case.truth, ranking.consensus) - case.nmi.max(),
        "confidence_auc": confidence_auc(case.truth, winner.labels, ranking.confidence),
    }


def judge(case: Case, scorer: str, threads: int | None, cache: Path) -> Outcome:
    """One row of the benchmark's table. `scorer` is an approach, a plug-in, a peer or `ORACLE`."""
    outcome: Outcome = case.key | {"scorer": scorer}
    if scorer == DEFAULT_APPROACH:
        ranking = _rank(case, scorer, threads, assess=True)
        if case.variant == AS_MADE:
            outcome["same_verdict"] = float(_rank(case, scorer, threads, True, seed=1).verdict == ranking.verdict)
        scores = _negated_ranks(case, ranking)
        outcome |= choice_outcome(case, scores) | _answers_outcome(case, ranking)
    else:
        scores = _cached_scores(case, scorer, threads, cache) if scorer in _CACHED else _scores(case, scorer, threads)
        outcome |= choice_outcome(case, scores)
    if scorer in case.whole_scores:
        outcome["spearman_whole"] = spearman(scores, case.whole_scores[scorer])
    if scorer == "HBGF" and case.variant == AS_MADE:
        outcome["consensus_gain"] = nmi(case.truth, hbgf_consensus(case.runs)) - case.nmi.max()
    return outcome
