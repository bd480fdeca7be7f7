"""Which of the paper's tables and figures an experiment yields, with their file names and captions."""

from collections.abc import Sequence
from typing import NamedTuple

from unispace.experiment.config import TASKS, Scoring
from unispace.experiment.manifest import TASK_TITLES, ExperimentManifest, SweepName
from unispace.experiment.scorers import approach_named
from unispace.experiment.variants import Variant, dimension_variants, main_variant, perplexity_variants
from unispace.selection.approaches import PAPER_APPROACHES

DATA_TABLE = "table_A1"

# The paper's numbers, in the order NMI and then ACC, each for hyperparameters and then for K.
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
    """A table of rank consistency: how well some scorers' orders agree with the order by NMI or ACC."""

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
        return f"Table {self.number}. Rank consistency with {measure} in {TASK_TITLES[self.task]}, {subject}."


class FigurePlan(NamedTuple):
    """A figure with one panel for each sweep."""

    name: str
    caption: str
    sweeps: list[SweepName]


def variant_label(variant: Variant, topic: str) -> str:
    """What tells a variant from the others of its topic, which is "perplexity" or "dimension"."""
    if topic == "perplexity":
        return f"{variant.perplexity:g}"
    return f"{variant.dimension}, {variant.gradient} gradient" if variant.gradient else f"{variant.dimension}"


def variants_by_topic(scoring: Scoring) -> dict[str, list[Variant]]:
    """The sensitivity analyses that an experiment makes."""
    topics = {"perplexity": perplexity_variants(scoring), "dimension": dimension_variants(scoring)}
    return {topic: variants for topic, variants in topics.items() if variants}


def _approach_rows(manifest: ExperimentManifest, approaches: Sequence[str]) -> list[RowPlan]:
    main = main_variant(manifest.scoring)
    return [RowPlan(approach_named(name).title, name, main) for name in approaches if name in manifest.approaches]


def _rows_by_topic(manifest: ExperimentManifest) -> dict[str, list[RowPlan]]:
    rows = {"approaches": _approach_rows(manifest, PAPER_APPROACHES)}
    for topic, variants in variants_by_topic(manifest.scoring).items():
        rows[topic] = _approach_rows(manifest, ["coupled"])
        for variant in variants:
            rows[topic].append(RowPlan(f"Unified space ({topic} {variant_label(variant, topic)})", "unified", variant))
    if rivals := [approach for approach in manifest.approaches if approach not in PAPER_APPROACHES]:
        rows["rivals"] = _approach_rows(manifest, ["unified", *rivals])
    return rows


def correlation_tables(manifest: ExperimentManifest) -> list[TablePlan]:
    """Only data sets with true labels have any."""
    cases = [(task, external) for external in ("nmi", "acc") for task in TASKS]
    tables = []
    for topic, rows in _rows_by_topic(manifest).items():
        for number, (task, external) in zip(_NUMBERS[topic], cases, strict=True):
            if rows and manifest.select(task, labelled=True):
                tables.append(TablePlan(number, topic, task, external, rows))
    return tables


def optimal_k_figures(manifest: ExperimentManifest) -> list[FigurePlan]:
    """One for each method that has a K sweep."""
    figures = []
    for method, title in manifest.method_titles.items():
        caption = f"{_OPTIMAL_K_FIGURES.get(method, '')}The K that each approach picks for {title}."
        if manifest.select("n_clusters", method, labelled=True):
            caption += " The red box is the true K."
        if sweeps := manifest.select("n_clusters", method):
            figures.append(FigurePlan(f"optimal_k_{method}", caption, sweeps))
    return figures


def space_figures(manifest: ExperimentManifest) -> list[FigurePlan]:
    """One for each method and task, if the unified space is built."""
    if "unified" not in manifest.approaches:
        return []
    figures = []
    for task in TASKS:
        for method, title in manifest.method_titles.items():
            numbers = _SPACE_FIGURES.get((method, task), "")
            caption = f"{numbers}The unified space of the {title} runs in {TASK_TITLES[task]}."
            if sweeps := manifest.select(task, method):
                figures.append(FigurePlan(f"unified_{task}_{method}", caption, sweeps))
    return figures
