"""A few known labels: which samples to ask about, and how their answers spread over the fused graph.

`learn` calls the stages in their order, and docs/choosing.md defines them.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betaincinv, softmax

from unispace.base.arrays import UNLABELLED, Array, cluster_count, renumbered, rows_of
from unispace.base.compiled import kernel
from unispace.base.limits import SPREAD_LABELS
from unispace.base.workers import Workers, blocks
from unispace.embedding.distances import far_rows, in_metric, standardise
from unispace.metrics.agreement import agreement, contingency
from unispace.metrics.principal_components import principal_components
from unispace.selection.concordance import PARAMETERS, References, embedding_weights, fused_graph, run_weights
from unispace.selection.ensemble import Ensemble
from unispace.selection.sampling import NO_LANDMARK, Landmarks, labels_of_all, neighbours_vote, sample_rows, weightiest


@dataclass(frozen=True)
class LabelParameters:
    """Every constant of the spreading. `make bench-labels` shows what it costs to switch each off."""

    enough_labels: int = 25
    """With fewer, the labels have that much less say in the runs' weights and in the score."""
    evidence_weight: float = 8
    """A run's votes are multiplied by exp(evidence_weight x its ARI with the known labels)."""
    survival: float = 0.99
    """The chance that a random walk on the graph takes another step."""
    co_membership_weight: float = 0.1
    """In the kernel, of the share of the references that put two samples in one cluster."""
    ridge: float = 0.2
    discriminant_weight: float = 0.5
    """Of the classes' probabilities in the embeddings, beside their scores on the graph."""
    keeps_unlabelled_clusters: bool = True
    """Whether a reference's cluster that holds no known label may be a class of its own."""


LABEL_PARAMETERS = LabelParameters()
N_QUESTIONS = 50
_CANDIDATES = 512
_WALK_STEPS = 36
_SOURCES_AT_ONCE = 64
_MOST_AXES = 64
_SHRINKAGE = 0.03
# Calibrated on labelled sweeps. The classes' probabilities are the softmax of their scores times _SHARPNESS. However
# many labels there are, the estimated accuracy is no surer than a count of _BEST_EVIDENCE samples would be.
_SHARPNESS = 4.5
_BEST_EVIDENCE = 30
_SUSPECT_MARGIN = 0.6
_FEWEST_CHECKED = 5


class Classes(NamedTuple):
    """What the known labels say of every sample."""

    labels: Array
    """Each sample's class, or UNLABELLED where it probably has one that no known sample has."""
    confidence: Array
    n_checked: int
    """The known samples whose class has another, so that the other labels can predict it."""
    n_confirmed: int
    """Those for which they do."""
    suspects: dict[int, int]
    """For each row whose known label looks wrong, the class that it looks like. The likeliest mistake comes first."""
    accuracy: tuple[float, float, float] | None
    """Of the classes that were given to other samples: an estimate and its 90% interval, if enough are checked."""


@kernel
def _visits(starts: Array, columns: Array, chances: Array, sources: Array, survival: float) -> Array:
    """Solve x = e + survival P x for each source's unit vector e, by Chebyshev's iteration. P is in CSR form."""
    n, width = len(starts) - 1, len(sources)
    current = np.zeros((n, width), np.float32)
    previous = np.zeros((n, width), np.float32)
    step = np.empty(width, np.float32)
    pace = 1.0
    for count in range(_WALK_STEPS):
        if count:
            pace = 1 / (1 - survival**2 * (0.5 if count == 1 else pace / 4))
        for row in range(n):
            for j in range(width):
                step[j] = np.float32(sources[j] == row) + np.float32(1e-20)  # subnormal numbers would be slow
            for link in range(starts[row], starts[row + 1]):
                chance = np.float32(survival) * chances[link]
                other = current[columns[link]]
                for j in range(width):
                    step[j] += chance * other[j]
            own = previous[row]
            for j in range(width):
                own[j] += np.float32(pace) * (step[j] - own[j])
        current, previous = previous, current
    return current


def reach(
    graph: sparse.csr_array, sources: Array, workers: Workers, parameters: LabelParameters = LABEL_PARAMETERS
) -> Array:
    """Of shape (n_sources, n_nodes): the chance that a random walk from each node reaches a source before it ends."""
    strengths = graph.data.astype(float) ** PARAMETERS.link_power
    starts, columns = (np.asarray(part, np.uint32) for part in (graph.indptr, graph.indices))
    chances = (strengths / np.repeat(np.add.reduceat(strengths, starts[:-1]), np.diff(starts))).astype(np.float32)

    def solve(block: slice) -> Array:
        own = sources[block].astype(np.int32)
        visits = _visits(starts, columns, chances, own, parameters.survival).T
        return np.asarray(visits / visits[np.arange(len(own)), own][:, None])

    return np.ascontiguousarray(np.vstack(workers.map(solve, blocks(len(sources), _SOURCES_AT_ONCE))))


def _known_landmarks(references: References, known: Array) -> tuple[Array, Array]:
    """The known rows that are spread, and for each the landmark that stands for it."""
    rows = np.flatnonzero(known != UNLABELLED)
    rows = rows[np.sort(sample_rows(len(rows), SPREAD_LABELS, 0, [known[rows]]))]
    own = references.landmarks.landmark_of[rows]
    nearest = neighbours_vote(references.links[rows], np.arange(len(references.landmarks.rows)))
    sources = np.where(own == NO_LANDMARK, nearest, own)
    # Repeats of a labelled row count once, or each would confirm the other.
    different = np.sort(np.unique(np.column_stack([sources, known[rows]]), axis=0, return_index=True)[1])
    return rows[different], sources[different]


def questions(references: References, known: Array | None, count: int, seed: int, workers: Workers) -> Array:
    """The rows whose labels would tell most, the most useful first. A larger `count` only adds to them.

    Each next one most raises the sum, over all samples, of their chance to reach the nearest labelled sample.
    """
    landmarks = references.landmarks
    n = len(landmarks.rows)
    is_open = np.ones(n, bool)
    reached = np.zeros(n, np.float32)
    if known is not None and (known != UNLABELLED).any():
        is_open[np.setdiff1d(landmarks.landmark_of[known != UNLABELLED], NO_LANDMARK)] = False
        reached = reach(references.graph, _known_landmarks(references, known)[1], workers).max(axis=0)
    chosen: list[int] = []
    while len(chosen) < count and is_open.any():
        candidates = np.flatnonzero(is_open)
        candidates = candidates[sample_rows(len(candidates), _CANDIDATES, seed + len(chosen))]
        chances = reach(references.graph, candidates, workers)
        # A candidate's gain only ever falls, so an old one is a bound, and most need no new sum.
        bounds = [(-np.inf, candidate) for candidate in range(len(candidates))]
        for _ in range(min(N_QUESTIONS, len(candidates))):
            best, fresh = heapq.heappop(bounds)[1], set()
            while best not in fresh:
                fresh.add(best)
                best = heapq.heappushpop(bounds, (-float(np.maximum(chances[best] - reached, 0).sum()), best))[1]
            reached = np.maximum(reached, chances[best])
            chosen.append(candidates[best])
            is_open[candidates[best]] = False
    return np.asarray(landmarks.rows[chosen[:count]])


def learn(
    ensemble: Ensemble,
    references: References,
    known: Array,
    metric: str,
    workers: Workers,
    parameters: LabelParameters = LABEL_PARAMETERS,
) -> tuple[References, Classes]:
    """From the references that the runs give and the known labels, to references that heed those, and the classes."""
    rows, sources = _known_landmarks(references, known)
    present, answers = np.unique(known[rows], return_inverse=True)
    landmarks = references.landmarks
    say = min(len(rows) / parameters.enough_labels, 1)
    cuts = [labels[landmarks.rows] for labels in references.partitions]

    # Labels that agree with a run add to its votes, and confirm it even if no other run does.
    evidence = say * agreement([labels[rows] for labels in ensemble.partitions], [answers]).ari[:, 0]
    confirmed = np.maximum(references.confirmation, evidence)
    votes = references.votes * np.exp(parameters.evidence_weight * evidence)
    by_run = run_weights(votes, confirmed, references.batch_mixing)
    weights = embedding_weights(by_run, ensemble.embedding_of)
    graph = fused_graph(references.neighbours, weights, workers)
    cut_evidence = say * agreement([labels[sources] for labels in cuts], [answers]).ari[:, 0]
    cut_weights = softmax(np.log(references.weights) + PARAMETERS.agreement_weight * cut_evidence)
    similarity = reach(graph, sources, workers, parameters)
    similarity += parameters.co_membership_weight * co_membership(cuts, cut_weights, sources)
    on_graph, left_out = graph_scores(similarity, sources, answers, parameters.ridge)
    asked = weightiest(weights)
    spaces = [in_metric(rows_of(ensemble.embeddings[position], landmarks.rows), metric) for position in asked]
    in_spaces = discriminants(spaces, on_graph.argmax(axis=1), len(present), workers)
    refinement = parameters.discriminant_weight * np.average(in_spaces, axis=0, weights=np.sqrt(weights[asked]))
    scores = on_graph + refinement
    classes = scores.argmax(axis=1)
    partitions, plausibility, novelty = completed(cuts, cut_weights, classes, sources, answers, parameters)

    links = references.links if landmarks.is_sampled else graph[landmarks.landmark_of]
    classes[novelty > 0.5] = len(present)
    labels = labels_of_all(classes, landmarks, links)
    confidence = _confidence_of_all(
        softmax(_SHARPNESS * scores, axis=1).max(axis=1) * (1 - novelty), classes, labels, landmarks, links
    )
    is_given = known != UNLABELLED
    labels = np.where(is_given, known, np.append(present, UNLABELLED)[labels])
    hits, suspects = check_labels(left_out, refinement[sources], answers)
    found = Classes(
        labels,
        np.where(is_given, 1, confidence),
        len(hits),
        int(hits.sum()),
        {int(rows[position]): int(present[other]) for position, other in suspects},
        estimated_accuracy(hits, confidence[~is_given & (labels != UNLABELLED)]),
    )
    if len(present) == 1:  # it cannot tell one partition from another
        return references, found
    heeding = references._replace(
        run_weights=by_run,
        confirmation=confirmed,
        embedding_quality=np.maximum(references.embedding_quality, evidence),
        graph=graph,
        links=links,
        partitions=workers.map(lambda each: labels_of_all(each, landmarks, links), partitions),
        weights=plausibility,
        nmi_share=1 - (1 - say) * (1 - references.nmi_share),
    )
    return heeding, found


def co_membership(cuts: Sequence[Array], weights: Array, sources: Array) -> Array:
    """Of shape (n_sources, n_nodes): the share of the references that put a node in a source's cluster."""
    together = np.zeros((len(sources), len(cuts[0])), np.float32)
    for labels, weight in zip(cuts, weights.astype(np.float32), strict=True):
        together += weight * (labels[sources, None] == labels)
    return together


def graph_scores(similarity: Array, sources: Array, answers: Array, ridge: float) -> tuple[Array, Array]:
    """Kernel ridge regression on the one-hot labels. `similarity` is of shape (n_sources, n_nodes).

    Returns
    -------
    scores : array of shape (n_nodes, n_classes)
        Each class's are centred, as in Poisson learning, or one with many labels would take all that is far from any.
    left_out : array of shape (n_sources, n_classes)
        What each source would score without its own label.
    """
    one_hot = np.eye(cluster_count(answers))[answers]
    inverse = np.linalg.inv(similarity[:, sources].T + ridge * np.eye(len(sources)))
    coefficients = inverse @ one_hot
    scores = similarity.T @ coefficients.astype(np.float32)
    return scores - scores.mean(axis=0), one_hot - coefficients / inverse.diagonal()[:, None]


def discriminants(spaces: Sequence[Array], classes: Array, n_classes: int, workers: Workers) -> list[Array]:
    """For each space, the probabilities of a linear discriminant that is trained on every node's class.

    The graph knows only who is near. A discriminant sees a class whole, and so straightens its borders, and takes
    back the region around a wrong label.
    """
    present, classes = np.unique(classes, return_inverse=True)
    members = contingency(classes, np.arange(len(classes)))
    sizes = np.bincount(classes)

    def probabilities(embedding: Array) -> Array:
        points = standardise(embedding)
        points[far_rows(embedding)] = 0
        if points.shape[1] > _MOST_AXES:
            points = principal_components(points, _MOST_AXES).scores
        means = members @ points / sizes[:, None]
        within = (points.T @ points - (means.T * sizes) @ means) / len(points)
        within += np.eye(len(within)) * (_SHRINKAGE * within.trace() / len(within) + 1e-12)
        directions = np.linalg.solve(within, means.T)
        # Halved, as the classes that it learns from are not certain.
        logits = (points @ directions - (means * directions.T).sum(axis=1) / 2) / 2 + np.log(sizes)
        found = np.zeros((len(points), n_classes), np.float32)
        found[:, present] = softmax(logits, axis=1)
        return found

    return workers.map(probabilities, spaces)


def completed(
    cuts: Sequence[Array],
    weights: Array,
    classes: Array,
    sources: Array,
    answers: Array,
    parameters: LabelParameters = LABEL_PARAMETERS,
) -> tuple[list[Array], Array, Array]:
    """The classes as references. A cut's clusters that hold no known label may be classes that nobody has named.

    That is as likely as its labelled clusters are to have classes of their own. Otherwise the classes stand alone.

    Returns
    -------
    partitions : list of arrays of shape (n_nodes,)
    weights : array, summing to 1
    novelty : array of shape (n_nodes,)
        The chance that a node has a class that no known sample has.
    """
    n_classes = cluster_count(answers)
    partitions, plausibility = [], []
    novelty = np.zeros(len(classes))
    for labels, weight in zip(cuts, weights, strict=True):
        labelled = np.unique(labels[sources])
        is_new = ~np.isin(labels, labelled)
        if is_new.any() and parameters.keeps_unlabelled_clusters:
            partitions.append(np.where(is_new, n_classes + labels, classes))
            plausibility.append(weight * (min(n_classes / len(labelled), 1) if n_classes > 1 else 1))
            novelty += plausibility[-1] * is_new
    partitions = [renumbered(labels).astype(np.int32) for labels in (*partitions, classes)]
    return partitions, np.append(plausibility, max(1 - sum(plausibility), 0)), novelty


def _confidence_of_all(
    confidence: Array, classes: Array, labels: Array, landmarks: Landmarks, links: sparse.csr_array
) -> Array:
    """A sample that is no landmark gets the mean of its landmarks, where those of other classes count as 0."""
    own = confidence[landmarks.landmark_of]
    if not landmarks.is_sampled:
        return np.asarray(own)
    support = confidence[links.indices] * (classes[links.indices] == np.repeat(labels, np.diff(links.indptr)))
    around = np.add.reduceat(links.data * support, links.indptr[:-1]) / links.sum(axis=1)
    return np.where(landmarks.landmark_of == NO_LANDMARK, around, own)


def check_labels(left_out: Array, refinement: Array, answers: Array) -> tuple[Array, list[tuple[int, int]]]:
    """Predict each known label from the others.

    Returns
    -------
    hits : array
        Whether that worked, for those whose class has another label.
    suspects : list
        The positions of those for which another class clearly wins, the clearest first, each with that class.
    """
    has_company = (np.bincount(answers)[answers] > 1) & answers.any()  # with one class, nothing could fail
    scores = left_out + refinement
    margins = scores.max(axis=1) - scores[np.arange(len(answers)), answers]
    suspects = [at for at in np.argsort(-margins).tolist() if has_company[at] and margins[at] > _SUSPECT_MARGIN]
    return (left_out.argmax(axis=1) == answers)[has_company], [(at, int(scores[at].argmax())) for at in suspects]


def estimated_accuracy(hits: Array, confidence: Array) -> tuple[float, float, float] | None:
    """The mean of two estimates. Samples that were asked for lie far apart, so the share of hits alone is too low."""
    if len(hits) < _FEWEST_CHECKED or not len(confidence):
        return None
    accuracy = float((hits.mean() + confidence.mean()) / 2)
    evidence = 1 / (1 / len(hits) + 1 / _BEST_EVIDENCE)
    low, high = betaincinv(accuracy * evidence + 0.5, (1 - accuracy) * evidence + 0.5, [0.05, 0.95])
    return accuracy, min(float(low), accuracy), 1.0 if hits.all() else max(float(high), accuracy)
