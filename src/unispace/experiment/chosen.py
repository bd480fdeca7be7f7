"""The runs that an experiment has chosen, as its page and `unispace predict` find them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from unispace.base.errors import InputError
from unispace.experiment.outline import OUTCOME_FILE, RANKING_FOLDER
from unispace.experiment.results import SWEEP, read_results

SWEEP_EXPERIMENT = "sweep"
"""The name of the experiment that `unispace sweep` runs in its folder."""
UNFINISHED = "UNFINISHED.txt"
"""In that folder from the start of a call until its answer is complete."""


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
