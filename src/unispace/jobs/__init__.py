"""The private entry points that the workflow's rules call: `python -m unispace.jobs NAME TASK [options]`.

Each module has `run(task, job)`. The task is the rule's slice of the config, as JSON. The job holds what may
change without making a result stale.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    out: Path
    threads: int
    device: str
    data: Path | None
    pretrained: Path | None
