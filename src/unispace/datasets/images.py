"""Images, from folders or arrays, as float32 in [0, 1] shaped (n, channels, height, width)."""

from collections import Counter
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from unispace.base.arrays import Array
from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_memory
from unispace.io.files import file_errors, visible_files

_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".bmp", ".gif", ".tif", ".tiff"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".tga", ".webp", ".avif"),
)
_CHANNEL_COUNTS = (1, 3, 4)
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_FULL_16_BITS = 65535
# Cameras and microscopes keep 8, 10, 12 or 14 bits in files of 16.
_USUAL_BITS = (8, 10, 12, 14, 16)

Size = int | tuple[int, int] | None
"""Pixels a side, or height and width. None leaves images as they are."""


class Decoded(NamedTuple):
    pixels: Array
    """(channels, height, width), with the highest value that 8 or 16 bits can hold as 1."""
    bits: int
    """8, 16, or 32 for floating-point pixels, which are left as they are."""
    n_pages: int
    """The pages of a TIFF file that became channels."""
    remark: str
    """What was done to it, in words that follow a count."""


class Images(NamedTuple):
    pixels: Array
    white_level: int
    """The value of the 16-bit files that became white, or 0 if there are none."""
    description: str
    notes: list[str]


def is_image(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES and file.is_file()


def image_files(folder: Path) -> list[Path]:
    """Every image below `folder`, sorted."""
    files = visible_files(folder)
    if not any(map(is_image, files)):
        others = f" It holds {first_few(file.name for file in files)}: name a file." if files else ""
        raise InputError(f"{folder}: has no images ({', '.join(_SUFFIXES)}).{others}")
    return list(filter(is_image, files))


def decode_image(file: Path | IO[bytes]) -> Decoded:
    """One upright image. Equal pages of a TIFF file are its channels."""
    with Image.open(file) as opened:
        n_frames = getattr(opened, "n_frames", 1)
        frames = ImageSequence.Iterator(opened) if opened.format == "TIFF" and n_frames > 1 else [opened]
        pages = [ImageOps.exif_transpose(frame) for frame in frames]
    pages = [page for page in pages if page.size == pages[0].size]  # without thumbnails
    remark = "have several frames, of which the first is used" if n_frames > len(pages) else ""
    if pages[0].has_transparency_data and not pages[0].mode.startswith(("I", "F")):
        layers = np.asarray(pages[0].convert("RGBA"))
        if layers[..., 3].min() < 255:
            # A drawing in white alone would vanish on the usual white ground.
            ground = "black" if layers[layers[..., 3] > 0, :3].min(initial=255) > 200 else "white"
            remark = f"have transparent parts, which are made {ground}"
            pages = [_laid_on(ground, page) for page in pages]
    bits = {"I": 16, "F": 32}.get(pages[0].mode[0], 8)
    return Decoded(np.concatenate(list(map(_channels, pages))), bits, len(pages), remark)


def _laid_on(ground: str, page: Image.Image) -> Image.Image:
    laid = Image.alpha_composite(Image.new("RGBA", page.size, ground), page.convert("RGBA"))
    return laid.convert("L") if page.mode in ("1", "L", "LA") else laid


def _channels(page: Image.Image) -> Array:
    if page.mode.startswith(("I", "F")):  # converting these to 8 bits would clip them
        return np.asarray(page, dtype=np.float32)[None] / (1 if page.mode == "F" else _FULL_16_BITS)
    pixels = np.asarray(page.convert("L" if page.mode in ("1", "L", "LA") else "RGB"), dtype=np.float32)
    return np.atleast_3d(pixels).transpose(2, 0, 1) / 255


def read_images(files: list[Path], size: Size, white_level: int = 0) -> Images:
    """The files as one array, brought to `size`. Grey images among colour ones become colour.

    Files of 16 bits are scaled by `white_level`, or else by the bits that the brightest of them uses.
    """
    images: list[Decoded] = []
    sizes: set[tuple[int, ...]] = set()
    peaks: list[float] = []
    for file in files:
        with file_errors(file):
            image = decode_image(file)
        sizes.add(image.pixels.shape[1:])
        peaks.append(float(image.pixels.max()) if image.bits == 16 else 0)
        images.append(image._replace(pixels=resize(image.pixels[None], size)[0]))
        if len(images) == 1:
            require_memory(
                2 * images[0].pixels.nbytes * len(files), f"{file.parent}", "Set `image_size` or `subsample`."
            )
        if max(image.n_pages, images[0].n_pages) > 1 and len(image.pixels) != len(images[0].pixels):
            raise InputError(
                f"{file}: has {image.n_pages} pages, and {files[0]} has {images[0].n_pages}. "
                "Pages are read as channels, so all files need the same number, and all in grey or all in colour."
            )
        if images[-1].pixels.shape[1:] != images[0].pixels.shape[1:]:
            raise InputError(
                f"{file}: is {image.pixels.shape[1]} x {image.pixels.shape[2]} pixels, unlike {files[0]}. "
                "Set `image_size` to bring all images to one size."
            )
    pixels = np.stack(np.broadcast_arrays(*(image.pixels for image in images)))
    depths = np.array([image.bits for image in images])
    deep = depths == 16
    if depths.min() < depths.max() == 32 and pixels[depths == 32].max() > 1:
        raise InputError(
            f"{files[depths.argmax()]}: has 32-bit floating-point pixels, which state no value for white, and "
            f"{files[depths.argmin()]} has {depths.min()} bits. Save all images with one bit depth."
        )

    notes = []
    for remark, count in Counter(image.remark for image in images if image.remark).items():
        named = first_few((file.name for file, image in zip(files, images, strict=True) if image.remark == remark), 3)
        notes.append(f"{count:,} of the {len(files):,} images {remark} ({named}).")
    if deep.any():
        brightest = max(peaks)
        levels = [2**bits - 1 for bits in _USUAL_BITS]
        white_level = white_level or next(
            (top for top in levels if top >= round(brightest * _FULL_16_BITS)), levels[-1]
        )
        pixels[deep] *= _FULL_16_BITS / white_level
        if brightest <= 1:  # not so for 32-bit integers, which `pixel_limits` scales
            pixels[deep] = np.minimum(pixels[deep], 1)
        if white_level < _FULL_16_BITS or not deep.all():
            others = "" if deep.all() else ", as 255 is in the 8-bit files"
            notes.append(f"In the {deep.sum():,} files of 16 bits, {white_level:,} is taken as white{others}.")
        if dark := [file.name for file, peak in zip(files, peaks, strict=True) if 0 < peak < brightest / 15]:
            notes.append(
                f"{len(dark):,} files of 16 bits are nearly black beside the others ({first_few(dark, 3)}). "
                "If they use fewer bits, save all images with one bit depth."
            )
    height, width = pixels.shape[2:]
    channels = (
        {1: "grey", 3: "colour"}[pixels.shape[1]]
        if images[0].n_pages == 1
        else f"{images[0].n_pages} pages as channels"
    )
    resized = "" if sizes == {(height, width)} else f", resized from {' x '.join(map(str, min(sizes)))}"
    resized += f" and {len(sizes) - 1:,} other sizes" if len(sizes) > 1 else ""
    bits = " and ".join(map(str, np.unique(depths)))
    description = f"{len(files):,} images of {height} x {width} pixels{resized}; {channels}; {bits} bits"
    return Images(pixels, white_level if deep.any() else 0, description, notes)


def as_images(values: Array, source: str, limits: Array | None = None) -> Array:
    """An array with the channels first, last or absent, as images. `limits` is as for `unit_range`."""
    if values.ndim == 3:
        values = values[:, None]
    elif values.ndim != 4:
        raise InputError(f"{source}: has shape {values.shape}; images are (n, height, width) with or without channels")
    elif values.shape[1] not in _CHANNEL_COUNTS and values.shape[3] in _CHANNEL_COUNTS:
        values = values.transpose(0, 3, 1, 2)
    return unit_range(values.astype(np.float32), limits)


def with_channels(images: Array, n_channels: int) -> Array:
    """Grey as colour, or colour as grey. Any other images come back as they are."""
    if (images.shape[1], n_channels) == (1, 3):
        return images.repeat(3, axis=1)
    if (images.shape[1], n_channels) == (3, 1):
        return np.asarray(np.einsum("nchw,c->nhw", images, _LUMA))[:, None]
    return images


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


def resize(images: Array, size: Size) -> Array:
    if size is None:
        return images
    height, width = (size, size) if isinstance(size, int) else size
    planes = [
        np.asarray(Image.fromarray(np.ascontiguousarray(plane)).resize((width, height), Image.Resampling.BILINEAR))
        for plane in images.reshape(-1, *images.shape[2:])
    ]
    return np.stack(planes).reshape(*images.shape[:2], height, width)
