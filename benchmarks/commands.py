"""The whole `unispace rank` process on a folder of .npz files.

python -m benchmarks.commands N M D writes such a folder.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.inputs import RARE_SHARE, make_sweep

Size = tuple[int, int, int]
"""The numbers of samples and of runs, and the embeddings' width."""
_INPUTS = Path("results/bench/inputs")
_WARM_UP = (300, 3, 8)
_RARE_ABOVE = 10_000
_INTERRUPT_AFTER_SECONDS = (4, 8, 12, 16, 20, 24, 28, 32)


def gigabytes(max_rss: int) -> float:
    """From the unit in which this system reports a process's peak memory."""
    return max_rss * (1 if sys.platform == "darwin" else 1024) / 1e9


def _folder_for(size: Size) -> Path:
    return _INPUTS / "x".join(map(str, size))


def _write_runs(size: Size) -> None:
    sweep = make_sweep(*size, RARE_SHARE if size[0] > _RARE_ABOVE else 0)
    _INPUTS.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=_INPUTS))
    for position, (embedding, labels) in enumerate(zip(sweep.embeddings, sweep.partitions, strict=True)):
        np.savez(scratch / f"run{position}", embedding=embedding, labels=labels)
    scratch.rename(_folder_for(size))


def _call(size: Size, out: str, threads: int) -> list[str]:
    if not _folder_for(size).exists():  # in its own process, as a child's peak memory starts from its parent's
        subprocess.run([sys.executable, "-m", "benchmarks.commands", *map(str, size)], check=True)
    return [sys.executable, "-m", "unispace", "rank", str(_folder_for(size)), "--out", out, "--threads", str(threads)]


def _timed_rank(size: Size, threads: int, flags: Sequence[str], environment: dict[str, str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        call = [*_call(size, out, threads), *flags]
        started = time.perf_counter()
        process = subprocess.Popen(call, env=os.environ | environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), call)
    return {"seconds": seconds, "peak_gb": gigabytes(usage.ru_maxrss)}


def whole_command(size: Size, threads: int, flags: Sequence[str] = ()) -> dict[str, float]:
    """With the kernels already compiled."""
    _timed_rank(_WARM_UP, threads, flags, {})
    return _timed_rank(size, threads, flags, {})


def first_call(size: Size, threads: int) -> dict[str, float]:
    """With no kernel compiled, as after installing."""
    _timed_rank(_WARM_UP, threads, (), {})  # compiles Python's bytecode, as pip does
    with tempfile.TemporaryDirectory() as cache:
        return _timed_rank(size, threads, (), {"NUMBA_CACHE_DIR": cache})


def interrupted(size: Size, threads: int) -> dict[str, list[float]]:
    """How long the command takes to end after Ctrl-C, at several moments of its work."""
    delays = []
    for seconds in _INTERRUPT_AFTER_SECONDS:
        with tempfile.TemporaryDirectory() as out:
            process = subprocess.Popen(_call(size, out, threads), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            time.sleep(seconds)
            if process.poll() is not None:
                break
            process.send_signal(signal.SIGINT)
            sent = time.perf_counter()
            process.wait()
            delays.append(time.perf_counter() - sent)
    return {"delays": delays}


if __name__ == "__main__":
    n_samples, n_runs, width = map(int, sys.argv[1:])
    _write_runs((n_samples, n_runs, width))
