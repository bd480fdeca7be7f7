"""A data set's samples in the form that trainers read, and the file that holds them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.files import atomic_path

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Samples:
    data: Array
    """Images as (n, channels, height, width) in [0, 1], or features as (n, d)."""
    rows: Array
    """Where each sample stood in the source."""
    n_source_rows: int
    source_ids: Array | None = None

    @property
    def ids(self) -> Array | None:
        return None if self.source_ids is None else self.source_ids[self.rows]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"data": self.data, "rows": self.rows, "n_source_rows": self.n_source_rows}
        if self.source_ids is not None:
            arrays["source_ids"] = self.source_ids.astype(str)
        with atomic_path(path) as scratch:
            np.savez(scratch, format_version=FORMAT_VERSION, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            ids = arrays["source_ids"].astype(object) if "source_ids" in arrays else None
            return cls(arrays["data"], arrays["rows"], int(arrays["n_source_rows"]), ids)

    def require_images(self, trainer: str, dataset: str) -> Array:
        if self.data.ndim != 4:
            raise InputError(not_images_message(trainer, dataset))
        return self.data


def not_images_message(trainer: str, dataset: str) -> str:
    return (
        f"{trainer} needs images, but the data set {dataset!r} is a table of features. If each row is a flattened "
        "image, give its `image_shape`. Otherwise train with your own `command`."
    )
