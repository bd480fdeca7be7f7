"""The PVC supplement's experiments: judging their runs by the true classes, and its Tables 4 and 5."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.datasets.samples import Samples
from unispace.datasets.views import hiding_order
from unispace.experiment.outline import Outline
from unispace.io.csv_files import read_own_csv
from unispace.metrics.agreement import acc, f_measure, nmi
from unispace.runs.run import Run
from unispace.study.contents import ALIGNMENT_FILE, COMPARISON_FILE, WITHOUT_LOSS
from unispace.study.typesetting import Block, Cell, Table, labelled_rows, number_cells, spread_cells
from unispace.training.multiview import PvcSettings
from unispace.training.multiview.alignment import Schedule, relax

Runs = dict[tuple[str, str, int], Run]
"""By data set, method and seed."""

_TIMINGS = 3
MEASURES = {"acc": "ACC", "f_measure": "F", "nmi": "NMI"}
METHOD_TITLES = {
    "first_view": "k-means, view 1",
    "second_view": "k-means, view 2",
    "cca": "CCA",
    "kcca": "KCCA",
    "dcca": "DCCA",
    "dccae": "DCCAE",
    "lmsc": "LMSC",
    "mvc_dmf": "MvC-DMF",
    "swmc": "SwMC",
    "bmvc": "BMVC",
    "ae2_nets": "AE²-Nets",
    "pvc": "PVC",
}
ALIGNER_TITLES = {
    "hungarian": "Hungarian",
    "without_loss": "Module, lambda = 0",
    "with_loss": "Module, with its loss",
    "hungarian_on_codes": "Hungarian, on the same codes",
}


class Matching(NamedTuple):
    """What one way of aligning made of a trial."""

    plan: Array
    """Rows and columns are both in the order of the trial's rows."""
    errors: int
    seconds: float


def _cheapest_permutation(costs: Array) -> Array:
    _, partners = linear_sum_assignment(costs)
    return np.asarray(np.eye(len(costs))[partners])


class Trial:
    """Some unaligned rows of view 1, sorted by class, and their true partners in view 2."""

    def __init__(self, samples: Samples, classes: Array, order: Array, n_rows: int, seed: int) -> None:
        assert samples.pairs is not None
        unaligned = np.setdiff1d(range(len(classes)), samples.pairs[:, 0])
        if len(unaligned) < 2:
            raise InputError("pvc_supplement.alignment_dataset: has no unaligned rows to match")
        random = np.random.default_rng(seed)
        rows = random.permutation(unaligned)[:n_rows]
        self._samples = samples
        self._rows = rows[np.argsort(classes[rows], kind="stable")]
        self._partners = np.argsort(order)[self._rows]
        self.classes = classes[self._rows]
        self._shuffle = random.permutation(len(rows))  # or a tie would be broken towards the right answer

    @property
    def chance_errors(self) -> float:
        """How many rows a random matching gives a partner of another class."""
        return float((self.classes[:, None] != self.classes).mean() * len(self.classes))

    def hungarian(self) -> Matching:
        """Match the principal components of the two raw views."""
        views = (self._samples.data, np.asarray(self._samples.second_view))
        n_components = min(len(self._samples.data), *(view.shape[1] for view in views))
        pca = PCA(n_components, svd_solver="full")
        first, second = map(pca.fit_transform, views)
        return self._match(first, second, _cheapest_permutation)

    def module(self, run: Run) -> Matching:
        """Match a PVC run's codes, by its alignment module."""
        schedule = Schedule.of(PvcSettings(**run.hyperparameters))
        codes = run.extras["first_codes"], run.extras["second_codes"]
        return self._match(*codes, lambda costs: relax(costs, schedule).plan)

    def hungarian_on_codes(self, run: Run) -> Matching:
        """Solve exactly the problem that the module relaxes. Errors that remain are the codes' fault."""
        return self._match(run.extras["first_codes"], run.extras["second_codes"], _cheapest_permutation)

    def _match(self, first: Array, second: Array, solve: Callable[[Array], Array]) -> Matching:
        costs = cdist(first[self._rows], second[self._partners[self._shuffle]], "sqeuclidean").astype(np.float32)
        times = []
        for _ in range(_TIMINGS):  # the first call compiles; other jobs add nothing to a thread's time
            started = time.thread_time()
            plan = solve(costs)
            times.append(time.thread_time() - started)
        matched_rows = self._shuffle[plan.argmax(axis=1)]
        errors = int((self.classes[matched_rows] != self.classes).sum())
        return Matching(plan[:, np.argsort(self._shuffle)], errors, min(times))


class Contest(NamedTuple):
    """One seed's trial, and what each way of aligning made of it."""

    seed: int
    trial: Trial
    matchings: dict[str, Matching]


def clustering_scores(runs: Runs, classes: dict[str, Array], split_seed: int) -> pd.DataFrame:
    """The rows of pvc_comparison.csv: each run's ACC, F-measure and NMI."""
    rows = []
    for (dataset, method, seed), stored in runs.items():
        if method == WITHOUT_LOSS:
            continue
        row: dict[str, Any] = {"dataset": dataset, "method": method, "seed": seed, "status": str(stored.status)}
        if not stored.is_empty:
            truth = classes[dataset]
            if method == "second_view":  # judged by its own rows' classes, so that a wrong match costs it nothing
                truth = truth[hiding_order(len(truth), split_seed)[stored.extras["matching"]]]
            row |= {measure.__name__: measure(truth, stored.labels) for measure in (acc, f_measure, nmi)}
        rows.append(row)
    return pd.DataFrame(rows)


def _usable(stored: Run) -> Run:
    if stored.is_empty:
        raise InputError(f"{stored.source}: Table 5 needs this run, but {stored.reason}. Change PVC's settings.")
    return stored


def contests(
    runs: Runs, dataset: str, samples: Samples, classes: Array, n_rows: int, split_seed: int
) -> Iterator[Contest]:
    """One for each seed that the runs were trained with."""
    for seed in sorted({seed for _, _, seed in runs}):
        trial = Trial(samples, classes, hiding_order(len(classes), split_seed), n_rows, seed)
        matchings = {
            "hungarian": trial.hungarian(),
            "without_loss": trial.module(_usable(runs[dataset, WITHOUT_LOSS, seed])),
            "with_loss": trial.module(_usable(runs[dataset, "pvc", seed])),
            "hungarian_on_codes": trial.hungarian_on_codes(runs[dataset, "pvc", seed]),
        }
        yield Contest(seed, trial, matchings)


def alignment_scores(dataset: str, held: list[Contest]) -> pd.DataFrame:
    """The rows of pvc_alignment.csv."""
    return pd.DataFrame(
        [
            (dataset, seed, len(trial.classes), trial.chance_errors, method, matching.errors, matching.seconds)
            for seed, trial, matchings in held
            for method, matching in matchings.items()
        ],
        columns=["dataset", "seed", "rows", "chance_errors", "method", "errors", "seconds"],
    )


def _measured_cells(means: pd.Series, deviations: pd.Series) -> list[Cell]:
    """Means with their deviations, the highest in bold."""
    pairs = zip(spread_cells(means, deviations, 1), number_cells(means, 1, "max"), strict=True)
    return [Cell(spread.text, mean.bold) for spread, mean in pairs]


def _comparison_table(outline: Outline, scores: pd.DataFrame) -> Table:
    statistics = {}
    for measure in MEASURES:
        statistics[measure] = (measure, "mean")
        statistics[f"{measure}_sd"] = (measure, "std")
    values = scores.groupby(["dataset", "method"], sort=False).agg(**statistics, n_seeds=("nmi", "count"))
    methods = [method for method in METHOD_TITLES if method in set(scores["method"])]
    printed = pd.read_csv(Path(__file__).with_name("supplement_table_4.csv"), index_col=["dataset", "method"])
    groups = []
    columns = []
    counts = []
    for dataset, statuses in scores.groupby("dataset", sort=False)["status"]:
        percentages = 100 * values.loc[dataset].loc[methods]
        groups.append(outline.dataset_titles[dataset])
        columns += [_measured_cells(percentages[measure], percentages[f"{measure}_sd"]) for measure in MEASURES]
        counts.append(f"{(statuses == 'ok').sum()} of {len(statuses)}")
        if dataset in printed.index:
            published = printed.loc[dataset].reindex(methods)
            groups.append(f"{groups[-1]}, published")
            columns += [number_cells(published[measure], 1, "max") for measure in MEASURES]
            counts.append("")
    return Table(
        name="table_pvc_4",
        caption="The PVC supplement's Table 4. Clustering of partially aligned views.",
        groups=groups,
        blocks=[Block("", labelled_rows([METHOD_TITLES[method] for method in methods], columns), counts)],
        values=values.reset_index(),
        note=f"In percent, on one aligned split, as means and standard deviations over the seeds "
        f"({scores['seed'].nunique()}). F is the F-measure. All methods on both views but PVC follow autoencoders and "
        "the Hungarian method. View 2 alone is judged by its own rows' classes, and so needs no matching.",
        corner="Method",
        parts=tuple(MEASURES.values()),
    )


def _alignment_table(outline: Outline, trials: pd.DataFrame) -> Table:
    values = trials.groupby("method", sort=False, as_index=False)[["errors", "seconds"]].mean()
    columns = [number_cells(values["errors"], 0, "min"), number_cells(1000 * values["seconds"], 1, "min")]
    first = trials.iloc[0]
    return Table(
        name="table_pvc_5",
        caption=f"The PVC supplement's Table 5. Matching {first['rows']:.0f} unaligned rows of "
        f"{outline.dataset_titles[first['dataset']]}.",
        groups=["Alignment errors", "Milliseconds"],
        blocks=[Block("", labelled_rows(values["method"].map(ALIGNER_TITLES), columns))],
        values=values,
        note=f"An error matches rows of different classes; chance gives {trials['chance_errors'].mean():.0f}. Means "
        f"over the seeds ({trials['seed'].nunique()}). The first row matches the raw views' principal "
        "components. Times are for one CPU thread, given the distances.",
        corner="Method",
    )


def supplement_tables(outline: Outline, folder: Path) -> list[Table]:
    """Tables 4 and 5."""
    trials = read_own_csv(folder / ALIGNMENT_FILE, ("rows", "errors", "chance_errors", "seconds"))
    scores = read_own_csv(folder / COMPARISON_FILE, MEASURES)
    return [_comparison_table(outline, scores), _alignment_table(outline, trials)]
