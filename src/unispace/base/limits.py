"""Every threshold of size: what is refused, and where a large sweep takes a short cut."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from unispace.base.errors import InputError

MAX_SAMPLES = 1_000_000
MAX_GRAPH_SAMPLES = 250_000
"""The most samples in one neighbour graph, whose search takes a time that grows with their square."""
MAX_RUNS = 500


def require_sample_count(n_samples: int, source: str) -> None:
    if n_samples > MAX_SAMPLES:
        raise InputError(
            f"{source}: has more rows than the limit of {MAX_SAMPLES:,}. "
            "Rank the same random sample of rows from every run."
        )


def require_run_count(n_runs: int, source: str) -> None:
    if n_runs > MAX_RUNS:
        raise InputError(f"{source}: has more runs than the limit of {MAX_RUNS}. Rank them in groups.")


_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# By a cgroup's controller, its folder under the root and its file. Version 2 names no controller.
_LIMIT_FILES = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def _own_cgroups() -> dict[str, str]:
    """The path of this process's cgroup under each controller, from lines such as `4:memory:/slurm/job_7`."""
    paths = {}
    with suppress(OSError, ValueError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            paths.update(dict.fromkeys(controllers.split(","), path))
    return paths


def _limit_files() -> Iterator[Path]:
    """Of this process's cgroup and all its ancestors: Slurm limits the job, and runs each task further down."""
    own = _own_cgroups()
    for controller, (folder, file) in _LIMIT_FILES.items():
        cgroup = PurePosixPath(own.get(controller, "").lstrip("/"))
        for ancestor in (cgroup, *cgroup.parents):
            yield _CGROUP_ROOT / folder / ancestor / file


def memory_limit() -> float:
    """Bytes of memory that the machine, container or queued job allows; infinite where the system does not tell."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for file in _limit_files():
        with suppress(ValueError, OSError):  # a cgroup without a limit says "max"
            limits.append(int(file.read_text()))
    return min(limits)


def require_memory(needed_bytes: float, what: str, way_out: str) -> None:
    """Refuse the work named by `what` if it cannot fit. `way_out` is a sentence that says what to do instead."""
    limit = memory_limit()
    if needed_bytes > limit:
        raise InputError(
            f"{what} needs about {needed_bytes / 1e9:,.1f} GB of memory, "
            f"and this machine has {limit / 1e9:,.1f} GB for it. {way_out}"
        )
