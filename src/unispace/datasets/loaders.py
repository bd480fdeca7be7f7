"""Readers for the files in which the papers' data sets are published."""

import gzip
import io
import math
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.datasets.images import as_images, decode_image, resize
from unispace.io.files import file_errors

_COIL_NAME = re.compile(r"(?:.*/)?obj(\d+)__(\d+)\.png")
_IMAGES_AT_ONCE = 256


class Collection(NamedTuple):
    """An opened data set. Its samples are read on demand, as a large one may be wanted small or in part."""

    shape: tuple[int, ...]
    classes: Array
    read: Callable[[Array, int | None], Array]
    """From ascending rows and an optional image size."""
    second_view: Array | None = None


def _images(pixels: Array, classes: Array) -> Collection:
    images = as_images(pixels, "the pixels")
    return Collection(images.shape, classes.ravel(), lambda rows, size: resize(images[rows], size))


def _views(first: Array, second: Array, classes: Array) -> Collection:
    if not len(first) == len(second) == classes.size:
        raise ValueError("its views and labels differ in length")
    return Collection(first.shape, classes.ravel(), lambda rows, size: first[rows], second)


def _matlab(file: Path) -> Any:
    from scipy.io import loadmat

    return loadmat(file)


def _squares(rows: Array) -> Array:
    """MATLAB flattens an image by columns."""
    side = math.isqrt(rows.shape[1])
    return rows.reshape(len(rows), side, side).transpose(0, 2, 1)


def digits() -> Collection:
    from sklearn.datasets import load_digits

    loaded = load_digits()
    return _images(loaded.images / 16, loaded.target)


def usps(file: Path) -> Collection:
    """Roweis's file, which lists the digits 1 to 9 and then 0."""
    by_class = _matlab(file)["data"].T
    classes = np.repeat((np.arange(len(by_class)) + 1) % 10, by_class.shape[1])
    return _images(_squares(by_class.reshape(len(classes), -1)), classes)


def _idx(file: Path) -> Array:
    """MNIST's format: the fourth byte counts the dimensions, whose sizes follow."""
    with file_errors(file):
        content = gzip.decompress(file.read_bytes())
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape)).reshape(shape)


def mnist(images: Path, labels: Path) -> Collection:
    return _images(_idx(images), _idx(labels))


def matlab_faces(file: Path) -> Collection:
    """Square images, one a row, as `fea` and `gnd` or as `X` and `Y`."""
    arrays = _matlab(file)
    if "fea" in arrays:
        return _images(_squares(arrays["fea"]), arrays["gnd"])
    return _images(_squares(arrays["X"]), arrays["Y"])


def coil(file: Path) -> Collection:
    """In the order of object and then pose, whatever the archive's own."""
    with zipfile.ZipFile(file) as archive:
        matches = filter(None, map(_COIL_NAME.fullmatch, archive.namelist()))
        members = sorted((int(match[1]), int(match[2]), match[0]) for match in matches)
    if not members:
        raise InputError(f"{file}: holds no images named like obj1__0.png")

    def read(rows: Array, size: int | None) -> Array:
        with file_errors(file), zipfile.ZipFile(file) as archive:
            streams = (io.BytesIO(archive.read(members[row][2])) for row in rows)
            return np.concatenate([resize(decode_image(stream).pixels[None], size) for stream in streams])

    classes = np.array([number for number, _, _ in members])
    image_shape = read(np.arange(1), None).shape[1:]
    return Collection((len(members), *image_shape), classes, read)


def data4torch(file: Path) -> Collection:
    """JULE's format, which holds the paper's own inputs."""
    import h5py

    with h5py.File(file) as opened:
        shape = opened["data"].shape
        classes = np.ravel(opened["labels"])
    if len(shape) != 4:
        raise InputError(f"{file}: `data` has shape {shape}, not (samples, channels, height, width)")

    def read(rows: Array, size: int | None) -> Array:
        with file_errors(file), h5py.File(file) as opened:
            parts = np.array_split(rows, math.ceil(len(rows) / _IMAGES_AT_ONCE))
            pixels = np.concatenate([resize(opened["data"][part].astype(np.float32), size) for part in parts])
        return as_images(pixels, str(file))

    return Collection(shape, classes, read)


def matlab_views(file: Path) -> Collection:
    """Views as X1 and X2, or as the first two cells of X."""
    arrays = _matlab(file)
    first, second = (arrays["X1"], arrays["X2"]) if "X1" in arrays else arrays["X"].ravel()[:2]
    return _views(first, second, arrays["Y" if "Y" in arrays else "y"])


def reuters(file: Path) -> Collection:
    """The training and test rows together, in the file's first two languages."""
    arrays = _matlab(file)
    first, second = (np.concatenate([arrays["x_train"][view], arrays["x_test"][view]]) for view in (0, 1))
    return _views(first, second, np.concatenate([arrays["y_train"].ravel(), arrays["y_test"].ravel()]))


def csv_numbers(file: Path) -> Array:
    """A published table of numbers below one header row."""
    with file_errors(file):
        return np.loadtxt(file, delimiter=",", skiprows=1, ndmin=2)


def mfeat(first_file: Path, second_file: Path) -> Collection:
    """Two views as CSV files, each with the class in its last column."""
    first = csv_numbers(first_file)
    second = csv_numbers(second_file)
    if not np.array_equal(first[:, -1], second[:, -1]):
        raise InputError(f"{second_file}: its last column, the class, differs from that of {first_file}")
    return _views(first[:, :-1], second[:, :-1], first[:, -1])
