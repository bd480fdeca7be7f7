from itertools import combinations, permutations

import numpy as np
import pytest
import torch

from unispace.training.images import JuleSettings
from unispace.training.images.agglomeration import (
    Agglomeration,
    initial_clusters,
    merge_period,
    nearest_neighbours,
    sample_graph,
)
from unispace.training.images.jule import Network, sample_triplets, triplet_loss


@pytest.mark.parametrize(
    ("shape", "flat_size"),
    [
        ((1, 16, 16), 1800),
        ((1, 28, 28), 3200),
        ((3, 32, 32), 1250),
        ((1, 112, 92), 8400),
        ((3, 128, 128), 1250),
        ((3, 55, 55), 9800),
    ],
)
def test_the_papers_image_sizes_give_the_authors_networks(shape, flat_size):
    network = Network(shape, JuleSettings(n_clusters=2))
    assert network.projection.weight.shape == (160, flat_size)
    torch.testing.assert_close(network(torch.rand(2, *shape)).norm(dim=1), torch.ones(2))


def dense_trips(graph, labels, n_clusters):
    trips = np.zeros((n_clusters, n_clusters))
    for a in np.unique(labels):
        trips[a] = np.bincount(labels, graph[labels == a].sum(axis=0) * graph[:, labels == a].sum(axis=1), n_clusters)
    return trips


@pytest.mark.parametrize("mode", ["fast", "exact"])
def test_sparse_merging_makes_the_choices_of_the_dense_algorithm(mode):
    points = torch.randn(420, 3, generator=torch.Generator().manual_seed(0))
    graph, labels = sample_graph(points, 20), initial_clusters(nearest_neighbours(points, 1)[0])
    clusters, dense, width = (
        Agglomeration(graph, labels, JuleSettings(n_clusters=2, merge_update=mode)),
        graph.toarray(),
        labels.max() + 1,
    )
    assert width > 105
    trips = dense_trips(dense, labels, width)
    a, b = 0, next(iter(clusters.trips[0]))
    assert trips[a, b] == pytest.approx((dense[labels == a][:, labels == b] @ dense[labels == b][:, labels == a]).sum())
    for alive in range(width, 5, -1):
        scaled = trips / np.maximum(np.bincount(labels, minlength=width), 1)[:, None] ** 2
        affinities = np.triu(scaled + scaled.T, 1)
        top = -np.sort(-affinities, axis=0)[:5]
        wide = (alive if mode == "fast" else width) > 100
        gone = (top[0] + wide * (top[0] - top[1:]).sum(axis=0) / 4).argmax()
        kept = affinities[:, gone].argmax()
        assert clusters.best_pair() == (kept, gone)
        clusters.merge(kept, gone)
        labels = np.where(labels == gone, kept, labels)
        trips[kept] += trips[gone]
        trips[:, kept] += trips[:, gone]
        trips[gone] = trips[:, gone] = 0
        if mode == "exact":
            trips = dense_trips(dense, labels, width)


def test_unlinked_clusters_merge_by_their_centroids():
    points = (torch.tensor([0.0, 10, 100]).repeat_interleave(30) + torch.linspace(0, 1, 90))[:, None]
    labels = merge_period(points, sample_graph(points, 5), np.arange(90) // 30, JuleSettings(n_clusters=2))
    assert labels.tolist() == [0] * 60 + [1] * 30


def test_triplets_cover_every_pair_with_distinct_negatives_and_give_the_hinge_loss():
    torch.manual_seed(0)
    labels, embedding = torch.arange(12) % 4, torch.randn(12, 3)
    anchors, positives, negatives = triplets = sample_triplets(labels, 20)
    pairs = [(a, p) for a, p in combinations(range(12), 2) if labels[a] == labels[p]]
    assert list(zip(anchors.tolist(), positives.tolist(), strict=True)) == pairs
    assert negatives.shape == (12, 3)
    assert (labels[negatives] != labels[anchors, None]).all()
    assert all(first != second for row in negatives.tolist() for first, second in permutations(row, 2))
    squared = torch.cdist(embedding, embedding).square()
    hinges = [
        max(0, squared[a, p] - squared[a, n] + 0.2) for (a, p), row in zip(pairs, negatives, strict=True) for n in row
    ]
    assert triplet_loss(embedding, triplets, JuleSettings(n_clusters=2)) == pytest.approx(np.mean(hinges), rel=1e-4)
    assert sample_triplets(torch.arange(5), 20) is None
    assert sample_triplets(torch.zeros(5), 20) is None
