"""Write the experiment's tables as CSV, Markdown and LaTeX."""

from typing import Any

from unispace.jobs import Job
from unispace.report.typesetting import write_tables
from unispace.study.experiment_files import own_tables
from unispace.study.outline import Outline


def run(task: dict[str, Any], job: Job) -> None:
    write_tables(own_tables(Outline(**task), job.out), job.out / "tables")
