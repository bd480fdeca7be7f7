import numpy as np
import pandas as pd
import pytest
from PIL import Image

from unispace import InputError
from unispace.base.arrays import UNLABELLED
from unispace.datasets.description import load_truth, read_batch, read_truth, save_truth
from unispace.datasets.reading import read_new_samples, read_samples
from unispace.datasets.samples import DataSource, Samples

PIXELS = np.random.default_rng(0).integers(256, size=(6, 5, 7, 3), dtype=np.uint8)


def test_a_folder_of_images_with_classes_in_subfolders(tmp_path):
    for position, pixels in enumerate(PIXELS):
        (tmp_path / f"class{position // 3}").mkdir(exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / f"class{position // 3}" / f"{position}.png")
    (tmp_path / "README.md").write_text("not an image")
    samples = read_samples(DataSource(path=str(tmp_path)))
    np.testing.assert_allclose(samples.data, PIXELS.transpose(0, 3, 1, 2) / 255, atol=1e-7)
    assert read_truth("d", "subfolders", samples).values.tolist() == [0, 0, 0, 1, 1, 1]

    Image.new("L", (9, 9), 51).save(tmp_path / "class1" / "grey.png")
    with pytest.raises(InputError, match=r"grey\.png: is 9 x 9 pixels.*`image_size`"):
        read_samples(DataSource(path=str(tmp_path)))
    np.testing.assert_allclose(
        read_samples(DataSource(path=str(tmp_path), image_size=4)).data[-1], np.full((3, 4, 4), 0.2)
    )
    (tmp_path / "class1" / "grey.png").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"grey\.png: is truncated"):
        read_samples(DataSource(path=str(tmp_path)))


def test_a_subfolder_of_any_name_is_a_class():
    samples = Samples(PIXELS[:3], np.arange(3), 3, np.array(["0.5/a.png", "NA/a.png", "-1/a.png"], dtype=object))
    truth = read_truth("d", "subfolders", samples)
    assert truth.names[truth.values].tolist() == ["0.5", "NA", "-1"]


def test_arrays_of_any_usual_shape_become_the_same_images(tmp_path):
    expected = PIXELS.transpose(0, 3, 1, 2)
    np.savez(tmp_path / "a.npz", last=PIXELS, first=expected / 255, flat=expected.reshape(6, -1))
    for key, shape in (("last", None), ("first", None), ("flat", [3, 5, 7])):
        data = read_samples(DataSource(path=f"{tmp_path}/a.npz:{key}", image_shape=shape)).data
        assert data.dtype == np.float32
        np.testing.assert_allclose(data, expected / 255, atol=1e-7)
    with pytest.raises(InputError, match="has 105 values a row"):
        read_samples(DataSource(path=f"{tmp_path}/a.npz:flat", image_shape=[5, 7]))


def test_a_subsample_of_a_table_keeps_its_labels_apart_and_in_step(tmp_path):
    table = pd.DataFrame(
        {"a": np.arange(30) + 0.5, "b": 0.1, "species": np.arange(30) % 3}, index=list(map("s{}".format, range(30)))
    )
    table.to_csv(tmp_path / "data.csv")
    table["species"][::-1].to_csv(tmp_path / "reversed.csv")
    read_samples(DataSource(path=str(tmp_path / "data.csv"), truth_column="species", subsample=10)).save(
        tmp_path / "s.npz"
    )
    samples = Samples.load(tmp_path / "s.npz")
    assert samples.data.shape == (10, 2)
    for labels in ("data.csv:species", "reversed.csv"):
        np.testing.assert_array_equal(
            read_truth("d", f"{tmp_path}/{labels}", samples).values, samples.data[:, 0] // 1 % 3
        )


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_feature_table_follows_the_rule_for_roles_and_says_so(tmp_path, suffix):
    table = pd.DataFrame({"a": np.arange(30) / 7, "age": np.arange(30) % 4, "site": "x", "lot": np.arange(30) % 2})
    table = table.assign(kind=[None, *"ab" * 14, "a"], key=[f"s{row}" for row in range(30)])
    path = tmp_path / f"data{suffix}"
    table.to_csv(path, index=False) if suffix == ".csv" else table.to_parquet(path, index=False)
    read_samples(DataSource(path=str(path), truth_column="kind", batch_column="lot")).save(tmp_path / "s.npz")
    samples = Samples.load(tmp_path / "s.npz")
    np.testing.assert_array_equal(samples.data, table[["a", "age"]])
    assert samples.read_as == [f"{path} read as: ids = key; features = a, age; ignored = site, lot, kind"]
    assert "the columns 'site' are not used" in samples.notes[0]
    assert read_batch("d", f"{path}:lot", samples).values.tolist() == [0, 1] * 15
    save_truth(tmp_path / "truth.npz", read_truth("d", f"{path}:kind", samples))
    truth = load_truth(tmp_path / "truth.npz", "d")
    assert (truth.values[:3].tolist(), truth.names.tolist(), truth.ids[0]) == ([UNLABELLED, 0, 1], ["a", "b"], "s0")
    assert read_samples(DataSource(path=str(path), coordinates="age")).columns.tolist() == ["age"]


def test_a_new_image_is_scaled_as_the_training_data_was(tmp_path):
    np.save(tmp_path / "all.npy", PIXELS // 16)
    np.save(tmp_path / "one.npy", PIXELS[:1] // 64)
    source = DataSource(path=str(tmp_path / "all.npy"))
    new = read_new_samples(str(tmp_path / "one.npy"), source, read_samples(source).feature_range)
    np.testing.assert_allclose(new.data, (PIXELS[:1] // 64).transpose(0, 3, 1, 2) / 15, rtol=1e-6)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_prepared_file_says_what_to_do(tmp_path, kept):
    path = tmp_path / "data.npz"
    Samples(PIXELS, np.arange(6), 6).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"data\.npz: .*Delete the file"):
        Samples.load(path)


def test_a_truth_file_without_ids_or_names_as_the_first_version_wrote_it(tmp_path):
    np.savez(tmp_path / "truth.npz", labels=[0, 1, 2, 1])
    truth = load_truth(tmp_path / "truth.npz", "d")
    assert (truth.values.tolist(), truth.ids) == ([0, 1, 2, 1], None)


@pytest.mark.parametrize(
    ("text", "ids"), [("age,height\n31,1.5\n45,1.7\n", None), ("bottle,age,height\nb001,31,1.5\n", ["b001"])]
)
def test_a_few_new_rows_keep_the_roles_of_the_training_data(tmp_path, text, ids):
    (tmp_path / "new.csv").write_text(text)
    new = read_new_samples(str(tmp_path / "new.csv"), DataSource(), columns=["age", "height"])
    assert (new.data[0].tolist(), None if new.ids is None else new.ids.tolist()) == ([31, 1.5], ids)


def test_more_samples_than_the_workflow_can_score_are_refused_before_training(tmp_path):
    np.save(tmp_path / "many.npy", np.random.default_rng(0).normal(size=(1_000_001, 2)))
    with pytest.raises(InputError, match=r"many\.npy: has more rows than the limit of 1,000,000"):
        read_samples(DataSource(path=str(tmp_path / "many.npy")))
    np.save(tmp_path / "many.npy", np.random.default_rng(0).normal(size=(1_000_000, 2)))
    assert len(read_samples(DataSource(path=str(tmp_path / "many.npy")))) == 1_000_000
