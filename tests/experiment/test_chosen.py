import json

import pandas as pd
import pytest

from unispace import InputError
from unispace.experiment.chosen import Outcome, chosen_runs, ranking_folder
from unispace.experiment.outline import OUTCOME_FILE
from unispace.io.files import write_text

KEY = "d/m/n_clusters"


@pytest.fixture
def results(tmp_path):
    """As a release without outcomes wrote it."""
    folder = tmp_path / "results/e"
    runs = pd.DataFrame({"dataset": "d", "method": "m", "task": "n_clusters", "run": ["a", "b"]})
    write_text(folder / "runs.csv", runs.assign(file=["a.npz", "b.npz"]).to_csv(index=False))
    write_text(folder / "choices.csv", runs.assign(verdict=["", "sound"]).to_csv(index=False))
    return folder


def show(results, best):
    write_text(results / "sweeps" / KEY / OUTCOME_FILE, json.dumps(Outcome({"best": best}, [])._asdict()))


def test_the_chosen_run_has_the_verdict(results, tmp_path):
    assert chosen_runs(results) == {KEY: ("b", tmp_path / "b.npz")}
    assert ranking_folder(results, KEY) == results / "sweeps" / KEY / "ranking"


def test_an_experiment_that_stopped_between_a_new_ranking_and_its_tables_is_unfinished(results):
    show(results, "a")
    with pytest.raises(InputError, match="is unfinished"):
        chosen_runs(results)
