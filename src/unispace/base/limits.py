"""Every threshold of size: what is refused, and where a large sweep takes a short cut."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from unispace.base.errors import InputError

MAX_SAMPLES = 1_000_000
MAX_RUNS = 500
MAX_GRAPH_SAMPLES = 250_000
"""The most samples in one neighbour graph, whose search takes a time that grows with their square."""
MIN_GRAPH_SAMPLES = 4
MIN_JUDGED_SAMPLES = 50
"""Fewer samples tell too little of an embedding or a sweep."""

LANDMARKS = 10_000
"""The default score's graph holds a sample of this size, or up to twice as many for runs with many clusters."""
MIN_LANDMARKS = 100
LANDMARKS_PER_CLUSTER = 20
"""A sample is enlarged until every cluster of every run has this many, or until it has doubled."""
SCORED_SAMPLES = 50_000
"""Of a sweep with over MAX_GRAPH_SAMPLES, the approaches that compare all pairs score this many."""
SUBSET_SAMPLES = 1000
"""The most samples in a subset from which a score's sampling error is estimated."""
SPREAD_LABELS = 1000
"""The most known labels that are spread over the graph. Further ones only keep their own class."""
VERDICT_SAMPLES = 2000
"""The most samples on which the verdict looks for gaps between clusters."""

FULL_REPORT_SAMPLES = 5000
"""Above this, a report leaves out the slow approaches, and under the default one it shows a quick layout."""
FULL_REPORT_RUNS = 100
"""Above this, a report leaves out the approach that scores every run in every embedding."""

WIDE_SEARCH_SAMPLES = 5000
"""Up to here the paper's fusion keeps more neighbours, as they are cheap."""
PRUNE_ABOVE = 20_000
"""Above this, each row of the paper's fused graph keeps only its strongest links."""
THIN_ABOVE = 5000
"""Above this, most steps of t-SNE follow only a sample of the weak links."""
INTERPOLATE_ABOVE = {1: 2000, 2: 100_000}
"""By dimension, the number of samples above which openTSNE's interpolation is the faster way to repel."""
SPILL_ABOVE_BYTES = 32_000_000
"""A larger embedding waits in a temporary file."""

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# By a cgroup's controller, its folder under the root and its file. Version 2 names no controller.
_LIMIT_FILES = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def require_sample_count(n_samples: int, source: str) -> None:
    if n_samples > MAX_SAMPLES:
        raise InputError(
            f"{source}: has more rows than the limit of {MAX_SAMPLES:,}. "
            "Rank the same random sample of rows from every run."
        )


def require_run_count(n_runs: int, source: str) -> None:
    if n_runs > MAX_RUNS:
        raise InputError(f"{source}: has more runs than the limit of {MAX_RUNS}. Rank them in groups.")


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
