"""A user's own training command."""

import logging
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.datasets.samples import dense_data_file
from unispace.runs.run import Run
from unispace.runs.store import CONTENT_KEYS, OWN_PREFIX
from unispace.training.contract import Recipe

logger = logging.getLogger(__name__)

# The placeholders that unispace fills in. A setting of the user's may be called `folder`, and then wins.
RESERVED = ("python", "data", "output", "n_clusters", "seed", "threads", "device")
PROVIDED = (*RESERVED, "folder")
_ARGUMENTS_OF_SAVEZ = ("file", "allow_pickle")
_LONGEST_FILE_NAME = 255
_PLACEHOLDER = re.compile(r"\{([^\W\d][\w.-]*)\}")
_SHELL_OPERATORS = ("|", "&&", "||", ";", ">", ">>", "<", "2>", "2>&1")


def words(command: str) -> list[str]:
    """Split a command as a shell would, refusing what only a shell could run."""
    try:
        split = shlex.split(command)
    except ValueError as error:
        raise InputError(f"cannot be split into words: {error}") from error
    if operators := [word for word in split if word in _SHELL_OPERATORS]:
        raise InputError(f"runs without a shell, so it cannot use {operators[0]}; put that in a script")
    return split


def placeholders(command: str) -> set[str]:
    """The names that stand in braces."""
    return set(_PLACEHOLDER.findall(command))


def named_files(command: str) -> list[Path]:
    """The scripts and other files that the command names. The interpreter is not one of them."""
    paths = [Path(word) for word in words(command) if len(word) < _LONGEST_FILE_NAME]
    if paths and paths[0].is_absolute():
        del paths[0]
    return [path for path in paths if path.is_file()]


def _require_gpu() -> None:
    """For a command, which need not use torch."""
    try:
        listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True, check=False).stdout
    except OSError:
        listing = ""
    if not listing.startswith("GPU") or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        raise InputError(f"this job asks for a GPU, but nvidia-smi sees no GPU on {platform.node()}")


def run_command(command: str, values: Mapping[str, Any]) -> None:
    """Words are split before values go in, so no value can become an argument or a command of its own."""
    arguments = [_PLACEHOLDER.sub(lambda match: str(values[match[1]]), word) for word in words(command)]
    print(shlex.join(arguments), flush=True)
    try:
        status = subprocess.run(arguments, stdin=subprocess.DEVNULL, check=False).returncode
    except OSError as error:
        raise InputError(f"the training command {arguments[0]!r} cannot be started: {error.strerror}") from error
    if status:
        raise InputError(f"the training command ended with status {status}: {shlex.join(arguments)}")


@contextmanager
def _working_folder(target: Path) -> Iterator[Path]:
    """An empty folder. Whatever is left in it becomes `target`, even after an error."""
    folder = target.absolute().with_name(f".partial-{uuid.uuid4().hex}")
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(target, ignore_errors=True)  # of an earlier attempt at this run
        if names := sorted(entry.name for entry in folder.iterdir()):
            folder.rename(target)
            logger.info("kept in %s: %s", target, ", ".join(names))
        else:
            folder.rmdir()


def _extra_arrays(output: Path) -> tuple[dict[str, Array], list[str]]:
    """The output's other arrays that a stored run can hold, and the names of those that it cannot."""
    from unispace.io.arrays import open_npz

    arrays = open_npz(output)
    others = [name for name in arrays if name not in CONTENT_KEYS]
    extras = {}
    for name in others:
        if not name.startswith(OWN_PREFIX) and name not in _ARGUMENTS_OF_SAVEZ:
            with suppress(InputError):  # a pickle
                extras[name] = arrays[name]
    return extras, [name for name in others if name not in extras]


def _take_output(output: Path, n_samples: int) -> Run:
    """Read the command's run, and remove its file unless something would be lost."""
    from unispace.io.formats import open_file  # brings pandas, which our own trainers can do without

    if not output.is_file():
        raise InputError("the training command ended without writing {output}")
    file = open_file(output)
    embedding = file.embedding("embedding")
    labels = file.labels("labels")
    for rows in (embedding, labels):
        if len(rows) != n_samples:
            raise InputError(f"{rows.source}: has {len(rows):,} rows, but the data has {n_samples:,}")
    extras, left_out = _extra_arrays(output)
    if left_out:
        logger.warning("a stored run cannot hold %s, so %s is kept as it is", ", ".join(left_out), output.name)
    else:
        output.unlink()
    return Run("", embedding.values, labels.values, extras=extras)


def train_by_command(recipe: Recipe, data: Path, n_samples: int, device: str, threads: int, files: Path) -> Run:
    """Run a recipe's command. Its output's other arrays stay with the run, and its other files go to `files`."""
    if device == "cuda":
        _require_gpu()
    readable = dense_data_file(data) if "data" in placeholders(str(recipe.command)) else nullcontext(data)
    with _working_folder(files) as folder, readable as data_file:
        output = folder / "run.npz"
        provided = {
            "python": sys.executable,
            "data": data_file,
            "output": output,
            "folder": folder,
            "seed": recipe.seed,
            "threads": threads,
            "device": device,
        }
        run_command(str(recipe.command), provided | recipe.settings)
        run = _take_output(output, n_samples)
    return replace(run, hyperparameters=recipe.settings).checked()
