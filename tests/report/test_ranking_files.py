import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.examples import quiet_rank
from tests.report.sweeps import CLASSES, IDS, TRUTH, TYPES, cell_runs, cells, having, labelled_cells
from unispace import InputError
from unispace.io.output_folder import RECORD
from unispace.report.ranking_files import as_command, require_safe_target, write_ranking
from unispace.report.terminal import print_ranking

FIGURES = {f"{name}.{suffix}" for name in ("space", "scores", "tree") for suffix in ("pdf", "png")}
TEXTS = {"ranking.csv", "scores.csv", "embedding.csv", "samples.csv", "clusters.csv"}
TEXTS |= {"methods.txt", "report.html", "summary.json", "partitions.csv", "to_label.csv", "exemplars.npz"}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != RECORD}


def test_the_files_hold_what_the_result_holds(tmp_path, monkeypatch):
    monkeypatch.setattr("unispace.report.ranking_files._ROWS_AT_ONCE", 50)
    result = cells()
    assert write_ranking(tmp_path, result) == []
    assert set(contents(tmp_path)) == TEXTS | FIGURES
    assert {contents(tmp_path)[name][:4] for name in FIGURES} == {b"%PDF", b"\x89PNG"}
    samples = pd.read_csv(tmp_path / "samples.csv", index_col="id")
    assert samples["cluster"].to_dict() == dict(zip(IDS, np.char.replace(TYPES, "=", "'="), strict=True))
    np.testing.assert_allclose(samples["confidence"], result.confidence)
    assert list(pd.read_csv(tmp_path / "clusters.csv")) == ["cluster", "size", "stability", "confused_with"]
    partitions = pd.read_csv(tmp_path / "partitions.csv", index_col="id")
    assert list(partitions) == result.table["run"].tolist()
    assert partitions["k6"].to_dict() == cell_runs()["k6"][1].to_dict()
    assert (tmp_path / "methods.txt").read_text("utf-8") == result.methods_text + "\n"
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    assert (summary["n_clusters"], tuple(summary["n_clusters_range"])) == (result.n_clusters, result.n_clusters_range)
    assert (summary["n_labelled"], summary["explanation"]) == (100, result.explanation)

    write_ranking(tmp_path, replace(result, unified_points=None), figures=False)
    assert set(contents(tmp_path)) == TEXTS - {"embedding.csv"}


def test_known_labels_give_classes_in_every_file(tmp_path):
    result = labelled_cells()
    write_ranking(tmp_path, result, figures=False)
    samples = pd.read_csv(tmp_path / "samples.csv", keep_default_na=False)
    written = np.array(["T cell", "'=B", "7", ""])
    assert samples["class"].tolist() == written[TRUTH].tolist()
    np.testing.assert_allclose(samples["class_confidence"], result.class_confidence)
    assert result.clusters.set_index("cluster")["class"].to_dict() == dict(zip(TYPES[:4], CLASSES, strict=True))
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    assert (summary["n_known"], summary["classes"]) == (18, dict.fromkeys(CLASSES[:3], 30))
    assert "unknown" in [text.get_text() for text in result.plot_space("class").axes[0].get_legend().get_texts()]


def test_to_label_is_filled_in_passed_back_and_kept(tmp_path):
    file = tmp_path / "to_label.csv"
    first = quiet_rank(cell_runs(), out=tmp_path)
    asked = pd.read_csv(file, dtype=str)
    assert (asked["id"].tolist(), asked["label"].count()) == (first.to_label(), 0)
    asked.loc[:7, "label"] = TYPES[IDS.get_indexer(asked["id"][:8])]
    asked.to_csv(file, index=False)
    filled = file.read_bytes()
    second = quiet_rank(cell_runs(), known=file, out=tmp_path)
    assert file.read_bytes() == filled
    following = pd.read_csv(tmp_path / "unispace-to_label.csv")
    assert (set(following["id"][:8]), following["id"][8:].tolist()) == (set(asked["id"][:8]), second.to_label())
    assert quiet_rank(cell_runs(), known=tmp_path / "unispace-to_label.csv").classes.equals(second.classes)


def test_a_second_process_draws_the_same_figures_and_the_parent_does_once_it_has_ended(tmp_path):
    write_ranking(tmp_path / "alone", cells())
    with as_command([], draws_aside=True):
        write_ranking(tmp_path / "aside", cells())
        write_ranking(tmp_path / "after", cells())
    assert contents(tmp_path / "alone") == contents(tmp_path / "aside") == contents(tmp_path / "after")


@pytest.mark.parametrize("has_record", [True, False])
def test_an_edited_table_stops_the_next_ranking_and_other_edits_are_kept(tmp_path, has_record):
    write_ranking(tmp_path, cells(), figures=False)
    if not has_record:
        (tmp_path / RECORD).unlink()
    (tmp_path / "methods.txt").write_bytes(b"edited")
    (note,) = write_ranking(tmp_path, cells(), figures=False)
    assert "The new one is unispace-methods.txt" in note
    assert contents(tmp_path)["methods.txt"] == b"edited"
    assert "unispace-methods.txt" in json.loads(contents(tmp_path)["summary.json"])["output_checksums"]
    for name in ("summary.json", "embedding.csv", "ranking.csv"):
        (tmp_path / name).write_bytes(contents(tmp_path)[name] + b" ")
        with pytest.raises(InputError, match=f"{name}: is not known to be an unchanged result"):
            require_safe_target(tmp_path, cells().sweep)


def test_the_terminal_says_how_it_read_how_many_clusters_and_what_is_labelled(tmp_path, capsys):
    sweep = replace(cells().sweep, read_as=["5 runs read as: \x1b"])
    advice = "Try larger numbers."
    print_ranking(
        having(cells(), sweep=sweep, n_clusters=6, n_clusters_range=(4, 6), n_clusters_notes=[advice]), tmp_path
    )
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "5 runs read as: \\x1b"
    assert "Number of clusters: The data suggest 6 clusters, and 4 to 6 are plausible. The best run has 4." in lines
    assert f"  {advice}" in lines
    assert "Note: NMI, ACC and ARI use the 100 of 120 samples that have a true label." in lines
