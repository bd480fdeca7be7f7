"""The trainers that read a table of features, and their settings. Planning imports this, so it imports no torch."""

import inspect
from pkgutil import resolve_name
from typing import Any, Literal, Self, TypeVar

from pydantic import ConfigDict, model_validator

from unispace.base.errors import InputError
from unispace.base.schema import Count, Natural, NonNegative, Plural, Positive
from unispace.training.contract import Settings, Trainer, TrainerCode
from unispace.training.scaling import FeatureSettings


class EmbeddingSettings(FeatureSettings):
    """Runs that agree on these share one embedding."""

    embedding: Literal["pca", "cosine", "spectral", "tsne"] = "pca"
    components: Count = 50
    """A table with fewer rows or columns gets as many as it has."""


class ClassicalSettings(EmbeddingSettings, Settings):
    clusterer: Literal["leiden", "kmeans", "mixture", "hdbscan"] = "leiden"
    n_clusters: Plural | None = None  # type: ignore[assignment]
    resolution: Positive = 1.0
    """Leiden's, which stands in for `n_clusters` where that is not given."""


_CLUSTERERS = {
    "pca": ("leiden", "kmeans"),
    "cosine": ("leiden", "kmeans"),
    "spectral": ("leiden", "kmeans"),
    "tsne": ("leiden", "kmeans", "mixture", "hdbscan"),
}
_RESOLUTIONS = (0.1, 0.25, 0.5, 1.0, 2.0)


def _classical_variety(has_k: bool) -> list[dict[str, Any]]:
    pairs = [{"embedding": name, "clusterer": each} for name, clusterers in _CLUSTERERS.items() for each in clusterers]
    if has_k:
        return [pair for pair in pairs if pair["clusterer"] != "hdbscan"]  # which cannot be held to a K
    return [pair | {"resolution": resolution} for pair in pairs for resolution in _RESOLUTIONS]


def _load_classical() -> TrainerCode[ClassicalSettings]:
    from unispace.training.tabular.classical import predict, pretrain, train

    return TrainerCode(train, pretrain, predict)


CLASSICAL = Trainer(
    "Classical methods",
    ClassicalSettings,
    _load_classical,
    version=1,
    reads="features",
    takes_sparse=True,
    pretraining=EmbeddingSettings,
    torch_stages=(),
    variety=_classical_variety,
)


class PcaSettings(FeatureSettings, Settings):
    components: Count = 30
    """A table with fewer rows or columns gets as many as it has."""
    kmeans_restarts: Count = 20


def _load_pca() -> TrainerCode[PcaSettings]:
    from unispace.training.tabular.pca import predict, train

    return TrainerCode(train, predict=predict)


PCA_KMEANS = Trainer(
    "PCA + k-means",
    PcaSettings,
    _load_pca,
    version=1,
    reads="features",
    takes_sparse=True,
    default_grid={"components": [2, 5, 10, 20, 50]},
    torch_stages=(),
)


class VaeSettings(FeatureSettings):
    """Runs that agree on these share one trained VAE."""

    hidden_widths: list[Count] = [128]
    embedding_dimension: Count = 10
    kl_weight: NonNegative = 1.0
    """Of the divergence from the prior. It rises from 0 in the first half of the epochs."""
    batch_size: Count = 128
    learning_rate: Positive = 2e-3
    epochs: Count | None = None
    """By default as many as make 2,000 steps, and at least 20."""


class VaeLeidenSettings(VaeSettings, Settings):
    neighbours: Plural = 20
    """Of each sample in the graph, itself included."""
    resolution: Positive | None = None
    """Leiden's. By default the one that gives `n_clusters`; if it is set, `n_clusters` has no effect."""


def _load_vae() -> TrainerCode[VaeLeidenSettings]:
    from unispace.training.tabular.leiden import predict, pretrain, train

    return TrainerCode(train, pretrain, predict)


VAE_LEIDEN = Trainer(
    "VAE + Leiden",
    VaeLeidenSettings,
    _load_vae,
    version=1,
    reads="features",
    takes_sparse=True,
    pretraining=VaeSettings,
    default_grid={"embedding_dimension": [5, 10, 20], "neighbours": [15, 30]},
    torch_stages=("pretraining",),
)


class AutoencoderSettings(FeatureSettings):
    """Runs of DEC and IDEC that agree on these share one pretrained autoencoder.

    The default network is far smaller than the papers', to suit a table and a CPU.
    """

    hidden_widths: list[Count] = [256, 128]
    embedding_dimension: Count = 10
    noise: NonNegative = 0.5
    """The standard deviation of the noise that pretraining learns to remove, in units of the scaled features."""
    batch_size: Count = 256
    pretraining_learning_rate: Positive = 1e-3
    pretraining_epochs: Count | None = None
    """By default as many as make 1,500 steps, and at least 20."""


class DecSettings(AutoencoderSettings, Settings):
    kmeans_restarts: Count = 20
    learning_rate: Positive = 1e-3
    epochs: Natural | None = None
    """By default as many as make 400 steps, and at least 10."""
    tolerance: NonNegative = 1e-3
    """Training stops when a smaller share of the samples changes cluster in 100 steps."""


class IdecSettings(DecSettings):
    clustering_weight: Positive = 0.1
    """The paper's gamma: the weight of the clustering loss, beside a reconstruction loss of weight 1."""


_DecOrIdec = TypeVar("_DecOrIdec", bound=DecSettings)


def _load_dec() -> TrainerCode[_DecOrIdec]:
    from unispace.training.tabular.dec import predict, pretrain, train

    return TrainerCode(train, pretrain, predict)


DEC = Trainer(
    "DEC",
    DecSettings,
    _load_dec,
    version=1,
    reads="features",
    takes_sparse=True,
    pretraining=AutoencoderSettings,
    default_grid={"embedding_dimension": [5, 10, 20], "learning_rate": [1e-4, 1e-3]},
)
IDEC = Trainer(
    "IDEC",
    IdecSettings,
    _load_dec,
    version=DEC.version,  # they share their code and their pretrained networks
    reads="features",
    takes_sparse=True,
    pretraining=AutoencoderSettings,
    pretrained_by="dec",
    default_grid={"embedding_dimension": [5, 10, 20], "clustering_weight": [0.1, 1.0]},
)


def estimator_class(name: str) -> type[Any]:
    """The clusterer that `module:Class` names."""
    try:
        kind = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"the estimator {name!r} cannot be imported: {error}. Name it as module:Class.") from error
    if not isinstance(kind, type) or not hasattr(kind, "fit_predict"):
        raise InputError(f"the estimator {name!r} is no class with the method fit_predict")
    return kind


def k_parameter(kind: type[Any]) -> str | None:
    """What a clusterer or a mixture calls K. None if it finds K itself."""
    return next((name for name in ("n_clusters", "n_components") if name in inspect.signature(kind).parameters), None)


class EstimatorSettings(FeatureSettings, Settings):
    """Every further setting is a parameter of the estimator."""

    model_config = ConfigDict(extra="allow")

    estimator: str
    """As `module:Class`. Planning imports it, so that a wrong name stops the workflow before any job."""
    n_clusters: Plural | None = None  # type: ignore[assignment]

    @model_validator(mode="after")
    def _are_its_parameters(self) -> Self:
        kind = estimator_class(self.estimator)
        given = self.model_extra or {}
        if (name := k_parameter(kind)) in given:
            raise ValueError(f"`{name}` is K, which comes from the data set's `n_clusters` or `cluster_grid`")
        try:
            inspect.signature(kind).bind_partial(**given)
        except TypeError as error:
            raise ValueError(f"{kind.__name__} {error}") from error
        return self


def _load_estimator() -> TrainerCode[EstimatorSettings]:
    from unispace.training.tabular.estimator import predict, train

    return TrainerCode(train, predict=predict)


ESTIMATOR = Trainer(
    "Estimator", EstimatorSettings, _load_estimator, version=1, reads="features", takes_sparse=True, torch_stages=()
)
