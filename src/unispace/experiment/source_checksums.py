"""Checksums of a config's data. Each cluster job plans the workflow anew, and should not read all the data for it."""

import re
import time
from contextlib import suppress
from pathlib import Path

from unispace.base.errors import InputError
from unispace.base.schema import digest
from unispace.datasets.samples import Samples, samples_checksum
from unispace.io.files import checksum, files_at, write_text

_FOLDER = Path(".snakemake", "unispace", "checksums")
REMEMBER_ABOVE_BYTES = 20_000_000
# Some file systems count time in steps of two seconds, so a newer file can change again and keep its times.
SETTLED_AFTER_SECONDS = 3.0


def source_checksum(path: Path) -> str:
    """`checksum(path)`. A large source is read again only if one of its files was written, renamed or replaced."""
    states = {str(file.resolve()): file.stat() for file in files_at(path)}
    if sum(state.st_size for state in states.values()) <= REMEMBER_ABOVE_BYTES:
        return checksum(path)
    if time.time() - max(state.st_ctime for state in states.values()) < SETTLED_AFTER_SECONDS:
        return checksum(path)
    marks = {name: (state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, state in states.items()}
    record = _FOLDER / digest([str(file.absolute()) for file in files_at(path)], str(path.absolute()), marks)
    with suppress(OSError):
        remembered = record.read_bytes()
        if re.fullmatch(b"[0-9a-f]{64}", remembered):
            return remembered.decode()
    found = checksum(path)
    with suppress(OSError):
        write_text(record, found)
    return found


def require_read_as_stored(samples: Samples, data_file: Path) -> None:
    """Refuse a store whose prepared data differs from what the same source gives now, as after a reader's repair."""
    if data_file.is_file() and samples_checksum(Samples.load(data_file)) != samples_checksum(samples):
        raise InputError(
            f"{data_file}: was prepared by an earlier unispace, which read your data differently, so its runs were "
            "trained on other values. Choose another --out to train anew."
        )
