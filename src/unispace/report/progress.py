"""The progress of a long ranking in the terminal, with the time that each stage still needs."""

import math
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from time import monotonic

from unispace.base.workers import Progress, no_progress

_SECONDS_BETWEEN_LINES = 5


def progress_display(always: bool = False) -> AbstractContextManager[Progress]:
    """Bars on a terminal. Elsewhere, as in a log or a notebook, nothing; or with `always`, a line every few seconds."""
    if sys.stderr.isatty():
        return _progress_bars()
    return nullcontext(_progress_log() if always else no_progress)


def _progress_log() -> Progress:
    last_line = -math.inf
    first_seen: dict[str, tuple[float, int]] = {}

    def log(stage: str, done: int, total: int) -> None:
        nonlocal last_line
        now = monotonic()
        started, done_then = first_seen.setdefault(stage, (now, done))
        if done == total:
            del first_seen[stage]  # it may be run again
        if now - last_line <= _SECONDS_BETWEEN_LINES:
            return
        line = f"{stage}: {done} of {total}"
        if done_then < done < total:
            seconds_left = (now - started) / (done - done_then) * (total - done)
            line += f", about {timedelta(seconds=round(seconds_left))} left"
        print(line, file=sys.stderr, flush=True)
        last_line = now

    return log


@contextmanager
def _progress_bars() -> Iterator[Progress]:
    from rich import console, progress

    bars = progress.Progress(
        "{task.description:<15}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=600,  # one step of a large search can outlast rich's usual window
    )
    tasks: dict[str, progress.TaskID] = {}

    def advance(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        elif done == 0:
            bars.reset(tasks[stage])
        bars.update(tasks[stage], completed=done, total=total)

    with bars:
        yield advance
