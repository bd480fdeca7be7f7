"""PVC (Huang, Hu, Zhou, Lv and Peng, 2020): cluster two views of which only some rows are known to correspond.

It pretrains and trains on the known pairs, matches the other rows once, and refines on all rows.
"""

import logging
from collections.abc import Iterator, Mapping
from itertools import pairwise, product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.limits import require_memory
from unispace.datasets.views import Views
from unispace.training.checkpoints import Values
from unispace.training.contract import Context, Outcome, Prediction, Weights
from unispace.training.kmeans import kmeans
from unispace.training.multiview import PvcPretrainingSettings, PvcSettings
from unispace.training.multiview.alignment import Schedule, gradient_of_distances, relax
from unispace.training.networks import (
    Autoencoder,
    adam,
    apply_in_batches,
    load_weights,
    require_finite,
    shuffled_batches,
    take_step,
    weights_of,
)
from unispace.training.scaling import unit_range

logger = logging.getLogger(__name__)

_FEWEST_HELD_OUT = 10
_BYTES_A_PAIR_OF_ROWS = 20
_COLLAPSED_SPREAD = 1e-5
_REFINING = "refining"
_FIRST_BOUNDS = "first_bounds"


def split_pairs(pairs: Array, share: float) -> tuple[Array, Array]:
    """The pairs to train on, and those held out. All runs get the same split, so that they sit the same test."""
    count = int(share * len(pairs))
    if share and count < _FEWEST_HELD_OUT:
        raise InputError(
            f"held_out_share: {share} of {len(pairs)} known pairs is {count}, and a run cannot be judged by fewer "
            f"than {_FEWEST_HELD_OUT}. Raise it, or set it to 0."
        )
    is_held_out = np.random.default_rng(0).permutation(len(pairs)) < count
    return pairs[~is_held_out], pairs[is_held_out]


class _Relaxation(torch.autograd.Function):
    """Always on the CPU, where one kernel replaces the thousands of small operations of the unrolled steps."""

    @staticmethod
    def forward(ctx: Any, distances: Tensor, schedule: Schedule) -> Tensor:
        values = distances.detach().cpu().numpy()
        trace = relax(values, schedule)
        ctx.kept = values, schedule, trace
        return torch.from_numpy(trace.plan).to(distances.device)

    @staticmethod
    def backward(ctx: Any, *of_plan: Tensor) -> tuple[Tensor, None]:
        values, schedule, trace = ctx.kept
        gradient = gradient_of_distances(values, schedule, trace, of_plan[0].cpu().numpy())
        return torch.from_numpy(gradient).to(of_plan[0].device), None


def align(first: Tensor, second: Tensor, schedule: Schedule) -> Tensor:
    """A soft permutation P, such that row i of P @ second goes with row i of first."""
    distances = first.square().sum(dim=1, keepdim=True) + second.square().sum(dim=1) - 2 * first @ second.T
    plan: Tensor = _Relaxation.apply(distances, schedule)  # type: ignore[no-untyped-call]
    return plan


class Candidates(NamedTuple):
    pinned: Tensor
    """The pairs that stay as they are, shaped (pairs, 2)."""
    rows: Tensor
    """The other rows of view 1."""
    columns: Tensor
    """The rows of view 2 that those may be matched with."""


def candidates(views: Views, settings: PvcSettings) -> Candidates:
    """What is to be matched. More than the memory holds is refused."""
    pinned = views.pairs if settings.rematch == "unaligned" else views.pairs[:0]
    rows = np.setdiff1d(range(len(views.first)), pinned[:, 0])
    columns = np.setdiff1d(range(len(views.second)), pinned[:, 1])
    if len(columns) == 0:  # all of view 2 is paired, so view 1's other rows have to share it
        columns = np.arange(len(views.second))
    require_memory(_BYTES_A_PAIR_OF_ROWS * len(rows) * len(columns), "PVC's matching", "Use fewer unaligned rows.")
    return Candidates(torch.from_numpy(pinned), torch.from_numpy(rows), torch.from_numpy(columns))


def match(first: Tensor, second: Tensor, among: Candidates, schedule: Schedule) -> Values:
    """The soft permutation P between both views' codes, as its nonzero entries, and each row's likeliest partner."""
    pinned, rows, columns = among
    require_finite(torch.cat([first, second]), "the codes")
    plan = align(first[rows], second[columns], schedule) if len(rows) else torch.zeros(0, len(columns))
    require_finite(plan, "the matching")
    # On thousands of rows the projection stops far from converged: rows sum to 7 or 16, which would scale their codes.
    plan = functional.normalize(plan, p=1, dim=1)
    partners = torch.empty(len(first), dtype=torch.int64)
    partners[pinned[:, 0]] = pinned[:, 1]
    partners[rows] = columns[plan.argmax(dim=1)]
    at_row, at_column = plan.nonzero(as_tuple=True)
    return Values(
        rows=torch.cat([pinned[:, 0], rows[at_row]]),
        columns=torch.cat([pinned[:, 1], columns[at_column]]),
        weights=torch.cat([torch.ones(len(pinned)), plan[at_row, at_column]]),
        matching=partners,
        first_codes=first,
        second_codes=second,
    )


def carry_over(second: Tensor, matched: Values, n_rows: int) -> Tensor:
    """P @ second: view 2's codes, in the order of view 1."""
    rows, columns, weights = (matched[name].to(second.device) for name in ("rows", "columns", "weights"))
    if len(weights) * second.shape[1] > n_rows * len(second):  # codes that lie close together leave few zeros in P
        return second.new_zeros(n_rows, len(second)).index_put_((rows, columns), weights) @ second
    contributions = weights[:, None] * second.index_select(0, columns)
    return second.new_zeros(n_rows, second.shape[1]).index_add(0, rows, contributions)


class Prunable(nn.ModuleList):
    """Autoencoders that take on the widths of whatever weights they load, as `prune` narrows them."""

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        for name, parameter in self.named_parameters():
            parameter.data = parameter.new_empty(state_dict[name].shape)
        return super().load_state_dict(state_dict, strict, assign)


def _layers_around_hidden_units(network: nn.Module) -> Iterator[tuple[nn.Linear, nn.Linear]]:
    for part in network.modules():
        if isinstance(part, nn.Sequential):
            yield from pairwise(layer for layer in part if isinstance(layer, nn.Linear))


def _keep(units: Tensor, parameter: Tensor, axis: int, optimiser: torch.optim.Optimizer) -> None:
    parameter.grad = None
    parameter.data = parameter.data.index_select(axis, units)
    state = optimiser.state[parameter]
    for moment in ("exp_avg", "exp_avg_sq"):
        state[moment] = state[moment].index_select(axis, units)


@torch.no_grad()
def prune(network: nn.Module, optimiser: torch.optim.Optimizer, threshold: float) -> int:
    """Remove each hidden unit whose bias and weights, in and out, are all smaller than `threshold`.

    Weight decay wipes out many, and a long training would go on paying for them.
    Adam's moments are cut to match. A layer keeps at least one unit. Returns the number of units left.
    """
    n_left = 0
    for before, after in _layers_around_hidden_units(network):
        sizes = torch.stack([before.weight.abs().amax(dim=1), before.bias.abs(), after.weight.abs().amax(dim=0)])
        largest = sizes.amax(dim=0)
        units = torch.nonzero(largest >= min(threshold, float(largest.max())))[:, 0]
        if 0 < len(units) < len(largest):  # none compare as larger if a weight is NaN, which the next loss reports
            _keep(units, before.weight, 0, optimiser)
            _keep(units, before.bias, 0, optimiser)
            _keep(units, after.weight, 1, optimiser)
        n_left += len(before.bias)
    return n_left


def _moment_names(network: nn.Module) -> dict[str, tuple[str, int]]:
    """The name in a pretrained file of each part of Adam's state, with torch's key and the parameter's number."""
    n_parameters = len(list(network.parameters()))
    parts = product(("exp_avg", "exp_avg_sq", "step"), range(n_parameters))
    return {f"optimiser.moment{place}": part for place, part in enumerate(parts)}


class _Learner:
    """Both views' rows and autoencoders, and their optimiser."""

    def __init__(self, views: Views, settings: PvcPretrainingSettings, context: Context) -> None:
        torch.manual_seed(context.seed)
        self._settings = settings
        self._context = context
        taught, self.held_out = split_pairs(views.pairs, settings.held_out_share)
        self._pairs = torch.from_numpy(taught)
        self.rows = [torch.from_numpy(unit_range(view)).to(context.device) for view in (views.first, views.second)]
        self.network = Prunable(Autoencoder(rows.shape[1], settings.widths) for rows in self.rows)
        self.network.to(context.device)
        self._optimiser = adam(self.network, settings.learning_rate, settings.weight_decay)

    def pretrained(self) -> Weights:
        """The weights, with the optimiser's state, as training goes on from pretraining without a break."""
        state = self._optimiser.state_dict()["state"]
        weights = weights_of(self.network)
        if state:  # there is none before the first step
            for name, (key, parameter) in _moment_names(self.network).items():
                weights[name] = state[parameter][key].cpu().numpy()
        return weights

    def load(self, pretrained: Weights) -> None:
        load_weights(self.network, pretrained)
        saved = self._optimiser.state_dict()
        for name, (key, parameter) in _moment_names(self.network).items():
            if name in pretrained:
                saved["state"].setdefault(parameter, {})[key] = torch.tensor(pretrained[name])
        self._optimiser.load_state_dict(saved)

    def encode(self, first_rows: Tensor, second_rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Both views' codes, and the sum of their reconstruction errors."""
        first, first_error = self.network[0](first_rows)
        second, second_error = self.network[1](second_rows)
        return first, second, first_error + second_error

    @torch.no_grad()
    def codes(self) -> tuple[Tensor, Tensor]:
        """Of all rows of both views."""
        first, second, _ = self.encode(*self.rows)
        return first, second

    def fit_pairs(self, phase: str, epochs: int, alignment_weight: float = 0, schedule: Schedule | None = None) -> None:
        """Teach the known pairs to reconstruct their rows, to agree, and, given a schedule, to find each other."""
        for epoch in self._context.checkpoints.epochs(phase, epochs, network=self.network, optimiser=self._optimiser):
            batches = shuffled_batches(len(self._pairs), self._settings.batch_size)
            losses = [self._step(phase, self._pairs[batch], alignment_weight, schedule) for batch in batches]
            watched = {"loss": fmean(losses)}
            if self._settings.prune_below:
                watched["hidden_units"] = prune(self.network, self._optimiser, self._settings.prune_below)
            self._context.curves.record(phase, epoch, **watched)

    def _step(self, phase: str, pairs: Tensor, alignment_weight: float, schedule: Schedule | None) -> float:
        first, second, loss = self.encode(self.rows[0][pairs[:, 0]], self.rows[1][pairs[:, 1]])
        loss = loss + functional.mse_loss(first, second)
        if schedule and alignment_weight:
            loss = loss + alignment_weight * _unshuffling_error(first, second, schedule)
        return take_step(self._optimiser, loss, phase)

    def refine(self, steps: int, matched: Values) -> None:
        """Train on all rows at once, with the matching fixed and a fresh optimiser."""
        optimiser = adam(self.network, self._settings.learning_rate, self._settings.weight_decay)
        checkpoints = self._context.checkpoints
        for epoch in checkpoints.epochs(_REFINING, steps, network=self.network, optimiser=optimiser, matched=matched):
            first, second, loss = self.encode(*self.rows)
            loss = loss + functional.mse_loss(first, carry_over(second, matched, len(first)))
            self._context.curves.record(_REFINING, epoch, loss=take_step(optimiser, loss, _REFINING))


def _unshuffling_error(first: Tensor, second: Tensor, schedule: Schedule) -> Tensor:
    """How badly the alignment module undoes a shuffle. Without one, its start would favour the right answer."""
    order = torch.randperm(len(first))
    unshuffling = torch.eye(len(first))[:, order].to(first.device)
    return functional.mse_loss(align(first, second[order], schedule), unshuffling)


def _warn_of_collapse(codes: tuple[Tensor, Tensor]) -> None:
    """Weight decay wipes out the autoencoder of a view that varies too little, and no later phase revives it."""
    for number, view in enumerate(codes, start=1):
        if view.std(dim=0).max() < _COLLAPSED_SPREAD:
            logger.warning(
                "pretraining gave all rows of view %d the same code, so the matching will be arbitrary. "
                "Set `scale_features: true` for the data set, or lower `weight_decay`.",
                number,
            )


def pretrain(views: Views, settings: PvcPretrainingSettings, context: Context) -> Weights:
    """Train both autoencoders on the known pairs, without the alignment module."""
    learner = _Learner(views, settings, context)
    learner.fit_pairs("pretraining", settings.pretraining_epochs)
    return learner.pretrained()


def train(views: Views, settings: PvcSettings, context: Context) -> Outcome:
    """Train with the alignment module, match the other rows, refine, and cluster the joined codes."""
    learner = _Learner(views, settings, context)
    learner.load(context.pretrained)
    matched = Values()
    if not context.checkpoints.resumes(_REFINING):
        to_match = candidates(views, settings)  # first, so that too many rows are refused before hours of training
        _warn_of_collapse(learner.codes())
        schedule = Schedule.of(settings)
        learner.fit_pairs("training", settings.epochs, settings.alignment_weight, schedule)
        first, second = learner.codes()
        matched = match(first.cpu(), second.cpu(), to_match, schedule)
    learner.refine(settings.refinement_steps, matched)
    first, second = learner.codes()
    joined = torch.cat([first, carry_over(second, matched, len(first))], dim=1).cpu()
    require_finite(joined, "the codes")
    clusters = kmeans(joined.numpy(), settings.n_clusters, settings.kmeans_restarts, context.seed)
    bounds = np.array([views.first.min(), views.first.max()], dtype=np.float64)
    weights = weights_of(learner.network) | {_FIRST_BOUNDS: bounds}
    extras = {name: matched[name].numpy() for name in ("matching", "first_codes", "second_codes")}
    if len(learner.held_out):
        extras["held_out_pairs"] = learner.held_out
    return Outcome(joined.numpy(), clusters.labels, weights, extras)


def predict(first_view: Array, settings: PvcSettings, weights: Weights) -> Prediction:
    """New rows of view 1 have no partners, so they get only the first half of the run's embedding."""
    autoencoder = Autoencoder(first_view.shape[1], settings.widths)
    load_weights(Prunable([autoencoder]), weights)
    rows = torch.from_numpy(unit_range(first_view, weights[_FIRST_BOUNDS]))
    return Prediction(apply_in_batches(autoencoder.encoder, rows).numpy())
