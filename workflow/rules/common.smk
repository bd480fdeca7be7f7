# The plan of the experiment, and the names of its files.
import os
import re
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod, Quietness

from unispace import InputError
from unispace.experiment.outline import COLLECTED, OUTCOME_FILE, SWEEP_FILES
from unispace.experiment.plan import Plan
from unispace.jobs.wiring import Watcher, ranking_cache, shell_prefix, write_task
from unispace.study import contents

sys.path.append(os.getcwd())  # for a score given as module:function; the jobs look there too
try:
    PLAN = Plan(config)
    SUPPLEMENT_RUNS = contents.add_supplement_runs(PLAN)
except InputError as error:
    raise WorkflowError(f"The config cannot be used.\n{error}") from None

if workflow.is_main_process:
    for warning in PLAN.warnings:
        logger.warning(warning)

OUTLINE = PLAN.outline
RESULTS = PLAN.results
STORE = PLAN.store
ENVIRONMENT = "../../envs/unispace.yaml"

# Rules call `unispace_job`. The interpreter and the device stay out of their params, as changing them reruns nothing.
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
shell.prefix(shell_prefix(IN_CONDA, PLAN.config, quiet=Quietness.ALL in (workflow.output_settings.quiet or ())))

# conda takes PyTorch's CPU build where it sees no GPU, as on a login node, unless it is told which CUDA the jobs have.
TRAINING_RESOURCES = [workflow.resource_settings.overwrite_resources.get(name, {}) for name in ("pretrain", "train")]
ASKS_FOR_GPU = any("gpu" in resources and resources["gpu"] != 0 for resources in TRAINING_RESOURCES)
if IN_CONDA and (ASKS_FOR_GPU or PLAN.config.device == "cuda"):
    os.environ.setdefault("CONDA_OVERRIDE_CUDA", "12.6")

TRAINED_RUNS = [file for sweep in PLAN.sweeps.values() for file in sweep.files]


def training_is_forced():
    """Snakemake tells a workflow what is forced only after its rules are read, so ask the command line."""
    if "snakemake.cli" not in sys.modules:
        return False
    arguments, _ = sys.modules["snakemake.cli"].get_argument_parser().parse_known_args()
    return arguments.forceall or not {"train", "pretrain"}.isdisjoint(arguments.forcerun or ())


def one_of(names):
    """A wildcard constraint. Without any names it matches nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


RETRAINING = training_is_forced()
UNTRAINED = {job.file for job in PLAN.training.values() if RETRAINING or not Path(job.file).exists()}
SHARED_JOBS = {name: [run for run in runs if run.file in UNTRAINED] for name, runs in PLAN.shared_jobs.items()}
TRAINED_ALONE = UNTRAINED - {run.file for runs in SHARED_JOBS.values() for run in runs}
KEYS_TO_TRAIN = one_of(key for key, job in PLAN.training.items() if job.file in TRAINED_ALONE)
DATA_EXISTS = any(Path(file).exists() for file in map(PLAN.data_file, PLAN.datasets) if file)
MISSING_DOWNLOADS = [file for file in PLAN.downloads if not Path(file).exists()]
FILES_TO_DOWNLOAD = one_of(file.removeprefix(f"{STORE}/downloads/") for file in MISSING_DOWNLOADS)


def in_store(file, replacing):
    """Snakemake deletes a job's output before it starts, even one that another workflow has only just stored.

    `update` prevents that. It does not suit a job that is `replacing` a file: if that failed, the old file would be
    put back, and pass for the new one.
    """
    return file if replacing else update(file)


TABLES = [*contents.table_topics(OUTLINE)]
FIGURES = [figure.name for figure in contents.paper_figures(OUTLINE)]
SUPPLEMENT_FILES = [f"{RESULTS}/{name}" for name in (contents.COMPARISON_FILE, contents.ALIGNMENT_FILE)]
SUPPLEMENT_FILES *= OUTLINE.has_supplement
OUTCOME_FILES = [f"{RESULTS}/{place}/{OUTCOME_FILE}" for place in OUTLINE.places]
HELD_OUT_FILES = [f"{RESULTS}/held_out.csv"] * bool(OUTLINE.held_out)
MATCHING_FILES = [f"{RESULTS}/matchings/{sweep}.csv" for sweep in PLAN.two_view_sweeps]


def figure_files(names, suffixes=("png", "pdf")):
    return [f"{RESULTS}/figures/{name}.{suffix}" for name in names for suffix in suffixes]


def table_files(names, suffixes=("csv", "md", "tex")):
    return [f"{RESULTS}/tables/{name}.{suffix}" for name in names for suffix in suffixes]


FIGURE_FILES = figure_files(FIGURES)
TABLE_FILES = table_files(TABLES)
PUBLISHED = f"results/published/{OUTLINE.experiment}"
PUBLISHED_FILES = [
    f"{RESULTS}/config.yaml",
    *(f"{RESULTS}/{name}.csv" for name in COLLECTED if name not in ("choices", "settings")),
    *(f"{RESULTS}/datasets/{name}.json" for name in PLAN.datasets),
    *HELD_OUT_FILES,
    *SUPPLEMENT_FILES,
    *table_files(TABLES, ["csv", "md"]),
    *figure_files(FIGURES, ["png"]),
]
ARCHIVED_FILES = [*{*PUBLISHED_FILES, *(f"{RESULTS}/{name}.csv" for name in COLLECTED), *TABLE_FILES, *FIGURE_FILES}]
ARCHIVED_FILES.sort()


wildcard_constraints:
    dataset="[^/]+",
    trainer="[^/]+",
    key="[0-9a-f]{16}",
    sweep=one_of(PLAN.sweeps),
    place=one_of(OUTLINE.places),
