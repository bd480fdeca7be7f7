"""What programs and stored files may rely on. Spelled out apart from the code: add to it, and change nothing."""

import inspect
import json

import numpy as np
import pytest
import typer

import unispace
from tests.examples import make_sweep, quiet_rank
from unispace import InputError
from unispace.cli import app
from unispace.datasets.samples import Samples
from unispace.experiment.outline import read_outline
from unispace.runs.loading import SweepLoader
from unispace.training.stages import read_pretrained

RUNS, TRUTH = make_sweep()
SHARED = {"perplexity": 30, "method": "auto", "gradient": "true", "metric": "euclidean", "random_state": 0}
SHARED |= dict.fromkeys(("degrees_of_freedom", "n_jobs"))


def defaults(function):
    return {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}


def test_the_public_names_and_their_arguments():
    assert unispace.__all__ == ["ClusterSearch", "InputError", "Ranking", "UnifiedEmbedding", "UnispaceWarning", "rank"]
    assert (SHARED | {"n_components": 2}).items() <= defaults(unispace.UnifiedEmbedding).items()
    own = {"approach": "auto", "dimension": 2, "pair": (), "common_samples": False}
    own |= dict.fromkeys(("index", "truth", "raw", "out", "dataset", "compare", "assess", "progress"))
    own |= dict.fromkeys(("annotate", "labels", "ids", "coordinates", "encoding", "batch", "covariates", "groups"))
    own |= dict.fromkeys(("landmarks", "neighbours", "known", "show"))
    own |= {"figures": True, "cross": False, "anonymous": False}
    assert (SHARED | own).items() <= defaults(unispace.rank).items()


def test_what_a_ranking_offers():
    promised = """best close_to_best verdict reasons table scores embedding ids settings notes labels samples clusters
        n_clusters n_clusters_range n_clusters_notes consensus confidence explanation methods_text write_to
        plot_space plot_scores plot_tree score to_label classes class_confidence"""
    ranking = quiet_rank(RUNS)
    assert isinstance(ranking, unispace.Ranking)
    assert set(promised.split()) <= set(dir(ranking))


FLAGS = {
    "rank": """--out --truth --raw --approach --index --metric --pair --dataset --common-samples --compare --assess
        --perplexity --dimension --method --gradient --degrees-of-freedom --seed --threads
        --figures --annotate --cross --labels --ids --coordinates --encoding --batch --covariate --landmarks
        --known --show --anonymous""",
    "sweep": """--clusters --out --truth --batch --methods --repetitions --seed --scaling --image-size --ids
        --coordinates --encoding --cores --known --transpose""",
    "predict": "--out --sweep",
}


@pytest.mark.parametrize("command", FLAGS)
def test_the_commands_flags(command):
    flags = {flag for option in typer.main.get_command(app).commands[command].params for flag in option.opts}
    assert set(FLAGS[command].split()) <= flags


def test_run_format_one(tmp_path):
    record = {"format_version": 1, "status": "ok", "reason": "", "hyperparameters": {"lr": 1}, "provenance": {}}
    np.savez(tmp_path / "a.npz", unispace_run=json.dumps(record), embedding=RUNS["r0"][0], labels=TRUTH)
    np.savez(tmp_path / "b.npz", unispace_run=json.dumps(record | {"status": "diverged", "reason": "NaN loss"}))
    good, diverged = SweepLoader().load(tmp_path).runs
    np.testing.assert_array_equal(good.embedding, RUNS["r0"][0])
    assert (good.status, good.hyperparameters, good.labels.tolist()) == ("ok", {"lr": 1}, TRUTH.tolist())
    assert (diverged.status, diverged.reason, diverged.n_clusters) == ("diverged", "NaN loss", None)
    np.savez(tmp_path / "c.npz", unispace_run=json.dumps(record | {"format_version": 99}))
    with pytest.raises(InputError, match=r"c\.npz: has run format 99"):
        SweepLoader().load(tmp_path)


def test_data_format_one(tmp_path):
    arrays = {"data": np.eye(2), "rows": [0, 2], "n_source_rows": 3, "source_ids": list("abc"), "pairs": [[1, 0]]}
    np.savez(tmp_path / "a.npz", format_version=1, **arrays)
    samples = Samples.load(tmp_path / "a.npz")
    assert (samples.data.tolist(), samples.ids.tolist()) == ([[1, 0], [0, 1]], ["a", "c"])
    assert samples.pairs.tolist() == [[1, 0]]
    np.savez(tmp_path / "b.npz", format_version=99, **arrays)
    with pytest.raises(InputError, match=r"b\.npz: has data format 99"):
        Samples.load(tmp_path / "b.npz")


def test_pretrained_format_one(tmp_path):
    for version in (1, 99):
        record = {"format_version": version, "diverged": "", "recipe": {}}
        np.savez(tmp_path / f"{version}.npz", unispace_pretrained=json.dumps(record), layer=[1, 2])
    np.testing.assert_equal(read_pretrained(tmp_path / "1.npz"), {"layer": [1, 2]})
    with pytest.raises(InputError, match=r"99\.npz: has network format 99"):
        read_pretrained(tmp_path / "99.npz")


def test_published_format_one(tmp_path):
    sweep = {"dataset": "d", "method": "m", "task": "n_clusters"}
    manifest = {"experiment": "e", "dataset_titles": {"d": "D"}, "labelled": [], "method_titles": {"m": "M"}}
    manifest |= {"sweeps": [sweep], "scoring": {"perplexity": 5}, "has_supplement": False}
    (tmp_path / "outline.json").write_text(json.dumps(manifest | {"format_version": 1}))
    found = read_outline(tmp_path)
    assert (found.sweeps[0].folder, found.scoring.perplexity) == ("d/m/n_clusters", 5)
    (tmp_path / "outline.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match=r"outline\.json: has results format 99"):
        read_outline(tmp_path)
