import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.examples import make_sweep, quiet_rank
from tests.report.sweeps import CLASSES, IDS, TRUTH, TYPES, cells, labelled_cells
from unispace import InputError, UnispaceWarning
from unispace.report.annotation import require_safe_copy, write_annotated_copy


def make_adata(ids=IDS):
    obs = pd.DataFrame({"mine": np.arange(len(ids))}, index=ids)
    return anndata.AnnData(sparse.eye(len(ids), 3, format="csr"), obs=obs)


def assert_annotated(adata):
    result = cells()
    rows = IDS.get_indexer(adata.obs_names)
    assert adata.obs["unispace_cluster"].tolist() == TYPES[rows].tolist()
    assert adata.obs["unispace_cluster"].cat.categories.tolist() == ["=mono", "B", "NK", "T"]
    assert adata.obs["unispace_consensus"].tolist() == result.consensus[rows].astype(str).tolist()
    np.testing.assert_array_equal(adata.obs["unispace_confidence"], result.confidence[rows])
    np.testing.assert_array_equal(adata.obsm["X_unispace"], result.embedding[rows])
    assert adata.uns["unispace"]["table"]["run"].tolist() == result.table["run"].tolist()
    assert adata.uns["unispace"]["params"]["approach"] == result.settings["approach"]
    assert len(set(adata.uns["unispace_cluster_colors"])) == 4
    assert adata.obs["mine"].tolist() == list(range(adata.n_obs))


def test_write_to_follows_the_ids_and_can_be_saved(tmp_path):
    adata = make_adata(IDS[:10:-1])
    cells().write_to(adata)
    adata.write_h5ad(tmp_path / "saved.h5ad")
    assert_annotated(anndata.read_h5ad(tmp_path / "saved.h5ad"))


def test_classes_are_added_and_go_with_the_ranking_that_had_them(tmp_path):
    adata = make_adata(IDS[::-1])
    labelled_cells().write_to(adata)
    adata.write_h5ad(tmp_path / "saved.h5ad")
    obs = anndata.read_h5ad(tmp_path / "saved.h5ad").obs[::-1]
    assert obs["unispace_class"].astype(object).fillna("").tolist() == [CLASSES[kind] or "" for kind in TRUTH]
    np.testing.assert_array_equal(obs["unispace_class_confidence"], labelled_cells().class_confidence)
    assert len(set(adata.uns["unispace_class_colors"])) == 3
    cells().write_to(adata, overwrite=True)
    assert not [name for name in (*adata.obs, *adata.uns) if "class" in name]


def test_nothing_is_overwritten_unless_asked():
    adata = make_adata()
    adata.uns["unispace"] = "mine"
    with pytest.raises(InputError, match=r"already has uns\['unispace'\]"):
        cells().write_to(adata)
    assert (list(adata.obs), list(adata.obsm), adata.uns["unispace"]) == (["mine"], [], "mine")
    cells().write_to(adata, key_added="second")
    assert (list(adata.obsm), adata.uns["unispace"]) == (["X_second"], "mine")
    cells().write_to(adata, overwrite=True)
    assert_annotated(adata)


def test_cells_that_were_not_ranked_get_gaps_and_strangers_are_refused():
    adata = make_adata(IDS.insert(0, "extra"))
    with pytest.warns(UnispaceWarning, match="1 observation"):
        cells().write_to(adata)
    assert adata.obs.isna().sum().tolist() == [0, 1, 1, 1]
    assert np.isnan(adata.obsm["X_unispace"]).any(axis=1).nonzero()[0].tolist() == [0]
    with pytest.raises(InputError, match="none of the AnnData's obs_names"):
        cells().write_to(make_adata(IDS + "-1"))


def test_runs_without_ids_are_matched_by_position():
    runs = make_sweep(30)[0]
    result = quiet_rank(runs, approach="anmi")
    with pytest.raises(InputError, match="cannot be matched"):
        result.write_to(make_adata())
    adata = make_adata(IDS[:30])
    result.write_to(adata)
    assert adata.obs["unispace_cluster"].astype(int).tolist() == runs[result.best][1].tolist()


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_rows_with_a_repeated_name_are_refused_once_they_are_sorted():
    runs = make_sweep(30)[0]
    adata = make_adata(IDS[[0, *range(29)]])
    for name, (points, labels) in runs.items():
        adata.obsm[f"X_{name}"], adata.obs[name] = points, labels
    result = quiet_rank(adata, pair=[f"X_{name}:{name}" for name in runs], approach="anmi")
    with pytest.raises(InputError, match="in another order than when they were ranked"):
        result.write_to(adata[np.argsort(adata.obs_names)].copy())
    result.write_to(adata)
    assert adata.obs["unispace_cluster"].astype(int).tolist() == result.labels.tolist()


def test_what_a_killed_call_left_is_cleared_by_the_next(tmp_path):
    make_adata().write_h5ad(tmp_path / "cells.h5ad")
    (tmp_path / "copy.h5ad.unispace-unfinished").write_bytes(b"half")
    write_annotated_copy(cells(), tmp_path / "cells.h5ad", tmp_path / "copy.h5ad")
    assert {file.name for file in tmp_path.iterdir()} == {"cells.h5ad", "copy.h5ad"}


@pytest.mark.parametrize("linked", [False, True])
def test_a_copy_gains_the_answer_and_no_other_file_changes(tmp_path, linked):
    source, target = tmp_path / "cells.h5ad", tmp_path / "new" / "copy.h5ad"
    for file in (source, tmp_path / "linked.h5ad"):
        make_adata(IDS[::-1]).write_h5ad(file)
    if linked:
        with h5py.File(source, "r+") as file:
            del file["obs"]
            file["obs"] = h5py.ExternalLink(str(tmp_path / "linked.h5ad"), "obs")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with h5py.File(source):  # as when a notebook has it open
        write_annotated_copy(cells(), source, target)
    assert {file: file.read_bytes() for file in before} == before
    copy = anndata.read_h5ad(target)
    assert_annotated(copy)
    assert copy.X.sum() == 3
    assert copy.obs.columns.is_unique
    copy.write_h5ad(tmp_path / "saved.h5ad")
    for other_source, other_target, cause in [
        (source, source, "exists"),
        (source, target, "exists"),
        (target, tmp_path / "again.h5ad", "already has"),
        (tmp_path, tmp_path / "again.h5ad", "is not an .h5ad file"),
    ]:
        with pytest.raises(InputError, match=cause):
            require_safe_copy(other_source, other_target)
