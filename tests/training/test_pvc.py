import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from tests.training.running import BOTTOM, CLASSES, TOP, VIEWS, train
from unispace import InputError
from unispace.datasets.views import Views, hide_pairs, hiding_order
from unispace.metrics.agreement import nmi
from unispace.training.multiview import PvcSettings
from unispace.training.multiview.alignment import Schedule
from unispace.training.multiview.pvc import align, carry_over, predict

PUBLISHED = Schedule(30, 10, 0.1)
LONGER = {"widths": [64, 8], "learning_rate": 0.005, "pretraining_epochs": 60, "epochs": 10, "refinement_steps": 10}


def dykstra(distances, schedule):
    """The module step by step as published, with all three corrections, for autograd to differentiate."""
    n, m = distances.shape
    start = torch.where(distances == distances.min(dim=0).values, distances, distances.max())
    plan = torch.eye(m, dtype=distances.dtype)[start.argmin(dim=1)]
    projections = (
        lambda p: p - (p.sum(dim=1, keepdim=True) - 1) / m,
        lambda p: p - (p.sum(dim=0) - n / m) / n,
        torch.relu,
    )
    corrections = [0, 0, 0]
    for _ in range(schedule.steps):
        plan = plan - schedule.step_size * distances
        for _ in range(schedule.sweeps):
            for place, project in enumerate(projections):
                shifted = plan + corrections[place]
                plan = project(shifted)
                corrections[place] = shifted - plan
    return plan


@given(st.integers(2, 9), st.integers(2, 9), st.integers(1, 5), st.integers(1, 4), st.integers(0, 99))
def test_the_module_and_its_gradient_equal_the_unrolled_steps(n, m, steps, sweeps, seed):
    random, schedule = torch.Generator().manual_seed(seed), Schedule(steps, sweeps, 0.1)
    first, second, weights = (
        torch.randn(*shape, generator=random, dtype=torch.float64, requires_grad=True)
        for shape in ((n, 3), (m, 3), (n, m))
    )
    plans = align(first, second, schedule), dykstra((first[:, None] - second).square().sum(dim=2), schedule)
    torch.testing.assert_close(*plans)
    torch.testing.assert_close(*(torch.autograd.grad((plan * weights).sum(), (first, second)) for plan in plans))


@pytest.mark.parametrize("seed", range(3))
def test_the_module_nears_the_hungarian_solution_on_easy_cases(seed):
    random = torch.Generator().manual_seed(seed)
    first = torch.randn(40, 8, generator=random)
    second = (first + 0.1 * torch.randn(40, 8, generator=random))[torch.randperm(40, generator=random)] + 0.7
    distances = torch.cdist(first, second).square()
    best = linear_sum_assignment(distances)[1]
    assert (distances.argmin(dim=1).numpy() != best).any(), "nearest rows alone would do"
    np.testing.assert_array_equal(align(first, second, PUBLISHED).argmax(dim=1), best)
    np.testing.assert_allclose(align(first, second, PUBLISHED._replace(sweeps=500)), np.eye(40)[best], atol=0.02)


def test_its_gradient_teaches_codes_a_matching():
    random = torch.Generator().manual_seed(0)
    first, second = (0.2 * torch.randn(12, 4, generator=random) for _ in range(2))
    second.requires_grad_()
    right = []
    for _ in range(60):
        plan = align(first, second, PUBLISHED)
        right.append(int((plan.argmax(dim=1) == torch.arange(12)).sum()))
        second.data -= 0.03 * torch.autograd.grad((plan - torch.eye(12)).square().sum(), second)[0]
    assert right[-1] >= right[0] + 4


@pytest.mark.parametrize(("alignment_weight", "lowest_mean_nmi"), [(0, 0.65), (10, 0.5)])
def test_it_clusters_real_digits_and_matches_rows_of_the_same_class(alignment_weight, lowest_mean_nmi, tmp_path):
    """Untrained, the NMI is 0.43, and 26% match in class. Over 30 seeds:

    | lambda | NMI: mean, standard deviation, range | matched within their class |
    | 0      | 0.73, 0.05, 0.61 to 0.78             | 84% to 93%                 |
    | 10     | 0.60, 0.07, 0.49 to 0.73             | 87% to 95%                 |
    """
    runs = [train("pvc", tmp_path, seed=seed, alignment_weight=alignment_weight, **LONGER) for seed in range(6)]
    unaligned = np.setdiff1d(range(300), VIEWS.pairs[:, 0])
    assert np.mean([nmi(CLASSES, run.labels) for run in runs]) > lowest_mean_nmi
    for matching in (run.extras["matching"] for run in runs):
        assert (CLASSES[hiding_order(300, 0)[matching]] == CLASSES)[unaligned].mean() > 0.8
        np.testing.assert_array_equal(matching[VIEWS.pairs[:, 0]], VIEWS.pairs[:, 1])
        assert not set(matching[unaligned]) & set(VIEWS.pairs[:, 1])


def test_the_loss_and_the_second_view_both_shape_the_result(tmp_path):
    """The original once built view 2 from view 1's matrix. Views of one width would hide that."""
    views = hide_pairs(TOP[:, :24], BOTTOM, 0.5, seed=0)
    usual = train("pvc", tmp_path, views)
    assert not np.allclose(usual.embedding, train("pvc", tmp_path, views, alignment_weight=0).embedding)
    other = train("pvc", tmp_path, views._replace(second=views.second[:, ::-1].copy()))
    assert not np.allclose(usual.extras["second_codes"], other.extras["second_codes"])


def test_the_hidden_pairing_cannot_leak_in(tmp_path):
    """If the unaligned rows of view 2 are alike, nothing but a leak could find their partners."""
    unaligned = np.setdiff1d(range(300), VIEWS.pairs[:, 0])
    second = BOTTOM.copy()
    second[unaligned] = BOTTOM.mean(axis=0) + 1e-3 * np.random.default_rng(0).normal(size=(150, 24))
    matching = train("pvc", tmp_path, hide_pairs(TOP, second, 0.5, seed=0), **LONGER).extras["matching"]
    assert (hiding_order(300, 0)[matching[unaligned]] == unaligned).sum() <= 5


@pytest.mark.parametrize(("n_first", "n_second"), [(60, 45), (45, 60), (60, 30), (30, 60), (30, 30)])
@pytest.mark.parametrize("rematch", ["unaligned", "all"])
def test_views_may_differ_in_length_or_be_fully_paired(n_first, n_second, rematch, tmp_path):
    views = Views(TOP[:n_first], BOTTOM[:n_second], np.arange(30).repeat(2).reshape(30, 2))
    run = train("pvc", tmp_path, views, rematch=rematch)
    assert (run.status, len(run.labels), len(run.extras["matching"])) == ("ok", n_first, n_first)
    assert run.extras["matching"].max() < n_second


def test_a_pretrained_file_lists_adams_means_then_its_squares_then_its_steps(tmp_path):
    """Stored files have this layout, and training goes on from them."""
    train("pvc", tmp_path)
    with np.load(tmp_path / "pretrained.npz") as saved:
        shapes = [saved[name].shape for name in saved if "coder" in name]
        moments = [saved[f"optimiser.moment{place}"] for place in range(3 * len(shapes))]
    assert [moment.shape for moment in moments] == shapes + shapes + [()] * len(shapes)
    assert moments[0].min() < 0 <= moments[len(shapes)].min()
    assert moments[-1] == 10


def test_pruning_removes_units_without_changing_the_run_and_the_narrow_model_predicts(tmp_path):
    decaying = {"weight_decay": 0.003, "learning_rate": 0.01, "pretraining_epochs": 50, "alignment_weight": 0}
    whole, pruned = (train("pvc", tmp_path, prune_below=limit, **decaying) for limit in (0, 1e-5))
    assert pruned.extras["unispace_curve/training: hidden units"][-1] < 0.9 * 128
    np.testing.assert_allclose(pruned.extras["first_codes"], whole.extras["first_codes"], atol=1e-4)
    weights = {name.removeprefix("unispace_model/"): values for name, values in pruned.extras.items()}
    predicted = predict(TOP, PvcSettings(**pruned.hyperparameters), weights)
    np.testing.assert_allclose(predicted.embedding, pruned.embedding[:, :4], atol=1e-5)


@pytest.mark.parametrize("share_of_zeros", [0, 0.9])
def test_carrying_over_multiplies_by_the_plan_whether_it_is_dense_or_sparse(share_of_zeros):
    random = torch.Generator().manual_seed(0)
    plan, codes = (torch.rand(*shape, generator=random) for shape in ((20, 30), (30, 3)))
    plan[plan < share_of_zeros] = 0
    rows, columns = plan.nonzero(as_tuple=True)
    matched = {"rows": rows, "columns": columns, "weights": plan[rows, columns]}
    torch.testing.assert_close(carry_over(codes, matched, 20), plan @ codes)


def test_held_out_pairs_do_not_shape_the_codes_that_they_judge_and_stay_known(tmp_path):
    run = train("pvc", tmp_path, held_out_share=0.2)
    held_out = run.extras["held_out_pairs"]
    assert len(held_out) == 30
    np.testing.assert_array_equal(run.extras["matching"][held_out[:, 0]], held_out[:, 1])
    pairs = VIEWS.pairs.copy()
    pairs[np.isin(pairs[:, 0], held_out[:, 0]), 1] = held_out[::-1, 1]
    misled = train("pvc", tmp_path, VIEWS._replace(pairs=pairs), held_out_share=0.2)
    for codes in ("first_codes", "second_codes"):
        np.testing.assert_array_equal(misled.extras[codes], run.extras[codes])
    other = train("pvc", tmp_path, seed=1, held_out_share=0.2)
    np.testing.assert_array_equal(other.extras["held_out_pairs"], held_out)


def test_too_few_held_out_pairs_are_refused(tmp_path):
    with pytest.raises(InputError, match="of 150 known pairs is 7, and a run cannot be judged"):
        train("pvc", tmp_path, held_out_share=0.05)


def test_the_log_names_a_view_whose_codes_have_collapsed(tmp_path, caplog):
    train("pvc", tmp_path, VIEWS._replace(second=0 * BOTTOM))
    assert "all rows of view 2 the same code" in caplog.text
    assert "of view 1" not in caplog.text


def test_one_view_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs two views"):
        train("pvc", tmp_path, TOP)


def test_a_matching_too_large_for_the_memory_is_refused_before_the_training(tmp_path, monkeypatch):
    monkeypatch.setattr("unispace.base.limits.memory_limit", lambda: 1e5)
    with pytest.raises(InputError, match="PVC's matching needs about"):
        train("pvc", tmp_path, checkpoint_seconds=0)
    assert not (tmp_path / "training.checkpoint").exists()


def test_a_preset_fills_in_what_is_not_set_and_survives_a_recipe():
    settings = PvcSettings(n_clusters=15, preset="scene-15", batch_size=128)
    again = PvcSettings(**settings.changes())
    assert (again.widths, again.alignment_weight, again.batch_size) == ([2048, 1024, 512, 128], 100, 128)


@pytest.mark.parametrize("model", ["first_view", "second_view", "cca", "kcca", "dcca", "dccae"])
def test_every_baseline_finds_the_classes_when_the_rows_are_aligned(model, tmp_path):
    random = np.random.default_rng(0)
    first, second = (3 * random.normal(size=(4, width))[CLASSES] + random.normal(size=(300, width)) for width in (9, 7))
    run = train("two_view_baseline", tmp_path, hide_pairs(first, second, 0.98, seed=0), model=model, epochs=20)
    assert nmi(CLASSES, run.labels) > 0.85
    assert sorted(run.extras["matching"]) == list(range(300))
