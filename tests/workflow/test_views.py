"""PVC in the workflow, on a user's own views."""

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.workflow.running import snakemake
from unispace.experiment.chosen import chosen_runs

CLASSES = np.arange(120) % 3
CONFIG = """
experiment: views
datasets:
  - {name: own, path: one.csv, second_view: two.csv, labels: "one.csv:kind", n_clusters: 3}
methods:
  - name: pvc
    settings: {widths: [32, 4], batch_size: 20, learning_rate: 0.01, pretraining_epochs: 20, epochs: 3}
    grid: {alignment_weight: [0, 10]}
scoring: {perplexities: [], dimensions: []}
"""


def write_experiment(folder, n_second=120, dataset=(), **changes):
    random = np.random.default_rng(0)
    first, second = (
        pd.DataFrame(4 * random.normal(size=(3, width))[CLASSES] + random.normal(size=(120, width)))
        .add_prefix("x")
        .rename(index="s{}".format)
        for width in (5, 8)
    )
    first.assign(kind=CLASSES).to_csv(folder / "one.csv")
    second.sample(n_second, random_state=0).to_csv(folder / "two.csv")
    config = yaml.safe_load(CONFIG) | changes
    config["datasets"][0].update(dataset)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


def read_matching(folder):
    matching = pd.read_csv(folder / "results/views/matchings/own/pvc/hyperparameters.csv")
    first, second = (matching[view].str[1:].astype(int) for view in ("view_1", "view_2"))
    assert first.tolist() == list(range(120))
    assert (first == second)[matching["known"]].all()
    assert (CLASSES[first] == CLASSES[second]).mean() > 0.85
    assert matching.groupby(CLASSES)["cluster"].agg(lambda part: part.value_counts(normalize=True).max()).min() > 0.85
    return matching


@pytest.mark.long
def test_two_files_and_the_known_pairs_give_the_matching_and_the_clusters(tmp_path):
    write_experiment(tmp_path, n_second=110, dataset={"pairs": "pairs.csv"})
    known = pd.read_csv(tmp_path / "two.csv", index_col=0).index[:40]
    pd.DataFrame({"image": known, "text": known}).to_csv(tmp_path / "pairs.csv", index=False)
    assert "Warning: Data set" not in snakemake(tmp_path, "matchings")
    assert set(read_matching(tmp_path).query("known")["view_1"]) == set(known)


@pytest.mark.long
def test_held_out_pairs_are_scored_and_the_ranking_chooses_the_matching_and_the_predictions(tmp_path):
    (method,) = yaml.safe_load(CONFIG)["methods"]
    method["settings"]["held_out_share"] = 0.3
    write_experiment(tmp_path, methods=[method])
    snakemake(tmp_path, "all", "publish")
    results = tmp_path / "results/views"
    scores = pd.read_csv(results / "held_out.csv", index_col="run")
    assert scores["score"].min() > 0.5
    assert "Pair score" in (results / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "results/published/views/held_out.csv").is_file()
    (best,) = pd.read_csv(results / "choices.csv").dropna(subset="verdict")["run"]
    scores.assign(chosen=(scores.index != best).astype(int)).to_csv(results / "held_out.csv")  # as version 0.1 wrote it
    assert set(read_matching(tmp_path)["run"]) == {best}
    assert chosen_runs(results)["own/pvc/hyperparameters"][0] == best


@pytest.mark.long
def test_a_doubt_about_the_data_is_told_on_the_terminal_and_the_page(tmp_path):
    write_experiment(tmp_path)
    pd.read_csv(tmp_path / "two.csv").assign(year=2024).to_csv(tmp_path / "two.csv", index=False)
    doubt, printed = "Data set own: a typical feature of view 2 spans", snakemake(tmp_path, "all")
    assert f"Warning: {doubt}" in printed
    page = (tmp_path / "results/views/report.html").read_text(encoding="utf-8")
    assert doubt in page
    assert "<td>120</td><td>120</td><td>60</td>" in page


@pytest.mark.long
def test_the_supplements_tables_and_figure_are_built_published_and_rebuilt(tmp_path):
    baselines = {"autoencoder_widths": [8, 2], "autoencoder_epochs": 2, "hidden_widths": [8], "epochs": 2}
    write_experiment(tmp_path, pvc_supplement={"alignment_dataset": "own", "seeds": 1, "baselines": baselines})
    snakemake(tmp_path, "all", "publish", "--cores", "2")
    assert read_matching(tmp_path)["known"].sum() == 60
    published = tmp_path / "results/published/views"
    nmi = pd.read_csv(published / "tables/table_pvc_4.csv", index_col="method")["nmi"]
    assert nmi[["first_view", "second_view", "pvc"]].min() > 0.85
    errors = pd.read_csv(published / "tables/table_pvc_5.csv", index_col="method")["errors"]
    assert errors["with_loss"] < 12
    assert (published / "figures/pvc_permutations.png").is_file()
    assert "Alignment errors" in (tmp_path / "results/views/report.html").read_text(encoding="utf-8")
    snakemake(tmp_path, "published_tables")
    for table in (published / "tables").iterdir():
        assert table.read_bytes() == (tmp_path / "results/rebuilt/views/tables" / table.name).read_bytes()
