"""Join the sweeps' results, and derive the correlations, rankings and choices."""

from typing import Any

import pandas as pd

from unispace.base.csv_files import write_csv
from unispace.jobs import Job
from unispace.study.outline import Outline
from unispace.study.results import read_results
from unispace.study.summaries import choices, correlations, rankings
from unispace.study.variants import main_variant


def run(task: dict[str, Any], job: Job) -> None:
    outline = Outline(**task)
    runs, scores = (
        pd.concat(
            [read_results(job.out / "sweeps" / sweep.folder / name) for sweep in outline.sweeps],
            ignore_index=True,
        )
        for name in ("runs.csv", "scores.csv")
    )
    ranked = rankings(scores, runs, main_variant(outline.scoring))
    write_csv(job.out / "runs.csv", runs)
    write_csv(job.out / "scores.csv", scores)
    write_csv(job.out / "correlations.csv", correlations(scores))
    write_csv(job.out / "rankings.csv", ranked)
    write_csv(job.out / "choices.csv", choices(ranked))
