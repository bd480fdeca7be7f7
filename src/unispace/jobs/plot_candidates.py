"""Draw the t-SNE of each run's own embedding."""

from typing import Any

import numpy as np

from unispace.jobs import Job
from unispace.report.figures import SpacePanel, save, spaces_figure


def run(task: dict[str, Any], job: Job) -> None:
    with np.load(task["layouts"]) as layouts:
        names = [name.replace(",", "\n") for name in layouts["runs"].tolist()]
        panels = list(map(SpacePanel, names, layouts["points"], layouts["classes"]))
    save(
        spaces_figure(task["title"], panels or [SpacePanel("", np.empty(0), np.empty(0))]),
        job.out.with_suffix(""),
    )
