"""From embeddings to unified spaces, reusing searches and fused graphs across settings."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from unispace.base.arrays import Array, in_memory
from unispace.base.workers import Workers
from unispace.embedding import diagnostics
from unispace.embedding.affinity import neighbour_count
from unispace.embedding.distances import directions, rounded
from unispace.embedding.fusion import Fusion, Voting, Weighting
from unispace.embedding.given_neighbours import GivenGraph, neighbours_in_graph
from unispace.embedding.limits import require_feasible, row_limit, usable_perplexity
from unispace.embedding.neighbours import Neighbours, nearest_neighbours
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.sparse_fusion import fuse_neighbours
from unispace.embedding.tsne import run_tsne


@dataclass(frozen=True)
class UnifiedSpace:
    """The points that t-SNE found for the fused graph, and how they were made."""

    points: Array
    """Of shape (n_samples, dimension)."""
    kl_divergence: float
    engine: str
    """What computed t-SNE's repulsion."""
    weights: Array
    """One per embedding given, in that order. Copies split their embedding's weight."""
    affinities: Array | sparse.csr_array
    perplexity: float
    """The one that was used, which is lower than asked if there are few samples."""
    row_limit: int | None
    """The most links that each sample kept, if the graph was pruned."""
    kept_share: float
    """The share of the fused similarity that pruning left."""


def fingerprint(embedding: Array) -> str:
    """A name that is the same for equal embeddings, whatever their number type or order in memory."""
    with in_memory(embedding):
        values = np.add(rounded(embedding), 0.0, order="C")  # adding 0 turns -0.0 into 0.0
    return f"{hashlib.sha256(values.data).hexdigest()}{values.shape}"


def distinct_embeddings(embeddings: Sequence[Array], workers: Workers) -> tuple[list[Array], Array]:
    """Each different embedding once, in an order set by its values, and where each input went."""
    fingerprints = workers.map(fingerprint, embeddings)
    _, first, positions = np.unique(fingerprints, return_index=True, return_inverse=True)
    return [embeddings[index] for index in first], positions


class SpaceBuilder:
    """Builds neighbour lists, fused graphs and unified spaces from one set of embeddings.

    It keeps the widest neighbour search and the latest graph that t-SNE used. No result depends on the order of
    the calls, but asking for the largest perplexity first saves a second search.

    Parameters
    ----------
    embeddings : arrays of shape (n_samples, width)
    workers : Workers
    note : callable
        Called with each sentence that the user should see.
    metric : "euclidean" or "cosine"
        The distance within each embedding, for all that this builder makes.
    later_perplexity : float
        Any search is made wide enough to serve this perplexity too.
    graphs : one GivenGraph or None for each embedding
        An embedding that has one is not searched.

    Attributes
    ----------
    embeddings : list of arrays
        The distinct embeddings, in an order set by their values.
    positions : array of shape (n_given,)
        Where each given embedding is in that list.
    """

    def __init__(
        self,
        embeddings: Sequence[Array],
        workers: Workers,
        note: Callable[[str], None],
        metric: str = "euclidean",
        later_perplexity: float = 1,
        graphs: Sequence[GivenGraph | None] = (),
    ) -> None:
        self.embeddings, self.positions = distinct_embeddings(embeddings, workers)
        self._workers = workers
        self._note = note
        self._metric = metric
        self._n_samples = len(self.embeddings[0])
        self._smallest_search = neighbour_count(later_perplexity, self._n_samples)
        self._graphs = {int(self.positions[given]): graph for given, graph in enumerate(graphs) if graph}
        self._widest_search: list[Neighbours] = []
        self._latest_fusion: dict[tuple[str, float], Fusion] = {}

    @property
    def has_searched(self) -> bool:
        return bool(self._widest_search)

    @property
    def n_served_by_graphs(self) -> int:
        """For how many of the given embeddings the neighbours came from a caller's graph."""
        return int(np.isin(self.positions, list(self._graphs)).sum()) if self.has_searched else 0

    def require_feasible(self, settings: SpaceSettings) -> None:
        """Refuse settings whose unified space would not fit in memory or finish."""
        widths = [embedding.shape[1] for embedding in self.embeddings]
        require_feasible(self._n_samples, widths, settings)

    def per_embedding(self, weights: Array) -> Array:
        """From one weight per distinct embedding to one per embedding given. Copies split theirs."""
        return np.asarray((weights / np.bincount(self.positions))[self.positions])

    def in_metric(self, embedding: Array) -> Array:
        """Points whose Euclidean neighbours are the embedding's neighbours in the metric."""
        return directions(rounded(embedding)) if self._metric == "cosine" else embedding

    def neighbours(self, k: int) -> list[Neighbours]:
        """Each sample's k nearest neighbours in each distinct embedding; all others if there are fewer."""
        k = min(k, self._n_samples - 1)
        if not self._widest_search or self._widest_search[0].indices.shape[1] < k:
            width = max(k, self._smallest_search)
            self._drop_graphs_narrower_than(width)

            def search(position: int) -> Neighbours:
                graph = self._graphs.get(position)
                with in_memory(self.embeddings[position]) as embedding:
                    points = self.in_metric(embedding)
                    return neighbours_in_graph(points, graph, width) if graph else nearest_neighbours(points, width)

            self._widest_search = self._workers.map(search, range(len(self.embeddings)), "Neighbours")
        return [found.nearest(k) for found in self._widest_search]

    def consensus(
        self, perplexity: float, voting: Voting | None = None, *, weighting: Weighting | None = None
    ) -> Fusion:
        """A sparse fused graph in which the embeddings have unequal votes, or the weights that `weighting` gives."""
        usable = self._usable_perplexity(SpaceSettings(perplexity))
        fusion = self._fuse_neighbours(usable, voting, weighting)
        self._note_diagnostics(fusion, equal_votes=False)
        return fusion

    def build(self, settings: SpaceSettings) -> UnifiedSpace:
        """The paper's unified space: fusion with equal votes, then t-SNE."""
        perplexity = self._usable_perplexity(settings)
        fusion = self._equal_fusion(settings.method, perplexity)
        layout = run_tsne(fusion.affinities, settings, self._workers)
        weights = self.per_embedding(fusion.weights)
        limit = None if settings.method == "exact" else row_limit(self._n_samples, perplexity)
        return UnifiedSpace(*layout, weights, fusion.affinities, perplexity, limit, fusion.kept_share)

    def _drop_graphs_narrower_than(self, width: int) -> None:
        for position, graph in list(self._graphs.items()):
            if graph.width < width:
                del self._graphs[position]
                self._note(
                    f"unispace did not use {graph.source}, and searched itself: a sample has {graph.width} "
                    f"besides itself, and this ranking needs {width}."
                )

    def _usable_perplexity(self, settings: SpaceSettings) -> float:
        self.require_feasible(settings)
        usable = usable_perplexity(self._n_samples, settings)
        if usable < settings.perplexity:
            self._note(
                f"{self._n_samples} samples are too few for perplexity {settings.perplexity:g}; used {usable:.3g}."
            )
        return usable

    def _equal_fusion(self, method: str, perplexity: float) -> Fusion:
        key = method, perplexity
        if key not in self._latest_fusion:
            self._latest_fusion.clear()  # frees the old graph before the new one is built
            fusion = self._fuse_all_pairs(perplexity) if method == "exact" else self._fuse_neighbours(perplexity)
            self._note_diagnostics(fusion, equal_votes=True)
            self._latest_fusion[key] = fusion
        return self._latest_fusion[key]

    def _fuse_all_pairs(self, perplexity: float) -> Fusion:
        from unispace.embedding.dense_fusion import fuse_all_pairs  # only this method needs scipy.spatial

        embeddings = [self.in_metric(embedding) for embedding in self.embeddings]
        return fuse_all_pairs(embeddings, perplexity, self._workers)

    def _fuse_neighbours(
        self, perplexity: float, voting: Voting | None = None, weighting: Weighting | None = None
    ) -> Fusion:
        neighbours = self.neighbours(neighbour_count(perplexity, self._n_samples))
        self._note_all(diagnostics.tied_neighbours(neighbours, perplexity))
        limit = row_limit(self._n_samples, perplexity)
        return fuse_neighbours(neighbours, perplexity, self._workers, limit, voting, weighting)

    def _note_diagnostics(self, fusion: Fusion, equal_votes: bool) -> None:
        self._note_all(diagnostics.shared_embeddings(len(self.positions), len(self.embeddings)))
        if equal_votes:
            self._note_all(diagnostics.concentrated_weight(fusion.weights))
        self._note_all(diagnostics.unconnected_pieces(fusion.affinities))

    def _note_all(self, notes: Iterable[str]) -> None:
        for note in notes:
            self._note(note)


def unified_space(embeddings: Sequence[Array], settings: SpaceSettings, workers: Workers) -> UnifiedSpace:
    """The paper's unified space: fusion with equal votes, then t-SNE."""
    return SpaceBuilder(embeddings, workers, print, settings.metric).build(settings)
