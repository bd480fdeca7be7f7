"""Runs one job. If it fails, its log ends with the cause, after "Error: "."""

import argparse
import atexit
import errno
import gc
import json
import logging
import math
import os
import sys
import traceback
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from unispace.base.errors import InputError
from unispace.jobs import NO_ROOM_STATUS, STAGES, Job

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _parse_arguments() -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m unispace.jobs")
    parser.add_argument("name", choices=STAGES)
    parser.add_argument("task_file", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gpus", type=int, default=0)
    parser.add_argument("--jobs-per-gpu", type=int)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--checkpoint-seconds", type=float, default=math.inf)
    parser.add_argument("--data", type=Path, nargs="?")
    parser.add_argument("--pretrained", type=Path, nargs="?")
    return vars(parser.parse_args())


def _with_own_gpu(job: Job) -> Job:
    """A job that was given a GPU must not fall back to the CPU, and hold the GPU idle for days."""
    if job.device == "cpu":
        raise InputError("this job asks for a GPU, but the config says `device: cpu`. Set its `gpu` resource to 0.")
    return replace(job, device="cuda", jobs_per_gpu=None)


def _run(name: str, task_file: Path, job: Job) -> None:
    function = getattr(import_module(f"unispace.jobs.{STAGES[name]}"), name)
    task_type = TypeAdapter(get_type_hints(function)["task"])
    function(task_type.validate_python(json.loads(task_file.read_bytes())), job)


def main() -> int:
    arguments = _parse_arguments()
    gc.set_threshold(100_000)  # collecting less often, and not at exit, shortens each job by up to a second
    atexit.register(gc.freeze)
    name = arguments.pop("name")
    task_file = arguments.pop("task_file")
    gpus = arguments.pop("gpus")
    job = Job(**arguments)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger = logging.getLogger("unispace")
    logger.setLevel(logging.INFO)
    logger.info("%s, in the environment %s", name, sys.prefix)
    try:
        _run(name, task_file, _with_own_gpu(job) if gpus else job)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except Exception as error:
        if not isinstance(error, OSError) or error.errno not in _NO_ROOM:
            traceback.print_exc()
            print(f"Error: {type(error).__name__}: {error}", file=sys.stderr)
            return 1
        advice = "Make room, leaving the store whole, and run the workflow again; finished runs are kept."
        message = f"Error: {error.filename or job.out}: cannot be written: {error.strerror}. {advice}"
        with suppress(OSError):  # the log may be on the same disk
            print(message, file=sys.stderr, flush=True)
        os._exit(NO_ROOM_STATUS)  # a failed flush at exit would change the status
    return 0


sys.exit(main())
