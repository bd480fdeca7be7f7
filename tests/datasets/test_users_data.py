"""Data to train on, as users have it: each form gives the clean values, or a message that names the way out."""

import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from PIL import Image
from scipy import sparse
from scipy.io import mmwrite

from unispace import InputError
from unispace.datasets.reading import read_samples
from unispace.datasets.samples import DataSource, Samples, dense_data_file, samples_checksum

RANDOM = np.random.default_rng(0)
GROUPS = np.arange(60) % 3
TABLE = pd.DataFrame((10 * np.eye(3)[GROUPS] + RANDOM.normal(size=(60, 3))).round(2), columns=["long", "wide", "deep"])
DISTINCT = RANDOM.choice(90_000, 60, replace=False)
COUNTS = RANDOM.poisson(0.5, size=(60, 8))
BARCODES = ["".join(letters) + "-1" for letters in RANDOM.choice(list("ACGT"), (60, 16))]
GENES = [f"G{number}X" for number in range(8)]
GREY = RANDOM.integers(256, size=(4, 6, 6), dtype=np.uint8)


def read(path, **settings):
    return read_samples(DataSource(path=str(path), **settings))


def read_table(table, folder, **settings):
    table.to_csv(folder / "data.csv", index=False)
    return read(folder / "data.csv", **settings)


def first(name, values):
    return TABLE.assign(**{name: values})[[name, *TABLE]]


@pytest.mark.parametrize("name", ["CUSTID", "ID#", "userid", "No.", "Account number", "patient", "id_cliente"])
def test_numbers_that_are_named_like_ids_are_ids(tmp_path, name):
    samples = read_table(first(name, DISTINCT), tmp_path)
    assert (samples.data.tolist(), samples.ids.tolist()) == (TABLE.to_numpy().tolist(), list(map(str, DISTINCT)))


@pytest.mark.parametrize(
    "table",
    [
        first("income", DISTINCT),
        first("paid", DISTINCT),
        TABLE.assign(stamp=np.sort(DISTINCT)),
        TABLE.assign(seat=RANDOM.permutation(60)),
    ],
)
def test_numbers_that_may_be_ids_or_a_measurement_stop_until_ids_are_named(tmp_path, table):
    (name,) = set(table) - set(TABLE)
    with pytest.raises(InputError, match=f"--ids {name}.*--ids none"):
        read_table(table, tmp_path)
    np.testing.assert_array_equal(read_table(table, tmp_path, ids="none").data, table)
    np.testing.assert_array_equal(read_table(table, tmp_path, ids=name).data, TABLE)


@pytest.mark.parametrize(
    "table", [TABLE.assign(income=DISTINCT), first("cells", GROUPS), first("NO", GROUPS), first("index", DISTINCT / 7)]
)
def test_a_measurement_stays_one(tmp_path, table):
    np.testing.assert_array_equal(read_table(table, tmp_path).data, table)


@pytest.mark.parametrize("gap", ["", "NA", "?", "-", -999])
def test_gaps_are_filled_from_the_samples_own_group(tmp_path, gap):
    table = TABLE.astype(object)
    table.iloc[[0, 4], 0] = table.iloc[7, 1] = gap
    samples = read_table(table, tmp_path)
    np.testing.assert_allclose(samples.data, TABLE, atol=3)
    assert "long (2), wide (1)." in samples.notes[0]


def test_years_as_names_are_a_header(tmp_path):
    samples = read_table(first("country", BARCODES).set_axis(["country", 2000, 2001, 2002], axis=1), tmp_path)
    np.testing.assert_array_equal(samples.data, TABLE)


def test_codes_that_are_partly_numbers_are_no_feature(tmp_path):
    tickets = [f"PC {number}" if number % 4 == 0 else number for number in DISTINCT]
    np.testing.assert_array_equal(read_table(TABLE.assign(ticket=tickets), tmp_path).data, TABLE)


def test_spaces_and_tabs_may_both_split_a_row(tmp_path):
    (tmp_path / "cars.data").write_text("".join(f'{a}   {b} {c}\t"a car"\n' for a, b, c in TABLE.to_numpy()))
    np.testing.assert_array_equal(read(tmp_path / "cars.data").data, TABLE)


def test_infinity_is_located(tmp_path):
    with pytest.raises(InputError, match="infinity in row 3, wide"):
        read_table(TABLE.replace(TABLE["wide"][2], np.inf), tmp_path)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$12.00", "-$3.50", "$1,200.25"], [12, -3.5, 1200.25]),
        (["(0.78)", "1.5", "(1,000.5)"], [-0.78, 1.5, -1000.5]),
        (["12%", "7.5 %", "-1%"], [0.12, 0.075, -0.01]),
        (["3,50 €", "1.200,00 €", "7 €"], [3.5, 1200, 7]),
        (["1,200", "35", "2,000,000"], [1200, 35, 2e6]),
    ],
)
def test_formatted_amounts_are_numbers(tmp_path, cells, numbers):
    assert read_table(TABLE.assign(spent=cells * 20), tmp_path).data[:3, -1].tolist() == numbers
    TABLE.assign(spent=cells * 20).to_parquet(tmp_path / "data.parquet")
    assert read(tmp_path / "data.parquet").data[:3, -1].tolist() == numbers


@pytest.mark.parametrize(
    ("cells", "genes"),
    [(BARCODES, GENES), ([f"well {row}" for row in range(60)], [f"ENSG0{gene}" for gene in range(8)])],
)
def test_genes_by_cells_stop_until_the_layout_is_stated(tmp_path, cells, genes):
    pd.DataFrame(COUNTS.T, genes, cells).to_csv(tmp_path / "counts.csv")
    with pytest.raises(InputError, match="--transpose"):
        read(tmp_path / "counts.csv")
    samples = read(tmp_path / "counts.csv", transpose=True)
    assert (samples.data.tolist(), samples.ids.tolist(), samples.columns.tolist()) == (COUNTS.tolist(), cells, genes)
    assert len(read(tmp_path / "counts.csv", transpose=False)) == 8


@pytest.mark.parametrize("name", ["a.npz", "tenx", "tenx.h5", "a.h5ad:layers/counts", "a.h5ad:counts", "a.h5ad:raw"])
def test_sparse_counts_stay_sparse_with_the_checksum_of_dense_ones(tmp_path, name):
    matrix = sparse.csr_matrix(COUNTS)
    sparse.save_npz(tmp_path / "a.npz", matrix.tocoo())
    (tmp_path / "tenx").mkdir()
    mmwrite(tmp_path / "tenx/matrix.mtx", matrix.T)
    pd.Series(BARCODES).to_csv(tmp_path / "tenx/barcodes.tsv.gz", header=False, index=False)
    pd.Series(GENES, GENES).to_csv(tmp_path / "tenx/genes.tsv", header=False, sep="\t")
    with h5py.File(tmp_path / "tenx.h5", "w") as file:
        parts = {part: getattr(matrix, part) for part in ("data", "indices", "indptr")}
        for part, values in (parts | {"shape": (8, 60), "barcodes": BARCODES, "features/id": GENES}).items():
            file[f"matrix/{part}"] = values
    cells = AnnData(np.log1p(COUNTS), layers={"counts": matrix})
    cells.raw = AnnData(matrix)
    cells.write_h5ad(tmp_path / "a.h5ad")

    read(tmp_path / name).save(tmp_path / "stored.npz")
    samples = Samples.load(tmp_path / "stored.npz")
    np.testing.assert_array_equal(samples.data.toarray(), COUNTS)
    assert "tenx" not in name or (samples.ids.tolist(), samples.columns.tolist()) == (BARCODES, GENES)
    with dense_data_file(tmp_path / "stored.npz") as for_a_command:
        np.testing.assert_array_equal(np.load(for_a_command)["data"], COUNTS)
        assert samples_checksum(Samples.load(for_a_command)) == samples_checksum(samples)


def test_numbered_genes_do_not_become_a_cell(tmp_path):
    pd.DataFrame(COUNTS, pd.Index(DISTINCT, name="entrez"), GENES).to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="--ids entrez"):
        read(tmp_path / "a.csv", transpose=True)
    np.testing.assert_array_equal(read(tmp_path / "a.csv", transpose=True, ids="entrez").data, COUNTS.T)


def test_a_wrong_key_lists_x_and_the_layers(tmp_path):
    AnnData(COUNTS / 2, layers={"counts": COUNTS}).write_h5ad(tmp_path / "a.h5ad")
    with pytest.raises(InputError, match="It has 'X', 'layers/counts'"):
        read(tmp_path / "a.h5ad:typo")


def save_images(folder, images, suffix=".png", start=0):
    for number, pixels in enumerate(images, start):
        Image.fromarray(pixels).save(folder / f"{number}{suffix}")


def test_transparent_grounds_are_white(tmp_path):
    save_images(tmp_path, np.stack([0 * GREY] * 3 + [255 - GREY], axis=-1))
    samples = read(tmp_path)
    np.testing.assert_allclose(samples.data[:, 0], GREY / 255, atol=0.005)
    assert "4 of the 4 images have transparent parts" in samples.notes[0]


def test_twelve_bits_are_as_bright_as_eight(tmp_path):
    save_images(tmp_path, GREY[:2])
    save_images(tmp_path, GREY[2:].astype(np.uint16) * 16, ".tif", start=2)
    samples = read(tmp_path)
    np.testing.assert_allclose(samples.data[:, 0], GREY / 255, atol=0.005)
    assert samples.read_as[0].endswith("4 images of 6 x 6 pixels; grey; 8 and 16 bits")


def test_pages_are_channels_and_skipped_files_are_named(tmp_path):
    for number, pixels in enumerate(GREY):
        Image.fromarray(pixels).save(
            tmp_path / f"{number}.tif", save_all=True, append_images=[Image.fromarray(~pixels)]
        )
    (tmp_path / "photo.heic").write_bytes(b"")
    samples = read(tmp_path)
    np.testing.assert_allclose(samples.data, np.stack([GREY, ~GREY], axis=1) / 255, atol=1e-6)
    assert "photo.heic" in samples.notes[0]
    save_images(tmp_path, GREY[:1], start=9)
    with pytest.raises(InputError, match="Pages are read as channels"):
        read(tmp_path)
