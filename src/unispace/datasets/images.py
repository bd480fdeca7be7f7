"""Images, from folders or arrays, as float32 in [0, 1] shaped (n, channels, height, width)."""

from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.limits import require_memory
from unispace.io.files import visible_files
from unispace.io.formats.contract import reading

_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
_CHANNEL_COUNTS = (1, 3, 4)


def is_image(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES and file.is_file()


def image_files(folder: Path) -> list[Path]:
    """Every image below `folder`, sorted."""
    files = [file for file in visible_files(folder) if is_image(file)]
    if not files:
        raise InputError(f"{folder}: has no images ({', '.join(_SUFFIXES)})")
    return files


def decode_image(file: Path | IO[bytes]) -> Array:
    """One upright image as (channels, height, width), with 8 or 16 bits scaled to [0, 1]."""
    with Image.open(file) as opened:
        image = ImageOps.exif_transpose(opened)
        assert image is not None
        if image.mode.startswith(("I", "F")):  # converting these to 8 bits would clip them
            brightest = 1 if image.mode == "F" else 65535
            return np.asarray(image, dtype=np.float32)[None] / brightest
        is_grey = image.mode in ("1", "L", "LA")
        pixels = np.asarray(image.convert("L" if is_grey else "RGB"), dtype=np.float32)
        return np.atleast_3d(pixels).transpose(2, 0, 1) / 255


def read_images(files: list[Path], size: int | None) -> Array:
    """The files as one array, brought to `size` if that is given. Grey images among colour ones become colour."""
    images: list[Array] = []
    for file in files:
        with reading(file):
            image = decode_image(file)
        images.append(resize(image[None], size)[0])
        if len(images) == 1:
            require_memory(2 * images[0].nbytes * len(files), f"{file.parent}", "Set `image_size` or `subsample`.")
        if images[-1].shape[1:] != images[0].shape[1:]:
            raise InputError(
                f"{file}: is {image.shape[1]} x {image.shape[2]} pixels, unlike {files[0]}. "
                "Set `image_size` to bring all images to one size."
            )
    return np.stack(np.broadcast_arrays(*images))


def as_images(values: Array, source: str, limits: Array | None = None) -> Array:
    """An array with the channels first, last or absent, as images. `limits` is as for `unit_range`."""
    if values.ndim == 3:
        values = values[:, None]
    elif values.ndim != 4:
        raise InputError(f"{source}: has shape {values.shape}; images are (n, height, width) with or without channels")
    elif values.shape[1] not in _CHANNEL_COUNTS and values.shape[3] in _CHANNEL_COUNTS:
        values = values.transpose(0, 3, 1, 2)
    return unit_range(values.astype(np.float32), limits)


def pixel_limits(images: Array) -> Array:
    """The values for black and white, as (2, 1): 0 and 1, or 0 and 255 for bytes, or else the images' own extremes."""
    low = float(np.float32(images.min()))
    high = float(np.float32(images.max()))
    if low >= 0 and high <= 1:
        return np.array([[0.0], [1.0]])
    if low >= 0 and 127 < high <= 255:
        return np.array([[0.0], [255.0]])
    return np.array([[low], [high]])


def unit_range(images: Array, limits: Array | None = None) -> Array:
    """Scale so that `limits`, by default the images' own `pixel_limits`, become 0 and 1."""
    low, high = (pixel_limits(images) if limits is None else limits).ravel().tolist()
    if (low, high) == (0, 1):
        return np.ascontiguousarray(images)
    return np.ascontiguousarray((images - low) / ((high - low) or 1), dtype=np.float32)


def resize(images: Array, size: int | None) -> Array:
    """To `size` x `size` pixels. None leaves the images as they are."""
    if size is None:
        return images
    planes = [
        np.asarray(Image.fromarray(np.ascontiguousarray(plane)).resize((size, size), Image.Resampling.BILINEAR))
        for plane in images.reshape(-1, *images.shape[2:])
    ]
    return np.stack(planes).reshape(*images.shape[:2], size, size)
