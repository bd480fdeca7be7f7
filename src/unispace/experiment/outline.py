"""What the jobs after training are told: an experiment's sweeps, their scoring, and its unified spaces."""

import json
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from unispace.base.errors import require_known_format
from unispace.base.schema import Checked
from unispace.embedding.settings import SpaceSettings
from unispace.experiment.config import AUTO, Scoring, Task, approach_named
from unispace.io.files import write_text
from unispace.selection.approaches import APPROACHES, index_for
from unispace.selection.request import is_installed, resolve_scorer

RANKING_FOLDER = "ranking"
"""In the folder of a sweep or a pool: what `unispace rank` writes for its runs."""
OUTCOME_FILE = f"{RANKING_FOLDER}/.outcome.json"
"""The only file there that Snakemake knows of. It deletes what it knows, and the rest may be the user's."""
COLLECTED = ("runs", "scores", "correlations", "rankings", "choices", "settings", "pooled", "layouts")
"""The experiment's CSV files."""
SWEEP_FILES = ("runs", "scores", "layouts", "rankings")
"""Those of which each sweep writes its own rows."""
_FORMAT_VERSION = 1
TASK_TITLES = {"hyperparameters": "hyperparameter tuning", "n_clusters": "cluster number determination"}
# What an outline.json without these keys was scored by.
_FIRST_SCORERS = {"approach": "combined", "approaches": ["raw", "coupled", "all", "unified", "ace", "anmi", "combined"]}


def _chooser(scoring: Scoring) -> tuple[str, str]:
    """The command's choice of approach and index, except that a default index must be among the `indices`."""
    if scoring.approach != AUTO and scoring.index is not None:
        return scoring.approach, scoring.index
    approach, index = resolve_scorer(scoring.approach, scoring.index)
    if scoring.index is None and index.name not in scoring.indices:
        return approach.name, scoring.indices[0]
    return approach.name, index.name


def resolve_scoring(scoring: Scoring) -> Scoring:
    """The same scoring with nothing left to a default: `approach`, `index` and `approaches` are all named."""
    approach, index = _chooser(scoring)
    others = filter(is_installed, APPROACHES) if scoring.approaches is None else scoring.approaches
    approaches = list(dict.fromkeys([*others, approach]))
    named: dict[str, Any] = {
        "approach": approach,
        "index": index,
        "approaches": approaches,
        "indices": list(dict.fromkeys([*scoring.indices, index])),
        "external": list(dict.fromkeys(["nmi", *scoring.external])),
    }
    if "unified" not in approaches:
        named |= {"perplexities": [], "dimensions": [], "layouts": 1}
    return scoring.model_copy(update=named)


ResolvedScoring = Annotated[Scoring, AfterValidator(resolve_scoring)]


class Variant(NamedTuple):
    """The settings in which an experiment's unified spaces differ."""

    perplexity: float
    dimension: int
    gradient: str
    """Empty at one degree of freedom, where both gradients are the same."""

    def settings(self, scoring: Scoring, seed: int) -> SpaceSettings:
        return SpaceSettings(
            perplexity=self.perplexity,
            dimension=self.dimension,
            method=scoring.method,
            gradient=self.gradient or "true",
            degrees_of_freedom=scoring.degrees_of_freedom,
            seed=seed,
            metric=scoring.metric,
        )


def _variant(scoring: Scoring, perplexity: float, dimension: int, gradient: str) -> Variant:
    freedom = SpaceSettings(dimension=dimension, degrees_of_freedom=scoring.degrees_of_freedom).freedom
    return Variant(float(perplexity), dimension, "" if freedom == 1 else gradient)


def main_variant(scoring: Scoring) -> Variant:
    return _variant(scoring, scoring.perplexity, scoring.dimension, scoring.gradient)


def perplexity_variants(scoring: Scoring) -> list[Variant]:
    return [_variant(scoring, perplexity, scoring.dimension, scoring.gradient) for perplexity in scoring.perplexities]


def dimension_variants(scoring: Scoring) -> list[Variant]:
    variants = [
        _variant(scoring, scoring.perplexity, dimension, gradient)
        for gradient in scoring.gradients
        for dimension in scoring.dimensions
    ]
    return list(dict.fromkeys(variants))


def all_variants(scoring: Scoring) -> list[Variant]:
    """Largest perplexity first, so that one neighbour search serves all, and each graph is fused once."""
    variants = {main_variant(scoring), *perplexity_variants(scoring), *dimension_variants(scoring)}
    return sorted(variants, key=lambda variant: (-variant.perplexity, variant.dimension, variant.gradient))


class TrainedRun(Checked):
    """A run that the workflow trains, and its place in the store."""

    name: str
    setting: str
    """The name of its grid point, which its repetitions share."""
    repetition: int
    file: str
    seed: int
    requested_clusters: int | None
    hyperparameters: dict[str, Any]
    excluded: str = ""
    """The reason, for a run that is not trained."""


class SweepName(Checked):
    """What tells one sweep of an experiment from the others."""

    dataset: str
    method: str
    task: Task

    @property
    def folder(self) -> str:
        return f"{self.dataset}/{self.method}/{self.task}"

    @property
    def place(self) -> str:
        """Its folder within the experiment's."""
        return f"sweeps/{self.folder}"

    @property
    def columns(self) -> dict[str, str]:
        """What marks its rows in the experiment's CSV files."""
        return {"dataset": self.dataset, "method": self.method, "task": self.task}


class SweepPlan(SweepName):
    """A sweep's runs: those that the workflow trains, or the place of existing ones."""

    trained: list[TrainedRun] = []
    groups: dict[str, str] = {}
    existing: str | None = None
    authors_layout: bool = False
    pair: list[str] = []
    cross: bool = False
    read_options: dict[str, Any] = {}
    existing_state: str = ""
    """Changes when a file of the existing runs does."""

    @property
    def files(self) -> list[str]:
        return [run.file for run in self.trained if not run.excluded]

    @property
    def is_repeated(self) -> bool:
        return any(run.repetition > 1 for run in self.trained)


class Outline(Checked):
    """What the tables and figures cover. A published experiment keeps it as outline.json."""

    experiment: str
    dataset_titles: dict[str, str]
    labelled: list[str]
    method_titles: dict[str, str]
    sweeps: list[SweepName]
    scoring: ResolvedScoring
    has_supplement: bool = False
    repeated: list[SweepName] = []
    """The sweeps whose grid points are trained several times."""
    pooled: list[str] = []
    """The data sets on which the runs of all methods are also ranked together."""
    held_out: list[SweepName] = []
    """The sweeps whose runs are also judged by known pairs that were kept from their training."""
    with_known: list[str] = []
    """The data sets of which the user gave a few labels."""

    @property
    def approaches(self) -> list[str]:
        return self.scoring.approaches or []

    @property
    def chooser(self) -> tuple[str, str]:
        """The approach and the index by which winners are named, as the CSV files spell them."""
        assert self.scoring.index is not None
        return self.scoring.approach, index_for(approach_named(self.scoring.approach), self.scoring.index)

    @property
    def places(self) -> dict[str, str]:
        """The title of everything that is ranked, pools first, by its folder within the experiment's."""
        pools = {f"pooled/{name}": f"{self.dataset_titles[name]}, all methods together" for name in self.pooled}
        return pools | {sweep.place: self.title(sweep) for sweep in self.sweeps}

    def select(self, task: str, method: str | None = None, labelled: bool = False) -> list[SweepName]:
        """The sweeps of a task: all, those of one method, or those with true labels."""
        sweeps = [sweep for sweep in self.sweeps if sweep.task == task and method in (None, sweep.method)]
        return [sweep for sweep in sweeps if sweep.dataset in self.labelled] if labelled else sweeps

    def describe(self, sweep: SweepName) -> str:
        """Such as "JULE: hyperparameter tuning"."""
        return f"{self.method_titles[sweep.method]}: {TASK_TITLES[sweep.task]}"

    def title(self, sweep: SweepName) -> str:
        """The same, after the data set's title."""
        return f"{self.dataset_titles[sweep.dataset]}, {self.describe(sweep)}"


def read_outline(folder: Path) -> Outline:
    file = folder / "outline.json"
    values = json.loads(file.read_bytes())
    require_known_format(file, "results", values.pop("format_version", 1), _FORMAT_VERSION)
    values["scoring"] = _FIRST_SCORERS | values["scoring"]
    return Outline(**values)


def write_outline(outline: Outline, folder: Path) -> None:
    values = {"format_version": _FORMAT_VERSION, **outline.model_dump()}
    write_text(folder / "outline.json", json.dumps(values, indent=1) + "\n")
