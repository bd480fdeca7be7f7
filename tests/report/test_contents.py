import base64
import io
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from tests.report.sweeps import IDS, TEXTS, TRUTH, TYPES, WORDS, N, cells, showing
from unispace import InputError
from unispace.report import contents as module
from unispace.report.contents import cluster_profiles, read_contents
from unispace.runs.run import Run

ROWS = np.arange(N)


def shown(contents, rows=ROWS):
    return list(contents.shown(np.asarray(rows), np.full(len(rows), 100), TRUTH))


def pixels(url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("L"))


@pytest.mark.parametrize("form", ["file:column", "file", "no ids", "series", "list", "dict", "obs"])
def test_texts_in_any_form_reach_their_own_samples(tmp_path, form):
    table = pd.DataFrame({"id": IDS, "kind": TYPES, "text": TEXTS.to_numpy()})
    (table.drop(columns="id") if form == "no ids" else table[::-1]).to_csv(tmp_path / "a.csv", index=False)
    adata = anndata.AnnData(obs=TEXTS[::-1].to_frame("text"))
    forms = {"file:column": f"{tmp_path}/a.csv:text", "series": TEXTS[::-1], "list": TEXTS.tolist(), "obs": "text"}
    forms["dict"] = TEXTS[::-1].to_dict()
    assert shown(read_contents(forms.get(form, tmp_path / "a.csv"), cells().sweep, adata)) == TEXTS.tolist()


def test_key_words_are_a_clusters_own_and_absent_samples_get_a_note():
    contents = read_contents(TEXTS[5:], cells().sweep)
    assert {cluster: set(words.split(", ")) for cluster, words in contents.descriptions(TRUTH).items()} == {
        cluster: set(words.split()) for cluster, words in enumerate(WORDS)
    }
    assert shown(contents, [4, 5]) == ["", TEXTS.iloc[5]]
    assert contents.notes == ["show: has nothing to show for 5 of the 120 samples."]


def test_a_tables_markers_have_the_means_that_pandas_finds(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(N, 2)), IDS.rename("id"), ["noise", "age"]).assign(same=1.0, gaps=np.nan)
    table["age"] = (table["age"] + 50 - 20 * (TRUTH == 1)).mask(ROWS % 7 == 0)
    table["year"] = 2e9 + 30 * (TRUTH == 2) + random.normal(size=N)
    table["plan"] = np.where(TRUTH == 3, "pro", "free")
    table[::-1].to_csv(tmp_path / "table.csv")
    contents = read_contents(tmp_path / "table.csv", cells().sweep)
    first = {cluster: text.split("; ")[0] for cluster, text in contents.descriptions(TRUTH).items()}
    age, year = table["age"].groupby(TRUTH == 1).mean(), table["year"].groupby(TRUTH == 2).mean()
    assert first[1] == f"age low ({age[True]:.3g} against {age[False]:.3g})"
    assert first[2] == f"year high ({year[True]:.0f} against {year[False]:.0f})"
    assert first[3] == "plan = pro (100% against 0%)"
    assert f"age: {table['age'].iloc[3]:.4g}" in shown(contents)[3]
    assert shown(contents)[3].endswith("plan = pro")


@pytest.mark.parametrize("form", ["object", "X", "file", "dense"])
def test_genes_that_mark_a_cluster_are_found_and_chance_marks_none(tmp_path, form):
    counts = np.random.default_rng(0).poisson(0.3, (N, 500)).astype(np.float32)
    counts[ROWS, TRUTH] += 6 * (TRUTH < 3)
    genes = [f"G{number}" for number in range(500)]
    adata = anndata.AnnData(sparse.csc_matrix(counts), pd.DataFrame(index=IDS), pd.DataFrame(index=genes))[::-1].copy()
    adata.write_h5ad(tmp_path / "cells.h5ad")
    given = {"object": adata, "X": "X", "file": tmp_path / "cells.h5ad", "dense": counts}[form]
    contents = read_contents(given, cells().sweep, adata, feature_names=genes)
    found = contents.descriptions(TRUTH)
    assert [found[cluster].split(" (")[0] for cluster in range(3)] == ["G0 high", "G1 high", "G2 high"]
    assert shown(contents, [2])[0].count(f"G2: {counts[2, 2]:.0f}") == 1
    assert set(contents.descriptions(ROWS // 60).values()) == {"nothing sets it apart"}


def test_a_sample_of_a_large_table_gives_the_means_of_the_whole(monkeypatch):
    monkeypatch.setattr(module, "_MOST_DESCRIBED", 10)
    monkeypatch.setattr(module, "_LEAST_PER_CLUSTER", 20)
    labels = np.repeat([0, 1, 2], [20, 20, 80])
    contents = read_contents(np.array([[9.0], [5], [0]])[labels], cells().sweep)
    assert contents.descriptions(labels)[0] == "column 1 high (9 against 1)"


def test_images_are_matched_by_name_and_a_damaged_one_is_left_out(tmp_path):
    for row, name in enumerate(IDS):
        (tmp_path / str(TRUTH[row])).mkdir(exist_ok=True)
        Image.new("L", (8, 8), row).save(tmp_path / str(TRUTH[row]) / f"{name}.png")
    (tmp_path / "1" / f"{IDS[1]}.png").write_bytes(b"damaged")
    Image.new("RGB", (900, 450)).save(tmp_path / "2" / f"{IDS[2]}.png")
    first, damaged, large, *others = shown(read_contents(tmp_path, cells().sweep))
    assert (pixels(first).shape, damaged, pixels(large).shape) == ((8, 8), "", (50, 100))
    assert [pixels(url)[0, 0] for url in others] == list(range(3, N))
    with pytest.raises(InputError, match="are not the samples' ids"):
        read_contents(tmp_path, replace(cells().sweep, ids=None))


@pytest.mark.parametrize("shape", [(N, 5, 6), (N, 1, 5, 6), (N, 5, 6, 3)])
def test_an_array_of_images_has_its_channels_anywhere(tmp_path, shape):
    np.save(tmp_path / "images.npy", np.broadcast_to(np.linspace(0, 1, N), shape[::-1]).T)
    last = pixels(shown(read_contents(tmp_path / "images.npy", cells().sweep), [N - 1])[0])
    np.testing.assert_array_equal(last, np.full((5, 6), 255))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["a b"] * 3, "3 rows"),
        (TEXTS.add_prefix("other"), "id"),
        ("absent.csv", "no such file"),
        (np.zeros((N, 2, 2, 2, 2)), "must be texts, a table of numbers or images"),
        (7, "must be texts"),
    ],
)
def test_what_cannot_be_shown_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        read_contents(given, cells().sweep)


def test_typical_samples_are_sure_and_central_and_doubtful_ones_least_sure():
    run = Run("run", np.arange(20.0)[:, None], np.zeros(20, int))
    confidence = np.r_[np.ones(9), 0.9, np.linspace(0.1, 0.8, 10)]
    (profile,) = cluster_profiles(run, pd.DataFrame(), None, confidence).values()
    assert (set(profile.typical[:2]), profile.doubtful) == ({4, 5}, list(range(10, 16)))


def test_the_cluster_table_tells_what_each_cluster_holds():
    table = showing(TEXTS).clusters.set_index("cluster")
    assert set(table.loc["T", "description"].split(", ")) == set(WORDS[0].split())
    for name, row in table.iterrows():
        assert set(TYPES[IDS.get_indexer(f"{row['typical']}; {row['doubtful']}".split("; "))]) == {name}
    assert table.loc["T", "by_donor"] == "$b^$: 17 (57%); _a: 13 (43%)"
    assert "by_depth" not in table
