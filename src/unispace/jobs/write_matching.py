"""Write the chosen run's clusters for two views, with the row of view 2 that it matched to each row of view 1."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unispace.base.csv_files import write_csv
from unispace.datasets.pairs import row_names
from unispace.datasets.samples import Samples
from unispace.datasets.views import hiding_order
from unispace.jobs import Job
from unispace.runs.formats.numpy_files import open_npz
from unispace.runs.store import stored_run
from unispace.study.outline import SweepPlan
from unispace.study.results import leading, of_sweep, read_results

_COLUMNS = ("view_1", "view_2", "known", "cluster", "run")


def run(task: dict[str, Any], job: Job) -> None:
    assert job.data is not None
    plan, samples = SweepPlan(**task["sweep"]), Samples.load(job.data)
    chosen = of_sweep(leading(read_results(Path(task["choices"]))), plan)["run"].tolist()
    if not chosen:
        write_csv(job.out, pd.DataFrame(columns=_COLUMNS))
        return
    file = next(run.file for run in plan.trained if run.name == chosen[0])
    best = stored_run(chosen[0], open_npz(Path(file)), file)
    assert samples.second_view is not None
    assert samples.pairs is not None
    first = np.array(row_names(samples.n_source_rows, samples.source_ids))[samples.rows]
    if task["shuffled"]:  # name view 2's rows as the user's file does
        second = first[hiding_order(len(first), task["seed"])]
    else:
        second = np.array(row_names(len(samples.second_view), samples.second_ids))
    matching, known = best.extras["matching"], np.zeros(len(first), dtype=bool)
    known[samples.pairs[:, 0]] = matching[samples.pairs[:, 0]] == samples.pairs[:, 1]
    write_csv(
        job.out,
        pd.DataFrame(dict(zip(_COLUMNS, (first, second[matching], known, best.labels, best.name), strict=True))),
    )
