import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from unispace import InputError
from unispace.experiment.chosen import chosen_runs
from unispace.quick_sweep import Choices, _command_with_labels, cluster_counts, prepare
from unispace.runs.store import read_run

KINDS = np.arange(120) % 3


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = 8 * np.eye(3, 6)[KINDS] + np.random.default_rng(0).normal(size=(120, 6))
    frame = pd.DataFrame(values).add_prefix("x").rename(index="s{}".format)
    frame.assign(kind=KINDS, day=np.arange(120) // 60).to_csv("my data.csv")


def prepared(out="out", **changes):
    told = []
    config, plan, _ = prepare(Choices(**{"data": "my data.csv", "clusters": "2..4"} | changes), Path(out), told.append)
    return config, plan, "\n".join(told)


def test_clusters_are_a_number_a_list_or_a_range():
    assert [cluster_counts(text) for text in ("7", "5, 3", "2..4,9", "3-4")] == [[7], [3, 5], [2, 3, 4, 9], [3, 4]]
    thinned = cluster_counts("10..1000")
    assert (thinned[0], thinned[-1], len(thinned)) == (10, 1000, 20)


def test_truth_and_batch_columns_stay_out_of_the_features():
    config, plan, told = prepared(truth="kind", batch="day", methods="pca_kmeans,vae_leiden,dec")
    assert "120 samples of 6 features" in told
    assert (len(plan.pools["data"]), config["datasets"][0]["cluster_grid"]) == (3, [2, 3, 4])


def test_one_number_of_clusters_tunes_the_default_grids():
    _, plan, _ = prepared(clusters="3", coordinates="x*", methods="classical,dec")
    assert {(sweep.task, len(sweep.trained) > 2) for sweep in plan.sweeps.values()} == {("hyperparameters", True)}


def test_cheap_runs_share_one_job_and_an_embedding_and_need_no_k():
    _, plan, _ = prepared(clusters=None, coordinates="x*")
    (runs,) = plan.shared_jobs.values()
    assert (len(runs), len({run.pretrained for run in runs})) == (50, 4)
    (runs,) = prepared(coordinates="x*")[1].shared_jobs.values()
    assert {run.recipe.settings["n_clusters"] for run in runs} == {2, 3, 4}


def test_images_of_several_sizes_are_brought_to_one():
    for number in range(8):
        Path(f"photos/{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (40 + number, 50), 20 * number).save(f"photos/{number % 2}/{number}.png")
    assert "8 samples of 32 x 32 pixels" in prepared(data="photos", truth="subfolders", methods="jule")[2]
    with pytest.raises(InputError, match="lies inside the data"):
        prepared(data="photos", out="photos/out")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"clusters": "five"}, "cannot read 'five'"),
        ({"clusters": "1..4"}, "start at 2"),
        ({"clusters": "9..4"}, "goes upwards"),
        ({"clusters": "3,120", "coordinates": "x*"}, "120 clusters need more samples"),
        ({"data": "gone.csv"}, "gone.csv: no such file"),
        ({"truth": "knid"}, "knid"),
        ({"methods": "kmeans"}, "--methods"),
        ({"methods": "jule"}, "JULE needs images"),
        ({"methods": "dec", "clusters": None}, "dec must be told how many clusters"),
        ({"repetitions": 100, "methods": "pca_kmeans,dec"}, "Ask for fewer"),
        ({"repetitions": 100}, "more runs than the limit"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(changes, message):
    with pytest.raises(InputError, match=message):
        prepared(**changes)
    assert not Path("out").exists()


def test_the_command_that_a_page_prints_is_this_one_with_the_labels():
    choices = Choices("my data.csv", "2..4", known="old.csv", image_size=8, transpose=False, anonymous=True)
    assert _command_with_labels(choices, Path("out")) == (
        "unispace sweep 'my data.csv' --clusters 2..4 --known labels.csv --image-size 8 --no-transpose --anonymous "
        "--out out"
    )


def unispace(*arguments, status=0):
    result = subprocess.run([sys.executable, "-m", "unispace", *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def small_sweep(*more, clusters="2..3", status=0):
    arguments = ["--clusters", clusters, "--methods", "pca_kmeans", "--coordinates", "x*", "--out", "out"]
    return unispace("sweep", "my data.csv", *arguments, *more, status=status)


def stored_runs():
    return {file: file.stat().st_mtime_ns for file in Path("out/results/store/runs").rglob("*.npz")}


@pytest.mark.long
def test_a_second_sweep_keeps_what_the_user_made_and_a_failed_one_leaves_the_folder_unfinished():
    small_sweep()
    first_answer = Path("out/samples.csv").read_text()
    ranking = "results/sweep/sweeps/data/pca_kmeans/n_clusters/ranking"
    own = ["samples.csv", "config.yaml", f"{ranking}/samples.csv", f"{ranking}/notes.txt"]
    own += ["results/sweep/figures/study/mine.png"]
    for name in (*own, "results/sweep/tables/table_choices.tex"):
        Path("out", name).write_text(f"my {name}")

    damaged = min(stored_runs())
    damaged.write_bytes(damaged.read_bytes()[:100])
    printed = small_sweep(clusters="2..4", status=2).partition("the sweep is unfinished.")[2]
    assert f"The job score_sweep failed: results/store/runs/data/pca_kmeans/{damaged.name}" in printed
    assert len(printed.splitlines()) < 6
    for folder in ("out", "out/results/sweep"):
        with pytest.raises(InputError, match="is unfinished"):
            chosen_runs(Path(folder))

    damaged.unlink()
    assert "The new one is unispace-samples.csv" in small_sweep(clusters="2..4")
    assert [Path("out", name).read_text() for name in own] == [f"my {name}" for name in own]
    (edited,) = Path("out/results/sweep/tables").glob("table_choices-edited-*.tex")
    assert edited.read_text().startswith("my ")
    assert pd.read_csv("out/unispace-samples.csv")["cluster"].equals(pd.read_csv(StringIO(first_answer))["cluster"])
    assert len(chosen_runs(Path("out"))) == 1
    assert not Path("out/UNFINISHED.txt").exists()


@pytest.mark.long
def test_from_a_table_to_the_chosen_clusters():
    arguments = ["my data.csv", "--clusters", "2..4", "--truth", "kind", "--batch", "day", "--out", "found here"]
    printed = unispace("sweep", *arguments, "--methods", "pca_kmeans", "--repetitions", "2")
    samples = pd.read_csv("found here/samples.csv")
    assert samples["id"].tolist() == [f"s{row}" for row in range(120)]
    assert adjusted_rand_score(KINDS, samples["cluster"]) > 0.9
    ((name, file),) = chosen_runs(Path("found here")).values()
    assert f"{name} ranks first" in printed
    assert adjusted_rand_score(read_run("", str(file)).labels, samples["cluster"]) == 1
    link = "results/sweep/sweeps/data/pca_kmeans/n_clusters/ranking/report.html"
    assert f'href="{link}"' in Path("found here/report.html").read_text("utf-8")
    assert Path("found here", link).is_file()
    assert "\u00b1" in Path("found here/results/sweep/tables/table_settings.md").read_text("utf-8")


@pytest.mark.long
def test_labels_filled_in_are_kept_train_nothing_and_name_the_clusters():
    small_sweep()
    runs = stored_runs()
    asked = pd.read_csv("out/to_label.csv", dtype=str)
    asked.iloc[:, -1] = [f"kind {KINDS[int(name[1:])]}" for name in asked["id"]]
    asked[:20].to_csv("out/to_label.csv", index=False)
    filled_in = Path("out/to_label.csv").read_bytes()
    small_sweep("--known", "out/to_label.csv")
    assert (stored_runs(), Path("out/to_label.csv").read_bytes()) == (runs, filled_in)
    kinds = [f"kind {kind}" for kind in KINDS]
    assert pd.read_csv("out/samples.csv")["class"].tolist() == kinds
    unispace("predict", "out", "my data.csv")
    assert pd.read_csv("predictions.csv")["class"].tolist() == kinds


@pytest.mark.long
def test_the_pages_show_the_data_unless_they_are_anonymous():
    pd.read_csv("my data.csv").assign(id=[f"patient{row}" for row in range(120)]).iloc[:, 1:].to_csv(
        "my data.csv", index=False
    )
    for flags, is_shown in (((), True), (("--anonymous",), False)):
        assert ("contain your samples' ids and values" in small_sweep(*flags)) == is_shown
        assert any("patient7" in page.read_text("utf-8") for page in Path("out").rglob("*.html")) == is_shown


@pytest.mark.long
def test_the_default_sweep_finds_k_and_trains_only_what_is_missing():
    arguments = ["sweep", "my data.csv", "--coordinates", "x*", "--truth", "kind", "--out", "out"]
    printed = unispace(*arguments)
    assert "NMI with the true labels: 1.000" in printed
    assert "Jobs: " in printed
    assert "../report.html" not in Path("out/report.html").read_text("utf-8")
    runs = stored_runs()
    min(runs).unlink()
    unispace(*arguments)
    assert [file for file, written in stored_runs().items() if runs[file] != written] == [min(runs)]
    unispace("predict", "out", "my data.csv")
    assert pd.read_csv("predictions.csv")["cluster"].equals(pd.read_csv("out/samples.csv")["cluster"])
