import argparse
import atexit
import gc
import json
import logging
import sys
from importlib import import_module
from pathlib import Path

from unispace.base.errors import InputError
from unispace.jobs import Job


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m unispace.jobs")
    parser.add_argument("name")
    parser.add_argument("task", type=json.loads)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--data", type=Path, nargs="?")
    parser.add_argument("--pretrained", type=Path, nargs="?")
    arguments = vars(parser.parse_args())
    gc.set_threshold(100_000)  # collecting less often, and not at exit, shortens each job by up to a second
    atexit.register(gc.freeze)
    name, task = arguments.pop("name"), arguments.pop("task")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger = logging.getLogger("unispace")
    logger.setLevel(logging.INFO)
    logger.info("%s, in the environment %s", name, sys.prefix)
    try:
        import_module(f"unispace.jobs.{name}").run(task, Job(**arguments))
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    return 0


sys.exit(main())
