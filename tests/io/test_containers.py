"""A sound file is read whatever else it holds, and a huge one is refused before it is inflated."""

import gzip
import struct
import subprocess
import sys
import tracemalloc
import zipfile

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from tests.examples import make_sweep
from unispace import InputError
from unispace.io.formats import open_file
from unispace.io.values import as_embedding
from unispace.runs.loading import SweepLoader

POINTS, LABELS = make_sweep(n=30)[0]["r0"]
IDS = [f"cell-{row}" for row in range(30)]


def assert_is_the_run(given, pairs=()):
    sweep = SweepLoader(pairs).load(given)
    np.testing.assert_array_equal(sweep.runs[0].embedding, POINTS)
    assert sweep.runs[0].labels.tolist() == LABELS.tolist()
    return sweep


def cell(*contents):
    cells = np.empty(len(contents), dtype=object)
    cells[:] = [np.asarray(content) for content in contents] if len(contents) > 1 else [None]
    cells[0] = contents[0]
    return cells


def matlab_string(name):
    """The bytes of a variable of MATLAB's class `string`, which scipy cannot describe."""

    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def flags(matlab_class):
        return element(6, struct.pack("<II", matlab_class, 0))

    reference = flags(13) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"") + element(6, bytes(4))
    texts = b"".join(element(1, text) for text in (name, b"MCOS", b"string"))
    return element(14, flags(17) + texts + element(14, reference))


@pytest.mark.parametrize("embedding", [cell(POINTS), cell(*POINTS)], ids=["1 x 1", "a row a cell"])
def test_matlab_cells_and_an_unrelated_string(tmp_path, embedding):
    savemat(tmp_path / "a.mat", {"embedding": embedding, "labels": cell(LABELS), "options": {"rate": 1}})
    with (tmp_path / "a.mat").open("ab") as file:
        file.write(matlab_string(b"title"))
    assert_is_the_run(tmp_path)


def test_hdf5_links(tmp_path):
    with h5py.File(tmp_path / "shared.h5", "w") as file:
        file["z"] = POINTS
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["epoch_9/result"] = LABELS
        file["labels"] = h5py.SoftLink("/epoch_9/result")
        file["embedding"] = h5py.ExternalLink("shared.h5", "z")
        file["epoch_9/back"] = h5py.SoftLink("/")
        file["lost"] = h5py.SoftLink("/nowhere")
    assert_is_the_run(tmp_path / "a.h5")
    (tmp_path / "shared.h5").unlink()
    with pytest.raises(InputError, match=r"'embedding' is a link to shared\.h5:z, which is not there"):
        assert_is_the_run(tmp_path / "a.h5")


def cells(names=IDS):
    obs = pd.DataFrame({"leiden": pd.Categorical(LABELS.astype(str)), "odd": 1.5}, index=names)
    return anndata.AnnData(sparse.csr_matrix(POINTS), obs=obs, obsm={"X_z": POINTS})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("names", [IDS, ["a", "b"] * 15], ids=["unique", "repeated"])
def test_anndata_as_an_object_a_file_and_a_zarr_store(tmp_path, names):
    data = cells(names)
    data.write_h5ad(tmp_path / "a.h5ad")
    data.write_zarr(tmp_path / "a.zarr")
    for given in (data, tmp_path / "a.h5ad", tmp_path / "a.zarr"):
        sweep = assert_is_the_run(given, ["X_z:leiden"])
        assert (sweep.ids is None) == (names != IDS)
    for name in ("a.h5ad", "a.zarr"):
        np.testing.assert_array_equal(open_file(tmp_path / name).embedding(flatten=True).values.toarray(), POINTS)


def test_anndata_with_a_column_in_an_unknown_encoding_and_open_elsewhere(tmp_path):
    path = tmp_path / "a.h5ad"
    cells().write_h5ad(path)
    with h5py.File(path, "r+") as file:
        file["obs/odd"].attrs["encoding-type"] = "from the future"
        assert_is_the_run(path, ["X_z:leiden"])
    with pytest.raises(InputError, match="this version of anndata cannot read obs/odd"):
        assert_is_the_run(path, ["X_z:odd"])
    holding = "import h5py, sys; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", holding, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        assert_is_the_run(path, ["X_z:leiden"])
        other.communicate(b"\n")


def test_anndata_as_version_0_6_wrote_it(tmp_path):
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        file["X"] = np.zeros((30, 1), np.float32)
        file["obs"] = np.rec.fromarrays([np.array(IDS, "S"), LABELS.astype(np.int8)], names=["index", "leiden"])
        file["var"] = np.array([(b"gene",)], [("index", "S4")])
        file["obsm"] = np.array([(row,) for row in POINTS], [("X_z", "f4", 5)])
        file["uns/leiden_categories"] = np.array([b"a", b"b", b"c"])
    assert assert_is_the_run(tmp_path, ["X_z:leiden"]).runs[0].cluster_names.tolist() == ["a", "b", "c"]


def test_arrays_on_a_gpu_are_copied_or_refused():
    class OnDevice:
        __cuda_array_interface__ = {}

        def __array__(self, *arguments, **options):
            raise TypeError("no implicit conversion")

    with pytest.raises(InputError, match=r"OnDevice cannot be copied .*\.get\(\)"):
        as_embedding(OnDevice(), "z")
    OnDevice.get = lambda self: POINTS
    np.testing.assert_array_equal(as_embedding(OnDevice(), "z").values, POINTS)


def write_huge(path):
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("embedding", (10**8, 4), "f4", chunks=True)
    elif path.suffix == ".npz":
        with zipfile.ZipFile(path, "w") as archive, archive.open("embedding.npy", "w") as member:
            np.lib.format.write_array_header_1_0(member, {"descr": "<f4", "fortran_order": False, "shape": (10**8, 4)})
    else:
        path.write_bytes(gzip.compress(b"0.5000,1.5000,2.5000,3.5000\n" * 10**5) * 1000)


@pytest.mark.parametrize("name", ["a.h5", "a.npz", "a.csv.gz"])
def test_too_many_rows_are_refused_before_they_are_in_memory(tmp_path, name):
    write_huge(tmp_path / name)
    tracemalloc.start()
    with pytest.raises(InputError, match="more rows than the limit"):
        open_file(tmp_path / name).embedding()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**8


def test_arrays_that_only_sound_like_labels_or_ids_are_ignored(tmp_path):
    others = {"n_clusters": 3, "cluster_ids": [0, 1, 2], "pred_proba": POINTS, "sample_id": "S1", "batch_id": LABELS}
    np.savez(tmp_path / "a.npz", embedding=POINTS, labels=LABELS, **others, CellID=IDS)
    assert assert_is_the_run(tmp_path).ids.tolist() == IDS
