"""Write the experiment's page."""

from typing import Any

from unispace.base.files import write_text
from unispace.jobs import Job
from unispace.report.study_page import study_page
from unispace.study.outline import Outline


def run(task: dict[str, Any], job: Job) -> None:
    write_text(job.out / "report.html", study_page(Outline(**task), job.out))
