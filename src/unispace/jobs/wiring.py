"""Between Snakemake and the jobs: their command, the file that holds each one's task, and what became of them."""

import hashlib
import json
import logging
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic_core import to_jsonable_python
from snakemake_interface_logger_plugins.common import LogEvent

from unispace.base.schema import digest
from unispace.experiment.config import Config, Scoring
from unispace.io.files import checksum, files_at, write_text
from unispace.jobs import NO_ROOM_STATUS, STAGES

_PACKAGE = Path(__file__).resolve().parents[1]
_OWN_FOLDER = Path(".snakemake", "unispace")
_LINES_OF_A_CAUSE = 6
_NO_CAUSE = "it ended without a message. It may have been stopped, or have run out of memory, time or disk space."

# Snakemake does not see edits to an imported package, so each stage names the code whose edits run it again.
# Trainers have a version number instead, so that a refactoring retrains nothing.
_READING = ("base", "io", "runs", "datasets")
_SCORING = (*_READING, "embedding", "metrics", "selection", "experiment", "jobs/scoring.py")
_PRESENTING = (*_SCORING, "report", "study", "jobs/presenting.py")
_CODE = {
    "data": (*_READING, "training/encoders.py", "jobs/data.py"),
    "training": (),
    "scoring": _SCORING,
    "presenting": _PRESENTING,
    "publishing": (*_PRESENTING, "jobs/publishing.py"),
}


def code_files(stage: str) -> list[Path]:
    files = (file for part in _CODE[stage] for file in files_at(_PACKAGE / part))
    return [file for file in files if "__pycache__" not in file.parts]


@cache
def code_digest(stage: str) -> str:
    return digest([checksum(file) for file in code_files(stage)])


def plug_in_digests(scoring: Scoring) -> list[str]:
    """Of each `module:function` that a scoring names, and of the code beside it unless it is installed."""
    digests = []
    for name in (*(scoring.approaches or ()), *scoring.indices):
        module, is_plug_in, _ = name.rpartition(":")
        file = getattr(sys.modules.get(module), "__file__", None) if is_plug_in else None  # the config imported it
        if file:
            root = Path(file).parents[module.count(".") + (Path(file).stem == "__init__")]
            files = {Path(file), *root.glob(f"{module.partition('.')[0]}/**/*.py")}
            if root.name not in ("site-packages", "dist-packages"):
                files.update(root.glob("*.py"), *(start.parent.rglob("*.py") for start in root.glob("*/__init__.py")))
            digests.append(digest([checksum(file) for file in sorted(files)]))
    return digests


def write_task(job: str, task: object) -> str:
    """Give the file, as a command line could not hold a large sweep. A new task or new code gives a new name."""
    text = json.dumps(to_jsonable_python(task))
    file = _OWN_FOLDER / "tasks" / f"{job}-{digest(text, code_digest(STAGES[job]))}.json"
    if not file.exists():
        write_text(file, text)
    return str(file)


def ranking_cache(experiment: str, place: str) -> str:
    """Where the ranking of a sweep or a pool waits between its scoring and its showing."""
    return f"{_OWN_FOLDER}/rankings/{code_digest('scoring')}/{experiment}/{place}.pickle"


def _interpreter(in_conda: bool) -> str:
    """The shell words that start Python.

    The conda environment holds the dependencies only. It gets this very copy of unispace through a folder
    that links to it and to nothing else, so jobs run the code that planned them.
    """
    if not in_conda:
        return shlex.quote(sys.executable)
    folder = (_OWN_FOLDER / hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:16]).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / "unispace").symlink_to(_PACKAGE, target_is_directory=True)
    return f'PYTHONPATH={shlex.quote(str(folder))} "$CONDA_PREFIX/bin/python"'


def shell_prefix(in_conda: bool, config: Config, quiet: bool) -> str:
    """Defines the shell functions `unispace_job` and `tell LABEL FILE`. Snakemake formats it, so braces are doubled.

    A full disk takes the job's log too, so that failure is also told on Snakemake's own error stream.
    """
    options = f"--device {config.device} --jobs-per-gpu {config.jobs_per_gpu}"
    options += f" --checkpoint-seconds {config.checkpoint_seconds}"
    call = f'{_interpreter(in_conda)} -m unispace.jobs "$@" {options}'
    no_room = f'test $status != {NO_ROOM_STATUS} || echo "Error: no space is left for the output of $1." >&3'
    function = f"unispace_job() {{ local status=0; {call} || status=$?; {no_room}; return $status; }}"
    tell = "tell() { :; }" if quiet else 'tell() { sed "s/^/$1: /" "$2" >&2; }'
    return f"set -euo pipefail; exec 3>&2; {function}; {tell}; ".replace("{", "{{").replace("}", "}}")


class Watcher(logging.Handler):
    """Follows the events of Snakemake's logger, and keeps a few lines on the cause of each failed job."""

    def __init__(self, on_progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        super().__init__()
        self._on_progress = on_progress
        self._failed: dict[int, tuple[str, str, Path]] = {}
        """The rule, the cause and the log, by the job's id."""

    def emit(self, record: logging.LogRecord) -> None:
        event = vars(record)
        if event.get("event") == LogEvent.PROGRESS:
            self._on_progress(event["done"], event["total"])
        elif event.get("event") == LogEvent.JOB_FINISHED:  # at a further try
            self._failed.pop(event["job_id"], None)
        elif event.get("event") in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR):
            jobs = [
                (job, Path(log).absolute()) for job in event.get("job_error_info", [event]) for log in job["log"][:1]
            ]
            found = {job["jobid"]: (job["rule_name"], _cause(log), log) for job, log in jobs}
            # A group's error names all its jobs, also those that went well or never started.
            self._failed |= {key: each for key, each in found.items() if each[1] != _NO_CAUSE} or found

    def failures(self) -> list[str]:
        """Jobs that fail alike are told once."""
        logs = {(rule, cause): log for rule, cause, log in self._failed.values()}
        return [f"The job {rule} failed: {cause}\nIts log is {log}" for (rule, cause), log in logs.items()]


def _cause(log: Path) -> str:
    text = log.read_text("utf-8", "replace") if log.is_file() else ""
    _, is_told, cause = f"\n{text}".rpartition("\nError: ")
    return "\n".join(cause.strip().splitlines()[:_LINES_OF_A_CAUSE]) if is_told else _NO_CAUSE
