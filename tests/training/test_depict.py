from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.stats import zscore

from unispace.metrics.agreement import nmi
from unispace.training.images import DepictSettings
from unispace.training.images.agglomeration import acpic, initial_clusters, path_affinity, transitions
from unispace.training.images.depict import Network, _initial_labels, _MeanSquaredError, _scaled
from unispace.training.networks import sharpen


@pytest.mark.parametrize(
    ("side", "statistics"), [(16, (4, 0, 5, 2)), (28, (4, 0, 5, 2)), (32, (4, 2, 5, 2)), (55, (5, 2, 4, 0))]
)
def test_the_papers_image_sizes_give_the_authors_networks(side, statistics):
    network = Network((1, side, side), DepictSettings(n_clusters=7))
    layers = network.conv1, network.conv2
    assert tuple(size[0] for layer in layers for size in (layer.kernel_size, layer.padding)) == statistics
    assert network.embed(torch.zeros(2, 1, side, side)).shape == (2, 7)


def test_only_the_noisy_pass_drops_units():
    network, images = Network((1, 8, 8), DepictSettings(n_clusters=3)), torch.ones(500, 1, 8, 8)
    assert torch.equal(network.embed(images), network.embed(images))
    assert not torch.equal(network.encode(images, noisy=True).code, network.embed(images))
    corrupted = network._corrupt(images, torch.channels_last)
    assert (float(corrupted.mean()), float((corrupted == 0).float().mean())) == pytest.approx((1, 0.1), abs=0.02)


def test_standard_scaling_removes_each_images_brightness_and_contrast():
    random = np.random.default_rng(0)
    images = random.random((20, 3, 8, 8)) ** 6
    lit = (images * random.uniform(0.1, 0.5, (20, 1, 1, 1)) + random.uniform(0, 0.5, (20, 1, 1, 1))).astype(np.float32)
    lit[0] = 0.5
    found = _scaled(lit, DepictSettings(n_clusters=2, image_scaling="standard"), "cpu").flatten(1)
    expected = (zscore(images.reshape(20, -1), axis=1, ddof=1) / 2.5).clip(-1, 1)
    np.testing.assert_allclose(found[1:], expected[1:], atol=1e-5)
    assert not found[0].any()


def test_targets_are_squared_and_balanced():
    expected = np.array([[0.64 / 1.2, 0.04 / 0.8], [0.16 / 1.2, 0.36 / 0.8]])
    found = sharpen(torch.tensor([[0.8, 0.2], [0.4, 0.6]]))
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), rtol=1e-6)


def test_acpic_equals_its_definition_by_matrix_inverses():
    points = torch.randn(70, 2, generator=torch.Generator().manual_seed(0))
    targets, probabilities = transitions(points)
    walk = np.zeros((70, 70))
    np.put_along_axis(walk, targets, probabilities, axis=1)

    def integral(part, whole):
        inside = np.isin(whole, part)
        return inside @ np.linalg.inv(np.eye(len(whole)) - 0.01 * walk[np.ix_(whole, whole)]) @ inside / len(part) ** 2

    def affinity(pair):
        return sum(integral(part, np.concatenate(pair)) - integral(part, part) for part in pair)

    labels = initial_clusters(targets)
    while len(clusters := [np.flatnonzero(labels == label) for label in np.unique(labels)]) > 3:
        best = max(combinations(clusters, 2), key=affinity)
        assert path_affinity(targets, probabilities, *best) == pytest.approx(affinity(best), rel=1e-5)
        labels[best[1]] = labels[best[0][0]]
    assert nmi(acpic(points, 3), labels) == pytest.approx(1)


@pytest.mark.parametrize("initialisation", ["kmeans", "acpic"])
def test_both_initialisations_find_clear_clusters(initialisation):
    truth = np.arange(90) % 3
    codes = torch.eye(3)[truth] + 0.05 * torch.randn(90, 3, generator=torch.Generator().manual_seed(0))
    labels = _initial_labels(codes, DepictSettings(n_clusters=3, initialisation=initialisation), 0)
    assert nmi(labels.numpy(), truth) == pytest.approx(1)


def test_the_mean_squared_error_and_its_gradients_are_torchs():
    pair = [torch.randn(3, 4, 5, generator=torch.Generator().manual_seed(seed), requires_grad=True) for seed in (0, 1)]
    found, expected = 0.1 * _MeanSquaredError.apply(*pair), 0.1 * torch.nn.functional.mse_loss(*pair)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found, pair), torch.autograd.grad(expected, pair))
