"""The files that `unispace rank` writes (docs/results.md)."""

import hashlib
import json
import multiprocessing
import platform
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.metadata import version
from itertools import pairwise
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from unispace import __version__
from unispace.io.csv_files import csv_text
from unispace.io.files import checksum
from unispace.io.output_folder import CHECKSUMS, SUMMARY, OutputFolder, encoded, kept_notes
from unispace.report import exemplars
from unispace.report.answer import n_labelled, why_it_won
from unispace.report.drawing import cluster_tree, main_colourings, score_chart
from unispace.report.methods import layout_caveat, layout_name, methods_text
from unispace.report.page import page_answer, ranking_page
from unispace.report.sample_tables import (
    embedding_table,
    known_table,
    partition_table,
    question_table,
    ranked_rows,
    ranked_runs,
    sample_table,
)
from unispace.runs.run import Status
from unispace.runs.sweep import Sweep
from unispace.selection.result import Ranking

FORMAT_VERSION = 1
_FIGURES = [f"{name}.{suffix}" for name in ("space", "scores", "tree") for suffix in ("pdf", "png")]
_FIXED_NAMES = ("ranking.csv", "scores.csv", "embedding.csv", "report.html", SUMMARY)
_TEXTS = ("samples.csv", "clusters.csv", "partitions.csv", "to_label.csv", "methods.txt")
ALL_NAMES = (*_FIXED_NAMES, *_TEXTS, exemplars.FILE, *_FIGURES)
_ROWS_AT_ONCE = 20_000
_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "openTSNE")


def require_safe_target(folder: Path, sweep: Sweep) -> None:
    """Refuse, before the work, a folder that cannot be written or in which a user's file would be lost."""
    OutputFolder(folder, sweep.files, _FIXED_NAMES)


def write_ranking(
    folder: Path,
    ranked: Ranking,
    figures: bool = True,
    *,
    anonymous: bool = False,
    title: str = "",
    back_link: str = "",
    known_command: str = "",
) -> list[str]:
    """Write the tables, the page and, unless switched off, the figures. The keywords are those of `ranking_page`.

    Returns a note for each file that took another name, because the user has a file of that name.
    """
    command = _COMMAND.get(_Command("", None))
    drawn = _start_drawing(ranked, command.painter) if figures else dict
    page = ranking_page(ranked, anonymous, title, back_link, known_command or command.known_command)
    contents = {name: encoded(text) for name, text in (_texts(ranked) | {"report.html": page}).items()}
    summary = _summary(ranked, anonymous)
    contents |= {exemplars.FILE: exemplars.Exemplars.of(ranked, anonymous).content()} | drawn()
    inputs = [*ranked.sweep.files, *(ranked.contents.files if ranked.contents else ())]
    target = OutputFolder(folder, inputs, _FIXED_NAMES)
    summary[CHECKSUMS] = {
        target.name_for(name): f"sha256:{hashlib.sha256(content).hexdigest()}" for name, content in contents.items()
    }
    contents[SUMMARY] = encoded(json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False) + "\n")
    return kept_notes(target.write(contents, remove=ALL_NAMES))


def remove_ranking(folder: Path) -> None:
    """Remove an earlier ranking's files, and keep the user's."""
    OutputFolder(folder).write({}, remove=ALL_NAMES)


def _texts(ranked: Ranking) -> dict[str, str]:
    texts = {
        "ranking.csv": csv_text(ranked.table),
        "scores.csv": csv_text(ranked.scores),
        "samples.csv": csv_text(sample_table(ranked)),
        "clusters.csv": csv_text(ranked.clusters),
        "partitions.csv": _partitions_text(ranked),
        "methods.txt": f"{methods_text(ranked)}\n",
    }
    if len(ranked.questions):
        texts["to_label.csv"] = csv_text(question_table(ranked))
    if ranked.unified_points is not None:
        texts["embedding.csv"] = csv_text(embedding_table(ranked, ranked.unified_points))
    return texts


def _partitions_text(ranked: Ranking) -> str:
    """In blocks, as the whole table of a large sweep would take ten times the memory of its text."""
    header = csv_text(partition_table(ranked, slice(0)))
    blocks = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, ranked.sweep.n_samples, _ROWS_AT_ONCE))
    return header + "".join(csv_text(partition_table(ranked, rows)).removeprefix(header) for rows in blocks)


def _summary(ranked: Ranking, anonymous: bool) -> dict[str, Any]:
    sweep, classes = ranked.sweep, ranked.classes
    versions = {"unispace": __version__, "python": platform.python_version()}
    return {
        "format_version": FORMAT_VERSION,
        "best": ranked.best,
        "close_to_best": ranked.close_to_best,
        "verdict": ranked.verdict,
        "reasons": ranked.reasons,
        "n_clusters": ranked.n_clusters,
        "n_clusters_range": ranked.n_clusters_range,
        "n_clusters_notes": ranked.n_clusters_notes,
        "answer": page_answer(ranked, anonymous)._asdict(),
        "explanation": " ".join(why_it_won(ranked)),
        "n_samples": sweep.n_samples,
        "n_labelled": n_labelled(ranked),
        "n_known": len(known_table(ranked)),
        "classes": None if classes is None else {str(name): n for name, n in classes.value_counts(sort=False).items()},
        "read_as": sweep.read_as,
        "ranked": ranked_rows(ranked)["run"].tolist(),
        "left_out": [
            {"run": run.name, "status": run.status, "reason": run.reason}
            for run in sweep.runs
            if run.status is not Status.OK
        ],
        "settings": ranked.settings,
        "notes": ranked.notes,
        "versions": versions | {library: version(library) for library in _LIBRARIES},
        "input_checksums": {str(file): f"sha256:{checksum(file)}" for file in sorted(set(sweep.files))},
    }


class _Command(NamedTuple):
    known_command: str
    painter: Connection | None
    """Leads to a process that waits to draw one ranking's figures."""


_COMMAND: ContextVar[_Command] = ContextVar("command")


@contextmanager
def as_command(arguments: Sequence[str], draws_aside: bool) -> Iterator[None]:
    """What only the command can do for `write_ranking`. Enter it after the imports, and before any thread starts.

    The page then repeats the `arguments` for the next call. With `draws_aside`, a second process loads matplotlib while
    the runs are scored, and draws the figures while the page is made. Only Linux can fork safely.
    """
    ours = process = None
    if draws_aside and sys.platform == "linux":
        forking = multiprocessing.get_context("fork")
        ours, theirs = forking.Pipe()
        process = forking.Process(target=_paint, args=(theirs, ours), daemon=True)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # it counts BLAS's idle threads
            process.start()
        theirs.close()
    token = _COMMAND.set(_Command(_with_known(arguments), ours))
    try:
        yield
    finally:
        _COMMAND.reset(token)
        if process is not None:
            process.kill()
            process.join()


def _with_known(arguments: Sequence[str]) -> str:
    """The same call with labels. It lacks the flags that change no result, so that the page is the same too."""
    dropped = ("--known", "--annotate", "--threads", "--out")
    pairs = pairwise(["", *arguments])
    kept = [word for before, word in pairs if before not in dropped and word.partition("=")[0] not in dropped]
    return shlex.join(["unispace", *kept, "--known", "labels.csv"]) if kept else ""


def _paint(connection: Connection, other_end: Connection) -> None:
    other_end.close()  # so that this process ends when its parent is killed
    with suppress(Exception, KeyboardInterrupt):  # the parent then draws, and meets the same error
        from unispace.report.figures import figure_files, warm_up

        warm_up()
        connection.send(figure_files(*connection.recv()))


def _start_drawing(ranked: Ranking, painter: Connection | None) -> Callable[[], dict[str, bytes]]:
    """Gives a function that gives the figures' files."""
    points = ranked.unified_points
    space = None if points is None else (points, main_colourings(ranked), layout_name(ranked), layout_caveat(ranked))
    subjects = score_chart(ranked), cluster_tree(ranked_runs(ranked)), space
    if painter is not None:
        with suppress(OSError):
            painter.send(subjects)

    def drawn() -> dict[str, bytes]:
        if painter is not None:
            with suppress(OSError, EOFError):
                return dict(painter.recv())
        from unispace.report.figures import figure_files

        return figure_files(*subjects)

    return drawn
