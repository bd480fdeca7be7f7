"""The workflow's config. workflow/schemas/config.schema.json is generated from these classes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from unispace.base.errors import InputError, first_few
from unispace.base.schema import Checked, Count, Natural, NonNegative, Plural, Positive, Share, describe
from unispace.embedding.settings import MAX_DIMENSION, FusionMethod, GradientKind, Metric
from unispace.metrics.indices import NO_INDEX, PAPER_INDICES, Index
from unispace.selection import approaches
from unispace.selection.approaches import APPROACHES, Approach
from unispace.selection.request import as_approach, as_index

Task = Literal["hyperparameters", "n_clusters"]
TASKS: tuple[Task, ...] = get_args(Task)
External = Literal["nmi", "acc", "ari", "ami"]
AUTO = "auto"


def approach_named(name: str) -> Approach:
    """From a built-in name or `module:function`. Published tables may name one whose extra is not installed."""
    return APPROACHES.get(name) or as_approach(name)


def index_in_column(name: str) -> Index | str:
    """What a cell of the column `index` stands for. It is empty for an approach that uses none."""
    return as_index(name) if name else NO_INDEX


def scorer_title(approach: str, index: str) -> str:
    """Such as "Unified space, Silhouette", from the columns `approach` and `index`."""
    return approaches.scorer_title(approach_named(approach), index_in_column(index))


def require_distinct(values: Iterable[Hashable]) -> Any:
    """Give `values` back, unless one of them repeats."""
    repeated = [value for value, count in Counter(values).items() if count > 1]
    if repeated:
        raise ValueError(f"{first_few(repeated)} is listed twice")
    return values


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


_DISTINCT = AfterValidator(require_distinct)
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", coerce_numbers_to_str=True)]
IndexName = Annotated[str, AfterValidator(lambda name: as_index(name).name)]
ApproachName = Annotated[str, AfterValidator(lambda name: approach_named(name).name)]
Perplexity = Annotated[Positive, Field(ge=1)]
Dimension = Annotated[Count, Field(le=MAX_DIMENSION)]
# YAML reads an unquoted `true` as a flag.
Gradient = Annotated[GradientKind, BeforeValidator(lambda value: "true" if value is True else value)]


class Dataset(Checked):
    """The samples that runs are trained on, with what is known about them."""

    name: Name
    title: str | None = None
    """Shown in tables and figures; by default the name."""
    path: str | None = None
    """A folder of images, or FILE[:KEY] with one row or image per sample. Not needed for a built-in set."""
    edition: Literal["jule"] | None = None
    """For a built-in set of images: use JULE's data4torch.h5, the paper's own input, and not the publisher's files."""
    second_view: str | None = None
    """FILE[:KEY] with the features of view 2; `path` is then view 1."""
    pairs: str | None = None
    """A text file of the rows known to correspond. Without it all do, and `aligned_share` of them stay known."""
    aligned_share: Share | None = None
    """0.5 by default."""
    scale_features: bool = False
    """Stretches each feature of both views to [0, 1], for features in different units."""
    labels: str | None = None
    """True labels, as FILE[:KEY], or `subfolders` for a folder of images."""
    batch: str | None = None
    """Each sample's batch, given as `labels` is. Structure that only follows the batch then earns nothing."""
    known: str | None = None
    """Labels of a few samples, as FILE[:KEY]. They help to choose the run and name its clusters, and train nothing."""
    ids: str | None = None
    """The column of `path` that names the samples, where it cannot be told."""
    coordinates: str | None = None
    """A pattern such as `PC_*` for the columns of `path` that are features."""
    encoding: str | None = None
    """Of a text file, such as `cp1251`."""
    transpose: bool | None = None
    """True if the file has a column for each sample, as genes by cells. Unset, a file that looks so is refused."""
    text: str | None = None
    """The column of `path` that holds the samples, as texts. It needs an `encoder`."""
    encoder: Annotated[list[str], BeforeValidator(_as_list), _DISTINCT] = []
    """Pretrained models that turn the texts or images into features: names at Hugging Face, or folders."""
    n_clusters: Plural | None = None
    """K for the hyperparameter task."""
    cluster_grid: Annotated[list[Plural], _DISTINCT] = []
    """The values of K for the n_clusters task."""
    image_shape: Annotated[list[Count], Field(min_length=2, max_length=3)] | None = None
    """Turns each row into an image of [height, width] or [channels, height, width]."""
    image_size: Count | None = None
    """Resizes images to this many pixels a side."""
    subsample: Count | None = None
    """Keeps this many samples, drawn at random."""

    @model_validator(mode="after")
    def _views_agree(self) -> Self:
        for key, needed in (
            ("second_view", "path"),
            ("pairs", "second_view"),
            ("text", "encoder"),
            ("encoder", "path"),
        ):
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"`{key}` needs `{needed}`")
        idle: dict[str, tuple[str, ...]] = {
            "pairs": ("aligned_share", "subsample"),
            "second_view": ("image_shape", "image_size"),
        }
        idle["encoder"] = ("second_view", "image_shape", "image_size", "coordinates", "transpose")
        for key, others in idle.items():
            if getattr(self, key) and (given := [other for other in others if getattr(self, other)]):
                raise ValueError(f"`{given[0]}` does not apply to a data set with `{key}`")
        return self


class Override(Checked):
    """Settings for some data sets or tasks only."""

    datasets: list[Name] | None = None
    tasks: list[Task] | None = None
    settings: dict[str, Any]


class Exclusion(Checked):
    """A run that is not to be trained. The tables count it as planned and not used."""

    dataset: Name
    method: Name
    run: str
    """Its name in runs.csv, such as `learning_rate=0.1, unfolding_rate=0.2` or `n_clusters=200`."""
    reason: Annotated[str, Field(min_length=1)] = "excluded in the config"


_TRAINING_KEYS = ("settings", "overrides", "grid", "repetitions")
_KEYS_BY_KIND = {
    "trainer": _TRAINING_KEYS,
    "estimator": _TRAINING_KEYS,
    "command": (*_TRAINING_KEYS, "version", "sources"),
    "runs": ("pair", "cross", "labels", "ids", "coordinates", "encoding"),
}


class Method(Checked):
    """A source of runs: one of our trainers, an estimator, your own command, or runs that exist."""

    name: Name
    title: str | None = None
    trainer: str | None = None
    """One of the built-in trainers, such as `jule` or `dec`; by default the name."""
    estimator: str | None = None
    """A clusterer with scikit-learn's interface, as `module:Class`. The settings are its parameters."""
    command: str | None = None
    """Your training command, with {data}, {output}, {n_clusters}, {seed} and a {placeholder} per setting."""
    sources: list[str] = []
    """Files, folders or patterns such as `models/*.py` that the command depends on. An edit trains its runs again."""
    version: Natural = 0
    """Raise it to train a command's runs again."""
    runs: dict[Task, str] | None = None
    """For each task, what `unispace rank` would be given. {dataset} stands for the data set's name."""
    pair: list[str] = []
    """OBSM_KEY:OBS_COLUMN patterns, for runs inside AnnData."""
    cross: bool = False
    """Pairs every embedding that `pair` matches with every clustering that it matches."""
    labels: str | None = None
    """The column that holds the partition, in the files of existing runs."""
    ids: str | None = None
    """The column that names the samples, in the files of existing runs."""
    coordinates: str | None = None
    """A pattern such as `PC_*` for the embedding's columns, in the files of existing runs."""
    encoding: str | None = None
    """Of the text files of existing runs."""
    groups: dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]] = {}
    """Run name: group. Groups have equal votes when the runs of a sweep judge each other."""
    repetitions: Count | None = None
    """By default the experiment's."""
    datasets: Annotated[list[Name], Field(min_length=1), _DISTINCT] | None = None
    """By default all."""
    tasks: Annotated[list[Task], Field(min_length=1), _DISTINCT] | None = None
    """By default those that have a grid."""
    settings: dict[str, Any] = {}
    overrides: list[Override] = []
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """The hyperparameter task trains every combination."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        kinds = [kind for kind in _KEYS_BY_KIND if getattr(self, kind) is not None] or ["trainer"]
        if len(kinds) > 1:
            raise ValueError(f"give only one of {' and '.join(kinds)}")
        own_keys = _KEYS_BY_KIND[kinds[0]]
        for keys in _KEYS_BY_KIND.values():
            for key in keys:
                if key not in own_keys and getattr(self, key):
                    raise ValueError(f"`{key}` does not apply to a method with `{kinds[0]}`")
        return self


class Scoring(Checked):
    """How runs are scored, and which score chooses."""

    approach: Annotated[str, AfterValidator(lambda name: name if name == AUTO else approach_named(name).name)] = AUTO
    """The one that chooses, as in `unispace rank`, or `module:function`."""
    index: IndexName | None = None
    """The one that chooses, for an approach that uses an index; or `module:function`."""
    approaches: Annotated[list[ApproachName], _DISTINCT] | None = None
    """Those to compute beside the one that chooses; by default all."""
    indices: Annotated[list[IndexName], Field(min_length=1), _DISTINCT] = [*PAPER_INDICES]
    """Those to compute, for each approach that uses one."""
    external: Annotated[list[External], _DISTINCT] = ["nmi", "acc"]
    """The measures against the true labels that scores are correlated with. NMI always is: the summaries rest on it."""
    perplexity: Perplexity = 30
    dimension: Dimension = 2
    gradient: Gradient = "true"
    metric: Metric = "euclidean"
    """For similarities, and for silhouettes in the runs' own spaces."""
    method: FusionMethod = "auto"
    degrees_of_freedom: Positive | None = None
    perplexities: Annotated[list[Perplexity], _DISTINCT] = [5, 30, 50]
    """For Tables A4 to A7. An empty list leaves them out."""
    dimensions: Annotated[list[Dimension], _DISTINCT] = [2, 4, 8, 16, 32, 128]
    """For Tables A8 to A11. An empty list leaves them out."""
    gradients: Annotated[list[Gradient], Field(min_length=1), _DISTINCT] = ["true", "sklearn"]
    """Tried at each of the `dimensions`."""
    layouts: Count = 1
    """How many times t-SNE lays the unified space out, each with another seed, to show how much is chance."""


Baseline = Literal[
    "first_view", "second_view", "cca", "kcca", "dcca", "dccae", "lmsc", "mvc_dmf", "swmc", "bmvc", "ae2_nets"
]


class Supplement(Checked):
    """Tables 4 and 5 and Figure 1 of the PVC supplement, on the data sets of the method that trains PVC."""

    alignment_dataset: Name
    """For Table 5 and Figure 1."""
    alignment_rows: Plural = 400
    seeds: Count = 3
    baselines: dict[str, Any] = {}
    """Settings of the trainer `two_view_baseline`. Those of its matching hold for all methods of Table 4."""
    compare_with: Annotated[list[Baseline], _DISTINCT] = [*get_args(Baseline)]
    """The rows of Table 4 beside PVC; by default all."""


class Config(Checked):
    """One experiment."""

    experiment: Name
    """Results go to results/EXPERIMENT."""
    seed: Annotated[Natural, Field(lt=2**32)] = 0
    store: Annotated[str, Field(pattern=r"^[^{}]+$")] = "results/store"
    """Where prepared data and trained runs are kept. Experiments may share it."""
    data: str | None = None
    """The folder with your copies of the built-in data sets; by default $UNISPACE_DATA, or else `data`."""
    mirror: Annotated[str, Field(pattern=r"^https?://")] | None = None
    """Downloads come from MIRROR/DATASET/FILE, and not from the publishers."""
    skip_missing_data: bool = False
    """Go on without the sets that you lack and that cannot be downloaded."""
    paper_shapes: bool = False
    """Refuse built-in sets whose shape differs from the paper's Table A1."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    jobs_per_gpu: Count = 2
    """How many trainings share one GPU, on a machine without a scheduler. The others wait."""
    checkpoint_seconds: NonNegative = 300
    """How often a training saves its state, at the end of an epoch."""
    datasets: Annotated[list[Dataset], Field(min_length=1)]
    methods: Annotated[list[Method], Field(min_length=1)]
    repetitions: Count = 1
    """How many times each grid point is trained, each with another seed."""
    compare_methods: bool = True
    """Also ranks the runs of all methods on a data set together."""
    anonymous: bool = False
    """Leaves the samples' ids and content out of the pages."""
    publish_runs: bool | None = None
    """Whether the target `publish` keeps compact runs and the true classes. By default, only of built-in data sets."""
    exclude: list[Exclusion] = []
    scoring: Scoring = Scoring()
    pvc_supplement: Supplement | None = None

    @property
    def store_folder(self) -> str:
        return Path(self.store).expanduser().as_posix()

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names = require_distinct([dataset.name for dataset in self.datasets])
        require_distinct([method.name for method in self.methods])
        for position, method in enumerate(self.methods):
            for listed in (method.datasets, *(override.datasets for override in method.overrides)):
                if unknown := [name for name in listed or () if name not in names]:
                    raise ValueError(f"methods[{position}]: {first_few(unknown)} is not under `datasets`")
        return self


def parse_config(values: Mapping[str, Any]) -> Config:
    """Check a config as YAML gives it. Every fault is named by its key."""
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        raise InputError(describe(error)) from error
