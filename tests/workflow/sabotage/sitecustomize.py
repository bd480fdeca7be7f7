"""On PYTHONPATH, this strikes a job at the moment that the variable SABOTAGE names."""

import itertools
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace


def kill_the_workflow():
    os.killpg(os.getsid(0), signal.SIGKILL)
    os.kill(os.getpid(), signal.SIGKILL)


def kill_at_call(owner, name, number):
    original, calls = getattr(owner, name), itertools.count(1)

    def counted(*arguments):
        if next(calls) == number:
            kill_the_workflow()
        return original(*arguments)

    setattr(owner, name, counted)


def in_training():
    from unispace.training.images.jule import _Learner

    if list(Path("results/store/runs").glob("*/*/[!.]*.npz")):  # one run gets to finish
        kill_at_call(_Learner, "fit_epoch", 5)


def in_tsne():
    from unispace.embedding.objective import BarnesHutObjective

    kill_at_call(BarnesHutObjective, "gradient", 300)


def in_writing():
    def cut_and_kill(descriptor):
        os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
        kill_the_workflow()

    os.fsync = cut_and_kill


def full_disk():
    """Every scratch file of the job is /dev/full, on which writing fails as on a full disk."""
    from unispace.io import files

    folder = Path(sys.orig_argv[sys.orig_argv.index("--out") + 1])
    folder = folder.parent if folder.suffix else folder
    files.uuid = SimpleNamespace(uuid4=lambda: SimpleNamespace(hex="full"))
    for suffix in (".npz", ".csv", ".json"):
        (folder / f".partial-full{suffix}").unlink(missing_ok=True)
        (folder / f".partial-full{suffix}").symlink_to("/dev/full")


def full_disk_and_log():
    full_disk()
    os.dup2(os.open("/dev/full", os.O_WRONLY), 2)


job, moment = os.environ["SABOTAGE"].split()
if sys.orig_argv[2:4] == ["unispace.jobs", job]:
    globals()[moment]()
