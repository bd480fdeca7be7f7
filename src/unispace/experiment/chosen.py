"""The runs that an experiment has chosen and, on two views, their matchings and how well those fit held-out pairs."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.datasets.samples import Samples
from unispace.datasets.views import hiding_order, row_names
from unispace.experiment.outline import OUTCOME_FILE, RANKING_FOLDER, Outline, SweepPlan
from unispace.experiment.results import SWEEP, of_sweep, read_results
from unispace.runs.run import Run

SWEEP_EXPERIMENT = "sweep"
"""The name of the experiment that `unispace sweep` runs in its folder."""
UNFINISHED = "UNFINISHED.txt"
"""In that folder from the start of a call until its answer is complete."""
HELD_OUT_FILE = "held_out.csv"
# Halfway from chance to perfect. Below it, a run that matches better has mostly bent one view to the other's noise.
LOWEST_TRUSTED_SCORE = 0.75
MATCHING_COLUMNS = ("view_1", "view_2", "known", "cluster", "run")
_HELD_OUT_COLUMNS = [*SWEEP, "run", "score", "file"]


class Outcome(NamedTuple):
    """What the experiment's page and `unispace predict` need of a sweep's or a pool's ranking."""

    answer: dict[str, Any] | None
    """The fields of an `Answer`. None if nothing could be ranked."""
    notes: list[str]
    data_held: str = ""
    """What the ranking's page holds of the user's data, in words."""


def read_outcome(place: Path) -> Outcome:
    values = json.loads((place / OUTCOME_FILE).read_bytes())
    return Outcome(**{name: values[name] for name in Outcome._fields if name in values})


def chosen_runs(folder: Path) -> dict[str, tuple[str, Path]]:
    """Each chosen run's name and file, from results/EXPERIMENT or the folder of `unispace sweep`.

    A comparison of methods goes by its data set's name, and a sweep by "DATASET/METHOD/TASK". The folder of
    `unispace sweep` gives one entry, the run behind its samples.csv.
    """
    results = _finished_results(folder)
    winners = {}
    if (results / "pooled.csv").is_file():
        for _, row in read_results(results / "pooled.csv").drop_duplicates("dataset").iterrows():
            winners[row["dataset"]] = row
    choices = read_results(results / "choices.csv").reindex(columns=[*SWEEP, "run", "verdict"], fill_value="")
    for _, row in choices[choices["verdict"] != ""].iterrows():  # only the scorer that chooses has a verdict
        winners["/".join(row[SWEEP])] = row
    for key, row in winners.items():
        outcome = _outcome_of(results, key)
        if outcome and (outcome.answer or {}).get("best") != row.get("pooled_run", row["run"]):
            raise InputError(f"{folder}: is unfinished, as its rankings and tables differ. Run the workflow again.")

    files = read_results(results / "runs.csv").set_index([*SWEEP, "run"])["file"]
    working_directory = results.absolute().parents[1]
    chosen = {
        key: (row.get("pooled_run", row["run"]), working_directory / files[(*row[SWEEP], row["run"])])
        for key, row in winners.items()
    }
    return chosen if results == folder else dict(list(chosen.items())[:1])


def ranking_folder(folder: Path, key: str) -> Path:
    """That of the sweep or the pool in which `chosen_runs(folder)[key]` was chosen."""
    return _place(_finished_results(folder), key) / RANKING_FOLDER


def _finished_results(folder: Path) -> Path:
    inner = folder / "results" / SWEEP_EXPERIMENT
    results = inner if inner.is_dir() or (folder / UNFINISHED).exists() else folder
    if results.resolve().name == SWEEP_EXPERIMENT and (results.resolve().parents[1] / UNFINISHED).exists():
        raise InputError(f"{folder}: is unfinished. Run `unispace sweep` again; it continues where it stopped.")
    if not (results / "choices.csv").is_file():
        raise InputError(f"{folder}: holds no finished experiment. Name results/EXPERIMENT, or a sweep's folder.")
    return results


def _place(results: Path, key: str) -> Path:
    return results / ("sweeps" if "/" in key else "pooled") / key


def _outcome_of(results: Path, key: str) -> Outcome | None:
    place = _place(results, key)
    return read_outcome(place) if (place / OUTCOME_FILE).is_file() else None


def pair_score(first: Array, second: Array) -> float:
    """How often a row's own partner is nearer to it than another row's: 1 at best, and 0.5 by chance.

    Row i of `first` and of `second` are the codes of a pair. A tie counts half.
    """
    wins = 0.0
    for row, code in enumerate(first):
        distances = cdist(code[None], second)[0]
        wins += (1 + np.sign(np.delete(distances, row) - distances[row])).mean() / 2
    return wins / len(first)


def _score_of(run: Run) -> float:
    rows, partners = run.extras["held_out_pairs"].T
    return pair_score(run.extras["first_codes"][rows], run.extras["second_codes"][partners])


def held_out_scores(sweep: SweepPlan, runs: list[Run]) -> pd.DataFrame:
    """A sweep's rows of held_out.csv. They choose no run: the one that matches best often has worse clusters."""
    rows = [{"run": run.name, "score": _score_of(run), "file": run.source} for run in runs if run.status == "ok"]
    return pd.DataFrame(rows, columns=_HELD_OUT_COLUMNS).assign(**sweep.columns)


def held_out_notes(outline: Outline, scores: pd.DataFrame) -> list[str]:
    """A warning for each sweep in which no run matches the held-out pairs well."""
    best_scores = {outline.title(sweep): of_sweep(scores, sweep)["score"].max() for sweep in outline.held_out}
    return [
        f"{title}: one view alone may give better clusters. No run matches the held-out pairs well (the best "
        f"scores {best:.2f}, and chance 0.50). Try `two_view_baseline` with the models first_view and second_view."
        for title, best in best_scores.items()
        if best < LOWEST_TRUSTED_SCORE
    ]


def matching_table(run: Run, samples: Samples, shuffle_seed: int | None) -> pd.DataFrame:
    """A row for each row of view 1. `shuffle_seed` is given where it was unispace that shuffled view 2."""
    assert samples.second_view is not None
    assert samples.pairs is not None
    first = np.array(row_names(samples.n_source_rows, samples.source_ids))[samples.rows]
    if shuffle_seed is None:
        second = np.array(row_names(len(samples.second_view), samples.second_ids))
    else:
        second = first[hiding_order(len(first), shuffle_seed)]
    matching = run.extras["matching"]
    paired_first, paired_second = samples.pairs.T
    known = np.zeros(len(first), dtype=bool)
    known[paired_first] = matching[paired_first] == paired_second
    values = (first, second[matching], known, run.labels, run.name)
    return pd.DataFrame(dict(zip(MATCHING_COLUMNS, values, strict=True)))
