"""Known labels, and partitions that come without an embedding."""

import numpy as np
import pandas as pd
import pytest

from unispace.base.arrays import UNLABELLED
from unispace.base.errors import InputError
from unispace.runs.loading import SweepLoader
from unispace.runs.sweep import aligned_run

N = 12
GROUPS = np.arange(N) % 3
POINTS = np.random.default_rng(0).normal(size=(N, 2))
IDS = [f"{row:03d}" for row in range(100, 88, -1)]


def load(known, ids=None):
    points = POINTS if ids is None else pd.DataFrame(POINTS, ids)
    return SweepLoader().load({"a": (points, GROUPS)}, known=known)


def named(sweep):
    return {row: sweep.known_names[code] for row, code in enumerate(sweep.known) if code != UNLABELLED}


def form(tmp_path, text, encoding="utf-8"):
    (tmp_path / "to_label.csv").write_bytes(text.encode(encoding))
    return tmp_path / "to_label.csv"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,label\n3,NA\n7,007\n1,\n0,-1\n3,NA\n", "utf-8"),
        ("id;label;remark\r\n3;NA;sure, I think\r\n7;007;\r\n1;;\r\n0;-1;\r\n;;\r\n", "utf-8-sig"),
        ("Labels\nID\tLabel\n3\tNA\n7\t007\n1\n2\n4\n5\n0\t-1\n", "utf-16"),
    ],
)
def test_the_form_is_read_as_spreadsheets_save_it(tmp_path, text, encoding):
    assert named(load(form(tmp_path, text, encoding))) == {0: "-1", 3: "NA", 7: "007"}


def test_an_empty_form_gives_no_labels_and_a_note(tmp_path):
    sweep = load(form(tmp_path, "id,label\n3,\n7,\n"))
    assert (sweep.known == UNLABELLED).all()
    assert "no label filled in" in sweep.notes[0]


def test_spellings_of_one_class_are_joined(tmp_path):
    sweep = load(form(tmp_path, "id,label\n1,T cell\n2,t cell \n3,T cell\n4,B\n"))
    assert named(sweep) == {1: "T cell", 2: "T cell", 3: "T cell", 4: "B"}
    assert "one class" in sweep.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"1,000",a\n', "no sample has the id '1,000'"),
        ("1,a\n99,b\n", r"to_label.csv: no sample has the id '99' \(line 3\)"),
        ("1,a\n2,b\n1,b\n", "lines 2, 4"),
    ],
)
def test_faults_name_their_lines(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(form(tmp_path, f"id,label\n{text}"))


def test_ids_survive_a_spreadsheet(tmp_path):
    assert named(load(form(tmp_path, "id,label\n99,a\n100,b\n"), IDS)) == {0: "b", 1: "a"}
    assert named(load(form(tmp_path, "id,label\n'=a,x\n"), ["=a", *IDS[1:]])) == {0: "x"}


@pytest.mark.parametrize("cell", ["1E+05", "1e+05", "1,00E+05", "100000,0", "0100000"])
def test_an_id_that_was_saved_as_a_number_finds_its_sample(tmp_path, cell):
    sweep = load(form(tmp_path, f"id;label\n{cell};a\n99;b\n"), ["100000", *IDS[1:]])
    assert named(sweep) == {0: "a", 1: "b"}


def test_a_rounded_id_is_never_taken_for_the_sample_that_it_equals(tmp_path):
    with pytest.raises(InputError, match="has rounded them"):
        load(form(tmp_path, "id,label\n1.23457E+11,a\n"), [str(123457000000 + row) for row in range(N)])


def test_a_sorted_form_whose_ids_lost_their_zeros_is_matched_by_id(tmp_path):
    text = "id,label\n1,a\n2,b\n" + "".join(f"{number},\n" for number in range(3, N + 1))
    assert named(load(form(tmp_path, text), [f"{N - row:03d}" for row in range(N)])) == {N - 1: "a", N - 2: "b"}


@pytest.mark.parametrize(
    "text",
    [
        "id,label;\r\n3,;a\r\n5,;\r\n7,b;\r\n",
        "id,label\r\n5,\r\n3,;a\r\n7,;b\r\n",
        '"","id","label"\n"1",3,"a"\n"2",5,NA\n"3",7,"b"\n',
        "id,label\n3,a\n5,#N/A\n7,b\n",
    ],
    ids=["typed beside the line", "the same without padding", "saved by R", "a failed lookup"],
)
def test_a_form_that_went_through_another_program(tmp_path, text):
    assert named(load(form(tmp_path, text))) == {3: "a", 7: "b"}


@pytest.mark.parametrize("text", ["1,a\n2,b\nid,label\n3,z\n", "1,a\n2,b\nid,label\n"])
def test_labels_above_a_header_that_was_sorted_are_not_lost(tmp_path, text):
    with pytest.raises(InputError, match=r"line 1 holds a sample.*line 3"):
        load(form(tmp_path, text))


@pytest.mark.parametrize(
    "known",
    [{2: 5, "4": 7}, [-1, -1, 5, -1, 7, *[-1] * 7], pd.Series([7, 5], [4, 2]), pd.Series([None, None, 5, None, 7])],
)
def test_known_labels_from_python(known):
    assert named(load(known)) == {2: 5, 4: 7}


def test_a_new_partition_is_matched_by_id():
    run = aligned_run(pd.Series(np.array(list("abc"))[GROUPS], IDS)[::-1], load(None, IDS))
    assert "".join(run.cluster_names[run.labels]) == "abc" * 4


def test_labels_alone_are_a_run_unless_they_describe_the_samples(tmp_path):
    np.savez(tmp_path / "whole.npz", embedding=POINTS, labels=GROUPS)
    np.save(tmp_path / "array.npy", GROUPS)
    np.save(tmp_path / "epochs.npy", np.zeros(40, int))
    (tmp_path / "folder").mkdir()
    for name in ("table", "folder/labels", "truth", "expert", "labels"):
        pd.DataFrame({"labels": GROUPS}).to_csv(tmp_path / f"{name}.csv")
    pd.DataFrame({"label": np.array(["T", "B", "NK"])[GROUPS]}).to_csv(tmp_path / "names.csv")
    pd.DataFrame({"leiden": GROUPS, "depth": np.arange(N) // 2}).to_csv(tmp_path / "cells.csv")
    sweep = SweepLoader().load(tmp_path, known=tmp_path / "expert.csv")
    shapes = {run.name: run.embedding.shape for run in sweep.usable}
    assert shapes == {"array": (N, 0), "folder": (N, 0), "table": (N, 0), "whole": (N, 2)}
    assert "truth" in [run.name for run in SweepLoader().load([tmp_path, tmp_path / "truth.csv"]).usable]


def test_labels_beside_their_probabilities_have_no_embedding(tmp_path):
    np.savez(tmp_path / "whole.npz", embedding=POINTS, labels=GROUPS, ids=IDS)
    pd.DataFrame({"id": IDS, "labels": GROUPS, "probability": POINTS[:, 0]})[::-1].to_csv(tmp_path / "hdbscan.csv")
    alone, whole = SweepLoader().load(tmp_path).runs
    assert (alone.has_embedding, alone.labels.tolist()) == (False, whole.labels.tolist())


def test_an_earlier_result_is_no_run_with_its_consensus_as_the_embedding(tmp_path):
    table = pd.DataFrame({"id": IDS, "cluster": GROUPS, "consensus": GROUPS, "confidence": POINTS[:, 0]})
    table.to_csv(tmp_path / "samples.csv", index=False)
    with pytest.raises(InputError, match="has labels but no embedding"):
        SweepLoader().load(tmp_path / "samples.csv")


def test_numbered_samples_beside_labels_are_no_embedding(tmp_path):
    pd.DataFrame({"patient": np.arange(N) * 7 + 100, "labels": GROUPS}).to_csv(tmp_path / "a.csv", index=False)
    sweep = SweepLoader().load(tmp_path)
    assert (sweep.runs[0].has_embedding, sweep.ids[1]) == (False, "107")


def test_labels_alone_in_a_mapping_and_a_manifest(tmp_path):
    np.savez(tmp_path / "a.npz", embedding=POINTS, labels=GROUPS)
    (tmp_path / "manifest.csv").write_text("run,embedding,labels\na,a.npz,a.npz\nb,,a.npz\n")
    for runs in (tmp_path, {"a": (POINTS, GROUPS), "b": (None, GROUPS)}):
        assert [run.has_embedding for run in SweepLoader().load(runs).usable] == [True, False]
