"""JULE and DEPICT on whole USPS and CMU-PIE: today's processor time beside the released version's, on one thread.

Both versions get the same images and seed. They take turns, so that other load on the machine slows both alike.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

import numpy as np

from benchmarks.released import RELEASED_COMMIT, released_source
from unispace.datasets.builtin import BUILTIN
from unispace.datasets.fetching import fetch
from unispace.datasets.locating import find_files, open_builtin
from unispace.metrics.agreement import nmi

_HERE = Path(__file__).parent
_DATASETS = ("usps", "cmu-pie")
_SETTINGS = {
    "jule": {"unfolding_rate": 0.9},  # a whole run
    "depict": {"pretraining_epochs": 4, "warmup_epochs": 1, "epochs": 2},  # a whole run takes hours
}
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_TURN_SECONDS = 0.5


def _images_and_classes(name: str) -> tuple[np.ndarray, np.ndarray]:
    """From the user's data folder, or else downloaded."""
    files = find_files(name, Path(os.environ.get("UNISPACE_DATA", "data")))
    if files is None:
        files = [Path("results/store/downloads", name, remote.name) for remote in BUILTIN[name].remotes]
        for file in files:
            if not file.exists():
                fetch(file)
    collection = open_builtin(name, list(map(str, files)))
    return collection.read(np.arange(collection.shape[0]), None), collection.classes


def _take_turns(processes: list[subprocess.Popen]) -> None:
    """Let one process run at a time, until all have ended."""
    waiting = deque(processes)
    try:
        for process in waiting:
            process.send_signal(signal.SIGSTOP)
        while waiting:
            waiting[0].send_signal(signal.SIGCONT)
            try:
                if status := waiting[0].wait(_TURN_SECONDS):
                    raise SystemExit(f"A training ended with status {status}.")
                waiting.popleft()
            except subprocess.TimeoutExpired:
                waiting[0].send_signal(signal.SIGSTOP)
                waiting.rotate()
    finally:
        for process in waiting:
            process.kill()


def _side_by_side(images: np.ndarray, trainer: str, settings: dict) -> list[dict[str, np.ndarray]]:
    """What `timed_training.py` makes of the released version, and of today's."""
    with tempfile.TemporaryDirectory() as released, tempfile.TemporaryDirectory() as today:
        sources = {Path(released): released_source(), Path(today): _HERE.parent / "src"}
        processes = []
        for folder, source in sources.items():
            np.save(folder / "images.npy", images)
            command = [sys.executable, _HERE / "timed_training.py", folder, trainer, json.dumps(settings)]
            processes.append(subprocess.Popen(command, env=os.environ | _ONE_THREAD | {"PYTHONPATH": str(source)}))
        _take_turns(processes)
        return [dict(np.load(folder / "result.npz")) for folder in sources]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trainer", choices=_SETTINGS, help="only this one")
    parser.add_argument("--dataset", choices=_DATASETS, help="only this one")
    options = parser.parse_args()
    print(f"| trainer | data set | {RELEASED_COMMIT} | today | speed-up | NMI of each | NMI between them |")
    print("|---|---|---|---|---|---|---|")
    for trainer in [options.trainer] if options.trainer else _SETTINGS:
        for name in [options.dataset] if options.dataset else _DATASETS:
            images, classes = _images_and_classes(name)
            settings = _SETTINGS[trainer] | {"n_clusters": BUILTIN[name].n_classes}
            released, today = _side_by_side(images, trainer, settings)
            cells = [
                trainer.upper(),
                BUILTIN[name].title,
                f"{released['seconds']:.0f} s",
                f"{today['seconds']:.0f} s",
                f"{released['seconds'] / today['seconds']:.2f}",
                ", ".join(f"{nmi(classes, result['labels']):.3f}" for result in (released, today)),
                f"{nmi(released['labels'], today['labels']):.3f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
