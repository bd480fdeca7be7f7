"""LMSC, MvC-DMF, SwMC, BMVC and AE²-Nets, each against its own mathematics."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import linalg, optimize, sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.spatial.distance import cdist

from tests.training.running import BOTTOM, CLASSES, TOP, train
from unispace import InputError
from unispace.datasets.views import Views, hide_pairs
from unispace.metrics.agreement import nmi
from unispace.training import TRAINERS
from unispace.training.checkpoints import Checkpoints, Curves
from unispace.training.contract import Context
from unispace.training.multiview.ae2_nets import Degradation, fit_latent
from unispace.training.multiview.bmvc import Hashing, anchor_features, binary_kmeans
from unispace.training.multiview.dmf import improve, pretrain_layers, view_weights
from unispace.training.multiview.lmsc import Solver
from unispace.training.multiview.spectral import laplacian_vectors
from unispace.training.multiview.swmc import learn_graph, neighbour_graph, project_onto_simplex

METHODS = ["lmsc", "mvc_dmf", "swmc", "bmvc", "ae2_nets"]
HALVES = [TOP[:150], BOTTOM[:150]]
LONGER = {
    "lmsc": {"iterations": 100},
    "mvc_dmf": {"iterations": 20},
    "swmc": {"iterations": 3},
    "bmvc": {"bits": 128},
    "ae2_nets": {"widths": [32], "latent_dimension": 8, "network_learning_rate": 0.02, "epochs": 10},
}


def settings_of(trainer, **changes):
    return TRAINERS[trainer].settings(n_clusters=4, **changes)


def new_context():
    curves = Curves()
    return Context(0, "cpu", Checkpoints(Path("absent.checkpoint"), math.inf, curves), curves, {})


def aligned(first, second):
    return hide_pairs(first, second, 1, seed=0)


@pytest.mark.parametrize("trainer", METHODS)
def test_it_recovers_clean_classes(trainer, tmp_path):
    random = np.random.default_rng(0)
    first, second = (5 * random.normal(size=(4, width))[CLASSES] + random.normal(size=(300, width)) for width in (9, 7))
    run = train(trainer, tmp_path, aligned(first, second), **LONGER[trainer])
    assert nmi(CLASSES, run.labels) > 0.95


# Not SwMC, in whose graph half of the links of each confused pair cross between its classes.
@pytest.mark.parametrize("trainer", [name for name in METHODS if name != "swmc"])
def test_it_recovers_classes_that_only_both_views_together_tell_apart(trainer, tmp_path):
    """View 1 confuses classes 0 and 1, and view 2 classes 2 and 3. Either alone has an NMI of at most 0.86."""
    random = np.random.default_rng(0)
    groups = np.maximum(CLASSES, 1) - 1, np.minimum(CLASSES, 2)
    first, second = (np.eye(3).repeat(4, axis=1)[group] + 0.1 * random.normal(size=(300, 12)) for group in groups)
    run = train(trainer, tmp_path, aligned(first, second), **LONGER[trainer])
    assert nmi(CLASSES, run.labels) > 0.95


@pytest.mark.parametrize("trainer", METHODS)
def test_it_shares_the_matching_of_the_other_baselines_and_refuses_views_of_unequal_length(trainer, tmp_path):
    assert TRAINERS[trainer].pretrained_by == "two_view_baseline"
    with pytest.raises(InputError, match="both views need the same number"):
        train(trainer, tmp_path, Views(TOP[:40], BOTTOM[:30], np.arange(20).repeat(2).reshape(20, 2)))


@pytest.mark.parametrize("trainer", METHODS)
@pytest.mark.parametrize("case", ["few rows", "a blank view", "one feature", "copies"])
def test_odd_views_give_a_run(trainer, case, tmp_path):
    views = {
        "few rows": (TOP[:6], BOTTOM[:6]),
        "a blank view": (TOP[:40], 0 * BOTTOM[:40]),
        "one feature": (TOP[:40, 20:21], BOTTOM[:40, 4:5]),
        "copies": (TOP[:5].repeat(12, axis=0), BOTTOM[:5].repeat(12, axis=0)),
    }[case]
    run = train(trainer, tmp_path, aligned(*views))
    assert len(run.labels) == len(views[0])
    assert np.isfinite(run.embedding).all()


def dense_lmsc(x, h, weight, steps):
    """The method with n x n matrices, a general Sylvester solver and a full SVD."""
    n, mu = x.shape[1], 1e-4
    z, y_z, e_x, y_x, e_h, y_h = (np.zeros(shape) for shape in [(n, n)] * 2 + [x.shape] * 2 + [h.shape] * 2)
    for _ in range(steps):
        target, m = x - e_x + y_x / mu, np.eye(n) - z
        u, _, vt = np.linalg.svd(target @ h.T, full_matrices=False)
        p = u @ vt
        h = linalg.solve_sylvester(p.T @ p, m @ m.T, p.T @ target + (e_h - y_h / mu) @ m.T)
        u, values, vt = np.linalg.svd(z - y_z / mu)
        j = u * np.maximum(values - weight / mu, 0) @ vt
        z = np.linalg.solve(h.T @ h + np.eye(n), j + y_z / mu + h.T @ (h - e_h + y_h / mu))
        gaps = np.vstack([x - p @ h + y_x / mu, h - h @ z + y_h / mu])
        e_x, e_h = np.split(gaps * np.maximum(1 - 1 / (mu * np.linalg.norm(gaps, axis=0)), 0), [len(x)])
        y_x, y_h, y_z = y_x + mu * (x - p @ h - e_x), y_h + mu * (h - h @ z - e_h), y_z + mu * (j - z)
        mu *= 1.2
    return h, z


def lmsc_problem(seed):
    random = np.random.default_rng(seed)
    data = random.normal(size=(9, 3)) @ random.normal(size=(3, 30)) + 0.1 * random.normal(size=(9, 30))
    return data, random.random((4, 30))


@pytest.mark.parametrize("seed", range(3))
def test_lmscs_thin_factors_follow_the_dense_method(seed):
    data, start = lmsc_problem(seed)
    solver = Solver(data, start, 0.1)
    for _ in range(60):
        solver.step()
    latent, coefficients = dense_lmsc(data, start, 0.1, 60)
    np.testing.assert_allclose(solver.latent, latent, atol=1e-5)
    np.testing.assert_allclose(solver.coefficients.after(np.eye(30)), coefficients, atol=1e-5)


def test_lmscs_update_of_h_leaves_no_gradient_in_the_lagrangian():
    """Autograd knows nothing of our derivation, so a wrong sign would show."""
    data, start = lmsc_problem(0)
    solver = Solver(data, start, 0.1)
    for _ in range(55):
        solver.step()
    solver._update_latent()
    assert np.abs(solver.latent_error).max() > 1e-4
    h = torch.tensor(solver.latent, requires_grad=True)
    gaps = (
        torch.tensor(data - solver.data_error) - torch.tensor(solver.projection) @ h,
        h - h @ torch.tensor(solver.coefficients.after(np.eye(30))) - torch.tensor(solver.latent_error),
    )
    for gap, multiplier in zip(gaps, (solver._data_multiplier, solver._latent_multiplier), strict=True):
        (gap * (torch.tensor(multiplier) + solver._penalty / 2 * gap)).sum().backward()
    assert h.grad.abs().max() < 1e-9


def test_lmsc_meets_its_constraints_far_below_the_objective_of_explaining_nothing():
    data, start = lmsc_problem(1)
    solver = Solver(data, start, 0.1)
    for _ in range(130):
        solver.step()
    h, p, z = solver.latent, solver.projection, solver.coefficients.after(np.eye(30))
    np.testing.assert_allclose(p.T @ p, np.eye(4), atol=1e-9)
    np.testing.assert_allclose(p @ h + solver.data_error, data, atol=1e-5)
    np.testing.assert_allclose(h @ z + solver.latent_error, h, atol=1e-5)
    errors = np.linalg.norm(np.vstack([data - p @ h, h - h @ z]), axis=0).sum()
    assert solver.objective() == pytest.approx(errors + 0.1 * np.linalg.norm(z, "nuc"), rel=1e-3)
    assert solver.objective() < 0.1 * np.linalg.norm(data, axis=0).sum()


def test_lmsc_refuses_rows_whose_affinities_cannot_fit(tmp_path, monkeypatch):
    monkeypatch.setattr("unispace.base.limits.memory_limit", lambda: 5e5)
    with pytest.raises(InputError, match="LMSC on 300 rows needs about"):
        train("lmsc", tmp_path)


def test_dmfs_updates_lower_the_cost_and_keep_the_shared_factor_nonnegative():
    views, shared = pretrain_layers(HALVES, settings_of("mvc_dmf", layers=[12, 6], graph_weight=0.1), seed=0)
    weights = np.array([0.3, 0.7])

    def cost(view):
        misfit = view.data - view.bases[0] @ view.bases[1] @ shared
        return np.sum(misfit**2) + np.sum(view.graph.toarray() * cdist(shared.T, shared.T, "sqeuclidean")) / 2

    totals = []
    for _ in range(15):
        assert [view.cost(shared) for view in views] == pytest.approx([cost(view) for view in views])
        totals.append(weights @ [cost(view) for view in views])
        shared = improve(views, shared, weights)
        assert shared.min() >= 0
    assert (np.diff(totals) < 0).all()


@pytest.mark.parametrize("exponent", [1.5, 5])
def test_the_views_weights_are_those_that_a_general_solver_finds(exponent):
    costs = np.array([3.0, 1.0])
    best = optimize.minimize_scalar(lambda w: np.array([w, 1 - w]) ** exponent @ costs, bounds=(0, 1)).x
    np.testing.assert_allclose(view_weights(costs, exponent), [best, 1 - best], atol=1e-4)


@pytest.mark.parametrize(
    ("trainer", "changes"),
    [("mvc_dmf", {"weight_exponent": 2, "iterations": 10}), ("bmvc", {}), ("swmc", {"iterations": 5})],
)
def test_the_objective_falls(trainer, changes, tmp_path):
    objective = train(trainer, tmp_path, aligned(*HALVES), **changes).extras["unispace_curve/training: objective"]
    assert objective[-1] < objective[0]
    assert (np.diff(objective) <= 1e-9).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_projection_onto_the_simplex_is_the_one_that_bisection_finds(seed):
    row = np.random.default_rng(seed).normal(size=7)
    threshold = optimize.brentq(lambda t: np.maximum(row - t, 0).sum() - 1, -10, 10)
    found = project_onto_simplex(np.append(row, -np.inf)[None])[0]
    np.testing.assert_allclose(found, [*np.maximum(row - threshold, 0), 0], atol=1e-9)


@pytest.mark.parametrize("sizes", [(450,), (420, 20, 20)])
def test_the_laplacians_vectors_have_its_smallest_eigenvalues_even_if_they_repeat(sizes):
    random = np.random.default_rng(0)
    graph = sparse.csr_array(sparse.block_diag([neighbour_graph(random.random((n, 2)), 8) for n in sizes]))
    graph = graph + graph.T
    matrix = laplacian(graph.toarray())
    vectors = laplacian_vectors(graph, 5)
    np.testing.assert_allclose(vectors.T @ matrix @ vectors, np.diag(linalg.eigvalsh(matrix)[:5]), atol=1e-6)


def test_swmcs_graph_has_k_components_and_rows_that_sum_to_one_and_noise_gets_the_least_weight():
    noise = np.random.default_rng(0).random((150, 5))
    graphs = [neighbour_graph(view, 10) for view in (*HALVES, noise)]
    graph, weights = learn_graph(graphs, settings_of("swmc"), new_context())
    assert connected_components(graph, directed=False)[0] == 4
    np.testing.assert_allclose(graph.sum(axis=1), 1)
    assert graph.min() >= 0
    assert weights.argmin() == 2


def test_bmvcs_map_minimises_its_cost():
    random = np.random.default_rng(0)
    codes = random.choice([-1.0, 1.0], size=(150, 2))
    features = anchor_features(HALVES[0], np.arange(4))
    hashing = Hashing(features, settings_of("bmvc", ridge=0.5, variance_weight=0.3))
    hashing.fit(codes)

    def cost(values):
        output = features @ values.reshape(4, 2)
        return np.sum((codes - output) ** 2) + 0.5 * values @ values - 0.3 * np.sum(output**2)

    best = optimize.minimize(cost, np.zeros(8))
    np.testing.assert_allclose(hashing.map.ravel(), best.x, atol=1e-4)
    assert hashing.cost(codes) == pytest.approx(best.fun)


def test_bmvcs_centres_are_binary_majorities_and_its_rows_go_to_the_nearest():
    random = np.random.default_rng(0)
    originals = random.choice([-1.0, 1.0], size=(4, 40))
    codes = originals[CLASSES] * random.choice([-1, 1], p=[0.2, 0.8], size=(300, 40))
    start = codes[:4]
    centres, labels = binary_kmeans(codes, start, cdist(codes, start, "hamming").argmin(axis=1))
    np.testing.assert_array_equal(centres, originals)
    np.testing.assert_array_equal(labels, cdist(codes, originals, "hamming").argmin(axis=1))


def test_ae2s_gradient_is_autograds_and_leads_to_latent_vectors_that_make_the_codes():
    torch.manual_seed(0)
    settings = settings_of("ae2_nets", widths=[6], latent_dimension=3, degradation_weight=2.5)
    degradation = Degradation(2, settings)
    codes = degradation.layer(torch.randn(10, 3)).sigmoid().detach()
    latent = torch.rand(10, 3, requires_grad=True)
    loss = degradation.loss(latent, codes)
    torch.testing.assert_close(degradation.latent_gradient(latent, codes), torch.autograd.grad(loss, latent)[0])
    assert degradation.loss(fit_latent(latent.detach(), codes, degradation, settings), codes) < 0.02 * loss


def test_ae2s_loss_falls_in_both_phases(tmp_path):
    curves = train("ae2_nets", tmp_path, aligned(TOP, BOTTOM), pretraining_epochs=4, epochs=4).extras
    for phase in ("pretraining", "training"):
        assert (np.diff(curves[f"unispace_curve/{phase}: loss"]) < 0).all()
