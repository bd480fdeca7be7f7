import json
import re

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

from unispace import InputError
from unispace.jobs.wiring import code_digest, shell_prefix
from unispace.study import catalogue
from unispace.study.plan import Plan

try:
    PLAN = Plan(config)
except InputError as error:
    raise WorkflowError(f"The config cannot be used.\n{error}") from None

OUTLINE = PLAN.outline
RESULTS, STORE = PLAN.results, PLAN.store
ENVIRONMENT = "../../envs/unispace.yaml"

# Rules call `unispace_job`. The interpreter and the device stay out of their params, as changing them retrains nothing.
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
shell.prefix(shell_prefix(IN_CONDA, PLAN.config.device))

TABLES = [catalogue.DATA_TABLE, *(table.name for table in catalogue.correlation_tables(OUTLINE))]
OPTIMAL_K_FIGURES = [figure.name for figure in catalogue.optimal_k_figures(OUTLINE)]
SPACE_FIGURES = [figure.name for figure in catalogue.space_figures(OUTLINE)]


def figure_files(names, suffixes=("png", "pdf")):
    return [f"{RESULTS}/figures/{name}.{suffix}" for name in names for suffix in suffixes]


FIGURE_FILES = figure_files(OPTIMAL_K_FIGURES + SPACE_FIGURES)


wildcard_constraints:
    dataset="[^/]+",
    trainer="[^/]+",
    key="[0-9a-f]{16}",
    sweep="|".join(map(re.escape, PLAN.sweeps)),


def memory(base_mb, per_input_mb=0):
    """Grows with the input, and with each retry."""
    return lambda wildcards, input, attempt: int(attempt * (base_mb + per_input_mb * input.size_mb))


def in_sweeps(name):
    return [f"{RESULTS}/sweeps/{sweep}/{name}" for sweep in PLAN.sweeps]


def outline_task(wildcards):
    return OUTLINE.model_dump_json()


def config_task(wildcards):
    return PLAN.config.model_dump_json(exclude_none=True)


def source_task(wildcards):
    return PLAN.datasets[wildcards.dataset].source.model_dump_json(exclude_defaults=True)


def data_file(wildcards):
    dataset = wildcards.get("dataset") or PLAN.sweeps[wildcards.sweep].dataset
    return PLAN.data_file(dataset) or []


def description_task(wildcards):
    plan = PLAN.datasets[wildcards.dataset]
    checksums = {"checksum": plan.checksum, "labels_checksum": plan.labels_checksum}
    return json.dumps({"dataset": wildcards.dataset, "labels": plan.labels, **checksums})


def recipe_task(wildcards):
    return json.dumps(PLAN.training[wildcards.key].recipe.changes(), sort_keys=True)


def training_data(wildcards):
    return PLAN.training[wildcards.key].data


def pretrained_network(wildcards):
    return PLAN.training[wildcards.key].pretrained or []


def trained_runs(wildcards):
    return [run.file for run in PLAN.sweeps[wildcards.sweep].trained]


def truth_file(wildcards):
    return f"{RESULTS}/datasets/{PLAN.sweeps[wildcards.sweep].dataset}.truth.npz"


def sweep_task(**settings):
    def task(wildcards):
        sweep = PLAN.sweeps[wildcards.sweep].changes()
        return json.dumps({"sweep": sweep, "truth": truth_file(wildcards), "seed": PLAN.config.seed, **settings})

    return task


def candidates_task(wildcards):
    sweep = PLAN.sweeps[wildcards.sweep]
    colours = "true class" if sweep.dataset in OUTLINE.labelled else "the run's clusters"
    title = f"{OUTLINE.dataset_titles[sweep.dataset]}, {OUTLINE.describe(sweep)}. Each run's own space, by {colours}"
    return json.dumps({"title": title, "layouts": f"{RESULTS}/sweeps/{wildcards.sweep}/candidates.npz"})


def file_labels(name):
    return {"name": name}


def reported_figures(names, category, caption):
    files = zip(names, figure_files(names, ["png"]))
    return [report(file, caption=caption, category=category, labels=file_labels(name)) for name, file in files]
