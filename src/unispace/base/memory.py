"""Refusing work that cannot fit in memory before it starts."""

import os
from contextlib import suppress
from pathlib import Path

from unispace.base.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """Bytes of memory in this machine or container; infinite where the system does not tell."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for file in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


def require_memory(needed_bytes: float, what: str, way_out: str) -> None:
    limit = memory_limit()
    if needed_bytes > limit:
        raise InputError(
            f"{what} needs about {needed_bytes / 1e9:,.1f} GB of memory, "
            f"and this machine has {limit / 1e9:,.1f} GB. {way_out}"
        )
