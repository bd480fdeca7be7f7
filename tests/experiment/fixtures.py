"""A hand-made experiment with awkward names, a failed run and an undefined correlation."""

import pandas as pd

from unispace.experiment.config import Scoring
from unispace.experiment.outline import Outline, SweepName
from unispace.experiment.results import SCORE_COLUMNS, correlations
from unispace.study.contents import correlation_tables
from unispace.study.paper_tables import correlation_table
from unispace.study.typesetting import Block, Cell, Table

AWKWARD = r"[a_b%] <b> größe \input{x} $^&~#| 日本"
NMI = [0.2, 0.5, 0.9]
SCORES = {
    ("first", "coupled"): [3, 2, 1],
    ("first", "unified"): [1, 3, 2],
    ("second", "coupled"): [1, 1, 1],
    ("second", "unified"): [1, 2, 3],
}


def scores():
    rows = [
        {"dataset": dataset, "run": f"k{run}", "approach": approach, "index": index, "score": value, "nmi": NMI[run]}
        | ({"perplexity": 30.0, "dimension": 2} if approach == "unified" else {})
        for (dataset, approach), values in SCORES.items()
        for index in ("silhouette", "davies_bouldin")
        for run, value in enumerate(values)
    ]
    table = pd.DataFrame(rows).assign(method="m", task="n_clusters", gradient="", acc=lambda table: table["nmi"])
    return table.reindex(columns=SCORE_COLUMNS)


def runs():
    rows = [(dataset, f"k{run}", "ok", 30 - 10 * run) for dataset in ("first", "second") for run in range(3)]
    table = pd.DataFrame(
        [*rows, ("first", "k9", "diverged", 5)], columns=["dataset", "run", "status", "requested_clusters"]
    )
    return table.assign(method="m", task="n_clusters", n_clusters=2, true_clusters=10)


def outline(datasets=("first", "second"), method="m", task="n_clusters", indices=("silhouette", "davies_bouldin")):
    return Outline(
        experiment="e",
        dataset_titles=dict(zip(datasets, ("First", AWKWARD), strict=True)),
        labelled=list(datasets),
        method_titles={method: AWKWARD},
        sweeps=[SweepName(dataset=dataset, method=method, task=task) for dataset in datasets],
        scoring=Scoring(indices=list(indices)),
    )


def table_two():
    return correlation_table(correlation_tables(outline())[0], outline(), correlations(scores()), runs())


def narrow_table(letters):
    rows = [(("Unified space " * 9)[:letters], [Cell("0.886 \u00b1 0.012", bold=True)] * 2)]
    return Table("narrow", "Narrow.", ["Digits"], [Block("NMI", rows)], pd.DataFrame(), parts=("Chosen", "Best"))
