"""The private entry points that the workflow's rules call: `python -m unispace.jobs NAME TASK [options]`.

Each module has `run(task, job)`. The task is the rule's slice of the config, as JSON. The job holds what may
change without making a result stale.
"""

from dataclasses import dataclass
from pathlib import Path

NO_ROOM_STATUS = 28


@dataclass(frozen=True)
class Job:
    out: Path
    threads: int
    device: str
    checkpoint_seconds: float
    data: Path | None
    pretrained: Path | None

    @property
    def checkpoint(self) -> Path:
        """Not among the rule's outputs, which Snakemake deletes when a job fails."""
        return self.out.with_suffix(".checkpoint")
