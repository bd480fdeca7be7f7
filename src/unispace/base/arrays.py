"""The arrays that every layer passes: their type, the special values of labels, and large ones kept on disk."""

import errno
import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unispace.base.limits import SPILL_ABOVE_BYTES

Array = NDArray[Any]


NOISE = -1
"""A run put the sample in no cluster."""
UNLABELLED = -2
"""The true labels say nothing of the sample."""


def renumbered(labels: Array) -> Array:
    """The same partition, with clusters numbered 0, 1, 2, ... without gaps."""
    return np.asarray(np.unique(labels, return_inverse=True)[1])


def cluster_count(labels: Array) -> int:
    """Of a partition that is numbered without gaps."""
    return int(labels.max()) + 1


def class_count(truth: Array) -> int:
    """Of true labels, where some may be UNLABELLED."""
    return len(np.unique(truth[truth != UNLABELLED]))


class _SpillFile(mmap.mmap):
    """Our own mapping. Dropping the pages of a caller's could lose changes that were never saved."""


def _file_behind(array: Array) -> _SpillFile | None:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, _SpillFile) else None


def is_spilled(array: Array) -> bool:
    return _file_behind(array) is not None


def spilled(array: Array) -> Array:
    """The same values, read-only and mapped from a file if they are many. The file goes when the array does."""
    if array.nbytes <= SPILL_ABOVE_BYTES or is_spilled(array):
        return array
    try:
        with tempfile.TemporaryFile() as file:
            file.write(np.ascontiguousarray(array).data)
            file.flush()
            mapping = _SpillFile(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        advice = "Set TMPDIR to a folder with room for all embeddings."
        if error.errno == errno.EMFILE:
            advice = "Each embedding holds a file open, so raise the limit with `ulimit -n`."
        raise OSError(
            f"{tempfile.gettempdir()}: cannot keep an embedding of {array.nbytes / 1e6:,.0f} MB there "
            f"({error.strerror}). {advice}"
        ) from error
    return np.ndarray(array.shape, array.dtype, buffer=mapping)


def own_copy(array: Array) -> Array:
    """The same values, out of reach of whoever holds `array`."""
    kept = array if array.dtype == object else spilled(array)
    return kept if is_spilled(kept) else kept.copy()


@contextmanager
def in_memory(array: Array) -> Iterator[Array]:
    """Use an array. If it was spilled, its pages leave memory again afterwards."""
    try:
        yield array
    finally:
        mapping = _file_behind(array)
        if mapping is not None and hasattr(mapping, "madvise"):  # Windows trims mapped pages by itself
            mapping.madvise(mmap.MADV_DONTNEED)


def rows_of(array: Array, rows: Array | slice) -> Array:
    """`array[rows]`, without keeping the other rows in memory."""
    with in_memory(array):
        return array[rows]
