"""Files as such: writing them so that a reader never meets half of one, listing them, and naming their faults."""

import hashlib
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from unispace.base.errors import InputError


@contextmanager
def atomic_path(target: Path, scratch_name: str | None = None) -> Iterator[Path]:
    """Yield a scratch path that replaces `target` once the block ends without an error.

    It is hidden and new, unless it is named: then a later call clears away what a killed one left.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays, because numpy and matplotlib choose the format by it.
    scratch = target.with_name(scratch_name or f".partial-{uuid.uuid4().hex}{target.suffix}")
    if scratch_name:
        scratch.unlink(missing_ok=True)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(target: Path, text: str) -> None:
    write_texts({target: text})


def write_texts(texts: Mapping[Path, str]) -> None:
    """No file is replaced until all are written. Bytes of a file name that are not UTF-8 appear as escapes."""
    with ExitStack() as stack:
        for target, text in texts.items():
            stack.enter_context(atomic_path(target)).write_bytes(text.encode("utf-8", "backslashreplace"))


def checksum(path: Path) -> str:
    """SHA-256 of a file, or of the names and contents of a folder's visible files."""
    if path.is_dir():
        listing = [(file.relative_to(path).as_posix(), checksum(file)) for file in visible_files(path)]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_at(path: Path) -> list[Path]:
    """A file itself, or the visible files below a folder."""
    return visible_files(path) if path.is_dir() else [path]


def visible_files(folder: Path, _parents: tuple[Path, ...] = ()) -> list[Path]:
    """Every file below `folder` that is neither hidden nor inside a hidden folder, sorted."""
    real = real_path(folder)
    if real in _parents:
        raise InputError(f"{folder}: is a link back to {real}, which contains it. Remove the link.")
    files: list[Path] = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            files += visible_files(entry, (*_parents, real))
        elif is_broken_link(entry):
            raise InputError(f"{entry}: is a link that leads to no file. Remove or repair it.")
        else:
            files.append(entry)
    return files


def real_path(path: Path) -> Path:
    """As `Path.resolve`, which raises an error at a loop of links."""
    return Path(os.path.realpath(path))


def is_broken_link(path: Path) -> bool:
    """Whether it leads to nothing, or in a loop."""
    return path.is_symlink() and not path.exists()


@contextmanager
def file_errors(path: Path | str) -> Iterator[None]:
    """Libraries report a damaged file through all kinds of exception. Wrap only their calls in this."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except (PermissionError, FileNotFoundError, IsADirectoryError, BlockingIOError) as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    except Exception as error:
        raise InputError(
            f"{path}: is truncated, corrupt or not what its name says ({error or type(error).__name__}). "
            "Save or copy it again."
        ) from error


def pickle_error(source: object) -> InputError:
    return InputError(
        f"{source}: holds pickled Python objects, which can run code and are never loaded. Load it yourself, "
        "then save plain arrays: numpy.savez(path, embedding=numpy.asarray(z, float), "
        "labels=numpy.asarray(labels, str))"
    )
