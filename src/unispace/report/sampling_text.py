"""Sentences on the short cuts that a large sweep took."""

from collections.abc import Iterator

from unispace.selection.approaches import Approach
from unispace.selection.result import Ranking, has_quick_layout


def sampling_sentences(ranked: Ranking, approach: Approach) -> Iterator[str]:
    """Nothing if the approach searched all samples for their exact neighbours."""
    settings = ranked.settings
    n = ranked.sweep.n_samples
    rows_used = n
    if approach.uses_references and (rows_used := settings["landmarks"]) < n:
        yield (
            f"Neighbours were searched among {rows_used:,} landmarks, a random sample of the {n:,} samples that "
            "keeps small clusters. Every other sample followed its nearest landmarks, and all samples were scored."
        )
    if approach.scores_a_sample and (rows_used := settings["compared_samples"]) < n:
        yield f"The scores were computed on a random {rows_used:,} of the {n:,} samples, with small clusters kept."
    if approach.uses_neighbours and rows_used == n and settings.get("given_graphs"):
        yield f"For {settings['given_graphs']} of the runs, neighbours came from a given graph instead of a search."


def layout_name(ranked: Ranking) -> str:
    return "quick layout" if has_quick_layout(ranked) else "unified space"


def layout_caveat(ranked: Ranking) -> str:
    """What a reader must know of a picture that is not the unified space of all samples."""
    settings = ranked.settings
    sentences = []
    if has_quick_layout(ranked):
        sentences.append("This is a short t-SNE of the fused graph, not the unified space. No score is computed in it.")
    if (laid_out := settings.get("laid_out_samples", ranked.sweep.n_samples)) < ranked.sweep.n_samples:
        sentences.append(f"{laid_out:,} samples were laid out, and the others placed beside their nearest.")
    return " ".join(sentences)
