"""`unispace sweep`: writing a config for a data set, running the workflow on it, and telling the answer."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from filelock import FileLock, Timeout
from PIL import Image
from snakemake.api import SnakemakeApi
from snakemake.exceptions import WorkflowError
from snakemake.logging import logger as snakemake_logger
from snakemake.scheduling.greedy import SchedulerSettings as GreedySettings
from snakemake.settings import types as settings
from snakemake.utils import available_cpu_count

from unispace.base.errors import InputError, require_choice
from unispace.base.limits import MIN_GRAPH_SAMPLES
from unispace.datasets.description import dataset_warnings, describe_dataset, read_batch, read_known_labels
from unispace.datasets.images import image_files
from unispace.datasets.reading import read_samples
from unispace.datasets.samples import FROM_SUBFOLDERS, Samples
from unispace.experiment.chosen import SWEEP_EXPERIMENT, UNFINISHED, read_outcome
from unispace.experiment.outline import OUTCOME_FILE, RANKING_FOLDER
from unispace.experiment.plan import Plan
from unispace.experiment.results import read_results
from unispace.experiment.source_checksums import require_read_as_stored
from unispace.io.files import checksum, file_errors, write_text
from unispace.io.formats import is_data_file, split_key, split_suffix
from unispace.io.output_folder import RECORD, OutputFolder, kept_notes, require_writable
from unispace.jobs import ALONE_VARIABLE, COMMAND_VARIABLE
from unispace.jobs.wiring import Watcher
from unispace.report.answer import Answer
from unispace.report.progress import progress_display
from unispace.report.ranking_files import ALL_NAMES, require_safe_target
from unispace.runs.sweep import Sweep
from unispace.study.contents import result_files
from unispace.training import TRAINERS
from unispace.training.encoders import HOW_TO_INSTALL, IMAGE_MODEL, TEXT_MODEL, encoded, has_encoders, require_encoders
from unispace.training.scaling import DESCRIPTIONS, choose_scaling
from unispace.training.stages import require_torch

Tell = Callable[[str], None]

DEFAULT_METHOD = "classical"
_DATASET = "data"
_MOST_VALUES_IN_A_RANGE = 20
_LARGEST_IMAGE_SIZE = 32
_LARGEST_SMALL_IMAGE = 64
_COPIED_FILES = ("samples.csv", "to_label.csv")
_UNFINISHED_TEXT = (
    "The last `unispace sweep` in this folder is still running, or did not finish. Run it again to continue.\n"
    "Until then, any samples.csv and report.html here are the answer of an earlier call.\n"
)
_CONFIG_HEAD = (
    "# Written by `unispace sweep`, which replaces it.\n"
    "# To run an edited copy from this folder: unispace workflow --cores all --configfile COPY.yaml\n"
)


class Choices(NamedTuple):
    """The command's arguments."""

    data: str
    clusters: str | None = None
    truth: str | None = None
    batch: str | None = None
    known: str | None = None
    methods: str | None = None
    text: str | None = None
    model: Sequence[str] | None = None
    repetitions: int = 1
    scaling: str = "auto"
    image_size: int | None = None
    ids: str | None = None
    coordinates: str | None = None
    encoding: str | None = None
    transpose: bool | None = None
    anonymous: bool = False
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
    if is_data_file(file := split_key(given)[0]) or split_suffix(file)[1]:
        return _absolute(given)
    if not is_data_file(data):
        raise InputError(f"{flag}: {given} is not a file. For images, give a file of labels or the word `subfolders`.")
    return f"{data.absolute()}:{given}"


def _image_sizes(folder: Path) -> set[tuple[int, int]]:
    sizes = set()
    for file in image_files(folder):
        with file_errors(file), Image.open(file) as image:
            sizes.add(image.size)
    return sizes


def _features(choices: Choices, path: Path, tell: Tell) -> dict[str, Any]:
    """The data set's keys that say what stands for a text or an image: a model's features, or pixels."""
    if choices.text or choices.model:
        require_encoders()
        models = [str(Path(name).absolute()) if Path(name).is_dir() else name for name in choices.model or [TEXT_MODEL]]
        return {"text": choices.text, "encoder": list(dict.fromkeys(models)), "image_size": choices.image_size}
    if choices.image_size or is_data_file(path):
        return {"image_size": choices.image_size}
    sizes = _image_sizes(path)
    longest_side = max(map(max, sizes))
    if not choices.methods and (len(sizes) > 1 or longest_side > _LARGEST_SMALL_IMAGE):
        if has_encoders():
            return {"encoder": [IMAGE_MODEL]}
        tell(f"A pretrained model would cluster these images far better than their pixels do. {HOW_TO_INSTALL}")
    is_fit = len(sizes) == 1 and longest_side <= _LARGEST_IMAGE_SIZE
    return {"image_size": None if is_fit else min(longest_side, _LARGEST_IMAGE_SIZE)}


def _dataset(choices: Choices, counts: list[int], tell: Tell) -> dict[str, Any]:
    path = split_key(choices.data)[0]
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    dataset = {
        "name": _DATASET,
        "title": path.absolute().name,
        "path": _absolute(choices.data),
        "labels": choices.truth and _labels_reference(choices.truth, path, "--truth"),
        "batch": choices.batch and _labels_reference(choices.batch, path, "--batch"),
        "known": choices.known and _labels_reference(choices.known, path, "--known"),
        **_features(choices, path, tell),
        "ids": choices.ids,
        "coordinates": choices.coordinates,
        "encoding": choices.encoding,
        "transpose": choices.transpose,
        **({"cluster_grid": counts} if len(counts) > 1 else {"n_clusters": min(counts, default=None)}),
    }
    return {key: value for key, value in dataset.items() if value is not None}


def _methods(choices: Choices, counts: list[int], encoders: list[str]) -> list[dict[str, Any]]:
    require_choice("--scaling", choices.scaling, ["auto", *DESCRIPTIONS])
    names = [name.strip() for name in (choices.methods or DEFAULT_METHOD).split(",")]
    task = "n_clusters" if len(counts) > 1 else "hyperparameters"
    offered = [name for name, trainer in TRAINERS.items() if trainer.reads != "views" and name != "estimator"]
    methods = []
    for name in dict.fromkeys(names):
        require_choice("--methods", name, offered)
        require_torch(TRAINERS[name])
        if not counts and not TRAINERS[name].variety:
            raise InputError(f"--methods: {name} must be told how many clusters to find. Give --clusters, as 5..20.")
        method: dict[str, Any] = {"name": name, "tasks": [task]}
        if choices.scaling != "auto" and TRAINERS[name].reads == "features":
            method["settings"] = {"scaling": choices.scaling}
        methods += [_on_encoder(method, each, encoders) for each in encoders] if len(encoders) > 1 else [method]
    return methods


def _on_encoder(method: dict[str, Any], encoder: str, encoders: list[str]) -> dict[str, Any]:
    """The method on the features of one of several models, and named after it."""
    short_names = [re.sub(r"[^\w.-]", "_", Path(each).name, flags=re.ASCII) for each in encoders]
    position = encoders.index(encoder)
    name = short_names[position] + (f"-{position + 1}" if len(set(short_names)) < len(encoders) else "")
    return method | {
        "name": f"{method['name']}-{name}",
        "trainer": method["name"],
        "settings": method.get("settings", {}) | {"encoder": encoder},
    }


def _input_paths(dataset: dict[str, Any]) -> list[Path]:
    return [split_key(dataset[key])[0] for key in ("path", "labels", "batch", "known") if key in dataset]


def _require_safe_folder(out: Path, inputs: list[Path]) -> None:
    """Refuse a folder that cannot be written, or whose results would later be read as data."""
    require_writable(out)
    if any(out.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise InputError(f"{out}: lies inside the data, and would become part of it. Choose another --out.")


def _check_data(plan: Plan, choices: Choices, counts: list[int], out: Path, tell: Tell) -> Samples:
    """Read all the input once, so that a fault shows before any job, and say how it was understood."""
    dataset = plan.datasets[_DATASET]
    assert dataset.source is not None
    try:
        samples = read_samples(dataset.source)
    except InputError as error:
        if "no column of numbers" not in str(error):
            raise
        raise InputError(f"{error}. To cluster texts, name their column with --text.") from error
    if samples.items is None:
        require_read_as_stored(samples, out / str(plan.data_file(_DATASET)))
    description, truth = describe_dataset(_DATASET, dataset.source, samples, dataset.labels)
    batch = read_batch(_DATASET, dataset.config.batch, samples) if dataset.config.batch else None
    known = read_known_labels(_DATASET, dataset.config.known, samples) if dataset.config.known else None
    n_samples = len(samples)
    if counts and counts[-1] >= n_samples:
        raise InputError(
            f"--clusters: {counts[-1]} clusters need more samples than the {n_samples:,} of {choices.data}"
        )
    if n_samples < MIN_GRAPH_SAMPLES:
        raise InputError(f"{choices.data}: has {n_samples} samples, and a sweep needs at least {MIN_GRAPH_SAMPLES}")
    unit = " pixels" if samples.data.ndim == 4 else ""
    kind = f"samples of {description['size']}{unit}" if samples.items is None else "texts" if choices.text else "images"
    tell(f"{dataset.title}: {n_samples:,} {kind}.")
    for line in samples.read_as or ():
        tell(line)
    notes = dataset_warnings(_DATASET, samples, truth.values if truth else None)
    for note in notes + [note for rows in filter(None, (truth, batch, known)) for note in rows.notes]:
        tell(f"Note: {note.removeprefix(f'Data set {_DATASET}: ')}")
    if choices.scaling == "auto" and samples.items is None:
        tell(f"{DESCRIPTIONS[choose_scaling(samples.data)]} --scaling changes that.")
    return samples


def prepare(choices: Choices, out: Path, tell: Tell) -> tuple[dict[str, Any], Plan, Samples]:
    """Check everything, and give the config, its plan and the samples. Nothing is written yet."""
    counts = [] if choices.clusters is None else cluster_counts(choices.clusters)
    dataset = _dataset(choices, counts, tell)
    _require_safe_folder(out, _input_paths(dataset))
    config = {
        "experiment": SWEEP_EXPERIMENT,
        "seed": choices.seed,
        "repetitions": choices.repetitions,
        "anonymous": choices.anonymous,
        "datasets": [dataset],
        "methods": _methods(choices, counts, dataset.get("encoder", [])),
        "scoring": {"approaches": [], "indices": ["silhouette"]},
    }
    plan = Plan(config)
    if plan.warnings:
        raise InputError(f"{plan.warnings[0]} Ask for fewer clusters, methods or repetitions.")
    for place in plan.outline.places:
        require_safe_target(out / plan.results / place / RANKING_FOLDER, Sweep([]))
    samples = _check_data(plan, choices, counts, out, tell)
    n_runs = sum(len(sweep.trained) for sweep in plan.sweeps.values())
    titles = ", ".join(plan.outline.method_titles.values())
    sizes = f"K = {', '.join(map(str, counts))}" if counts else "coarse to fine clusters. --clusters sets their number"
    tell(f"{n_runs} runs: {titles}, with {sizes}.")
    return config, plan, samples


def _store_samples(samples: Samples, plan: Plan, out: Path, tell: Tell) -> None:
    """This spares a job the same reading, and lets the user watch the encoding."""
    with progress_display(always=True) as advance:
        ready = encoded(samples, out / plan.store, tell=tell, progress=advance)
    for line in (ready.read_as or [])[len(samples.read_as or ()) :]:
        tell(line)
    for note in (ready.notes or [])[len(samples.notes or ()) :]:
        tell(f"Note: {note}")
    if not (data_file := out / str(plan.data_file(_DATASET))).exists():
        ready.save(data_file)


def _run_workflow(snakefile: Path, config_file: Path, target: str, cores: int | None) -> None:
    """With the settings of profiles/default, and the progress in place of all that Snakemake would print."""
    output = settings.OutputSettings(quiet={settings.Quietness.ALL})
    triggers = frozenset(settings.RerunTrigger.all() - {settings.RerunTrigger.SOFTWARE_ENV})
    with SnakemakeApi(output) as api, progress_display(always=True) as advance:
        watcher = Watcher(partial(advance, "Jobs"))
        snakemake_logger.addHandler(watcher)
        try:
            workflow = api.workflow(
                settings.ResourceSettings(cores=cores or available_cpu_count()),
                settings.ConfigSettings(configfiles=[config_file]),
                snakefile=snakefile,
                workdir=config_file.parent,
            )
            wanted = settings.DAGSettings(targets={target}, force_incomplete=True, rerun_triggers=triggers)
            workflow.dag(wanted).execute_workflow(
                execution_settings=settings.ExecutionSettings(lock=False, no_hooks=True),
                scheduling_settings=settings.SchedulingSettings(scheduler="greedy"),
                scheduler_settings=GreedySettings(),
            )
        except WorkflowError as error:
            causes = watcher.failures() or [str(error)]
            advice = "Finished runs are kept, and the same command continues from there."
            raise InputError("\n".join(["the sweep is unfinished.", *causes, advice])) from None


def _unrecorded_results(out: Path, results: Path) -> list[str]:
    """A sweep's folder may have no record of its files. Those that equal their originals are ours all the same."""
    if (out / RECORD).exists():
        return []
    prefix = f'href="{results.relative_to(out).as_posix()}/'.encode()
    originals = {
        "samples.csv": [file.read_bytes() for file in results.glob(f"**/{RANKING_FOLDER}/samples.csv")],
        "report.html": [
            re.sub(b'href="(?=pooled/|sweeps/)', prefix, file.read_bytes()) for file in results.glob("report.html")
        ],
    }
    with suppress(OSError, yaml.YAMLError):
        originals["config.yaml"] = [_config_text(yaml.safe_load((out / "config.yaml").read_bytes())).encode()]
    return [name for name, known in originals.items() if (out / name).is_file() and (out / name).read_bytes() in known]


def _config_text(config: Any) -> str:
    return _CONFIG_HEAD + str(yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None))


@contextmanager
def _keeping_edits(results: Path, names: list[str], tell: Tell) -> Iterator[None]:
    """Snakemake replaces its outputs whatever they hold, so those that the user has changed move aside first."""
    folder = OutputFolder(results)
    for name in names if (results / RECORD).exists() else ():
        if folder.name_for(name) != name:
            file = results / name
            kept = file.rename(file.with_stem(f"{file.stem}-edited-{checksum(file)[:8]}"))
            tell(f"{file} is not as unispace wrote it, so it was kept as {kept.name}.")
    try:
        yield
    finally:
        if results.is_dir():
            OutputFolder(results, also_ours=names).write({})


def _agreement_with_truth(ranking_file: Path | None) -> list[str]:
    table = read_results(ranking_file) if ranking_file else None
    if table is None or "nmi" not in table:
        return []
    nmi = table["nmi"]
    return [f"NMI with the true labels: {nmi.iloc[0]:.3f}. The runs have from {nmi.min():.3f} to {nmi.max():.3f}."]


def _finish(plan: Plan, target: OutputFolder, is_study: bool, tell: Tell) -> None:
    """Put the page and the chosen labels at the top of the folder, and tell the answer."""
    out = target.path
    results = out / plan.results
    place = results / next(iter(plan.outline.places))
    outcome = read_outcome(place)
    ranking = OutputFolder(place / RANKING_FOLDER)
    copies = {name: file.read_bytes() for name in _COPIED_FILES if (file := ranking.current(name))}
    if not is_study and (file := ranking.current("report.html")):
        page = file.read_text("utf-8")
    else:
        from unispace.study.page import study_page

        page = study_page(plan.outline, results, link_prefix=f"{plan.results}/")
    paths = target.write(copies | {"report.html": page}, remove=ALL_NAMES)  # also those of an earlier `rank`
    (out / UNFINISHED).unlink()
    if outcome.answer is None:
        reasons = outcome.notes or read_results(results / "runs.csv")["reason"].unique()
        raise InputError(f"no run could be chosen. {' '.join(reasons)} See {paths['report.html']}.")
    answer = Answer(**outcome.answer)
    lines = [answer.choice, answer.clusters, answer.sureness, answer.consensus]
    lines += [f"Verdict: {answer.verdict}. {answer.verdict_meaning}", *answer.doubts, *answer.labels]
    lines += _agreement_with_truth(ranking.current("ranking.csv"))
    tell("\n".join(["", *lines, "", *kept_notes(paths)]))
    tell(f"The clusters are in {paths['samples.csv']}, and {paths['report.html']} explains them.")
    if outcome.data_held:
        pages = "The pages that it links to contain" if is_study else "The page contains"
        tell(f"{pages} {outcome.data_held}. --anonymous leaves them out.")
    if "to_label.csv" in paths:
        questions = shlex.quote(str(paths["to_label.csv"]))
        tell(f"To give labels, fill in {questions}, and run this command with --known {questions}")
    tell(f"To label new samples: unispace predict {shlex.quote(str(out))} NEW_DATA")


def _command_with_labels(choices: Choices, out: Path) -> str:
    """This call again, with the labels that a page lets the user download."""
    words = ["unispace", "sweep", choices.data]
    for name, value in choices._replace(known="labels.csv")._asdict().items():
        flag = name.replace("_", "-")
        if name == "model":
            words += [word for model in value or () for word in ("--model", model)]
        elif name != "data" and value != Choices._field_defaults.get(name):
            words += (
                [f"--{flag}" if value else f"--no-{flag}"] if isinstance(value, bool) else [f"--{flag}", str(value)]
            )
    return shlex.join([*words, "--out", str(out)])


def sweep(choices: Choices, out: Path, snakefile: Path, cores: int | None, tell: Tell) -> None:
    """The whole command. Only a comparison of named methods gets an experiment's tables, figures and page."""
    config, plan, samples = prepare(choices, out, tell)
    results = out / plan.results
    os.environ[COMMAND_VARIABLE] = _command_with_labels(choices, out)
    is_study = choices.methods is not None
    os.environ[ALONE_VARIABLE] = "" if is_study else "1"
    try:
        # Unlike Snakemake's own lock, this one ends with its process, so a killed call leaves nothing to unlock.
        with FileLock(out / ".snakemake" / "sweep.lock", timeout=0):
            inputs = _input_paths(config["datasets"][0])
            target = OutputFolder(out, inputs, also_ours=_unrecorded_results(out, results))
            write_text(out / UNFINISHED, _UNFINISHED_TEXT)
            written = target.write({"config.yaml": _config_text(config)})
            for note in kept_notes(written):
                tell(note)
            _store_samples(samples, plan, out, tell)
            del samples
            # The answer is copied from there, so it is written anew in case the user has changed it.
            (results / next(iter(plan.outline.places)) / OUTCOME_FILE).unlink(missing_ok=True)
            with _keeping_edits(results, result_files(plan.outline), tell):
                _run_workflow(snakefile, written["config.yaml"].absolute(), "all" if is_study else "scores", cores)
            _finish(plan, target, is_study, tell)
    except Timeout:
        raise InputError(f"{out}: another `unispace sweep` is running in this folder") from None
