import argparse
import atexit
import errno
import gc
import json
import logging
import math
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from unispace.base.errors import InputError
from unispace.jobs import NO_ROOM_STATUS, Job

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _parse_arguments() -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m unispace.jobs")
    parser.add_argument("name")
    parser.add_argument("task", type=json.loads)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gpus", type=int, default=0)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--checkpoint-seconds", type=float, default=math.inf)
    parser.add_argument("--data", type=Path, nargs="?")
    parser.add_argument("--pretrained", type=Path, nargs="?")
    return vars(parser.parse_args())


def _device(configured: str, gpus: int) -> str:
    """A job that was given a GPU must not fall back to the CPU, and hold the GPU idle for days."""
    if gpus and configured == "cpu":
        raise InputError("this job asks for a GPU, but the config says `device: cpu`. Set its `gpu` resource to 0.")
    return "cuda" if gpus else configured


def main() -> int:
    arguments = _parse_arguments()
    gc.set_threshold(100_000)  # collecting less often, and not at exit, shortens each job by up to a second
    atexit.register(gc.freeze)
    name, task = arguments.pop("name"), arguments.pop("task")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger = logging.getLogger("unispace")
    logger.setLevel(logging.INFO)
    logger.info("%s, in the environment %s", name, sys.prefix)
    try:
        arguments["device"] = _device(arguments["device"], arguments.pop("gpus"))
        import_module(f"unispace.jobs.{name}").run(task, Job(**arguments))
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        advice = "Make room, leaving the store whole, and run the workflow again; finished runs are kept."
        message = f"Error: {error.filename or arguments['out']}: cannot be written: {error.strerror}. {advice}"
        with suppress(OSError):  # the log may be on the same disk
            print(message, file=sys.stderr, flush=True)
        os._exit(NO_ROOM_STATUS)  # a failed flush at exit would change the status
    return 0


sys.exit(main())
