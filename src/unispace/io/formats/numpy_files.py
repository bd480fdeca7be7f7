""".npz and .npy, never unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from unispace.base.arrays import Array
from unispace.base.limits import require_memory
from unispace.io.formats.contract import pickle_error, reading
from unispace.io.formats.named_arrays import NamedArrays, Shape
from unispace.io.options import NO_OPTIONS, ReadOptions

_PICKLE_START = b"\x80"


def open_npz(path: Path, options: ReadOptions = NO_OPTIONS) -> NamedArrays:
    _refuse_pickle(path)
    with reading(path), zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    if any(member.endswith(".pkl") for member in members):  # torch.save under another name
        raise pickle_error(path)

    @contextmanager
    def open_member(name: str) -> Iterator[IO[bytes]]:
        with zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as stream:
            yield stream

    return _arrays(path, [member.removesuffix(".npy") for member in members], open_member, options)


def open_npy(path: Path, options: ReadOptions = NO_OPTIONS) -> NamedArrays:
    _refuse_pickle(path)
    return _arrays(path, ["array"], lambda name: path.open("rb"), options)


def _refuse_pickle(path: Path) -> None:
    with reading(path), path.open("rb") as stream:
        if stream.read(1) == _PICKLE_START:
            raise pickle_error(path)


def _arrays(
    path: Path, names: list[str], open_array: Callable[[str], AbstractContextManager[IO[bytes]]], options: ReadOptions
) -> NamedArrays:
    def header(name: str) -> tuple[Shape, np.dtype[Any]]:
        with open_array(name) as stream:
            is_first_version = npy.read_magic(stream) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(stream)
        return shape, dtype

    def load(name: str) -> Array:
        source = str(path) if len(names) == 1 else f"{path}:{name}"
        shape, dtype = header(name)
        if dtype.hasobject:
            raise pickle_error(source)
        require_memory(math.prod(shape) * dtype.itemsize, f"{source}, of shape {shape},", "Rank a sample of the rows.")
        with open_array(name) as stream:
            return npy.read_array(stream, allow_pickle=False)

    return NamedArrays(path, names, lambda name: header(name)[0], load, options)
