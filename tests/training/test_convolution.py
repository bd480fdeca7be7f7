"""Our kernels against torch's own layers in float64, in values and in gradients."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn

from tests.training.running import train
from unispace.training.images import convolution, jule
from unispace.training.images.convolution import convolve, convolve_transposed, is_tuned, linear
from unispace.training.images.first_block import first_block
from unispace.training.images.winograd import transforms


@pytest.fixture(autouse=True)
def tuned_at_any_size(monkeypatch):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    monkeypatch.setattr(convolution, "_FEWEST_CHANNELS", 1)
    monkeypatch.setattr(convolution, "_FEWEST_IMAGES", 1)
    yield
    torch.set_num_threads(threads)


def assert_same_function(ours, theirs, layers, inputs):
    """Each of the two functions takes the layers and the inputs. Errors are relative to a tensor's largest value."""
    exact_layers, exact_inputs = deepcopy(layers).double(), inputs.detach().double()
    outputs = ours(layers, inputs), theirs(exact_layers, exact_inputs.requires_grad_(inputs.requires_grad))
    weights = torch.randn(outputs[0].shape)
    results = []
    for output, module, given in zip(outputs, (layers, exact_layers), (inputs, exact_inputs), strict=True):
        variables = [*module.parameters(), *[given] * given.requires_grad]
        results.append([output, *torch.autograd.grad((output * weights).sum(), variables), *module.buffers()])
    for found, expected in zip(*results, strict=True):
        torch.testing.assert_close(found.double(), expected.double(), rtol=0, atol=3e-4 * expected.abs().max().item())


@pytest.mark.parametrize(("n_taps", "stride", "padding"), [(5, 1, 0), (5, 1, 2), (5, 2, 2), (4, 2, 0), (4, 2, 2)])
def test_winograds_matrices_correlate_at_every_length(n_taps, stride, padding):
    random = np.random.default_rng(0)
    for length in range(max(1, n_taps - 2 * padding), 41):
        values, taps = random.normal(size=length), random.normal(size=n_taps)
        matrices = transforms(length, n_taps, stride, padding)
        found = matrices.outputs.T @ ((matrices.inputs @ values) * (matrices.taps @ taps))
        np.testing.assert_allclose(found, np.correlate(np.pad(values, padding), taps)[::stride], atol=1e-4)


@pytest.mark.parametrize("size", [(7, 7), (14, 14), (17, 17), (10, 15)])
@pytest.mark.parametrize(("side", "stride", "padding"), [(5, 1, 0), (5, 2, 2), (4, 2, 0)])
@pytest.mark.parametrize("channels", [1, 3, 35])
def test_convolutions_and_their_transposes_equal_torchs(size, side, stride, padding, channels):
    layer = nn.Conv2d(channels, 19, side, stride, padding, bias=stride == 2)
    maps = torch.randn(33, channels, *size, requires_grad=True)  # with 35 channels, more than one piece of columns
    assert_same_function(convolve, nn.Conv2d.forward, layer, maps)
    assert_same_function(
        lambda layer, maps: convolve_transposed(layer, maps, size),
        lambda layer, maps: layer(maps, output_size=size),
        nn.ConvTranspose2d(19, channels, side, stride, padding),
        convolve(layer, maps).detach().requires_grad_(),
    )


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("rows_take_gradients", [True, False])
def test_the_linear_layer_equals_torchs(bias, rows_take_gradients):
    rows = torch.randn(40, 33).T.requires_grad_(rows_take_gradients)
    layer = nn.Linear(40, 7, bias)
    assert_same_function(lambda layer, rows: linear(rows, layer.weight, layer.bias), nn.Linear.forward, layer, rows)


@pytest.mark.parametrize(("size", "padding"), [((16, 16), 0), ((9, 12), 0), ((12, 7), 2), ((5, 5), 0)])
def test_the_first_block_equals_its_four_layers(size, padding):
    filters, norm = nn.Conv2d(1, 6, 5, padding=padding, bias=False), nn.BatchNorm2d(6)
    nn.init.uniform_(norm.bias, -0.5, 0.5)
    norm.weight.data = torch.linspace(-1, 1, 6)  # a negative one makes pooling take the lowest response
    layers = nn.Sequential(filters, norm, nn.MaxPool2d(2, ceil_mode=True), nn.ReLU())
    images = torch.rand(19, 1, *size)
    images[:, :, :2] = 0  # a blank margin ties responses
    assert_same_function(lambda layers, images: first_block(images, *layers[:2]), nn.Sequential.forward, layers, images)


@pytest.mark.parametrize(("trainer", "changes"), [("jule", {"blocks": 2, "max_epochs": 1}), ("depict", {})])
def test_a_seed_gives_the_same_run_with_and_without_our_kernels(trainer, changes, tmp_path, monkeypatch):
    tuned = train(trainer, tmp_path, **changes)
    for module in (convolution, jule):
        monkeypatch.setattr(module, "is_tuned", lambda maps, channels: False)
    plain = train(trainer, tmp_path, **changes)
    assert not np.array_equal(tuned.embedding, plain.embedding), "our kernels did not run"
    np.testing.assert_allclose(tuned.embedding, plain.embedding, atol=1e-3)


@pytest.mark.parametrize("trainer", ["jule", "depict"])
def test_our_kernels_do_not_hide_divergence(trainer, tmp_path):
    assert train(trainer, tmp_path, learning_rate=1e30).status == "diverged"


def test_other_devices_and_several_threads_are_left_to_torch():
    maps = torch.empty(100, 50, 7, 7)
    assert is_tuned(maps, 50)
    assert not is_tuned(maps.to("meta"), 50)
    torch.set_num_threads(2)
    assert not is_tuned(maps, 50)
