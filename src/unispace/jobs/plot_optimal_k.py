"""Draw the K that each approach picks."""

from typing import Any

from unispace.jobs import Job
from unispace.report.figures import optimal_k_figure, save
from unispace.study.catalogue import optimal_k_figures
from unispace.study.outline import Outline
from unispace.study.results import of_sweep, read_results


def run(task: dict[str, Any], job: Job) -> None:
    outline, choices = Outline(**task), read_results(job.out / "choices.csv")
    for plan in optimal_k_figures(outline):
        panels = {outline.dataset_titles[sweep.dataset]: of_sweep(choices, sweep) for sweep in plan.sweeps}
        title = f"{outline.method_titles[plan.sweeps[0].method]}: the chosen number of clusters"
        save(optimal_k_figure(title, panels, outline.scoring.indices), job.out / "figures" / plan.name)
