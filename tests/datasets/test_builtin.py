import numpy as np
import pytest
from scipy.io import savemat

from tests.datasets.published_files import CLASSES, PIXELS, WRITERS, write_data4torch
from unispace import InputError
from unispace.datasets.builtin import find_files
from unispace.datasets.description import describe_dataset
from unispace.datasets.reading import read_samples
from unispace.datasets.samples import DataSource
from unispace.datasets.views import hiding_order
from unispace.metrics.agreement import nmi

FIRST, SECOND = (np.random.default_rng(seed).normal(size=(20, 3)) for seed in (1, 2))


def read(name, data_folder, **options):
    source = DataSource(builtin=name, files=list(map(str, find_files(name, data_folder))), **options)
    samples = read_samples(source)
    return samples, describe_dataset(name, source, samples, "builtin")[1].values


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("edition", ["published", "data4torch"])
def test_every_edition_gives_upright_images_and_their_classes(name, edition, tmp_path):
    (folder := tmp_path / name.upper()).mkdir()
    (WRITERS[name] if edition == "published" else write_data4torch)(folder)
    samples, classes = read(name, tmp_path)
    assert samples.data.dtype == np.float32
    np.testing.assert_allclose(samples.data[:, 0], PIXELS / 255, atol=1e-7)
    assert nmi(classes, CLASSES) == 1
    cut, classes = read(name, tmp_path, subsample=9, image_size=3)
    assert cut.data.shape == (9, 1, 3, 3)
    np.testing.assert_allclose(cut.data.mean(axis=(1, 2, 3)), PIXELS[cut.rows].mean(axis=(1, 2)) / 255, atol=0.05)
    assert nmi(classes, CLASSES[cut.rows]) == 1
    with pytest.raises(InputError, match=r"20 images of 6 x 6.*Table A1.*paper_shapes=false"):
        read(name, tmp_path, paper_shape=True)


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_named(name, tmp_path):
    (tmp_path / name).mkdir()
    WRITERS[name](tmp_path / name)
    file = find_files(name, tmp_path)[0]
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(InputError, match=rf"{file.name}: is truncated"):
        read(name, tmp_path)


def test_the_papers_own_file_comes_first(tmp_path):
    (tmp_path / "usps").mkdir()
    assert find_files("usps", tmp_path) is None
    WRITERS["usps"](tmp_path / "usps")
    write_data4torch(tmp_path / "usps")
    assert find_files("usps", tmp_path) == [tmp_path / "usps/data4torch.h5"]


@pytest.mark.parametrize("name", ["scene-15", "wikipedia", "caltech101-20", "pascal", "reuters", "mfeat"])
def test_view_2_really_is_view_2(name, tmp_path):
    (folder := tmp_path / name).mkdir()
    cells = np.empty((1, 3), object)
    cells[0] = [FIRST, SECOND, FIRST[:, :2]]
    both = np.stack([FIRST, SECOND])
    files = {
        "Scene15": {"X": cells, "Y": CLASSES[:, None]},
        "Wikipedia": {"X": cells[:, :2].T, "y": CLASSES[:, None]},
        "Caltech101-20": {"X1": FIRST, "X2": SECOND, "Y": CLASSES},
        "Pascal": {"X1": FIRST, "X2": SECOND, "Y": CLASSES},
        "Reuters_dim10": {
            "x_train": both[:, :15],
            "x_test": both[:, 15:],
            "y_train": CLASSES[:15],
            "y_test": CLASSES[15:],
        },
    }
    for file, arrays in files.items():
        savemat(folder / f"{file}.mat", arrays)
    for file, view in (("fac", FIRST), ("fou", SECOND)):
        np.savetxt(folder / f"mfeat-{file}.csv", np.c_[view, CLASSES], delimiter=",", header="0,1,2,0", comments="")
    samples, classes = read(name, tmp_path, aligned_share=0.3, seed=4)
    np.testing.assert_array_equal(samples.data, FIRST)
    np.testing.assert_array_equal(samples.second_view, SECOND[hiding_order(20, 4)])
    np.testing.assert_array_equal(samples.second_view[samples.pairs[:, 1]], SECOND[samples.pairs[:, 0]])
    assert (len(samples.pairs), nmi(classes, CLASSES)) == (6, 1)
