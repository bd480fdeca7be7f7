import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import minmax_scale

from unispace import InputError
from unispace.datasets.reading import read_pairs, read_samples
from unispace.datasets.samples import DataSource, Samples
from unispace.datasets.views import hide_pairs
from unispace.experiment.plan import Plan

NAMES = ["a", "b", "c"], ["0", "1", "2", "3"]


def test_the_order_of_the_shuffled_view_tells_nothing():
    rows = np.arange(2000.0)[:, None]
    views = hide_pairs(rows, rows, 0.5, seed=0)
    first, second = (np.delete(view[:, 0], known) for view, known in zip(views[:2], views.pairs.T, strict=True))
    assert sorted(first) == sorted(second)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1
    assert (first == second).sum() < 6


def test_the_prepared_file_holds_no_hidden_pairing_and_ids_pair_the_views(tmp_path):
    table = pd.DataFrame({"x": np.arange(12) + 0.5, "y": 0.25}, index=list(map("s{}".format, range(12))))
    table.to_csv(tmp_path / "one.csv")
    (10 * table[::-1]).to_csv(tmp_path / "two.csv")
    source = DataSource(path=f"{tmp_path}/one.csv", second_view=f"{tmp_path}/two.csv", aligned_share=0.5, subsample=10)
    read_samples(source).save(tmp_path / "prepared.npz")
    samples = Samples.load(tmp_path / "prepared.npz")
    assert (samples.pairs.shape, samples.second_ids) == ((5, 2), None)
    np.testing.assert_allclose(10 * samples.data[samples.pairs[:, 0]], samples.second_view[samples.pairs[:, 1]])


@pytest.mark.parametrize(
    "text",
    [
        "c,0\na,3\n",
        "\ufeffimage;text\r\nc;0\r\n\r\na; 3",
        '"x"\t"y"\n"c"\t0\n"a"\t3\n',
        "c 0\na   3 \n",
        "c,0.0\na,3.000000000000000000e+00\n",
        "sep=;\n;c;0;\n;a;3;",
        "Our pairs\nView 2,note,View 1\n0,,c\n3,sure,a\n",
    ],
)
def test_pairs_are_read_as_people_write_them(text, tmp_path):
    (tmp_path / "pairs.csv").write_text(text, encoding="utf-8")
    assert read_pairs(tmp_path / "pairs.csv", *NAMES).tolist() == [[2, 0], [0, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,4", "line 1 names '4', but the rows of view 2 are numbered from 0 to 3"),
        ("a,1.5", "line 1 names '1.5'"),
        ("1,a", r"line 1 names '1', which is not among the ids of view 1 \('a', 'b', 'c'\). View 2 has it"),
        ("a,1\nb,1", "lines 1 and 2 both pair '1' of view 2"),
        ("0,1\na,3\nd,0", "line 3 names 'd'"),
        ("a,1\nb,2,3", "line 2 has 3 columns"),
    ],
)
def test_bad_pairs_are_refused_by_line(text, message, tmp_path):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(InputError, match=f"pairs.csv: {message}"):
        read_pairs(tmp_path / "pairs.csv", *NAMES)


def test_the_first_line_of_numpys_savetxt_is_a_pair(tmp_path):
    np.savetxt(tmp_path / "pairs.txt", [[0, 1], [3, 2]])
    assert read_pairs(tmp_path / "pairs.txt", NAMES[1], NAMES[1]).tolist() == [[0, 1], [3, 2]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pairs": "one_pair.csv"}, "one_pair.csv: two known pairs or more are needed, and this gives 1"),
        ({"pairs": "no_pair.csv"}, "no_pair.csv: two known pairs or more are needed, and this gives 0"),
        ({"pairs": "pairs.npy"}, "pairs.npy: pairs are read from text only"),
        ({"aligned_share": 0.1, "second_view": "one.csv"}, "`aligned_share: 0.1` of 3 samples: two known pairs"),
        ({"aligned_share": 0.5}, r"Correct the ids\. If only some rows are known to correspond, list those in `pairs`"),
    ],
)
def test_views_without_usable_pairs_are_refused_when_prepared(changes, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, ids in (("one", "abc"), ("two", "xyz")):
        pd.DataFrame({"id": list(ids), "f": [0.5, 1.5, 2.5]}).to_csv(f"{name}.csv", index=False)
    (tmp_path / "one_pair.csv").write_text("view_1,view_2\na,x")
    (tmp_path / "no_pair.csv").write_text("view_1,view_2")
    np.save("pairs.npy", [[0, 1], [1, 0]])
    with pytest.raises(InputError, match=message):
        read_samples(DataSource(**{"path": "one.csv", "second_view": "two.csv"} | changes))


def test_scaled_features_do_not_depend_on_their_units(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain = np.column_stack([np.random.default_rng(0).normal(size=(9, 2)), np.zeros(9)])
    np.save("one.npy", plain * [1, 1e4, 1] + [0, 5, 2024])
    dataset = {"name": "d", "path": "one.npy", "second_view": "one.npy", "scale_features": True, "n_clusters": 2}
    config = {"experiment": "e", "datasets": [dataset | {"cluster_grid": [2]}], "methods": [{"name": "pvc"}]}
    samples = read_samples(Plan(config).datasets["d"].source)
    np.testing.assert_allclose(samples.data, minmax_scale(plain), atol=1e-6)
    np.testing.assert_array_equal(samples.data[samples.pairs[:, 0]], samples.second_view[samples.pairs[:, 1]])


def test_a_first_line_that_may_be_pandas_header_is_refused(tmp_path):
    pd.DataFrame([[2, 2], [3, 3]]).to_csv(tmp_path / "pairs.csv", index=False)
    with pytest.raises(InputError, match="a pair or pandas' header"):
        read_pairs(tmp_path / "pairs.csv", NAMES[1], NAMES[1])


@pytest.mark.parametrize("holder", ["one", "two"])
def test_a_column_of_true_labels_reaches_neither_view(holder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("one", "two"):
        pd.DataFrame({"x": np.arange(9) + 0.5, "y": 0.5, "kind": np.arange(9) % 3}).to_csv(f"{name}.csv", index=False)
    dataset = {"name": "d", "path": "one.csv", "second_view": "two.csv", "labels": f"{holder}.csv:kind"}
    plan = Plan({"experiment": "e", "datasets": [dataset | {"cluster_grid": [2]}], "methods": [{"name": "pvc"}]})
    samples = read_samples(plan.datasets["d"].source)
    assert samples.data.shape == samples.second_view.shape == (9, 2)
