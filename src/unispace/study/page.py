"""The page that shows a whole experiment: the paper's claims or the answer first, and the rest folded away."""

import base64
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
import yaml
from jinja2 import ChoiceLoader, PackageLoader

from unispace.experiment.chosen import read_outcome
from unispace.experiment.config import scorer_title
from unispace.experiment.matchings import HELD_OUT_FILE, held_out_notes
from unispace.experiment.outline import COLLECTED, RANKING_FOLDER, Outline, SweepName
from unispace.experiment.results import of_chooser, of_sweep, read_descriptions, read_results
from unispace.io.output_folder import OutputFolder
from unispace.report.page import environment
from unispace.study.comparison import CLEAR_DIFFERENCE, SMALL_RANGE, comparison_tables, paper_claims
from unispace.study.contents import own_figure, paper_figures, table_topics
from unispace.study.experiment_tables import experiment_tables, method_summary
from unispace.study.paper_tables import paper_tables
from unispace.study.typesetting import MARKUP_SYMBOLS, Table

_MAIN_TABLES = ("table_1", "table_2")
# On this page a win share is one run's, and "best" could be read as best by the true labels.
_METHOD_HEADINGS = {"Win share": "Method wins", "Its best run": "Its highest-scoring run"}
_TOPIC_TITLES = {
    "quality": "Methods by data sets: NMI, ACC and ARI",
    "choices": "The run chosen in each sweep",
    "matchings": "Matchings of the two views",
    "supplement": "PVC's supplement",
    "overview": "Summaries over all sweeps",
    "paper": "Our figures beside the paper's",
    "approaches": "Rank consistency with the true labels",
    "rivals": "Approaches that are not in the paper",
    "optimal-k": "The number of clusters that each approach picks",
    "spaces": "The unified spaces",
    "perplexity": "Sensitivity to the perplexity",
    "dimension": "Sensitivity to the dimension",
    "data": "Data, config and files",
}


class Picture(NamedTuple):
    name: str
    """Its path within the experiment's folder, without a suffix."""
    caption: str
    png: str
    """In base 64."""
    width: int
    """In pixels."""


class Topic(NamedTuple):
    """A part of the page that is folded away."""

    anchor: str
    title: str
    tables: list[Table]
    pictures: list[Picture]


def study_tables(outline: Outline, folder: Path) -> list[Table]:
    """All that `table_topics` names, from the files in the experiment's folder."""
    tables = [*experiment_tables(outline, folder), *paper_tables(outline, folder), *comparison_tables(outline, folder)]
    if outline.with_known:
        titles = ", ".join(outline.dataset_titles[name] for name in outline.with_known)
        remark = f"On {titles}, the labels given as known took part in the ranking, and those samples do not judge it."
        tables = [
            table if table.name == "table_A1" else table._replace(note=f"{table.note} {remark}".lstrip())
            for table in tables
        ]
    if outline.has_supplement:
        from unispace.study.supplement import supplement_tables  # loads scikit-learn

        tables += supplement_tables(outline, folder)
    return tables


def study_page(outline: Outline, folder: Path, link_prefix: str = "") -> str:
    """The HTML for the experiment in `folder`. `link_prefix` leads there from where the page is saved."""
    results = {name: read_results(folder / f"{name}.csv") for name in ("runs", "rankings", "choices", "correlations")}
    tables = {table.name: table for table in study_tables(outline, folder)}
    claims = paper_claims(outline, results["correlations"], results["choices"])
    main_tables = [tables.pop(name) for name in _MAIN_TABLES if claims and name in tables]
    datasets = [
        each | {"title": outline.dataset_titles[each["dataset"]]} for each in read_descriptions(outline, folder)
    ]
    config = (folder / "config.yaml").read_text(encoding="utf-8")
    two_views = [dataset for dataset in datasets if "known_pairs" in dataset]
    topics = [_topic(anchor, outline, folder, tables) for anchor in _TOPIC_TITLES]

    shared = environment()
    assert shared.loader is not None
    template = shared.overlay(loader=ChoiceLoader([PackageLoader(__package__), shared.loader])).get_template(
        "study.html"
    )
    return template.render(
        experiment=outline.experiment,
        scorer=scorer_title(*outline.chooser),
        warnings=_warnings(outline, folder, anonymous=yaml.safe_load(config).get("anonymous", False)),
        claims=claims,
        thresholds=(CLEAR_DIFFERENCE, SMALL_RANGE),
        main_tables=main_tables,
        pools=[_pool(dataset, outline, folder, tables["table_methods"]) for dataset in outline.pooled],
        sweeps=[_sweep(sweep, outline, folder, results["runs"], results["rankings"]) for sweep in outline.sweeps],
        topics=[each for each in topics if each.tables or each.pictures or (each.anchor == "matchings" and two_views)],
        unlabelled=[title for name, title in outline.dataset_titles.items() if name not in outline.labelled],
        datasets=datasets,
        two_views=two_views,
        collected=COLLECTED,
        symbols=MARKUP_SYMBOLS,
        config=config,
        link=lambda path: quote(link_prefix + path),
    )


def _pictures(folder: Path, name: str, caption: str) -> list[Picture]:
    """The figure of that name, or none if the experiment had nothing to draw."""
    file = folder / f"{name}.png"
    if not file.is_file():
        return []
    content = file.read_bytes()
    return [Picture(name, caption, base64.b64encode(content).decode(), width=int.from_bytes(content[16:20]))]


def _topic(anchor: str, outline: Outline, folder: Path, tables: dict[str, Table]) -> Topic:
    own = [tables[name] for name, topic in table_topics(outline).items() if topic == anchor and name in tables]
    plans = [plan for plan in paper_figures(outline) if plan.topic == anchor]
    pictures = [picture for plan in plans for picture in _pictures(folder, f"figures/{plan.name}", plan.caption)]
    return Topic(anchor, _TOPIC_TITLES[anchor], own, pictures)


def _ranking(place: str, folder: Path) -> dict[str, Any]:
    """What sweeps and pools both have. A file that the user has changed is not the one to link."""
    own_folder = OutputFolder(folder / place / RANKING_FOLDER)
    page, samples = (f"{place}/{RANKING_FOLDER}/{own_folder.name_for(name)}" for name in ("report.html", "samples.csv"))
    return read_outcome(folder / place)._asdict() | {"anchor": place, "page": page, "samples": samples}


def _pool(dataset: str, outline: Outline, folder: Path, table: Table) -> dict[str, Any]:
    pooled = read_results(folder / "pooled.csv")
    methods = method_summary(pooled[pooled["dataset"] == dataset])
    methods["title"] = [outline.method_titles[method] for method in methods["method"]]
    title = outline.dataset_titles[dataset]
    own_table = table._replace(
        blocks=[block._replace(title="") for block in table.blocks if block.title == title],
        groups=[_METHOD_HEADINGS.get(group, group) for group in table.groups],
        note=table.note.replace("Win share", "Method wins"),
    )
    caption = "Each mark is a run, scored among the runs of all methods."
    return _ranking(f"pooled/{dataset}", folder) | {
        "title": title,
        "winner": next(iter(methods["title"]), None),
        "disagreement": _disagreement(methods),
        "table": own_table,
        "pictures": _pictures(folder, own_figure("methods", dataset), caption),
    }


def _disagreement(methods: pd.DataFrame) -> str:
    """A sentence, if by the true labels another method has a better run than the chosen one, which is first."""
    others = methods.iloc[1:].dropna(subset="best_nmi")
    if others.empty:
        return ""
    chosen, rival = methods.iloc[0], others.loc[others["best_nmi"].idxmax()]
    if round(rival["best_nmi"], 3) <= round(chosen["nmi"], 3):
        return ""
    return (
        f"The true labels disagree: a run of {rival['title']} has an NMI of {rival['best_nmi']:.3f}, "
        f"and the chosen run of {chosen['title']} has {chosen['nmi']:.3f}."
    )


def _sweep(
    sweep: SweepName, outline: Outline, folder: Path, runs: pd.DataFrame, rankings: pd.DataFrame
) -> dict[str, Any]:
    runs = of_sweep(runs, sweep)
    ranked = of_sweep(of_chooser(rankings, outline), sweep).dropna(subset=["rank"])
    caption = "Settings are ranked by their mean score. The run to keep is the best of the first."
    settings = _pictures(folder, own_figure("settings", sweep.folder), caption)
    return _ranking(sweep.place, folder) | {
        "title": outline.title(sweep),
        "labelled": sweep.dataset in outline.labelled,
        "ranked": ranked.to_dict("records"),
        "left_out": runs[runs["status"] != "ok"].to_dict("records"),
        "settings": settings if sweep in outline.repeated else [],
        "curves": _pictures(folder, own_figure("curves", sweep.folder), "Training curves."),
    }


def _warnings(outline: Outline, folder: Path, anonymous: bool) -> list[str]:
    files = (folder / "datasets" / f"{name}.warnings.txt" for name in outline.dataset_titles)
    warnings = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    if anonymous and warnings:
        warnings = ["There are notes on the data, which may name samples. They are in the folder datasets/."]
    if outline.held_out:
        warnings += held_out_notes(outline, read_results(folder / HELD_OUT_FILE))
    return warnings
