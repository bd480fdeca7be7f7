"""One rule for every command that writes results: what is not exactly as unispace wrote it is kept.

A hidden record in the folder lists the checksum and name of each file written there. It is extended before the file
appears, and never shortened, so neither an interruption nor a second process can make it forget one.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from unispace.base.errors import InputError
from unispace.io.files import atomic_path, checksum, real_path

RECORD = ".unispace-checksums"
SUMMARY = "summary.json"
CHECKSUMS = "output_checksums"
"""The key under which a ranking's summary lists the files beside it."""
_PREFIX = re.compile(r"^unispace-(\d+-)?")


class OutputFolder:
    """A folder that results go to. Make it before the work: it refuses at once what could not be written afterwards.

    A file of the user's is one that they made or changed, or one of the call's `inputs`. If it has a result's name, the
    result is called `unispace-NAME` instead. But programs rely on the `fixed` names, so there the call is refused.
    `also_ours` names files that the caller knows to be unchanged results, although they are on no record.
    A folder that is only read need not allow `writes`.
    """

    def __init__(
        self,
        path: Path,
        inputs: Iterable[Path] = (),
        fixed: Collection[str] = (),
        also_ours: Iterable[str] = (),
        writes: bool = True,
    ) -> None:
        if writes:
            require_writable(path)
        self.path = path
        self._inputs = {real_path(file) for file in inputs}
        self._fixed = fixed
        self._vouched = {(checksum(path / name), name) for name in also_ours if (path / name).is_file()}
        for name in fixed:
            self.name_for(name)

    def name_for(self, name: str) -> str:
        """The name under which the result `name` will be written."""
        written = self._written()
        candidate = name
        for attempt in count(1):
            if not os.path.lexists(self.path / candidate) or self._is_result(candidate, written):
                break
            if name in self._fixed:
                is_input = real_path(self.path / name) in self._inputs
                cause = "is an input" if is_input else "is not known to be an unchanged result"
                raise InputError(
                    f"{self.path / name}: {cause}, and would be overwritten. Move it, or choose another --out."
                )
            candidate = f"unispace-{name}" if attempt == 1 else f"unispace-{attempt}-{name}"
        return candidate

    def current(self, name: str) -> Path | None:
        """Where the result `name` lies, under whichever spelling. None if it is missing, or was changed since."""
        written = self._written()
        spellings = sorted({used for _, used in written if _PREFIX.sub("", used) == name})
        return next((self.path / used for used in spellings if self._is_result(used, written)), None)

    def write(self, contents: Mapping[str, str | bytes], remove: Collection[str] = ()) -> dict[str, Path]:
        """Write the files, and give each one's path. None is replaced until all are written, and the last comes last.

        Earlier results are removed if they are named in `remove`, or are other spellings of what is written now.
        """
        names = {name: self.name_for(name) for name in contents}
        files = {names[name]: encoded(content) for name, content in contents.items()}
        written = self._written()
        respelt = {*contents, *remove} - set(self._fixed)
        stale = {name for _, name in written if name in remove or _PREFIX.sub("", name) in respelt} - set(files)
        with ExitStack() as renames:
            for name in reversed(files):
                renames.enter_context(atomic_path(self.path / name)).write_bytes(files[name])
            self._record(written | {(hashlib.sha256(content).hexdigest(), name) for name, content in files.items()})
        for name in stale:
            if self._is_result(name, written):
                (self.path / name).unlink()
        return {name: self.path / used for name, used in names.items()}

    def _is_result(self, name: str, written: set[tuple[str, str]]) -> bool:
        file = self.path / name
        is_plain = file.is_file() and not file.is_symlink() and real_path(file) not in self._inputs
        return is_plain and (checksum(file), name) in written

    def _written(self) -> set[tuple[str, str]]:
        """The checksum and name of every file that unispace has written here."""
        return (self._recorded() or _listed_by_summary(self.path)) | self._vouched

    def _recorded(self) -> set[tuple[str, str]]:
        record = self.path / RECORD
        lines = record.read_bytes().splitlines() if record.is_file() else []
        return {(line[:64], line[66:]) for line in map(os.fsdecode, lines)}

    def _record(self, written: set[tuple[str, str]]) -> None:
        if new := sorted(written - self._recorded()):
            with (self.path / RECORD).open("ab") as record:
                record.write(os.fsencode("".join(f"{digest}  {name}\n" for digest, name in new)))


def _listed_by_summary(folder: Path) -> set[tuple[str, str]]:
    """A ranking that has no record, as after `cp results/* elsewhere`, is still known by its summary."""
    try:
        content = (folder / SUMMARY).read_bytes()
        summary = json.loads(content)
        listed = {(digest.removeprefix("sha256:"), name) for name, digest in summary[CHECKSUMS].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return set()
    is_as_written = content == encoded(json.dumps(summary, indent=2, ensure_ascii=False) + "\n")
    return listed | {(checksum(folder / SUMMARY), SUMMARY)} if is_as_written else listed


def kept_notes(paths: Mapping[str, Path]) -> list[str]:
    """For the user, a note on each result of `OutputFolder.write` that had to take another name."""
    return [
        f"{path.with_name(name)} is your own file, or you changed it, so it was kept. The new one is {path.name}."
        for name, path in paths.items()
        if path.name != name
    ]


def encoded(content: str | bytes) -> bytes:
    """Text as UTF-8. Bytes of a file name that are not UTF-8 appear as escapes."""
    return content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content


def require_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"{folder}: cannot hold the results, because {existing} is not a folder open to writing")
