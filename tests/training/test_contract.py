"""What every trainer promises."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from unispace import InputError
from unispace.datasets.samples import Samples
from unispace.runs.agreement import nmi
from unispace.training import TRAINERS
from unispace.training.optimisers import Adam, DampedMomentum
from unispace.training.recipe import Recipe
from unispace.training.stages import Training
from unispace.training.torch_tools import prepare_device

DIGITS = load_digits(n_class=4)
IMAGES = (DIGITS.images[:300, None] / 16).astype(np.float32)
QUICK = {
    "jule": {"channels": 4, "embedding_dimension": 8, "epochs_per_period": 1, "unfolding_rate": 0.7},
    "depict": {
        **{"channels": 4, "learning_rate": 0.01, "initialisation": "acpic"},
        **{"pretraining_epochs": 2, "warmup_epochs": 1, "epochs": 2},
    },
}
RECORDED = json.loads(Path(__file__).with_name("recorded_outputs.json").read_text())

every_trainer = pytest.mark.parametrize("trainer", TRAINERS)


def train(trainer, folder, images=IMAGES, seed=0, device="cpu", **changes):
    def stage(settings):
        recipe = Recipe(dataset="test", trainer=trainer, version=0, settings=settings.changes(), seed=seed)
        return Training(recipe, Samples(images, np.arange(len(images)), len(images)), device, threads=1)

    settings = TRAINERS[trainer].settings(**{"n_clusters": 4} | QUICK[trainer] | changes)
    early, pretrained = TRAINERS[trainer].pretraining_settings(settings), None
    if early:
        pretrained = folder / "pretrained.npz"
        stage(early).pretrain(pretrained)
    return stage(settings).train(pretrained)


@every_trainer
def test_it_learns_real_digits(trainer, tmp_path):
    longer = {"jule": {"epochs_per_period": 5}, "depict": {"pretraining_epochs": 60, "warmup_epochs": 10}}
    run = train(trainer, tmp_path, channels=12, **longer[trainer])
    assert (run.status, run.n_clusters, len(run.embedding)) == ("ok", 4, 300)
    assert nmi(DIGITS.target[:300], run.labels) > 0.7


@every_trainer
def test_a_seed_repeats_its_run_and_the_images_stay_untouched(trainer, tmp_path):
    images = IMAGES.copy()
    first, again, other = (train(trainer, tmp_path, images, seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.embedding, again.embedding)
    np.testing.assert_array_equal(first.labels, again.labels)
    assert not np.allclose(first.embedding, other.embedding)
    np.testing.assert_array_equal(images, IMAGES)


@every_trainer
def test_the_output_is_the_one_recorded_for_this_version(trainer, tmp_path):
    """If a change is meant to alter it, raise the trainer's version and record the new values under that."""
    found = train(trainer, tmp_path).embedding[:3, :4]
    np.testing.assert_allclose(found, RECORDED[f"{trainer} {TRAINERS[trainer].version}"], atol=2e-3)


@every_trainer
@pytest.mark.parametrize("shape", [(1, 5, 5), (1, 16, 16), (3, 32, 32), (1, 23, 30), (3, 55, 55)])
def test_networks_adapt_to_the_images(trainer, shape, tmp_path):
    images = np.random.default_rng(0).random((21, *shape), dtype=np.float32)
    run = train(trainer, tmp_path, images, n_clusters=2, batch_size=10)
    assert len(run.embedding) == len(run.labels) == 21
    assert np.isfinite(run.embedding).all()


@every_trainer
def test_divergence_is_an_outcome_with_a_reason(trainer, tmp_path):
    run = train(trainer, tmp_path, learning_rate=1e30)
    assert run.status == "diverged"
    assert "NaN or infinite" in run.reason


@every_trainer
def test_blank_images_collapse_without_a_crash(trainer, tmp_path):
    assert train(trainer, tmp_path, np.zeros_like(IMAGES[:40])).status in ("constant_embedding", "one_cluster")


@every_trainer
def test_tables_and_too_few_samples_are_refused(trainer, tmp_path):
    with pytest.raises(InputError, match="needs images"):
        train(trainer, tmp_path, IMAGES.reshape(300, 64))
    with pytest.raises(InputError, match="too few for 4 clusters"):
        train(trainer, tmp_path, IMAGES[:4])


@every_trainer
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_run_repeats(trainer, tmp_path):
    first, again = (train(trainer, tmp_path, device="cuda") for _ in range(2))
    np.testing.assert_array_equal(first.labels, again.labels)


def test_auto_takes_a_gpu_where_there_is_one(monkeypatch):
    monkeypatch.setattr(torch, "use_deterministic_algorithms", lambda *args, **options: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [prepare_device(name, 1).type for name in ("auto", "cpu")] == ["cuda", "cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert prepare_device("auto", 1).type == "cpu"
    with pytest.raises(InputError, match="sees no GPU"):
        prepare_device("cuda", 1)


@pytest.mark.parametrize("kind", ["sgd", "adam"])
def test_the_optimisers_equal_torchs_classes(kind):
    ours, theirs, inputs = torch.nn.Conv2d(2, 3, 2), torch.nn.Conv2d(2, 3, 2), torch.randn(4, 2, 3, 3)
    theirs.load_state_dict(ours.state_dict())
    inputs = inputs.contiguous(memory_format=torch.channels_last)
    if kind == "sgd":
        optimiser = DampedMomentum(ours, 0.9, 0.01)
        reference = torch.optim.SGD(theirs.parameters(), 0.1, momentum=0.9, dampening=0.9, weight_decay=0.01)
    else:
        optimiser, reference = Adam(ours), torch.optim.Adam(theirs.parameters(), 0.1)
    for _ in range(5):
        optimiser.step(ours(inputs).square().mean(), 0.1)
        reference.zero_grad()
        theirs(inputs).square().mean().backward()
        reference.step()
    torch.testing.assert_close(ours.weight, theirs.weight)
