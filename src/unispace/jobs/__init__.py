"""The private entry points that the workflow's rules call: `python -m unispace.jobs NAME TASK_FILE [options]`.

Each is a function `NAME(task, job)`. The task is the rule's slice of the config, read from a JSON file into the
type that the function declares. The job holds what may change without making a result stale.
"""

from dataclasses import dataclass
from pathlib import Path

NO_ROOM_STATUS = 28
COMMAND_VARIABLE = "UNISPACE_KNOWN_COMMAND"
"""By which `unispace sweep` tells the pages how it is called with known labels. It makes no result stale."""
ALONE_VARIABLE = "UNISPACE_RANKING_ALONE"
"""Not empty if it makes no page of the experiment, so that a ranking's page has none to link to."""

_JOBS_BY_STAGE = {
    "data": "download prepare_data describe_data",
    "training": "pretrain train train_together",
    "scoring": "score_sweep pool_methods lay_out_candidates collect judge_held_out write_matching",
    "presenting": "show_ranking write_tables draw_figures plot_candidates judge_supplement write_report",
    "publishing": "publish archive rebuild_tables",
}
STAGES = {job: stage for stage, jobs in _JOBS_BY_STAGE.items() for job in jobs.split()}
"""The module of this package in which each job lies."""


@dataclass(frozen=True)
class Job:
    """Where a job reads and writes, and what it may use."""

    out: Path
    threads: int = 1
    device: str = "auto"
    checkpoint_seconds: float = float("inf")
    data: Path | None = None
    pretrained: Path | None = None
    jobs_per_gpu: int | None = None
    """None for a job that was given its own GPU."""

    @property
    def checkpoint(self) -> Path:
        """Not among the rule's outputs, which Snakemake deletes when a job fails."""
        return self.out.with_suffix(".checkpoint")
