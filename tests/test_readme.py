"""The README's examples, word for word. Those that install are in cli/test_install.py."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from tests.manual import ROOT, examples, run_in_shell


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("results", ".snakemake"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_example_has_a_test():
    assert re.findall(r"^```(\w+)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE) == [
        *("sh", "sh", "text", "python", "sh", "sh", "sh", "sh", "sh")
    ]


def test_the_first_commands_set_up_and_then_run_the_demo_and_the_tests(tmp_path):
    for name in ("Makefile", "pyproject.toml", "envs"):
        (tmp_path / name).symlink_to(ROOT / name)
    (script,) = examples("README.md", "unispace", "sh")
    planned = run_in_shell(script, tmp_path, MAKEFLAGS="n")
    assert re.search(r"(?s)-m venv \.venv.*pip install.*snakemake --cores all.*pytest", planned)


@pytest.mark.filterwarnings("ignore::unispace.UnispaceWarning")
def test_ranking_a_folder_of_csv_files_from_the_shell_and_from_python(clone):
    (script,), (shown,), (program,) = (
        examples("README.md", "Rank your own runs", kind) for kind in ("sh", "text", "python")
    )
    printed = run_in_shell(script, clone)
    # The two best are close, so either may lead on another processor.
    leaders = r"(?:Best run|as good): (\w+)"
    assert sorted(re.findall(leaders, printed)) == sorted(re.findall(leaders, shown)) == ["width32_k10", "width8_k10"]
    assert (clone / "unispace-results/report.html").is_file()
    (labelling,) = examples("README.md", "Label a few samples", "sh")
    first, second = labelling.splitlines()
    assert first.partition("#")[0].strip() in script
    sheet = pd.read_csv("unispace-results/to_label.csv")
    sheet.assign(label=np.load("example-digits.npy")[sheet["id"]]).to_csv("unispace-results/to_label.csv", index=False)
    assert "With 50 known labels of 10 classes" in run_in_shell(second, clone)
    names = {}
    exec(program, names)
    assert f"Best run: {names['result'].best}\n" in printed


@pytest.mark.long
def test_the_tutorial_ends_with_a_digit_for_every_image(clone):
    for heading in ("Rank the runs", "Label a few samples"):
        for program in examples("docs/tutorial.md", heading, "python"):
            exec(program, {})
        (script,) = examples("docs/tutorial.md", heading, "sh")
        printed = run_in_shell(script, clone)
    assert "With 50 known labels of 10 classes" in printed
    assert (pd.read_csv("unispace-results/samples.csv")["class"] == np.load("example-digits.npy")).mean() > 0.9


@pytest.mark.long
def test_from_a_table_to_labels_for_new_samples(clone):
    points, kinds = make_blobs(240, n_features=8, centers=5, random_state=0)
    table = pd.DataFrame(points).add_prefix("x")
    table[:200].to_csv("data.csv", index=False)
    table[200:].to_csv("new.csv", index=False)
    script, _ = examples("README.md", "From data to an answer", "sh")
    run_in_shell(script, clone)
    labels = [pd.read_csv(file)["cluster"] for file in ("found/samples.csv", "predictions.csv")]
    assert adjusted_rand_score(kinds, pd.concat(labels)) > 0.95


@pytest.mark.long
def test_a_custom_trainer(clone):
    _, script = examples("README.md", "From data to an answer", "sh")
    run_in_shell(script, clone)
    results = clone / "examples/custom_trainer/results/custom"
    runs, choices = (pd.read_csv(results / f"{name}.csv") for name in ("runs", "choices"))
    assert runs["run"].tolist() == ["width=2", "width=8", "width=16", "n_clusters=5", "n_clusters=10"]
    assert runs["n_clusters"].tolist() == [10, 10, 10, 5, 10]
    chosen = choices.query("approach == 'concordance'").set_index("task")
    assert chosen.loc["hyperparameters", "run"] in ("width=8", "width=16")
    assert (results / "report.html").is_file()
