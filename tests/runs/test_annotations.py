"""Truth, batch, covariates, groups and the user's own cluster names."""

import numpy as np
import pandas as pd
import pytest

from tests.examples import make_sweep
from unispace import InputError
from unispace.base.arrays import NOISE, UNLABELLED
from unispace.io.options import ReadOptions
from unispace.runs.loading import SweepLoader

RUNS, TRUTH = make_sweep(n=30)
EMBEDDING = RUNS["r0"][0]
IDS = [f"cell-{row}" for row in range(30)]
TYPES = np.array(["T", "B", "NK"], dtype=object)[TRUTH]
WITH_IDS = {name: (pd.DataFrame(z, index=IDS), pd.Series(y, index=IDS)) for name, (z, y) in RUNS.items()}


@pytest.mark.parametrize("names", [[10, 2, 7], ["10", "2", "7"], ["b", "007", "a"]])
def test_cluster_names_come_back_as_they_were_given(names):
    labels = [names[label] for label in TRUTH]
    run = SweepLoader().load({"a": (EMBEDDING, [-1, *labels[1:]])}).runs[0]
    assert run.labels[0] == NOISE
    assert run.cluster_names[run.labels[1:]].tolist() == labels[1:]


@pytest.mark.parametrize("gap", [None, np.nan, "", -1])
def test_gaps_in_the_truth_are_unlabelled(gap):
    sweep = SweepLoader().load(RUNS, truth=[gap, *TYPES[1:]])
    assert np.flatnonzero(sweep.truth == UNLABELLED).tolist() == [0]
    assert sweep.covariates["truth"][1:].tolist() == TYPES[1:].tolist()
    assert pd.isna(sweep.covariates["truth"][0])


def test_minus_one_and_one_are_two_classes():
    assert set(SweepLoader().load(RUNS, truth=[-1, 1] * 15).truth) == {0, 1}


def test_a_truth_that_lacks_and_adds_samples_leaves_the_runs_alone():
    truth = pd.Series([*TYPES[2:], "X"], index=[*IDS[2:], "stranger"])[::-1]
    sweep = SweepLoader(common_samples=True).load(WITH_IDS, truth=truth)
    assert sweep.ids.tolist() == IDS
    assert sweep.covariates["truth"][2:].tolist() == TYPES[2:].tolist()
    assert np.unique(sweep.truth).tolist() == [UNLABELLED, 0, 1, 2]
    assert "lacks 2 of the 30 samples" in sweep.notes[0]


def test_batch_and_covariates_are_aligned_by_id(tmp_path):
    meta = pd.DataFrame({"donor": [5, 9] * 15, "depth": np.arange(30) / 2, "type": TYPES}, index=IDS)
    meta[::-1].to_csv(tmp_path / "meta.csv")
    for covariates in (meta[::-1], [tmp_path / "meta.csv"], dict(meta)):
        sweep = SweepLoader().load(WITH_IDS, batch=f"{tmp_path}/meta.csv:donor", covariates=covariates)
        assert sweep.batch.tolist() == [0, 1] * 15
        assert sweep.covariates.to_dict("list") == {"batch": [5, 9] * 15} | meta.to_dict("list")


def test_a_gap_in_the_batch_is_refused():
    with pytest.raises(InputError, match="no batch for 1 of 30 samples, first for 'cell-1'"):
        SweepLoader().load(WITH_IDS, batch=["a", None, *"ab" * 14])


def test_groups():
    sweep = SweepLoader().load(RUNS, groups={"r0": "vae", "r1": "vae", "r2": "pca"})
    assert [run.group for run in sweep.runs] == ["vae", "vae", "pca", None]
    with pytest.raises(InputError, match="groups names 'r9'"):
        SweepLoader().load(RUNS, groups={"r9": "vae"})


def test_named_columns_are_used_and_shown(tmp_path):
    table = pd.DataFrame(EMBEDDING).add_prefix("PC_").assign(donor=[5, 9] * 15, mine=TYPES, key=IDS)
    for name in "ab":
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    loader = SweepLoader(options=ReadOptions(labels="mine", ids="key"))
    sweep = loader.load(sorted(tmp_path.iterdir()), batch=f"{tmp_path}/a.csv:donor")
    assert (
        sweep.read_as[0] == "2 runs read as: ids = key; coordinates = PC_0 .. PC_4; partition = mine; ignored = donor"
    )


@pytest.mark.parametrize("truth", ["r1.npz:y_true", "r1.npz:labels", "r1.npz", "meta.csv:label", "meta.csv"])
def test_a_truth_among_the_runs_changes_none_of_them(tmp_path, truth):
    for name, (embedding, labels) in RUNS.items():
        np.savez(tmp_path / name, embedding=embedding, labels=labels, y_true=TRUTH)
    pd.DataFrame({"label": TYPES}).to_csv(tmp_path / "meta.csv")
    sweep = SweepLoader().load(tmp_path, truth=f"{tmp_path}/{truth}")
    assert [run.name for run in sweep.runs] == list(RUNS)
    assert [run.cluster_names[run.labels].tolist() for run in sweep.runs] == [y.tolist() for _, y in RUNS.values()]


def test_labels_that_are_named_as_the_truth_are_not_ranked(tmp_path):
    np.savez(tmp_path / "a.npz", embedding=EMBEDDING, labels=TRUTH, y_pred=RUNS["r3"][1])
    assert "partition = y_pred" in SweepLoader().load(tmp_path, truth=f"{tmp_path}/a.npz:labels").read_as[0]
    (tmp_path / "runs/a").mkdir(parents=True)
    for name, values in {"embedding": EMBEDDING, "labels": TRUTH, "y_pred": RUNS["r3"][1]}.items():
        np.save(tmp_path / "runs/a" / name, values)
    with pytest.raises(InputError, match="--labels y_pred"):
        SweepLoader().load(tmp_path / "runs")
    for loader, truth in ((SweepLoader(options=ReadOptions("y_pred")), None), (SweepLoader(), "runs/a/labels.npy")):
        (run,) = loader.load(tmp_path / "runs", truth=truth and tmp_path / truth).runs
        assert run.cluster_names[run.labels].tolist() == RUNS["r3"][1].tolist()


@pytest.mark.parametrize("gap", ["", '""', "NA", "#N/A"])
def test_gaps_in_a_file_of_one_column(tmp_path, gap):
    (tmp_path / "truth.csv").write_text("\n".join(["cell_type", gap, *TYPES[1:-1], gap, ""]))
    sweep = SweepLoader().load(RUNS, truth=tmp_path / "truth.csv")
    assert np.flatnonzero(sweep.truth == UNLABELLED).tolist() == [0, 29]
    assert sweep.covariates["truth"][1:-1].tolist() == TYPES[1:-1].tolist()


def test_the_requested_number_of_clusters_comes_from_the_names():
    sweep = SweepLoader().load({"K5_lr0.1": RUNS["r0"], "K10_lr0.1": RUNS["r1"]})
    assert [run.requested_clusters for run in sweep.runs] == [5, 10]


@pytest.mark.parametrize(("holder", "ranked"), [("meta.csv", "cluster"), ("runs/a.csv", "leiden")])
def test_only_a_runs_own_column_can_be_the_truth_instead_of_the_partition(tmp_path, holder, ranked):
    (tmp_path / "runs").mkdir()
    pd.DataFrame(EMBEDDING).assign(cluster=TRUTH, leiden=RUNS["r3"][1]).to_csv(tmp_path / "runs/a.csv")
    pd.DataFrame({"cluster": TYPES}).to_csv(tmp_path / "meta.csv")
    sweep = SweepLoader().load(tmp_path / "runs", truth=f"{tmp_path}/{holder}:cluster")
    assert f"partition = {ranked}" in sweep.read_as[0]


def test_row_numbers_out_of_order_are_not_matched_by_position_in_silence(tmp_path):
    table = pd.DataFrame({"labels": TRUTH}).sort_values("labels")
    (tmp_path / "runs/a").mkdir(parents=True)
    np.save(tmp_path / "runs/a/embedding.npy", EMBEDDING)
    table.to_csv(path := tmp_path / "runs/a/labels.csv")
    for runs, truth in ((RUNS, path), (tmp_path / "runs", None)):
        with pytest.raises(InputError, match=r"row numbers in another order.*--ids none"):
            SweepLoader().load(runs, truth=truth)
    for loader, truth in ((SweepLoader(options=ReadOptions(ids="none")), path), (SweepLoader(), table["labels"])):
        assert loader.load(RUNS, truth=truth).truth.tolist() == sorted(TRUTH)


@pytest.mark.parametrize("listed", [range(85, 115), [5, *range(86, 115)]], ids=["all", "one stranger"])
@pytest.mark.parametrize(("heading", "spelling"), [("patient", "{}"), ("id", "{:03d}")])
def test_the_truth_is_matched_by_numbers_that_mostly_fit(tmp_path, heading, spelling, listed):
    pd.DataFrame({"cluster": 0, "class": TYPES, heading: listed})[::-1].to_csv(tmp_path / "meta.csv", index=False)
    runs = {"a": (pd.DataFrame(EMBEDDING, list(map(spelling.format, range(85, 115)))), TRUTH)}
    truth = SweepLoader().load(runs, truth=tmp_path / "meta.csv").covariates["truth"]
    assert truth[1:].tolist() == TYPES[1:].tolist()
    assert pd.isna(truth[0]) == (listed[0] == 5)
