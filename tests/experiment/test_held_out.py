import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from unispace.experiment.matchings import held_out_notes, held_out_scores, pair_score
from unispace.experiment.plan import Plan
from unispace.runs.run import Run, Status

CODES = np.random.default_rng(0).normal(size=(60, 3))


def plan_of(**method):
    dataset = {"name": "scene-15", "cluster_grid": [5, 10]}
    return Plan({"experiment": "views", "datasets": [dataset], "methods": [{"name": "pvc", **method}]})


def noisy_run(noise, name):
    second = CODES + noise * np.random.default_rng(1).normal(size=CODES.shape)
    pairs = np.column_stack([np.arange(60), np.arange(60)[::-1]])[:40]
    extras = {"first_codes": CODES, "second_codes": second[::-1], "held_out_pairs": pairs}
    return Run(name, CODES, np.arange(60) % 2, extras=extras, source=f"{name}.npz")


@pytest.mark.parametrize("seed", range(3))
def test_the_pair_score_is_the_mean_area_under_each_rows_roc_curve(seed):
    first, second = np.random.default_rng(seed).integers(3, size=(2, 12, 2))  # with many ties
    areas = [roc_auc_score(np.arange(12) == row, -distances) for row, distances in enumerate(cdist(first, second))]
    assert pair_score(first, second) == pytest.approx(np.mean(areas))


def test_collapsed_codes_score_as_chance():
    assert pair_score(0 * CODES, 0 * CODES) == 0.5


def judged(noises):
    plan = plan_of(settings={"held_out_share": 0.2}, grid={"alignment_weight": [1, 2, 3]})
    (folder,) = plan.held_out_sweeps
    sweep = plan.sweeps[folder]
    planned = sorted(sweep.trained, key=lambda run: (run.setting, run.repetition))
    runs = [noisy_run(noise, run.name) for noise, run in zip(noises, planned, strict=False)]
    return plan.outline, held_out_scores(sweep, [*runs, Run(planned[-1].name, status=Status.DIVERGED)])


@pytest.mark.parametrize(("noises", "is_warned"), [((9, 0.1), False), ((5, 9), True), ((), False)])
def test_a_warning_comes_only_if_all_runs_match_poorly(noises, is_warned):
    outline, scores = judged(noises)
    assert len(scores) == len(noises)
    assert ["one view alone may give better clusters" in note for note in held_out_notes(outline, scores)] == [
        True
    ] * is_warned


@pytest.mark.parametrize(("shares", "is_judged"), [([0.2], True), ([0.1, 0.2], False), ([0, 0.2], False), ([0], False)])
def test_a_sweep_is_judged_only_if_all_its_runs_hold_out_the_same_pairs(shares, is_judged):
    plan = plan_of(grid={"held_out_share": shares, "alignment_weight": [1, 2]})
    assert plan.held_out_sweeps == ["scene-15/pvc/hyperparameters"] * is_judged
