"""Each clustering in AnnData is ranked in the embedding that it was made from."""

import anndata
import pandas as pd
import pytest

from tests.examples import make_sweep
from unispace import InputError
from unispace.runs.loading import SweepLoader

POINTS, LABELS = make_sweep(n=30)[0]["r0"]


def cells(keys, columns, uns=None):
    obs = pd.DataFrame(dict.fromkeys(columns, LABELS), index=[f"cell-{row}" for row in range(30)])
    return anndata.AnnData(obs=obs, obsm=dict.fromkeys(keys, POINTS), uns=uns)


def load(data, *pairs, cross=False):
    return SweepLoader(pairs or ["X_*:leiden*"], cross=cross).load(data)


def graph(use_rep=None):
    return {"params": {"n_neighbors": 15} | ({"use_rep": use_rep} if use_rep else {})}


KEYS = ["X_pca", "X_pca10", "X_pca30", "X_pca_harmony", "X_scVI", "X_umap", "X_umap_harmony"]


@pytest.mark.parametrize(
    ("column", "uns", "key", "resolution"),
    [
        ("leiden_pca30_1.0", {}, "X_pca30", 1),
        ("leiden_pca_0.25", {}, "X_pca", 0.25),
        ("leiden_pca10", {}, "X_pca10", None),
        ("leiden_pca10_2", {}, "X_pca10", 2),
        ("leiden_0.5_SCVI", {}, "X_scVI", 0.5),
        ("leiden_scvi_res0_5", {}, "X_scVI", 0.5),
        ("leiden_pca_harmony_r1.5", {}, "X_pca_harmony", 1.5),
        ("leiden_harmony_pca_2", {}, "X_pca_harmony", 2),
        ("leiden_harmony_0.8", {}, "X_pca_harmony", 0.8),
        ("leiden_integrated_1", {"neighbors_integrated": graph("X_scVI")}, "X_scVI", 1),
        ("leiden_a", {"leiden_a": {"params": {"neighbors_key": "g"}}, "g": graph("X_pca30")}, "X_pca30", None),
        ("leiden", {"leiden": {"params": {"resolution": 0.3}}, "neighbors": graph()}, "X_pca", 0.3),
    ],
)
def test_a_name_or_uns_gives_embedding_and_resolution(tmp_path, column, uns, key, resolution):
    data = cells(KEYS, [column], uns)
    data.write_h5ad(tmp_path / "cells.h5ad")
    for given in (data, tmp_path / "cells.h5ad"):
        (run,) = load(given).runs
        assert run.name == f"{key}:{column}"
        assert (run.hyperparameters["embedding"], run.hyperparameters.get("resolution")) == (key, resolution)


def test_the_pairing_is_shown_and_crossing_is_on_request():
    data = cells(["X_a", "X_b", "X_umap"], ["leiden_a_0.5", "leiden_a_1.0", "leiden_B_1.0"])
    assert load(data).read_as == [
        "3 runs read as: ids = obs_names; X_a with leiden_a_0.5, leiden_a_1.0; X_b with leiden_B_1.0; "
        "ignored, as no clustering comes from them = X_umap"
    ]
    assert len(load(data, cross=True).runs) == 9


@pytest.mark.parametrize("column", ["leiden_1.0", "leiden_combat_1.0", "leiden_scvi_pca30"])
def test_a_clustering_of_unknown_origin_stops_until_it_is_named(column):
    data = cells(KEYS, ["leiden_pca_1.0", column])
    with pytest.raises(InputError, match=f"behind '{column}'.*--cross"):
        load(data)
    assert len(load(data, "X_*:leiden*", f"X_scVI:{column}").runs) == 2


def test_a_clustering_of_an_embedding_outside_the_pattern_is_left_out_with_a_note():
    sweep = load(cells(KEYS, ["leiden_pca30_1", "leiden_scvi_1"]), "X_pca*:leiden_*")
    assert [run.name for run in sweep.runs] == ["X_pca30:leiden_pca30_1"]
    assert "left out leiden_scvi_1 (from X_scVI)" in sweep.notes[0]


RECORD = {"params": {"resolution": 1}}


def test_a_replaced_neighbour_graph_is_not_taken_for_an_earlier_clusterings():
    uns = {"leiden_0.2": RECORD, "leiden_scVI_1.0": RECORD, "neighbors": graph("X_scVI")}
    with pytest.raises(InputError, match=r"behind 'leiden_0\.2'"):
        load(cells(["X_pca", "X_scVI"], ["leiden_0.2", "leiden_scVI_1.0"], uns))
    assert "last neighbour graph" in load(cells(["X_pca", "X_scVI"], ["leiden_0.2"], uns)).notes[0]


@pytest.mark.parametrize("pair", ["X_*:leiden*", "X_pca:leiden"])
def test_only_the_components_that_the_graph_used_are_coordinates(pair):
    uns = {"leiden": RECORD, "neighbors": {"params": {"n_neighbors": 15, "n_pcs": 3}}}
    assert load(cells(["X_pca"], ["leiden"], uns), pair).runs[0].embedding.tolist() == POINTS[:, :3].tolist()


@pytest.mark.parametrize("pair", ["X_*:leiden*", "X:leiden"])
def test_a_graph_on_x_gives_x(pair):
    data = cells(["X_pca"], ["leiden"])
    data = anndata.AnnData(POINTS[:, ::-1], data.obs, obsm=data.obsm, uns={"leiden": RECORD, "neighbors": graph("X")})
    assert load(data, pair).runs[0].embedding.tolist() == POINTS[:, ::-1].tolist()
