"""The files that `unispace rank` writes (docs/results.md)."""

import hashlib
import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unispace import __version__
from unispace.io.csv_files import csv_text
from unispace.io.files import checksum
from unispace.io.output_folder import CHECKSUMS, SUMMARY, OutputFolder, encoded, kept_notes
from unispace.report.answer import n_labelled, plain_answer
from unispace.report.drawing import cluster_tree, main_colourings
from unispace.report.explanation import why_it_won
from unispace.report.methods_text import methods_text
from unispace.report.page import ranking_page
from unispace.report.sample_tables import cluster_table, embedding_table, ranked_rows, ranked_runs, sample_table
from unispace.report.sampling_text import layout_caveat, layout_name
from unispace.runs.run import Status
from unispace.runs.sweep import Sweep
from unispace.selection.result import Ranking

FORMAT_VERSION = 1
_FIGURES = [f"{name}.{suffix}" for name in ("space", "scores", "tree") for suffix in ("pdf", "png")]
_FIXED_NAMES = ("ranking.csv", "scores.csv", "embedding.csv", "report.html", SUMMARY)
_OTHER_NAMES = ("samples.csv", "clusters.csv", "partitions.csv", "to_label.csv", "methods.txt")
_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "openTSNE")


def require_safe_target(folder: Path, sweep: Sweep) -> None:
    """Refuse, before the work, a folder that cannot be written or in which a user's file would be lost."""
    OutputFolder(folder, sweep.files, _FIXED_NAMES)


def write_ranking(
    folder: Path, ranked: Ranking, figures: bool = True, *, title: str = "", back_link: str = ""
) -> list[str]:
    """Write the tables, the page and, unless switched off, the figures.

    Returns a note for each file that took another name, because the user has a file of that name.
    """
    contents = {name: encoded(text) for name, text in _texts(ranked).items()}
    contents["report.html"] = encoded(ranking_page(ranked, title, back_link))
    if figures:
        contents |= _figures(ranked)
    target = OutputFolder(folder, ranked.sweep.files, _FIXED_NAMES)
    checksums = {
        target.name_for(name): f"sha256:{hashlib.sha256(content).hexdigest()}" for name, content in contents.items()
    }
    summary = json.dumps(_summary(ranked) | {CHECKSUMS: checksums}, indent=2, ensure_ascii=False, allow_nan=False)
    return kept_notes(target.write({**contents, SUMMARY: f"{summary}\n"}, remove=["embedding.csv", *_FIGURES]))


def remove_ranking(folder: Path) -> None:
    """Remove an earlier ranking's files, and keep the user's."""
    OutputFolder(folder).write({}, remove=[*_FIXED_NAMES, *_OTHER_NAMES, *_FIGURES])


def _texts(ranked: Ranking) -> dict[str, str]:
    texts = {
        "ranking.csv": csv_text(ranked.table),
        "scores.csv": csv_text(ranked.scores),
        "samples.csv": csv_text(sample_table(ranked)),
        "clusters.csv": csv_text(cluster_table(ranked)),
        "methods.txt": f"{methods_text(ranked)}\n",
    }
    if ranked.unified_points is not None:
        texts["embedding.csv"] = csv_text(embedding_table(ranked, ranked.unified_points))
    return texts


def _figures(ranked: Ranking) -> dict[str, bytes]:
    from unispace.report.figures import png_and_pdf, scores_figure, space_figure, tree_figure

    figures = {"scores": scores_figure(ranked), "tree": tree_figure(cluster_tree(ranked_runs(ranked)))}
    if ranked.unified_points is not None:
        colourings = main_colourings(ranked)
        figures["space"] = space_figure(ranked.unified_points, colourings, layout_name(ranked), layout_caveat(ranked))
    return {
        f"{name}.{suffix}": content
        for name, figure in figures.items()
        for suffix, content in png_and_pdf(figure).items()
    }


def _summary(ranked: Ranking) -> dict[str, Any]:
    sweep = ranked.sweep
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
        "answer": plain_answer(ranked)._asdict(),
        "explanation": " ".join(why_it_won(ranked)),
        "n_samples": sweep.n_samples,
        "n_labelled": n_labelled(ranked),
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
