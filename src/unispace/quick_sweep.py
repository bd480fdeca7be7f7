"""`unispace sweep`: writing a config for a data set, running the workflow on it, and telling the answer."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from filelock import FileLock, Timeout
from PIL import Image
from rich.console import Console
from rich.progress import Progress

from unispace.base.errors import InputError, require_choice
from unispace.datasets.description import describe_dataset
from unispace.datasets.images import image_files
from unispace.datasets.reading import read_samples
from unispace.datasets.source import FROM_SUBFOLDERS
from unispace.datasets.truth import read_batch
from unispace.experiment.chosen import SWEEP_EXPERIMENT
from unispace.experiment.plan import Plan
from unispace.experiment.results import RANKING_FOLDER, read_notes, read_results
from unispace.io.files import atomic_path, write_text
from unispace.io.formats import is_data_file, split_key
from unispace.io.formats.contract import reading
from unispace.study.page import read_answer, study_page
from unispace.training import TRAINERS
from unispace.training.scaling import DESCRIPTIONS, choose_scaling
from unispace.training.stages import require_torch

Tell = Callable[[str], None]

DEFAULT_METHODS = ("pca_kmeans", "vae_leiden", "dec")
_DATASET = "data"
_MOST_VALUES_IN_A_RANGE = 20
_LARGEST_IMAGE_SIZE = 32
_LINES_OF_A_FAILURE = 40
_OWN_FILES = ("config.yaml", "report.html", "samples.csv")
_CONFIG_HEAD = "# Written by `unispace sweep`, which replaces it.\n"
_CONFIG_HELP = "# To run an edited copy from this folder: unispace workflow --cores all --configfile COPY.yaml\n"


class Choices(NamedTuple):
    """The command's arguments."""

    data: str
    clusters: str
    truth: str | None = None
    batch: str | None = None
    methods: str | None = None
    repetitions: int = 1
    scaling: str = "auto"
    image_size: int | None = None
    ids: str | None = None
    coordinates: str | None = None
    encoding: str | None = None
    seed: int = 0


def cluster_counts(text: str) -> list[int]:
    """Read `10`, `5,10,15` or `5..20`. A long range is thinned, and most at its upper end.

    >>> cluster_counts("2,5..7")
    [2, 5, 6, 7]
    """
    counts: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,7})\s*(?:(?:\.\.|-|:)\s*(\d{1,7})\s*)?", part)
        if not match:
            raise InputError(
                f"--clusters: cannot read {text!r}. Write a number, a list as 5,10,15 or a range as 5..20."
            )
        low = int(match[1])
        high = int(match[2] or low)
        if not 2 <= low <= high:
            raise InputError(f"--clusters: numbers of clusters start at 2, and a range goes upwards; got {text!r}")
        if high - low < _MOST_VALUES_IN_A_RANGE:
            counts.update(range(low, high + 1))
        else:
            counts.update(np.geomspace(low, high, _MOST_VALUES_IN_A_RANGE).round().astype(int).tolist())
    return sorted(counts)


def _absolute(reference: str) -> str:
    """FILE[:KEY], valid from the folder in which the workflow runs."""
    path, key = split_key(reference)
    return f"{path.absolute()}:{key}" if key else str(path.absolute())


def _labels_reference(given: str, data: Path, flag: str) -> str:
    """A file's name means that file, and any other word a column of the data."""
    if not is_data_file(data) and given == FROM_SUBFOLDERS:
        return given
    if is_data_file(split_key(given)[0]):
        return _absolute(given)
    if not is_data_file(data):
        raise InputError(f"{flag}: {given} is not a file. For images, give a file of labels or the word `subfolders`.")
    return f"{data.absolute()}:{given}"


def _fitting_image_size(folder: Path) -> int | None:
    """None if the images are small and alike already."""
    sizes = set()
    for file in image_files(folder):
        with reading(file), Image.open(file) as image:
            sizes.add(image.size)
    longest_side = max(map(max, sizes))
    return None if len(sizes) == 1 and longest_side <= _LARGEST_IMAGE_SIZE else min(longest_side, _LARGEST_IMAGE_SIZE)


def _dataset(choices: Choices, counts: list[int]) -> dict[str, Any]:
    path = split_key(choices.data)[0]
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    dataset = {
        "name": _DATASET,
        "title": path.absolute().name,
        "path": _absolute(choices.data),
        "labels": choices.truth and _labels_reference(choices.truth, path, "--truth"),
        "batch": choices.batch and _labels_reference(choices.batch, path, "--batch"),
        "image_size": choices.image_size or (None if is_data_file(path) else _fitting_image_size(path)),
        "ids": choices.ids,
        "coordinates": choices.coordinates,
        "encoding": choices.encoding,
        **({"cluster_grid": counts} if len(counts) > 1 else {"n_clusters": counts[0]}),
    }
    return {key: value for key, value in dataset.items() if value is not None}


def _methods(choices: Choices, task: str, tell: Tell) -> list[dict[str, Any]]:
    require_choice("--scaling", choices.scaling, ["auto", *DESCRIPTIONS])
    names = [name.strip() for name in choices.methods.split(",")] if choices.methods else list(DEFAULT_METHODS)
    if not choices.methods and find_spec("torch") is None:
        names = [name for name in names if not TRAINERS[name].needs_torch]
        tell("PyTorch is not installed, so no network is trained. Install the `train` extra to get it.")
    methods = []
    for name in dict.fromkeys(names):
        require_choice("--methods", name, [name for name, trainer in TRAINERS.items() if trainer.reads != "views"])
        require_torch(TRAINERS[name])
        method: dict[str, Any] = {"name": name, "tasks": [task]}
        if choices.scaling != "auto" and TRAINERS[name].reads == "features":
            method["settings"] = {"scaling": choices.scaling}
        methods.append(method)
    return methods


def _require_safe_folder(out: Path, inputs: list[Path]) -> None:
    """Refuse a folder in which a user's file would be lost, or whose results would later be read as data."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file, and --out needs a folder")
    config = out / "config.yaml"
    is_ours = config.is_file() and config.read_bytes().startswith(_CONFIG_HEAD.encode())
    inputs = [path.resolve() for path in inputs]
    for target in (out / name for name in _OWN_FILES):
        if target.resolve() in inputs or (target.exists() and not is_ours):
            raise InputError(f"{target}: is your own file, and would be overwritten. Choose another --out.")
    if any(out.resolve().is_relative_to(path) for path in inputs):
        raise InputError(f"{out}: lies inside the data, and would become part of it. Choose another --out.")


def _check_data(plan: Plan, choices: Choices, counts: list[int], tell: Tell) -> None:
    """Read all the input once, so that a fault shows before any job, and say how it was understood."""
    dataset = plan.datasets[_DATASET]
    assert dataset.source is not None
    samples = read_samples(dataset.source)
    description, _ = describe_dataset(_DATASET, dataset.source, samples, dataset.labels)
    if dataset.config.batch:
        read_batch(_DATASET, dataset.config.batch, samples)
    n_samples = len(samples.data)
    if counts[-1] >= n_samples:
        raise InputError(
            f"--clusters: {counts[-1]} clusters need more samples than the {n_samples:,} of {choices.data}"
        )
    unit = " pixels" if samples.data.ndim == 4 else ""
    tell(f"{dataset.title}: {n_samples:,} samples of {description['size']}{unit}.")
    for line in samples.read_as or ():
        tell(line)
    if choices.scaling == "auto":
        tell(f"{DESCRIPTIONS[choose_scaling(samples.data)]} --scaling changes that.")


def prepare(choices: Choices, out: Path, tell: Tell) -> tuple[dict[str, Any], Plan]:
    """Check everything, and give the config and its plan. Nothing is written yet."""
    counts = cluster_counts(choices.clusters)
    dataset = _dataset(choices, counts)
    references = [dataset[key] for key in ("path", "labels", "batch") if key in dataset]
    _require_safe_folder(out, [split_key(reference)[0] for reference in references])
    config = {
        "experiment": SWEEP_EXPERIMENT,
        "seed": choices.seed,
        "repetitions": choices.repetitions,
        "datasets": [dataset],
        "methods": _methods(choices, "n_clusters" if len(counts) > 1 else "hyperparameters", tell),
        "scoring": {"approaches": ["unified"], "indices": ["silhouette"], "perplexities": [], "dimensions": []},
    }
    plan = Plan(config)
    if plan.warnings:
        raise InputError(f"{plan.warnings[0]} Ask for fewer clusters, methods or repetitions.")
    _check_data(plan, choices, counts, tell)
    n_runs = sum(len(sweep.trained) for sweep in plan.sweeps.values())
    titles = ", ".join(plan.manifest.method_titles.values())
    tell(f"{n_runs} runs of {titles}, with K = {', '.join(map(str, counts))}.")
    return config, plan


def _run_workflow(snakemake: list[str], config_file: Path, tell: Tell) -> None:
    """Show its progress and warnings, and the rest of what it prints only if it fails."""
    arguments = ["--directory", str(config_file.parent), "--configfile", str(config_file)]
    arguments += ["--nolock", "--quiet", "rules", "host", "reason"]
    printed: list[str] = []
    process = subprocess.Popen(
        [*snakemake, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    assert process.stdout is not None
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Training and ranking", total=None)
        try:
            for line in map(str.rstrip, process.stdout):
                printed.append(line)
                if steps := re.match(r"(\d+) of (\d+) steps", line):
                    progress.update(bar, completed=int(steps[1]), total=int(steps[2]))
                elif line.startswith("Warning: Data set"):
                    tell(line)
        finally:
            process.communicate()  # after Ctrl-C too, which Snakemake gets as well and needs a moment for
    if process.returncode:
        causes = [line.removeprefix("Error: ") for line in printed if line.startswith("Error: ")]
        advice = "Finished runs are kept, and the same command continues from there."
        details = list(dict.fromkeys(causes)) or printed[-_LINES_OF_A_FAILURE:]
        raise InputError("\n".join(["the workflow failed.", *details, advice]))


def _finish(plan: Plan, out: Path, tell: Tell) -> None:
    """Put the page and the chosen labels at the top of `out`, and tell the answer."""
    results = out / plan.results
    (first_sweep, *_) = plan.sweeps
    folder = results / "pooled" / _DATASET if plan.pools else results / "sweeps" / first_sweep
    write_text(out / "report.html", study_page(plan.manifest, results, link_prefix=f"{plan.results}/"))
    answer = read_answer(folder)
    if answer is None:
        (out / "samples.csv").unlink(missing_ok=True)  # an earlier call's
        reasons = read_notes(folder)["notes"] or read_results(results / "runs.csv")["reason"].unique()
        raise InputError(f"no run could be chosen. {' '.join(reasons)} See {out / 'report.html'}.")
    with atomic_path(out / "samples.csv") as scratch:
        shutil.copyfile(folder / RANKING_FOLDER / "samples.csv", scratch)
    verdict = f"Verdict: {answer.verdict}. {answer.verdict_meaning}"
    tell("\n".join(["", answer.choice, answer.clusters, answer.sureness, verdict, *answer.doubts, ""]))
    tell(f"The clusters are in {out / 'samples.csv'}, and {out / 'report.html'} explains them.")
    tell(f"To label new samples: unispace predict {shlex.quote(str(out))} NEW_DATA")


def sweep(choices: Choices, out: Path, snakemake: list[str], tell: Tell) -> None:
    """The whole command. `snakemake` is the words that start the workflow."""
    config, plan = prepare(choices, out, tell)
    config_file = out.absolute() / "config.yaml"
    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)
    try:
        # Unlike Snakemake's own lock, this one ends with its process, so a killed call leaves nothing to unlock.
        with FileLock(out / ".snakemake" / "sweep.lock", timeout=0):
            write_text(config_file, _CONFIG_HEAD + _CONFIG_HELP + text)
            _run_workflow(snakemake, config_file, tell)
            _finish(plan, out, tell)
    except Timeout:
        raise InputError(f"{out}: another `unispace sweep` is running in this folder") from None
