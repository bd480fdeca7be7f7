"""Handing an experiment on: published for git with compact runs, or archived for a reviewer with whole ones."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unispace import __version__
from unispace.datasets.description import load_truth
from unispace.experiment.outline import Outline, read_outline, write_outline
from unispace.experiment.results import of_chooser, read_results, summaries
from unispace.io.csv_files import write_csv
from unispace.io.files import atomic_path, checksum, files_at, write_text
from unispace.jobs import Job
from unispace.jobs.presenting import write_tables
from unispace.runs.listings import is_run_in_store
from unispace.runs.store import files_folder
from unispace.study import contents
from unispace.study.compact import narrowed, write_compact_run

_ARCHIVE_README = """The experiment "{experiment}", as unispace {version} archived it.

config.yaml       the experiment's config, with its defaults filled in
runs.csv, runs/   every run that the workflow trained: its settings, partition, embedding and model
truth/            the number of each sample's true class, in the runs' order of rows; -1 is unknown
*.csv             the scores, and the correlations, rankings and choices that follow from them
tables/, figures/ the tables as CSV, Markdown and LaTeX, and the figures
datasets/         each data set's shape and checksums. The data files are not here, nor are runs that were only read.

Embeddings and models can give the data away, so treat this archive as you would treat the data.

To check the files:             sha256sum --check SHA256SUMS
To rank a trained sweep again:  unispace rank runs.csv --dataset DATASET/METHOD/TASK, as in its first three columns
"""


class PublishingTask(NamedTuple):
    folder: Path
    files: list[Path]
    """Within the folder."""
    outline: Outline
    runs: dict[str, list[str]]
    """By data set, the stored runs to keep."""


class RebuildingTask(NamedTuple):
    folder: Path
    checksum: str = ""
    """Of the folder, so that an edit in it makes this another task."""


def publish(task: PublishingTask, job: Job) -> None:
    """Copy the small, lasting part of an experiment's results: enough to rebuild its tables, and to score it again."""
    _gather(task, job.out, partial(write_compact_run, metric=task.outline.scoring.metric))


def archive(task: PublishingTask, job: Job) -> None:
    """Pack what a reviewer needs into one ZIP file, with a checksum of each file in it."""
    name = task.outline.experiment
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=job.out.parent) as scratch:
        folder = Path(scratch)
        _gather(task, folder, _link)
        _copy_files(map(Path, _own_figures(task)), task.folder, folder)
        write_text(folder / "README.txt", _ARCHIVE_README.format(experiment=name, version=__version__))
        files = {file.relative_to(folder).as_posix(): file for file in files_at(folder)}
        with atomic_path(job.out) as unfinished, zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED) as packed:
            for inside, file in files.items():
                packed.write(file, f"{name}/{inside}")
            sums = "".join(f"{checksum(file)}  {inside}\n" for inside, file in files.items())
            packed.writestr(f"{name}/SHA256SUMS", sums)


def rebuild_tables(task: RebuildingTask, job: Job) -> None:
    """Derive a published experiment's correlations, tables and comparison figure again, from its scores."""
    from unispace.study.figures import draw_paper_figure

    outline = read_outline(task.folder)
    names = [file.relative_to(task.folder) for file in files_at(task.folder)]
    _copy_files([name for name in names if name.parts[0] not in ("tables", "figures", "runs")], task.folder, job.out)
    runs, scores = (read_results(task.folder / f"{name}.csv") for name in ("runs", "scores"))
    rankings = task.folder / "rankings.csv"  # not every published experiment has it
    own_rankings = of_chooser(read_results(rankings), outline) if rankings.is_file() else None
    for name, table in summaries(outline, runs, scores, own_rankings).items():
        write_csv(job.out / f"{name}.csv", table)
    write_tables(outline, job)
    for plan in contents.paper_figures(outline):
        if plan.name in (contents.COMPARISON_FIGURE, contents.RANKS_FIGURE):
            draw_paper_figure(plan, outline, job.out)


def _gather(task: PublishingTask, target: Path, keep_run: Callable[[Path, Path], None]) -> None:
    """Fill `target`. Its runs.csv names the kept runs by their places there, so it can be moved as a whole."""
    _copy_files(task.files, task.folder, target)
    write_outline(task.outline, target)
    places = {file: Path(*Path(file).parts[-4:]) for files in task.runs.values() for file in files}
    for stored, place in places.items():
        keep_run(Path(stored), target / place)
    for file in set(target.glob("runs/*/*/*.npz")) - {target / place for place in places.values()}:
        if is_run_in_store(file):  # of an earlier config
            file.unlink()
    runs = read_results(target / "runs.csv")
    runs["file"] = runs["file"].map(lambda file: places[file].as_posix() if file in places else file)
    write_csv(target / "runs.csv", runs)
    for dataset in task.outline.dataset_titles:
        file = target / f"truth/{dataset}.npy"
        truth = load_truth(task.folder / f"datasets/{dataset}.truth.npz", dataset) if task.runs.get(dataset) else None
        if truth is None:
            file.unlink(missing_ok=True)
        else:
            with atomic_path(file) as scratch:
                np.save(scratch, narrowed(truth.values))


def _own_figures(task: PublishingTask) -> list[str]:
    names = [f"{name}.{suffix}" for name in contents.own_figures(task.outline) for suffix in ("png", "pdf")]
    return [name for name in names if (task.folder / name).is_file()]


def _link(stored: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.symlink_to(stored.absolute())
    if files_folder(stored).is_dir():
        files_folder(target).symlink_to(files_folder(stored).absolute())


def _copy_files(names: Iterable[Path], source: Path, target: Path) -> None:
    for name in names:
        with atomic_path(target / name) as scratch:
            shutil.copyfile(source / name, scratch)
