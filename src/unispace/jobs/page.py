"""Writing an experiment's page."""

from unispace.experiment.manifest import ExperimentManifest
from unispace.io.files import write_text
from unispace.jobs import Job
from unispace.study.page import study_page


def write_report(task: ExperimentManifest, job: Job) -> None:
    write_text(job.out / "report.html", study_page(task, job.out))
