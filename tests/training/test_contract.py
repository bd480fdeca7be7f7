"""What every trainer promises."""

import json
import sys
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from tests.training.running import DIGITS, IMAGES, VIEWS, train
from unispace import InputError
from unispace.metrics.agreement import nmi
from unispace.runs.store import read_curves, write_run
from unispace.training import TRAINERS
from unispace.training.checkpoints import Checkpoints
from unispace.training.images import convolution, first_block
from unispace.training.networks import prepare_device
from unispace.training.stages import read_pretrained

RECORDED = json.loads(Path(__file__).with_name("recorded_outputs.json").read_text())

every_trainer = pytest.mark.parametrize("trainer", TRAINERS)
networks = pytest.mark.parametrize("trainer", [name for name, trainer in TRAINERS.items() if trainer.needs_torch])
image_trainers = pytest.mark.parametrize("trainer", ["jule", "depict"])


@image_trainers
def test_it_learns_real_digits(trainer, tmp_path):
    longer = {"jule": {"epochs_per_period": 5}, "depict": {"pretraining_epochs": 60, "warmup_epochs": 10}}
    run = train(trainer, tmp_path, channels=12, **longer[trainer])
    assert (run.status, run.n_clusters, len(run.embedding)) == ("ok", 4, 300)
    assert nmi(DIGITS.target[:300], run.labels) > 0.7


@networks
def test_a_seed_repeats_its_run_and_the_data_stays_untouched(trainer, tmp_path):
    before = deepcopy((IMAGES, VIEWS))
    first, again, other = (train(trainer, tmp_path, seed=seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.embedding, again.embedding)
    np.testing.assert_array_equal(first.labels, again.labels)
    assert not np.allclose(first.embedding, other.embedding)
    np.testing.assert_equal(before, (IMAGES, VIEWS))


@networks
def test_a_training_stopped_after_every_epoch_ends_as_an_undisturbed_one(trainer, tmp_path, monkeypatch):
    expected, written, write = train(trainer, tmp_path / "calm"), [], Checkpoints._write

    def write_and_stop(self, phase, epoch, parts):
        assert (phase, epoch) not in written, "an epoch was done twice"
        write(self, phase, epoch, parts)
        written.append((phase, epoch))
        raise InterruptedError

    monkeypatch.setattr(Checkpoints, "_write", write_and_stop)
    found = None
    while found is None:
        with suppress(InterruptedError):
            found = train(trainer, tmp_path, checkpoint_seconds=0)
    assert len(written) >= 2
    np.testing.assert_equal(vars(found), vars(expected))


def test_a_damaged_checkpoint_starts_the_training_anew(tmp_path):
    expected = train("jule", tmp_path, checkpoint_seconds=0)
    (checkpoint,) = tmp_path.glob("*.checkpoint")
    checkpoint.write_bytes(checkpoint.read_bytes()[:999])
    np.testing.assert_array_equal(train("jule", tmp_path).embedding, expected.embedding)


def test_a_checkpoint_of_format_one_starts_the_training_anew(tmp_path):
    expected = train("jule", tmp_path)
    parts = {"optimiser": {"velocities": [torch.ones(1)]}}
    torch.save({"format_version": 1, "phase": "training", "epoch": 1, "parts": parts}, tmp_path / "training.checkpoint")
    np.testing.assert_array_equal(train("jule", tmp_path).embedding, expected.embedding)


def test_a_damaged_pretrained_file_says_that_deleting_it_mends_it(tmp_path):
    train("dec", tmp_path)
    file = tmp_path / "pretrained.npz"
    for size in (999, 0):
        file.write_bytes(file.read_bytes()[:size])
        with pytest.raises(InputError, match=r"pretrained\.npz: is damaged\. Delete it"):
            read_pretrained(file)


@pytest.mark.parametrize(
    ("trainer", "epochs"),
    [
        ("jule", {"training": 3}),
        ("depict", {"pretraining": 2, "warm-up": 2, "joint training": 2}),
        ("idec", {"pretraining": 3, "clustering": 3}),
        ("vae_leiden", {"VAE": 3}),
        ("pvc", {"pretraining": 2, "training": 2, "refining": 2}),
    ],
)
def test_a_stored_run_has_a_loss_for_each_epoch_of_each_phase(trainer, epochs, tmp_path):
    changes = {"max_epochs": 3} if trainer == "jule" else {}
    write_run(tmp_path / "run.npz", train(trainer, tmp_path, **changes), {})
    losses = {title: curve for title, curve in read_curves(tmp_path / "run.npz").items() if title.endswith(": loss")}
    assert [(title, len(curve)) for title, curve in losses.items()] == [(f"{p}: loss", n) for p, n in epochs.items()]
    assert all((curve > 0).all() for curve in losses.values())


@every_trainer
def test_the_output_is_the_one_recorded_for_this_version(trainer, tmp_path):
    """If a change is meant to alter it, raise the trainer's version and record the new values under that."""
    found = np.abs(train(trainer, tmp_path).embedding[:3, :4])  # the sign of a canonical axis is arbitrary
    np.testing.assert_allclose(found, RECORDED[f"{trainer} {TRAINERS[trainer].version}"], atol=2e-3)


@pytest.mark.parametrize(
    ("trainer", "changes", "expected"),
    [
        ("jule", {"max_epochs": 2}, {"_forward", "_backward", "convolved", "gradients"}),
        ("depict", {"learning_rate": 1e-4}, {"convolved", "gradients"}),
    ],
)
def test_the_output_of_our_kernels_is_the_one_recorded_too(trainer, changes, expected, tmp_path, monkeypatch):
    """They need wider networks and larger images. A change of rounding alone passes, and needs no new version."""
    spies = {}
    for module, names in ((first_block, ("_forward", "_backward")), (convolution, ("convolved", "gradients"))):
        for name in names:
            spies[name] = Mock(wraps=getattr(module, name))
            monkeypatch.setattr(module, name, spies[name])
    images = IMAGES[:120].repeat(4, axis=2).repeat(4, axis=3)
    found = train(trainer, tmp_path, images, channels=32, batch_size=40, **changes).embedding[:3, :4]
    assert {name for name, spy in spies.items() if spy.called} == expected
    np.testing.assert_allclose(found, RECORDED[f"{trainer} {TRAINERS[trainer].version}, wide"], atol=2e-3)


@image_trainers
@pytest.mark.parametrize("shape", [(1, 5, 5), (1, 16, 16), (3, 32, 32), (1, 23, 30), (3, 55, 55)])
def test_networks_adapt_to_the_images(trainer, shape, tmp_path):
    images = np.random.default_rng(0).random((21, *shape), dtype=np.float32)
    run = train(trainer, tmp_path, images, n_clusters=2, batch_size=10)
    assert len(run.embedding) == len(run.labels) == 21
    assert np.isfinite(run.embedding).all()


@networks
def test_divergence_is_an_outcome_with_a_reason(trainer, tmp_path):
    run = train(trainer, tmp_path, learning_rate=1e30)
    assert run.status == "diverged"
    assert "NaN or infinite" in run.reason


@pytest.mark.parametrize("learning_rate", [0.01, 1e30])
def test_training_leaves_the_arithmetic_of_its_process_as_it_was(learning_rate, tmp_path):
    train("depict", tmp_path, learning_rate=learning_rate)
    assert sys.float_info.min / 2 > 0


@image_trainers
def test_blank_images_collapse_without_a_crash(trainer, tmp_path):
    assert train(trainer, tmp_path, np.zeros_like(IMAGES[:40])).status in ("constant_embedding", "one_cluster")


@image_trainers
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
    assert [prepare_device(name, 1) for name in ("auto", "cpu")] == ["cuda", "cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert prepare_device("auto", 1) == "cpu"
    with pytest.raises(InputError, match="sees no GPU"):
        prepare_device("cuda", 1)
