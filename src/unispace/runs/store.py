"""The versioned file in which the workflow keeps a run (docs/formats.md)."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from unispace.base.arrays import Array, spilled
from unispace.base.errors import InputError, require_known_format
from unispace.io.files import atomic_path
from unispace.runs.run import Run, Status

FORMAT_VERSION = 1
OWN_PREFIX = "unispace_"
RECORD_KEY = f"{OWN_PREFIX}run"
MODEL_PREFIX = f"{OWN_PREFIX}model/"
CURVE_PREFIX = f"{OWN_PREFIX}curve/"
CONTENT_KEYS = ("embedding", "labels")


def write_run(path: Path, run: Run, provenance: Mapping[str, Any], compressed: bool = False) -> None:
    """Write a run with all its extras, atomically. `provenance` says how it was made, in JSON's types."""
    record = {
        "format_version": FORMAT_VERSION,
        "status": run.status,
        "reason": run.reason,
        "hyperparameters": run.hyperparameters,
        "provenance": dict(provenance),
    }
    arrays: dict[str, Any] = {RECORD_KEY: json.dumps(record)}
    if not run.is_empty:
        arrays |= {"embedding": run.embedding, "labels": run.labels}
    arrays |= run.extras
    with atomic_path(path) as scratch:
        (np.savez_compressed if compressed else np.savez)(scratch, **arrays)


def is_stored_run(path: Path) -> bool:
    """Whether an .npz file has a run's record. One that cannot be opened is an error, but is not called damaged."""
    from unispace.io.arrays import open_npz

    return RECORD_KEY in open_npz(path)


def read_run(name: str, file: str) -> Run:
    """A stored run. Its weights and curves stay on the disk, and its extras do until they are asked for."""
    return stored_run(name, _open(Path(file)), file)


def stored_run(name: str, arrays: Mapping[str, Any], source: str) -> Run:
    """As `read_run`, from a file that is open already."""
    record = _record(arrays, source)
    with _reporting_damage(source):
        status = Status(record["status"])
        content = {} if status is Status.DIVERGED else {key: _required(arrays, key) for key in CONTENT_KEYS}
        if content:
            embedding, labels = content["embedding"], content["labels"]
            if embedding.dtype == np.int8:  # a published experiment's compact copy
                embedding, labels = embedding.astype(np.float32, order="C"), labels.astype(np.int64)
            content = {"embedding": spilled(embedding), "labels": labels}
        return Run(
            name,
            **content,
            hyperparameters=record["hyperparameters"],
            source=source,
            status=status,
            reason=record["reason"],
            extras=_Extras(arrays, source),
        )


def read_provenance(path: Path) -> dict[str, Any]:
    """How a stored run was made, as given to `write_run`. No array is read."""
    return dict(_record(_open(path), path).get("provenance", {}))


def read_curves(path: Path) -> dict[str, Array]:
    """A stored run's training curves.

    Parameters
    ----------
    path : Path
        The run's file.

    Returns
    -------
    dict
        From a title, such as "pretraining: loss", to an array with one value an epoch, in the order of the phases.
        Empty for a run that kept none.
    """
    return read_group(path, CURVE_PREFIX)


def read_group(path: Path, prefix: str) -> dict[str, Array]:
    """The arrays of a stored run whose names start with `prefix`, by the rest of their names."""
    arrays = _open(path)
    with _reporting_damage(path):
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}


def files_folder(run_file: Path) -> Path:
    """Where the files are kept that a user's command made beside this run."""
    return run_file.with_suffix(".files")


class _Extras(Mapping[str, Array]):
    """Read on demand, as a user's command may have put its weights among them."""

    def __init__(self, arrays: Mapping[str, Array], source: str) -> None:
        self._arrays = arrays
        self._source = source
        self._keys = [key for key in arrays if key not in CONTENT_KEYS and not key.startswith(OWN_PREFIX)]

    def __getitem__(self, key: str) -> Array:
        if key not in self._keys:
            raise KeyError(key)
        with _reporting_damage(self._source):
            return self._arrays[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def _record(arrays: Mapping[str, Any], source: object) -> dict[str, Any]:
    with _reporting_damage(source):
        record: dict[str, Any] = json.loads(str(_required(arrays, RECORD_KEY)))
        require_known_format(source, "run", record["format_version"], FORMAT_VERSION)
    return record


def _required(arrays: Mapping[str, Any], key: str) -> Any:
    if key not in arrays:
        raise KeyError(key)
    return arrays[key]


def _open(path: Path) -> Mapping[str, Array]:
    from unispace.io.arrays import open_npz  # brings pandas, which training can do without

    with _reporting_damage(path):
        return open_npz(path)


@contextmanager
def _reporting_damage(source: object) -> Iterator[None]:
    """Turn the ways in which a broken file fails into a message with the remedy."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        no_fault_of_the_content = isinstance(error.__cause__, FileNotFoundError | PermissionError | None)
        if isinstance(error, InputError) and no_fault_of_the_content:
            raise
        raise InputError(
            f"{source}: this stored run is damaged. Delete the file, and the workflow trains the run again."
        ) from error
