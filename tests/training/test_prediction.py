import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from PIL import Image
from scipy.sparse import csr_matrix
from sklearn.datasets import load_wine
from typer.testing import CliRunner

from tests.training.running import BOTTOM, CLASSES, COUNTS, DIGITS, TOP, train
from unispace import InputError, rank
from unispace.cli import app
from unispace.datasets.reading import read_samples
from unispace.datasets.samples import DataSource
from unispace.jobs import Job, training
from unispace.runs.run import Run
from unispace.runs.store import read_run, write_run
from unispace.training.contract import Recipe
from unispace.training.prediction import label_new_samples

WINE = load_wine(as_frame=True).data.rename(index="bottle {}".format).rename_axis("id")
PIXELS = DIGITS.images[:300]


def stored(trainer, folder, source, **changes):
    file = folder / "run.npz"
    write_run(file, train(trainer, folder, read_samples(DataSource(**source)), **changes), {"trainer": trainer})
    return file


def labels_of(file):
    return read_run("", str(file)).labels


def saved(folder, name, array):
    np.save(folder / name, array)
    return str(folder / f"{name}.npy")


@pytest.fixture(scope="module")
def wine_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wine")
    WINE.assign(cultivar=load_wine().target).to_csv(folder / "wine.csv")
    return stored("pca_kmeans", folder, {"path": str(folder / "wine.csv"), "truth_column": "cultivar"}, n_clusters=3)


def label_table(run_file, table, folder, **options):
    table.to_csv(folder / "new.csv", **options)
    return label_new_samples(run_file, str(folder / "new.csv"))


@pytest.mark.parametrize(
    ("trainer", "data", "has_head"),
    [
        ("jule", PIXELS, False),
        ("depict", PIXELS, True),
        ("dec", PIXELS, True),
        ("idec", WINE.to_numpy(), True),
        ("vae_leiden", COUNTS, False),
        ("pca_kmeans", COUNTS, True),
    ],
)
def test_some_of_the_training_samples_get_their_own_clusters_back(trainer, data, has_head, tmp_path):
    file = stored(trainer, tmp_path, {"path": saved(tmp_path, "all", data)})
    found = label_new_samples(file, saved(tmp_path, "some", data[3::7]))
    np.testing.assert_array_equal(found.labels, labels_of(file)[3::7])
    assert len(set(found.labels)) > 1
    assert found.ids.tolist() == list(range(len(found.labels)))
    assert ["nearest neighbours" in note for note in found.notes] == ([] if has_head else [True])


@pytest.mark.parametrize("scale_features", [False, True])
def test_pvc_labels_rows_of_the_first_view(scale_features, tmp_path):
    first = TOP * np.arange(1, 41) + 5
    source = {"path": saved(tmp_path, "first", first), "second_view": saved(tmp_path, "second", BOTTOM)}
    file = stored("pvc", tmp_path, source | {"aligned_share": 0.5, "scale_features": scale_features})
    found = label_new_samples(file, saved(tmp_path, "new", first[:12]))
    np.testing.assert_array_equal(found.labels, labels_of(file)[:12])


def test_unseen_samples_join_their_class(tmp_path):
    source = {"path": saved(tmp_path, "seen", COUNTS[:200])}
    file = stored("vae_leiden", tmp_path, source, hidden_widths=[64], epochs=60, learning_rate=0.01)
    class_of_cluster = pd.Series(CLASSES[:200]).groupby(labels_of(file)).agg(lambda classes: classes.mode()[0])
    found = label_new_samples(file, saved(tmp_path, "unseen", COUNTS[200:]))
    assert np.mean(class_of_cluster[found.labels].to_numpy() == CLASSES[200:]) > 0.9


def test_faint_images_are_not_stretched_by_their_own_range(tmp_path):
    pixels = np.concatenate([PIXELS[:40] / 4, PIXELS[40:]])
    file = stored("pca_kmeans", tmp_path, {"path": saved(tmp_path, "all", pixels)}, n_clusters=8)
    found = label_new_samples(file, saved(tmp_path, "faint", pixels[:40]))
    np.testing.assert_array_equal(found.labels, labels_of(file)[:40])


def test_a_folder_of_images_is_resized_as_in_training(tmp_path):
    for folder, count in (("all", 40), ("some", 3)):
        (tmp_path / folder).mkdir()
        for number in range(count):
            Image.fromarray((15 * PIXELS[number]).astype(np.uint8)).save(tmp_path / folder / f"{number:02}.png")
    file = stored("pca_kmeans", tmp_path, {"path": str(tmp_path / "all"), "image_size": 6})
    found = label_new_samples(file, str(tmp_path / "some"))
    assert found.ids.tolist() == ["00.png", "01.png", "02.png"]
    np.testing.assert_array_equal(found.labels, labels_of(file)[:3])
    one = label_new_samples(file, str(tmp_path / "some/01.png"))
    assert (one.ids.tolist(), one.labels.tolist()) == (["01.png"], [labels_of(file)[1]])
    with pytest.raises(InputError, match=r"01\.png: is a single image"):
        read_samples(DataSource(path=str(tmp_path / "some/01.png")))


def test_the_part_of_the_file_is_the_one_used_in_training(tmp_path):
    np.savez(tmp_path / "all.npz", data=TOP, other=TOP[::-1])
    file = stored("pca_kmeans", tmp_path, {"path": f"{tmp_path}/all.npz:other"})
    np.testing.assert_array_equal(label_new_samples(file, f"{tmp_path}/all.npz").labels, labels_of(file))
    np.testing.assert_array_equal(label_new_samples(file, f"{tmp_path}/all.npz:data").labels, labels_of(file)[::-1])


def test_columns_are_matched_by_name(wine_run, tmp_path):
    found = label_table(wine_run, WINE.iloc[::-1, ::-1].assign(price=np.linspace(5, 9, 178)), tmp_path)
    assert found.ids.tolist() == WINE.index[::-1].tolist()
    np.testing.assert_array_equal(found.labels, labels_of(wine_run)[::-1])
    (note,) = found.notes
    assert "left out: 'price'" in note


def test_gaps_and_a_few_missing_columns_are_filled_and_named(wine_run, tmp_path):
    table = WINE.mask(np.random.default_rng(0).random(WINE.shape) < 0.05).drop(columns="ash")
    found = label_table(wine_run, table, tmp_path)
    assert np.mean(found.labels == labels_of(wine_run)) > 0.9
    assert "lacks 1 of the 13 columns" in found.notes[0]
    assert "ash (178)" in found.notes[1]


def test_the_key_of_a_computed_embedding_is_never_inherited(tmp_path):
    cells = AnnData(obs=pd.DataFrame(index=list(map(str, range(len(TOP))))), obsm={"latent_codes": TOP})
    for name in ("old", "new"):
        cells.write_h5ad(tmp_path / f"{name}.h5ad")
    file = stored("pca_kmeans", tmp_path, {"path": f"{tmp_path}/old.h5ad:latent_codes"})
    (tmp_path / "old.h5ad").unlink()
    with pytest.raises(InputError, match=r"other axes.*ingest"):
        label_new_samples(file, f"{tmp_path}/new.h5ad")
    found = label_new_samples(file, f"{tmp_path}/new.h5ad:latent_codes")
    np.testing.assert_array_equal(found.labels, labels_of(file))
    assert "same fitted model" in found.notes[0]


def test_new_images_are_converted_as_the_training_images_were(tmp_path):
    for folder in ("all", "new"):
        (tmp_path / folder).mkdir()
    for number, pixels in enumerate(PIXELS[:30]):
        image = Image.fromarray((15 * pixels).astype(np.uint8))
        image.save(tmp_path / f"all/{number:02}.png")
        image.convert("RGB").resize((32, 24), Image.Resampling.NEAREST).save(tmp_path / f"new/{number:02}.png")
    file = stored("pca_kmeans", tmp_path, {"path": str(tmp_path / "all")}, n_clusters=3)
    assert np.mean(label_new_samples(file, str(tmp_path / "new")).labels == labels_of(file)) > 0.9


def test_new_samples_may_lie_either_way_after_training_on_a_transposed_table(tmp_path):
    WINE.T.to_csv(tmp_path / "all.csv")
    file = stored("pca_kmeans", tmp_path, {"path": str(tmp_path / "all.csv"), "transpose": True})
    for table in (WINE[:9], WINE[:9].T):
        found = label_table(file, table, tmp_path)
        assert (found.ids.tolist(), found.labels.tolist()) == (WINE.index[:9].tolist(), labels_of(file)[:9].tolist())


def test_a_missing_column_of_ids_is_named(tmp_path):
    table = WINE.rename_axis("bottle").reset_index()
    table.to_csv(tmp_path / "all.csv", index=False)
    file = stored("pca_kmeans", tmp_path, {"path": str(tmp_path / "all.csv"), "ids": "bottle"})
    (note,) = label_table(file, table.drop(columns="bottle"), tmp_path, index=False).notes
    assert "no column 'bottle'" in note


def test_one_sample_is_enough(wine_run, tmp_path):
    found = label_table(wine_run, WINE[100:101], tmp_path)
    assert (found.ids.tolist(), found.labels.tolist()) == (["bottle 100"], [labels_of(wine_run)[100]])


def test_a_feature_of_whole_numbers_is_not_taken_for_the_ids_of_a_few_samples(tmp_path):
    table = WINE[["magnesium", "alcohol", "hue"]].astype({"magnesium": int})
    table.to_csv(tmp_path / "all.csv", index=False)
    file = stored("pca_kmeans", tmp_path, {"path": str(tmp_path / "all.csv")})
    found = label_table(file, table[:3], tmp_path, index=False)
    assert (found.ids.tolist(), found.labels.tolist()) == ([0, 1, 2], labels_of(file)[:3].tolist())


def test_sparse_counts_in_anndata_are_matched_by_gene(tmp_path):
    cells = AnnData(csr_matrix(COUNTS.astype(np.float32)))
    cells.obs_names = [f"cell {number}" for number in range(300)]
    cells.var_names = [f"gene {number}" for number in range(60)]
    cells.write_h5ad(tmp_path / "all.h5ad")
    cells[5:25, ::-1].copy().write_h5ad(tmp_path / "new.h5ad")
    file = stored("pca_kmeans", tmp_path, {"path": str(tmp_path / "all.h5ad")})
    found = label_new_samples(file, str(tmp_path / "new.h5ad"))
    assert (found.ids[0], found.notes) == ("cell 5", [])
    np.testing.assert_array_equal(found.labels, labels_of(file)[5:25])


def test_doubtful_input_gets_a_note(wine_run, tmp_path):
    (note,) = label_new_samples(wine_run, saved(tmp_path, "nameless", WINE.to_numpy())).notes
    assert "matched by their order" in note
    (note,) = label_table(wine_run, WINE / 1000, tmp_path).notes
    assert "same units" in note


def test_one_column_in_other_units_is_named(wine_run, tmp_path):
    (note,) = label_table(wine_run, WINE.assign(hue=100 * WINE["hue"]), tmp_path).notes
    assert "far outside the training data's range in these columns: 'hue'." in note
    one_slip = WINE.copy()
    one_slip.loc["bottle 3", "hue"] *= 100
    assert label_table(wine_run, one_slip, tmp_path).notes == []


@pytest.mark.parametrize("scaling", ["standard", "common"])
def test_a_column_that_never_varied_moves_no_new_sample(scaling, tmp_path):
    def with_year(year):
        return np.column_stack([TOP, np.full(len(TOP), year)])

    file = stored("dec", tmp_path, {"path": saved(tmp_path, "old", with_year(10))}, scaling=scaling)
    found = label_new_samples(file, saved(tmp_path, "new", with_year(60)))
    np.testing.assert_array_equal(found.labels, labels_of(file))


def test_flattened_images_with_shuffled_columns_are_refused(tmp_path):
    table = pd.DataFrame(PIXELS.reshape(300, 64)).add_prefix("pixel")
    table.to_csv(tmp_path / "all.csv", index=False)
    file = stored("pca_kmeans", tmp_path, {"path": str(tmp_path / "all.csv"), "image_shape": [8, 8]})
    np.testing.assert_array_equal(label_table(file, table, tmp_path, index=False).labels, labels_of(file))
    with pytest.raises(InputError, match="must be in the training data's order"):
        label_table(file, table.sort_index(axis=1), tmp_path, index=False)


def test_the_ids_and_the_encoding_can_be_named(wine_run, tmp_path):
    names = [f"вино {number}" for number in range(178)]
    WINE.assign(wine=names).to_csv(tmp_path / "new.csv", encoding="cp1251")
    found = label_new_samples(wine_run, str(tmp_path / "new.csv"), ids="wine", encoding="cp1251")
    assert found.ids.tolist() == names
    WINE.to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(InputError, match="has no column 'wine'"):
        label_new_samples(wine_run, str(tmp_path / "new.csv"), ids="wine")


def test_normalised_counts_get_a_note(tmp_path):
    file = stored("pca_kmeans", tmp_path, {"path": saved(tmp_path, "raw", COUNTS)})
    normalised = 200 * COUNTS / COUNTS.sum(axis=1, keepdims=True)
    (note,) = label_new_samples(file, saved(tmp_path, "normalised", normalised)).notes
    assert "have fractions" in note


def test_nobody_is_told_to_delete_a_file_of_their_own(tmp_path):
    np.savez(tmp_path / "mine.npz", embedding=TOP, labels=CLASSES)
    with pytest.raises(InputError, match=r"mine\.npz: is not a run that unispace has trained, so it holds no model$"):
        label_new_samples(tmp_path / "mine.npz", "new.csv")


def test_other_columns_and_shapes_are_refused(wine_run, tmp_path):
    with pytest.raises(InputError, match=r"new\.csv: lacks 7 of the 13 columns .*'ash'"):
        label_table(wine_run, WINE.iloc[:, 7:], tmp_path)
    with pytest.raises(InputError, match="has a table of 12 features, but the run was trained on a table of 13"):
        label_new_samples(wine_run, saved(tmp_path, "narrow", WINE.to_numpy()[:, 1:]))
    with pytest.raises(InputError, match="has images of 8 x 8 pixels with 1 channel, but"):
        label_new_samples(wine_run, saved(tmp_path, "images", PIXELS))


@pytest.mark.parametrize(
    ("provenance", "reason"),
    [
        ({"trainer": "jule"}, "stored before unispace kept models"),
        ({"trainer": "two_view_baseline"}, "only serves as a comparison"),
        ({"command": "train {output}"}, "Your own command trained it"),
    ],
)
def test_a_run_without_a_model_says_why(provenance, reason, tmp_path):
    write_run(tmp_path / "run.npz", Run("", TOP, CLASSES), provenance)
    with pytest.raises(InputError, match=f"holds no model.*{reason}"):
        label_new_samples(tmp_path / "run.npz", "new.csv")


def run_predict(*arguments):
    return CliRunner().invoke(app, ["predict", *map(str, arguments)])


def test_the_command_writes_ids_and_clusters_and_overwrites_only_its_own_file(wine_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WINE.to_csv("new.csv")
    for _ in range(2):
        assert run_predict(wine_run, "new.csv").exit_code == 0
    expected = {"id": WINE.index.tolist(), "cluster": labels_of(wine_run).tolist()}
    assert pd.read_csv("predictions.csv")[["id", "cluster"]].to_dict("list") == expected
    refused = run_predict(wine_run, "new.csv", "--out", "new.csv")
    assert refused.exit_code == 2
    assert "is an input" in refused.output
    (tmp_path / "predictions.csv").write_text("id,cluster\nmine,1\n")
    assert run_predict(wine_run, "new.csv").exit_code == 2
    assert (tmp_path / "predictions.csv").read_text() == "id,cluster\nmine,1\n"
    assert pd.read_csv("new.csv").shape == (178, 14)


def test_the_command_asks_which_of_several_chosen_runs(wine_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WINE.to_csv("new.csv")
    chosen = {"wine/dec/n_clusters": ("other", tmp_path / "none.npz"), "wine/pca/n_clusters": ("k=3", wine_run)}
    monkeypatch.setattr("unispace.experiment.chosen.chosen_runs", lambda folder: chosen)
    monkeypatch.setattr("unispace.experiment.chosen.ranking_folder", lambda folder, key: None)
    assert "--sweep and one of 'wine/dec/n_clusters', 'wine/pca/n_clusters'" in run_predict(".", "new.csv").output
    assert "with the run k=3" in run_predict(".", "new.csv", "--sweep", "wine/pca/n_clusters").output
    chosen["wine"] = ("the best of all", wine_run)
    assert "with the run the best of all" in run_predict(".", "new.csv").output


@pytest.mark.parametrize(
    ("name", "place"), [("new.csv", "line 6, column 3"), ("new.parquet", "row 5, column 'malic_acid'")]
)
def test_text_in_a_feature_is_located_and_no_flag_of_another_command_is_advised(wine_run, tmp_path, name, place):
    table = WINE.astype({"malic_acid": str})
    table.iloc[4, 1] = "broken"
    table.to_csv(tmp_path / "new.csv")
    table.to_parquet(tmp_path / "new.parquet")
    result = run_predict(wine_run, tmp_path / name, "--out", tmp_path / "labels.csv")
    assert result.exit_code == 2
    assert f"{place} holds 'broken', which is not a number. The run was trained on 'malic_acid'" in result.output
    assert "--coordinates" not in result.output
    assert "config" not in result.output


def ranked_blobs(**options):
    kinds = np.arange(300) % 3
    points = 10 * np.eye(3)[kinds] + np.random.default_rng(0).normal(size=(300, 3))
    runs = {"right": (points, np.array(["a", "b", "c"])[kinds]), "coarse": (points[:, :2], kinds % 2)}
    return rank(runs, out="ranked", figures=False, **options)


def test_after_rank_new_rows_get_the_users_names_or_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ranked = ranked_blobs(known=[["oak", "elm", "ash"][row % 3] if row < 12 else None for row in range(300)])
    np.save("new.npy", [[0.0, 10, 0], [10, 0, 0], [20, 0, 0]])
    assert run_predict("ranked", "new.npy").exit_code == 0
    assert pd.read_csv("predictions.csv", dtype=str).drop(columns="id").to_dict("list") == {
        "cluster": ["b", "a", "none"],
        "confidence": ["1.0", "1.0", "0.0"],
        "nearest": ["b", "a", "a"],
        "consensus": [str(ranked.consensus[1]), str(ranked.consensus[0]), "none"],
        "class": ["elm", "oak", "none"],
    }
    np.save("new.npy", np.ones((3, 2)))
    assert "embedding has 3 columns" in run_predict("ranked", "new.npy").output


def test_an_anonymous_ranking_keeps_no_embedding(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ranked_blobs(anonymous=True)
    assert np.load("ranked/exemplars.npz")["points"].size == 0
    assert "was --anonymous" in run_predict("ranked", "new.npy").output


def test_a_sample_is_far_also_along_an_axis_that_the_embedding_drops(tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 3)) + 8 * np.eye(3)[np.arange(200) % 2]
    data, file = tmp_path / "store/data/d-0.npz", tmp_path / "store/runs/d/pca_kmeans/0.npz"
    np.save(tmp_path / "old.npy", rows)
    read_samples(DataSource(path=str(tmp_path / "old.npy"))).save(data)
    settings = {"n_clusters": 2, "components": 1, "scaling": "common"}
    training.train(
        Recipe(dataset="d", trainer="pca_kmeans", version=1, settings=settings, seed=0), Job(file, data=data)
    )
    np.save(tmp_path / "new.npy", [[8.0, 0, 0], [8, 0, 9], [4, 4, 0]])
    labelled = label_new_samples(file, str(tmp_path / "new.npy"))
    assert labelled.is_far[:2].tolist() == [False, True]
    assert labelled.confidence[2] < 0.9 < labelled.confidence[0]
