"""How a ranking was made, in words: the Methods paragraph, the short cuts of a large sweep, and the glossary."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from unispace import __version__
from unispace.base.arrays import UNLABELLED
from unispace.embedding.space import usable_perplexity
from unispace.embedding.tsne import STEPS_WITH_ALL_LINKS
from unispace.report.comparison import ScorerRanking, chosen_scorer
from unispace.report.sample_tables import ranked_rows
from unispace.report.wording import counted, listed, percent
from unispace.runs.sweep import Sweep
from unispace.selection.approaches import APPROACHES, Approach
from unispace.selection.known import N_QUESTIONS
from unispace.selection.result import Ranking
from unispace.selection.scorers import COMBINED_SETTINGS
from unispace.selection.verdict import SOUND

_PAPER = "Anonymous, 2024"
# Each is listed if the paragraph cites it.
_REFERENCES = {
    _PAPER: "Anonymous (2024). Towards Accurate Validation in Deep Clustering through Unified Embedding Learning. "
    "Submitted to ICLR 2025. https://openreview.net/forum?id=vgMAtJONKX",
    "Wang and Ye, 2024": "Wang, Z. and Ye, C. (2024). Deep Clustering Evaluation: How to Validate Internal Clustering "
    "Validation Measures. arXiv:2403.14830.",
    "Traag et al., 2019": "Traag, V. A., Waltman, L. and van Eck, N. J. (2019). From Louvain to Leiden: guaranteeing "
    "well-connected communities. Scientific Reports 9, 5233.",
}
_RUNS_NAMED = 5
_TERMS = {
    "Run": "One embedding of the samples and one partition of them into clusters.",
    "Sweep": "Runs of the same samples, with different settings or seeds.",
    "Unified space": "One map of the samples, drawn by t-SNE from the neighbours that the runs' embeddings agree on.",
    "Win share": "The ranking is simulated many times, with the errors that its score could have. "
    "This is the share of the simulations in which a run comes first.",
    "Verdict": "How far the choice can be trusted: sound, doubtful or unsound.",
    "Reference partitions": "New clusterings, at several resolutions, of the neighbour graph that the runs share. "
    "They stand in for the true labels.",
    "Confidence": "From 0 to 1: how sure a sample's cluster is. It is high if the sample's neighbours, the reference "
    "partitions and the other runs all put it with the rest of its cluster.",
    "Stability": "From 0 to 1: a cluster's mean Jaccard overlap with its best match in the reference partitions.",
    "Consensus": "A partition made from all runs together, and usually more accurate than the best of them.",
    "Index": "A measure of how compact and separate clusters are: the silhouette, Calinski-Harabasz or Davies-Bouldin.",
    "NMI, ACC, ARI": "Agreement with the true labels, where 1 is perfect: normalised mutual information, the share of "
    "samples in the right cluster after matching clusters to classes, and the adjusted Rand index.",
    "Spearman": "The correlation of two rankings: 1 is the same order, 0 no relation, and -1 the reverse.",
}
_SPELLED_OUT = {"anmi": "Average normalised mutual information. ", "ace": "Adaptive clustering evaluation. "}


def methods_text(ranked: Ranking, scorer: ScorerRanking | None = None) -> str:
    """The paragraph, an empty line, and a line for each reference. By default for the scorer that made the choice."""
    scorer = scorer or chosen_scorer(ranked)
    sentences = [_opening(ranked), *_scoring(ranked, scorer), *_outcome(scorer)]
    if scorer.is_chosen:
        sentences += _certainty(ranked)
    sentences += [*_verdict(ranked, scorer), _number_of_clusters(ranked)]
    if ranked.settings.get("quick_layout"):
        sentences.append("Pictures of the samples show a short t-SNE of the fused graph, in which nothing was scored.")
    sentences += _known_labels(ranked, scorer.approach)
    paragraph = " ".join(sentences)
    references = [reference for citation, reference in _REFERENCES.items() if citation in paragraph]
    return "\n".join([paragraph, "", *references])


def _opening(ranked: Ranking) -> str:
    sweep = ranked.sweep
    n_left_out = len(sweep.runs) - len(sweep.usable)
    left_out = f", after excluding {n_left_out} that could not be scored" if n_left_out else ""
    return (
        f"We compared {counted(len(sweep.usable), 'clustering run')} of {sweep.n_samples:,} samples{left_out}, "
        f"with unispace {__version__}, which builds on unified embedding learning ({_PAPER})."
    )


def _scoring(ranked: Ranking, scorer: ScorerRanking) -> Iterator[str]:
    settings = ranked.settings
    approach = scorer.approach
    if approach.name == "unified":
        yield from _unified_space(settings)
    if approach.name == "combined":
        perplexity = usable_perplexity(settings["compared_samples"], COMBINED_SETTINGS)
        yield f"We fused the embeddings' nearest-neighbour similarities (perplexity {perplexity:.3g}) into one graph."
    if approach.uses_references:
        yield "We fused the embeddings' nearest-neighbour graphs into one, with links weighted by their rank."
        if settings["distinct_samples"] < ranked.sweep.n_samples:
            yield "Samples with equal values entered it once."
    index = scorer.index and f"{scorer.index.phrase} ({scorer.direction})"
    yield f"Each partition was scored by {approach.phrase.replace('{index}', index or '')}."
    if approach.method:
        yield approach.method
    yield from sampling_sentences(ranked, approach)
    if approach.uses_references:
        yield from _batches_and_groups(ranked.sweep)
    if approach.name != "anmi":
        cosine = "Neighbours and silhouettes in the runs' own spaces used the cosine distance."
        yield cosine if settings["metric"] == "cosine" else "Distances were Euclidean."
    if (ranked.table["noise_share"] > 0).any():
        yield "Samples that a run marked as noise were scored as one more cluster."


def _batches_and_groups(sweep: Sweep) -> Iterator[str]:
    if sweep.batch is not None:
        yield f"Clusters that follow the {sweep.batch.max() + 1} batches were penalised."
    if groups := {run.group for run in sweep.usable} - {None}:
        yield f"The runs formed {counted(len(groups), 'group')}, each with the same number of votes."


def _known_labels(ranked: Ranking, approach: Approach) -> Iterator[str]:
    known = ranked.sweep.known
    if not ranked.learnt or known is None:
        yield "No true labels entered the ranking."
        return
    n_known = int((known != UNLABELLED).sum())
    asked = "proposed by unispace, by a greedy cover of the fused graph"
    how = "were" if ranked.n_asked == n_known else f"included {ranked.n_asked} of the first {N_QUESTIONS} that were"
    yield f"We gave the classes of {counted(n_known, 'sample')}, which {how} {asked}."
    yield "They were spread by kernel ridge regression on the fused graph, and refined by linear discriminants."
    if approach.uses_references and len(set(known[known != UNLABELLED])) > 1:
        yield (
            "These classes then replaced the references wherever a label reached, and the share of NMI in the "
            f"agreement was {ranked.references.nmi_share:.2g}."
        )
    else:
        yield "They entered no score."


def _unified_space(settings: dict[str, Any]) -> Iterator[str]:
    is_exact = settings["method"] == "exact"
    support = "all pairs of samples" if is_exact else f"each sample's {settings['neighbours']} nearest neighbours"
    yield (
        f"We computed Gaussian similarities of perplexity {settings['perplexity']:.3g} over {support} in every "
        "distinct embedding, and fused them by iterative reweighting."
    )
    if limit := settings["fused_row_limit"]:
        kept = settings["fused_share_kept"]
        yield f"Each sample kept its {limit} strongest links, {kept:.0%} of the fused similarity."
    details = ["1,000 steps", f"seed {settings['seed']}"]
    if (freedom := settings["degrees_of_freedom"]) != 1:
        gradient = "true" if settings["gradient"] == "true" else "scikit-learn's exact-method"
        details.append(f"{freedom:g} degrees of freedom, {gradient} gradient")
    details.append(f"repulsion by {settings['layout']}")
    dimensions = counted(settings["dimension"], "dimension")
    yield f"The fused graph was embedded in {dimensions} by t-SNE ({'; '.join(details)})."
    if settings["thinned"]:
        yield f"Before the last {STEPS_WITH_ALL_LINKS} steps, a weighted random sample stood in for the weak links."


def _outcome(scorer: ScorerRanking) -> Iterator[str]:
    winner = scorer.table.iloc[0]
    place = "ranked first" if winner["rank"] == 1 else "was the best run of the best setting"
    ties = f"tied with {listed(scorer.tied, _RUNS_NAMED)}" if scorer.tied else "with no ties"
    yield f"Run {scorer.winner}, with {int(winner['n_clusters'])} clusters, {place}, {ties}."


def _certainty(ranked: Ranking) -> Iterator[str]:
    win_share = ranked_rows(ranked)["win_share"].iloc[0]
    if pd.isna(win_share):
        return
    close = ranked.close_to_best
    rivals = f"{counted(len(close), 'other run')} ({listed(close, _RUNS_NAMED)})" if close else "no other run"
    verb = "were" if len(close) > 1 else "was"
    yield f"It came first in {percent(win_share)} of simulations (its win share), and {rivals} {verb} nearly as good."


def _number_of_clusters(ranked: Ranking) -> str:
    low, high = ranked.n_clusters_range
    plausible = f" (plausible range {low} to {high})" if low < high else ""
    return f"The number of clusters was estimated at {ranked.n_clusters}{plausible}."


def _verdict(ranked: Ranking, scorer: ScorerRanking) -> Iterator[str]:
    """Under another scorer than the one that chose, only a warning carries over."""
    if ranked.verdict and (scorer.is_chosen or ranked.verdict != SOUND):
        yield f'The verdict on how far the choice can be trusted was "{ranked.verdict}".'
        if ranked.verdict != SOUND:
            yield from ranked.reasons


def sampling_sentences(ranked: Ranking, approach: Approach) -> Iterator[str]:
    """Nothing if the approach searched all samples for their exact neighbours."""
    settings = ranked.settings
    n = ranked.sweep.n_samples
    rows_used = n
    if approach.uses_references and (rows_used := settings["landmarks"]) < settings["distinct_samples"]:
        yield (
            f"Neighbours were searched among {rows_used:,} landmarks, a random sample of the {n:,} samples that "
            "keeps small clusters. Every other sample followed its nearest landmarks, and all samples were scored."
        )
    if approach.scores_a_sample and (rows_used := settings["compared_samples"]) < n:
        yield f"The scores were computed on a random {rows_used:,} of the {n:,} samples, with small clusters kept."
    if approach.uses_neighbours and rows_used == n and settings.get("given_graphs"):
        yield f"For {settings['given_graphs']} of the runs, neighbours came from a given graph instead of a search."


def layout_name(ranked: Ranking) -> str:
    return "quick layout" if ranked.has_quick_layout else "unified space"


def layout_caveat(ranked: Ranking) -> str:
    """What a reader must know of a picture that is not the unified space of all samples."""
    settings = ranked.settings
    sentences = []
    if ranked.has_quick_layout:
        sentences.append("This is a short t-SNE of the fused graph, not the unified space. No score is computed in it.")
    if (laid_out := settings.get("laid_out_samples", ranked.sweep.n_samples)) < ranked.sweep.n_samples:
        sentences.append(f"{laid_out:,} samples were laid out, and the others placed beside their nearest.")
    return " ".join(sentences)


def glossary_terms() -> dict[str, str]:
    """General terms, then every approach."""
    terms = dict(_TERMS)
    for name, approach in APPROACHES.items():
        phrase = approach.phrase.format(index="index")
        terms[f"{approach.title} (approach)"] = f"{_SPELLED_OUT.get(name, '')}Scores a partition by {phrase}."
    return terms
