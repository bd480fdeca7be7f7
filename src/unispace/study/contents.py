"""Which tables and figures an experiment yields, with their names. All of it is known before any run is trained."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import pandas as pd

from unispace.base.errors import InputError
from unispace.experiment.config import TASKS, Method, Scoring, Supplement, approach_named
from unispace.experiment.grids import check_method, grid_points, trainer_of
from unispace.experiment.outline import (
    COLLECTED,
    SWEEP_FILES,
    TASK_TITLES,
    Outline,
    SweepName,
    Variant,
    dimension_variants,
    main_variant,
    perplexity_variants,
)
from unispace.experiment.plan import Plan
from unispace.selection.approaches import PAPER_APPROACHES
from unispace.training.multiview import MatchingSettings, Model

STUDY_FIGURES = "figures/study"
COMPARISON_FIGURE = "ours_against_paper"
RANKS_FIGURE = "critical_difference"
PERMUTATION_FIGURE = "pvc_permutations"
COMPARISON_FILE = "pvc_comparison.csv"
ALIGNMENT_FILE = "pvc_alignment.csv"
WITHOUT_LOSS = "pvc_without_loss"
_FEWEST_DATASETS_TO_DRAW = 5  # with fewer, Nemenyi's test can hardly tell the first of several from the last

# The paper's numbers, in the order NMI and then ACC, each for hyperparameters and then for K.
# A table for another measure takes NMI's number and the measure's name, as in 1_ari.
_NUMBERS = {
    "approaches": ("1", "2", "A2", "A3"),
    "perplexity": ("A4", "A5", "A6", "A7"),
    "dimension": ("A8", "A9", "A10", "A11"),
    "rivals": ("B1", "B2", "B3", "B4"),  # ours
}
_SUBJECTS = {"approaches": "by approach", "rivals": "for the approaches that are not in the paper"}
_OPTIMAL_K_FIGURES = {"jule": "Figures 2 and A1. ", "depict": "Figures 2 and A2. "}
_SPACE_FIGURES = {
    ("jule", "hyperparameters"): "Figures 3 and A3. ",
    ("depict", "hyperparameters"): "Figures 3 and A4. ",
    ("jule", "n_clusters"): "Figures 3 and A5. ",
    ("depict", "n_clusters"): "Figures 3 and A6. ",
}


class RowPlan(NamedTuple):
    """A row of a table of rank consistency."""

    label: str
    approach: str
    variant: Variant


class TablePlan(NamedTuple):
    """A table of rank consistency: how well some scorers' orders agree with the order by the true labels."""

    number: str
    topic: str
    task: str
    external: str
    rows: list[RowPlan]

    @property
    def name(self) -> str:
        return f"table_{self.number}"

    @property
    def caption(self) -> str:
        subject = _SUBJECTS.get(self.topic, f"by {self.topic} of the unified space")
        measure = self.external.upper()
        number = self.number.replace("_", "-").upper()
        return f"Table {number}. Rank consistency with {measure} in {TASK_TITLES[self.task]}, {subject}."


class FigurePlan(NamedTuple):
    """A figure, and the sweeps that it draws."""

    name: str
    topic: str
    caption: str
    sweeps: list[SweepName]


def _n_labelled(outline: Outline) -> int:
    return len({sweep.dataset for sweep in outline.sweeps}.intersection(outline.labelled))


def table_topics(outline: Outline) -> dict[str, str]:
    """The name of each table, with the part of the page that shows it."""
    is_labelled = _n_labelled(outline) > 0
    possible = [
        ("quality", is_labelled, ["quality"]),
        ("choices", True, ["choices"]),
        ("choices", outline.repeated, ["settings"]),
        ("methods", outline.pooled, ["methods"]),
        ("data", True, ["A1"]),
        *((plan.topic, True, [plan.number]) for plan in correlation_tables(outline)),
        ("overview", is_labelled, ["S1", "S2", "S3"] if variants_by_topic(outline.scoring) else ["S1", "S3"]),
        ("overview", outline.scoring.layouts > 1, ["S4"]),
        ("overview", _n_labelled(outline) > 1 and len(outline.approaches) > 1, ["S5"]),
        ("paper", shared_sweeps(outline), ["C1", *["C2"] * ("acc" in outline.scoring.external), "C3", "C4"]),
        ("matchings", outline.held_out, ["held_out"]),
        ("supplement", outline.has_supplement, ["pvc_4", "pvc_5"]),
    ]
    return {f"table_{name}": topic for topic, applies, names in possible if applies for name in names}


def paper_figures(outline: Outline) -> list[FigurePlan]:
    """The papers' figures, that of our correlations against the published ones, and that of the approaches' ranks."""
    figures = [*_optimal_k_figures(outline), *_space_figures(outline)]
    if sweeps := shared_sweeps(outline):
        caption = "Each sweep's correlation, with a 95% interval, against the paper's. On the grey line the two agree."
        figures.append(FigurePlan(COMPARISON_FIGURE, "paper", caption, sweeps))
    if _n_labelled(outline) >= _FEWEST_DATASETS_TO_DRAW and len(outline.approaches) > 2:
        caption = (
            "The approaches' mean ranks in Table S5. A bar joins those that Nemenyi's test does not tell apart, "
            "and all of them if Friedman's test finds no difference."
        )
        figures.append(FigurePlan(RANKS_FIGURE, "overview", caption, []))
    if outline.has_supplement:
        caption = (
            "The PVC supplement's Figure 1. Matchings of unaligned rows, sorted by class. "
            "Outside the boxes a match is wrong."
        )
        figures.append(FigurePlan(PERMUTATION_FIGURE, "supplement", caption, []))
    return figures


def own_figure(kind: Literal["methods", "settings", "curves"], subject: str) -> str:
    """Within the experiment's folder, and without a suffix. `subject` is a data set for `methods`, or else a sweep."""
    return f"{STUDY_FIGURES}/{kind}/{subject}"


def own_figures(outline: Outline) -> list[str]:
    """Those that there may be. Only the trained runs tell which of them have anything to draw."""
    figures = [own_figure("methods", dataset) for dataset in outline.pooled]
    figures += [own_figure("settings", sweep.folder) for sweep in outline.repeated]
    return figures + [own_figure("curves", sweep.folder) for sweep in outline.sweeps]


def result_files(outline: Outline) -> list[str]:
    """What the workflow may write in the experiment's folder for people to open, outside the rankings' own folders."""
    figures = [*own_figures(outline), *(f"figures/{plan.name}" for plan in paper_figures(outline))]
    return [
        *("report.html", "config.yaml", *(f"{name}.csv" for name in COLLECTED)),
        *(f"tables/{name}.{suffix}" for name in table_topics(outline) for suffix in ("csv", "md", "tex")),
        *(f"{name}.{suffix}" for name in figures for suffix in ("png", "pdf")),
        *(f"{sweep.place}/{name}.csv" for sweep in outline.sweeps for name in SWEEP_FILES),
        *(f"pooled/{dataset}/pooled.csv" for dataset in outline.pooled),
    ]


def published_correlations() -> pd.DataFrame:
    """The figures of the paper's Tables 1, 2, A2 and A3."""
    return pd.read_csv(Path(__file__).with_name("paper_correlations.csv"))


def shared_sweeps(outline: Outline) -> list[SweepName]:
    """The labelled sweeps that the paper has too. None, if the experiment has none of its approaches."""
    if set(outline.approaches).isdisjoint(PAPER_APPROACHES):
        return []
    published = set(published_correlations()[[*SweepName.model_fields]].itertuples(index=False, name=None))
    labelled = [sweep for sweep in outline.sweeps if sweep.dataset in outline.labelled]
    return [sweep for sweep in labelled if (sweep.dataset.lower(), sweep.method, sweep.task) in published]


def variant_label(variant: Variant, topic: str) -> str:
    """What tells a variant from the others of its topic, which is "perplexity" or "dimension"."""
    if topic == "perplexity":
        return f"{variant.perplexity:g}"
    return f"{variant.dimension}, {variant.gradient} gradient" if variant.gradient else f"{variant.dimension}"


def variants_by_topic(scoring: Scoring) -> dict[str, list[Variant]]:
    """The sensitivity analyses that an experiment makes."""
    topics = {"perplexity": perplexity_variants(scoring), "dimension": dimension_variants(scoring)}
    return {topic: variants for topic, variants in topics.items() if variants}


def _approach_rows(outline: Outline, approaches: Sequence[str]) -> list[RowPlan]:
    main = main_variant(outline.scoring)
    return [RowPlan(approach_named(name).title, name, main) for name in approaches if name in outline.approaches]


def _rows_by_topic(outline: Outline) -> dict[str, list[RowPlan]]:
    rows = {"approaches": _approach_rows(outline, PAPER_APPROACHES)}
    for topic, variants in variants_by_topic(outline.scoring).items():
        rows[topic] = _approach_rows(outline, ["coupled"])
        for variant in variants:
            rows[topic].append(RowPlan(f"Unified space ({topic} {variant_label(variant, topic)})", "unified", variant))
    if rivals := [approach for approach in outline.approaches if approach not in PAPER_APPROACHES]:
        rows["rivals"] = _approach_rows(outline, ["unified", *rivals])
    return rows


def correlation_tables(outline: Outline) -> list[TablePlan]:
    """Only data sets with true labels have any."""
    tables = []
    for topic, rows in _rows_by_topic(outline).items():
        numbers = dict(zip(product(("nmi", "acc"), TASKS), _NUMBERS[topic], strict=True))
        for external, task in product(outline.scoring.external, TASKS):
            if rows and outline.select(task, labelled=True):
                number = numbers.get((external, task), f"{numbers['nmi', task]}_{external}")
                tables.append(TablePlan(number, topic, task, external, rows))
    return tables


def _optimal_k_figures(outline: Outline) -> list[FigurePlan]:
    """One for each method that has a K sweep."""
    figures = []
    for method, title in outline.method_titles.items():
        caption = f"{_OPTIMAL_K_FIGURES.get(method, '')}The K that each approach picks for {title}."
        if outline.select("n_clusters", method, labelled=True):
            caption += " The red box is the true K."
        if sweeps := outline.select("n_clusters", method):
            figures.append(FigurePlan(f"optimal_k_{method}", "optimal-k", caption, sweeps))
    return figures


def _space_figures(outline: Outline) -> list[FigurePlan]:
    """One for each method and task, if the unified space is built."""
    if "unified" not in outline.approaches:
        return []
    figures = []
    for task in TASKS:
        for method, title in outline.method_titles.items():
            numbers = _SPACE_FIGURES.get((method, task), "")
            caption = f"{numbers}The unified space of the {title} runs in {TASK_TITLES[task]}."
            if sweeps := outline.select(task, method):
                figures.append(FigurePlan(f"unified_{task}_{method}", "spaces", caption, sweeps))
    return figures


class SupplementRun(NamedTuple):
    """A run of Table 4 or 5, and its file in the store."""

    dataset: str
    method: str
    seed: int
    file: str


def _with_one_grid_point(method: Method, **settings: object) -> Method:
    return method.model_copy(update={"grid": {key: [value] for key, value in settings.items()}})


def _supplement_methods(supplement: Supplement, pvc: Method, dataset: str) -> dict[str, Method]:
    baseline = Method(name="two_view_baseline", settings=supplement.baselines)
    check_method(baseline, "pvc_supplement.baselines")
    matching = {key: value for key, value in supplement.baselines.items() if key in MatchingSettings.model_fields}
    methods: dict[str, Method] = {}
    for name in supplement.compare_with:
        if name in get_args(Model):
            methods[name] = _with_one_grid_point(baseline, model=name)
        else:
            methods[name] = Method(name=name, settings=matching)
    methods["pvc"] = _with_one_grid_point(pvc)
    if dataset == supplement.alignment_dataset:
        methods[WITHOUT_LOSS] = _with_one_grid_point(pvc, alignment_weight=0)
    return methods


def add_supplement_runs(plan: Plan) -> list[SupplementRun]:
    """Add the supplement's runs to a plan whose config asks for them.

    PVC runs with its fixed settings, and so with a lambda that was set before any run was judged.
    """
    config = plan.config
    supplement = config.pvc_supplement
    if supplement is None:
        return []
    pvc = next((method for method in config.methods if trainer_of(method) == "pvc"), None)
    if pvc is None:
        raise InputError("pvc_supplement: needs a method whose trainer is `pvc`")
    names = [name for name in pvc.datasets or plan.datasets if name in plan.datasets]
    if supplement.alignment_dataset not in names:
        raise InputError(
            f"pvc_supplement.alignment_dataset: PVC does not run on {supplement.alignment_dataset!r}. "
            f"Choose one of {', '.join(names)}, or set `pvc_supplement: null`."
        )
    runs = []
    for name in names:
        dataset = plan.datasets[name]
        if not dataset.labels or dataset.config.pairs or not dataset.n_clusters:
            raise InputError(f"pvc_supplement: to be judged, {name!r} needs `labels`, `n_clusters` and no `pairs`")
        for title, method in _supplement_methods(supplement, pvc, name).items():
            for seed in range(config.seed, config.seed + supplement.seeds):
                (point,) = grid_points(method, "pvc_supplement", name, "hyperparameters", [dataset.n_clusters], seed)
                runs.append(SupplementRun(name, title, seed, plan.add_run(point)))
    return runs
