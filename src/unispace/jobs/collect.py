"""Join the sweeps' results, and derive the correlations, rankings and choices."""

from typing import Any

import pandas as pd

from unispace.base.csv_files import write_csv
from unispace.jobs import Job
from unispace.study.experiment_files import summaries
from unispace.study.outline import Outline
from unispace.study.results import read_results


def run(task: dict[str, Any], job: Job) -> None:
    outline = Outline(**task)
    runs, scores = (
        pd.concat(
            [read_results(job.out / "sweeps" / sweep.folder / name) for sweep in outline.sweeps],
            ignore_index=True,
        )
        for name in ("runs.csv", "scores.csv")
    )
    for name, table in {"runs": runs, "scores": scores, **summaries(outline, runs, scores)}.items():
        write_csv(job.out / f"{name}.csv", table)
