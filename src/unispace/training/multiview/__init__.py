"""The trainers that read two views, and their settings. Planning imports this, so it imports no torch.

The defaults are those of each method's authors in their program or its demonstration.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from unispace.base.arrays import Array
from unispace.base.schema import Checked, Count, Natural, NonNegative, Plural, Positive, Probability
from unispace.datasets.views import Views
from unispace.training.contract import Context, Outcome, Settings, SettingsT, Stage, Trainer, TrainerCode, Weights

Widths = Annotated[list[Count], Field(min_length=1)]

_PRESET_KEYS = ("widths", "alignment_weight", "batch_size", "pretraining_epochs")
_PRESETS = {
    "caltech101-20": ([1024, 1024, 20], 10, 128, 2000),
    "reuters": ([1024, 1024, 1024, 10], 100, 128, 1000),
    "scene-15": ([2048, 1024, 512, 128], 100, 64, 500),
    "pascal": ([1024, 512, 10], 3, 32, 500),
}


class PvcPretrainingSettings(Checked):
    """Runs that agree on these share one pretrained pair of autoencoders."""

    widths: Widths = [1024, 1024, 20]
    """Of an encoder's layers, ending with the code."""
    learning_rate: Positive = 1e-3
    weight_decay: NonNegative = 1e-5
    batch_size: Plural = 128
    pretraining_epochs: Natural = 2000
    prune_below: NonNegative = 0.0
    """After each epoch, hidden units whose weights have all decayed below this are removed."""
    held_out_share: Probability = 0.0
    """Of the known pairs. They are kept from the training, so that they can judge it."""


class PvcSettings(PvcPretrainingSettings, Settings):
    """The presets are those of the authors' supplement."""

    preset: Annotated[Literal["caltech101-20", "reuters", "scene-15", "pascal"] | None, Field(exclude=True)] = None
    """Fills in what is not set. A recipe keeps the values, and not this name."""
    alignment_weight: NonNegative = 10.0
    """The paper's lambda."""
    epochs: Natural = 2000
    alignment_steps: Count = 30
    projection_sweeps: Count = 10
    alignment_step_size: Positive = 0.1
    rematch: Literal["unaligned", "all"] = "unaligned"
    """The authors' program matches the known pairs anew too."""
    refinement_steps: Natural = 200
    kmeans_restarts: Count = 20

    @model_validator(mode="before")
    @classmethod
    def _fill_in_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        preset = _PRESETS.get(str(values.get("preset")), ())
        return dict(zip(_PRESET_KEYS, preset, strict=False)) | values


def _load_pvc() -> TrainerCode[PvcSettings]:
    from unispace.training.multiview.pvc import predict, pretrain, train

    return TrainerCode(train, pretrain, predict)


PVC = Trainer("PVC", PvcSettings, _load_pvc, version=1, reads="views", pretraining=PvcPretrainingSettings)


Model = Literal["first_view", "second_view", "cca", "kcca", "dcca", "dccae"]


class MatchingSettings(Checked):
    """Runs that agree on these share one matching."""

    autoencoder_widths: Widths = [500, 500, 2000, 10]
    autoencoder_epochs: Count = 200
    batch_size: Plural = 256
    learning_rate: Positive = 1e-3


class BaselineSettings(MatchingSettings, Settings):
    model: Model = "cca"
    components: Count = 10
    shrinkage: Annotated[Probability, Field(gt=0)] = 1e-3
    kernel_rows: Plural = 3000
    """KCCA is fitted on at most this many rows, the known pairs first."""
    hidden_widths: Widths = [1024, 1024, 1024]
    epochs: Count = 100
    kmeans_restarts: Count = 20


def _load_baselines() -> TrainerCode[BaselineSettings]:
    from unispace.training.multiview.baselines import pretrain, train

    return TrainerCode(train, pretrain)


TWO_VIEW_BASELINE = Trainer(
    "Two-view baseline", BaselineSettings, _load_baselines, version=1, reads="views", pretraining=MatchingSettings
)


AlignedMethod = Callable[[list[Array], SettingsT, Context], Outcome]
"""Clusters views, each shaped (n, its width), whose rows correspond."""


def _match(views: Views, settings: Any, context: Context) -> Weights:
    from unispace.training.multiview.baselines import pretrain  # brings torch, which most methods do without

    return pretrain(views, settings, context)


def _after_matching(
    title: str,
    settings: type[SettingsT],
    load: Callable[[], AlignedMethod[SettingsT]],
    version: int,
    torch_stages: tuple[Stage, ...] = ("pretraining",),
) -> Trainer[SettingsT]:
    """A trainer that runs the method on the Hungarian matching of `two_view_baseline`, and shares that job."""

    def train(views: Views, chosen: SettingsT, context: Context) -> Outcome:
        matching = context.pretrained["matching"]
        aligned = [view.astype(np.float64) for view in (views.first, views.second[matching])]
        outcome = load()(aligned, chosen, context)
        return Outcome(outcome.embedding.astype(np.float32), outcome.labels, extras={"matching": matching})

    return Trainer(
        title,
        settings,
        lambda: TrainerCode(train, _match),
        version,
        reads="views",
        pretraining=MatchingSettings,
        pretrained_by="two_view_baseline",
        torch_stages=torch_stages,
    )


class LmscSettings(MatchingSettings, Settings):
    latent_dimension: Count = 100
    """Or as many as the views have features together, or rows, if that is fewer."""
    rank_weight: Positive = 0.1
    """The paper's lambda."""
    iterations: Count = 100
    kmeans_restarts: Count = 20


def _load_lmsc() -> AlignedMethod[LmscSettings]:
    from unispace.training.multiview.lmsc import train

    return train


LMSC = _after_matching("LMSC", LmscSettings, _load_lmsc, version=1)


def _not_one(exponent: float) -> float:
    if exponent == 1:
        raise ValueError("should be above or below 1")
    return exponent


class DmfSettings(MatchingSettings, Settings):
    layers: Widths = [100, 50]
    graph_weight: NonNegative = 0.01
    """The paper's beta."""
    weight_exponent: Annotated[Positive, AfterValidator(_not_one)] = 0.1
    """The paper's gamma."""
    neighbours: Count = 5
    iterations: Count = 100
    kmeans_restarts: Count = 20


def _load_dmf() -> AlignedMethod[DmfSettings]:
    from unispace.training.multiview.dmf import train

    return train


MVC_DMF = _after_matching("MvC-DMF", DmfSettings, _load_dmf, version=1)


class SwmcSettings(MatchingSettings, Settings):
    neighbours: Count = 10
    iterations: Count = 50


def _load_swmc() -> AlignedMethod[SwmcSettings]:
    from unispace.training.multiview.swmc import train

    return train


SWMC = _after_matching("SwMC", SwmcSettings, _load_swmc, version=1)


class BmvcSettings(MatchingSettings, Settings):
    bits: Count = 128
    anchors: Plural = 1000
    """Or a ninth of the rows, if that is fewer."""
    ridge: Positive = 0.003
    """The paper's beta."""
    variance_weight: Probability = 0.01
    """The paper's gamma."""
    clustering_weight: NonNegative = 1e-5
    """The paper's lambda."""
    weight_exponent: Annotated[Positive, Field(gt=1)] = 5.0
    """The paper's r."""
    iterations: Count = 7


def _load_bmvc() -> AlignedMethod[BmvcSettings]:
    from unispace.training.multiview.bmvc import train

    return train


BMVC = _after_matching("BMVC", BmvcSettings, _load_bmvc, version=1)


class Ae2NetsSettings(MatchingSettings, Settings):
    widths: Widths = [200]
    """Of an inner encoder's layers, ending with the code."""
    latent_dimension: Count = 64
    degradation_weight: Positive = 1.0
    """The paper's lambda."""
    network_batch_size: Count = 100
    network_learning_rate: Positive = 1e-3
    pretraining_epochs: Natural = 10
    epochs: Count = 20
    latent_steps: Count = 50
    latent_learning_rate: Positive = 0.1
    kmeans_restarts: Count = 20


def _load_ae2_nets() -> AlignedMethod[Ae2NetsSettings]:
    from unispace.training.multiview.ae2_nets import train

    return train


AE2_NETS = _after_matching(
    "AE²-Nets", Ae2NetsSettings, _load_ae2_nets, version=1, torch_stages=("pretraining", "training")
)
