import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from tests.manual import ROOT
from tests.training.running import train
from unispace import InputError
from unispace.datasets.reading import read_samples
from unispace.datasets.samples import DataSource, Samples
from unispace.experiment.plan import Plan
from unispace.jobs import Job
from unispace.jobs.data import prepare_data
from unispace.quick_sweep import Choices, prepare
from unispace.runs.store import write_run
from unispace.training import encoders
from unispace.training.encoders import IMAGE_MODEL, TEXT_MODEL, encoded, of_one_encoder
from unispace.training.prediction import label_new_samples

transformers = pytest.importorskip("transformers", reason="needs the encoders extra")

TOPICS = [["cat", "dog", "horse", "sheep"], ["red", "green", "blue", "pink"]]
RANDOM = np.random.default_rng(0)
TEXTS = [" ".join(RANDOM.choice(TOPICS[row % 2], 6)) for row in range(60)]
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TOPICS[0], *TOPICS[1]]
    torch.manual_seed(0)
    for name in ("first", "second"):
        transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **TINY)).save_pretrained(folder / name)
        vocabulary = {word: number for number, word in enumerate(words)}
        transformers.BertTokenizer(vocab=vocabulary, model_max_length=10).save_pretrained(folder / name)
    transformers.ViTModel(transformers.ViTConfig(image_size=16, patch_size=8, **TINY)).save_pretrained(folder / "eye")
    (folder / "eye/preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor", "size": 16}')
    return {path.name: str(path) for path in folder.iterdir()}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"id": [f"t{row}" for row in range(60)], "review": TEXTS}).to_csv("texts.csv", index=False)
    Path("photos").mkdir()
    for number, colour in enumerate(["red", "red", "blue", "white"]):
        Image.new("RGB", (70 + number, 50), colour).save(f"photos/{number}.png")


def of_texts(*names, store=None):
    return encoded(read_samples(DataSource(path="texts.csv", text="review", encoder=list(names))), store)


def test_a_text_gets_the_mean_of_its_tokens_whatever_the_others_are(models):
    texts = ["red cat", "", "dog " * 9, "red cat", "blue " * 8]
    pd.DataFrame({"id": list("abcde"), "review": texts}).to_csv("texts.csv", index=False)
    samples = of_texts(models["first"])
    tokens = transformers.AutoTokenizer.from_pretrained(models["first"])("red cat", return_tensors="pt")
    mean = transformers.AutoModel.from_pretrained(models["first"])(**tokens).last_hidden_state[0].mean(dim=0).detach()
    np.testing.assert_allclose(samples.data[[0, 3]], [(mean / mean.norm()).numpy()] * 2, atol=1e-5)
    assert "1 of the 5 texts are empty" in samples.notes[0]
    assert "1 of the 5 texts are longer" in samples.notes[1]
    samples.save(Path("data.npz"))
    assert Samples.load(Path("data.npz")).items == [text.strip() for text in texts]


def test_only_the_batches_that_the_store_lacks_are_encoded(models, monkeypatch):
    monkeypatch.setattr(encoders, "_STORED_AT_ONCE", 10)
    expected = of_texts(models["first"], store=Path("store")).data
    min(Path("store").rglob("*.npz")).unlink()
    seen, run = [], encoders._Encoder._run
    monkeypatch.setattr(encoders._Encoder, "_run", lambda self, items: seen.extend(items) or run(self, items))
    np.testing.assert_array_equal(of_texts(models["first"], store=Path("store")).data, expected)
    assert 0 < len(seen) <= 10


def test_a_run_uses_one_of_several_models_and_labels_new_texts_with_it(models, tmp_path):
    second = str(shutil.copytree(models["second"], "second"))
    both = of_texts(models["first"], second)
    np.testing.assert_allclose(of_one_encoder(both, second).data, of_texts(second).data, atol=1e-6)
    run = train("classical", tmp_path, both, encoder=second, n_clusters=2, clusterer="kmeans")
    write_run(Path("run.npz"), run, {})
    pd.DataFrame({"id": ["x", "y"], "review": TEXTS[:2]}).to_csv("new.csv", index=False)
    labelled = label_new_samples(Path("run.npz"), "new.csv")
    assert (labelled.ids.tolist(), labelled.labels.tolist()) == (["x", "y"], run.labels[:2].tolist())
    Path(second, "config.json").write_text("{}")
    with pytest.raises(InputError, match="has changed since"):
        label_new_samples(Path("run.npz"), "new.csv")


def test_a_config_prepares_features_in_its_store(models):
    dataset = {"name": "d", "path": "texts.csv", "text": "review", "encoder": models["first"]}
    plan = Plan({"experiment": "e", "datasets": [dataset], "methods": [{"name": "classical"}]})
    file = Path(plan.data_file("d"))
    prepare_data(plan.datasets["d"].source, Job(file))
    np.testing.assert_array_equal(Samples.load(file).data, of_texts(models["first"]).data)
    assert list(Path(plan.store, "encodings").rglob("*.npz"))


def test_photos_of_any_size_are_encoded(models):
    data = encoded(read_samples(DataSource(path="photos", encoder=[models["eye"]])), None).data
    np.testing.assert_allclose(data[0], data[1], atol=1e-5)
    assert not np.allclose(data[0], data[2], atol=1e-3)


def test_pickles_code_and_models_of_another_kind_are_refused(models):
    pickled, coded = (shutil.copytree(models["first"], name) for name in ("pickled", "coded"))
    Path(pickled, "model.safetensors").unlink()
    torch.save(transformers.AutoModel.from_pretrained(coded).state_dict(), Path(pickled, "pytorch_model.bin"))
    Path(coded, "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    Path(coded, "own.py").write_text("open('ran', 'w')")
    for name in (pickled, coded, models["eye"]):
        with pytest.raises(InputError, match="cannot be used as a model of texts"):
            of_texts(name)
    assert not Path("ran").exists()


def test_the_sweep_chooses_a_model_or_says_what_to_install(models, monkeypatch):
    def config(data, **choices):
        return prepare(Choices(data, **choices), Path("out"), told.append)[0]

    told = []
    assert config("photos")["datasets"][0]["encoder"] == [IMAGE_MODEL]
    assert config("texts.csv", text="review")["datasets"][0]["encoder"] == [TEXT_MODEL]
    methods = config("texts.csv", text="review", model=[models["first"], models["second"]])["methods"]
    assert [method["name"] for method in methods] == ["classical-first", "classical-second"]
    with pytest.raises(InputError, match="name their column with --text"):
        config("texts.csv")
    monkeypatch.setattr(encoders, "find_spec", lambda name: None)
    assert config("photos")["datasets"][0]["image_size"] == 32
    assert "[encoders]" in "".join(told)
    with pytest.raises(InputError, match=r"\[encoders\]"):
        config("texts.csv", text="review")


@pytest.mark.long
def test_the_default_models_tell_like_from_unlike():
    texts = ["My card was stolen", "Someone took my credit card", "The match ended in a draw"]
    pd.DataFrame({"id": list("abc"), "review": texts}).to_csv("texts.csv", index=False)
    photos = encoded(read_samples(DataSource(path="photos", encoder=[IMAGE_MODEL])), None)
    for samples in (of_texts(TEXT_MODEL), photos):
        first, like, unlike = samples.data[:3]
        assert first @ like > first @ unlike + 0.01
        assert [len(revision) for revision in samples.source["revisions"].values()] == [40]


@pytest.mark.long
def test_the_notebook_goes_from_texts_to_named_clusters(tmp_path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbformat.read(ROOT / "examples/texts.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert pd.read_csv("predictions.csv")["class"].tolist() == ["linalg", "signal", "none"]
