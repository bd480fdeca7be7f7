"""Several layouts of one unified space: their scores, and Table S4."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

from tests.examples import make_sweep, quiet_rank, save_npz
from tests.experiment import fixtures
from unispace.base.workers import Workers
from unispace.datasets.description import save_truth
from unispace.experiment.config import Scoring
from unispace.experiment.outline import SweepPlan, resolve_scoring
from unispace.experiment.results import LAYOUT_COLUMNS, SWEEP
from unispace.experiment.scoring import DatasetSweeps, score_sweep
from unispace.study.paper_tables import layout_table

RUNS, _ = make_sweep()


def scored(folder, seed, **scoring):
    for kind in ("truth", "batch", "known"):
        save_truth(folder / f"d.{kind}.npz", None)
    plan = SweepPlan(dataset="d", method="m", task="n_clusters", existing=str(save_npz(folder / "runs", RUNS)))
    options = {"approaches": ["unified"], "indices": ["silhouette"], "perplexities": [], "dimensions": []} | scoring
    with Workers(1) as workers:
        sweep = DatasetSweeps("d", folder, None).load(plan)
        return score_sweep(plan, sweep, resolve_scoring(Scoring(**options)), seed, workers)


def test_each_layout_is_the_commands_with_that_seed_and_the_first_is_the_main_one(tmp_path):
    last_seed = 2**32 - 1
    found = scored(tmp_path, last_seed, layouts=2)
    by_seed = found.layouts.pivot(index="run", columns="seed", values="score")
    main = found.scores[found.scores["approach"] == "unified"]
    np.testing.assert_array_equal(by_seed[last_seed], main["score"])
    points = np.asarray(quiet_rank(RUNS, approach="unified", random_state=0).embedding)
    np.testing.assert_allclose(by_seed[0], [silhouette_score(points, labels) for _, labels in RUNS.values()], atol=1e-5)
    assert not np.allclose(by_seed[0], by_seed[last_seed])


@pytest.mark.parametrize("scoring", [{}, {"layouts": 3, "approaches": ["anmi"]}])
def test_there_are_no_further_layouts_by_default_or_without_a_unified_space(scoring, tmp_path):
    layouts = scored(tmp_path, 0, **scoring).layouts
    assert (len(layouts), list(layouts)) == (0, LAYOUT_COLUMNS)


def table_texts(layouts):
    """Table S4 by Davies-Bouldin and the silhouette, for rows that have only the first."""
    layouts = layouts.assign(method="m", task="n_clusters", index="davies_bouldin")
    runs = layouts[[*SWEEP, "run", "setting"]].drop_duplicates()
    outline = fixtures.outline(["first", "unlabelled"], indices=["davies_bouldin", "silhouette"])
    blocks = layout_table(outline, layouts.reindex(columns=LAYOUT_COLUMNS), runs).blocks
    return [[cell.text for cell in cells] for block in blocks for _, cells in block.rows]


def test_the_table_has_the_range_of_the_correlation_and_of_the_choice():
    orders = {0: [3, 2, 1], 1: [3, 1, 2], 2: [3, 2, 1]}  # a low Davies-Bouldin index is good
    rows = [
        {"dataset": dataset, "run": f"k{run}", "setting": f"k{run}", "seed": seed, "score": score, "nmi": nmi[run]}
        for dataset, nmi in {"first": fixtures.NMI, "unlabelled": [np.nan] * 3}.items()
        for seed, order in orders.items()
        for run, score in enumerate(order)
    ]
    texts = table_texts(pd.DataFrame(rows))
    assert texts[0] == ["3", "0.50", "0.83", "1.00", "2", "0.500", "0.900"]
    assert texts[1] == ["3", "n/a", "n/a", "n/a", "2", "n/a", "n/a"]
    assert texts[2] == ["0", "n/a", "n/a", "n/a", "0", "n/a", "n/a"]  # no run has a silhouette


def test_with_repetitions_the_table_chooses_by_each_settings_mean_as_the_ranking_does():
    layout = pd.DataFrame(
        {
            "run": ["erratic_1", "erratic_2", "steady_1", "steady_2"],
            "setting": ["erratic", "erratic", "steady", "steady"],
            "score": [1, 9, 3, 2],
            "nmi": [0.9, 0.1, 0.6, 0.7],
        }
    )
    layouts = pd.concat(layout.assign(dataset="first", seed=seed) for seed in (0, 1))
    assert table_texts(layouts)[0][-3:] == ["1", "0.700", "0.700"]
