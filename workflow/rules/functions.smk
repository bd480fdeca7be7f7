# What the rules ask of the plan: their inputs, tasks and resources.
from unispace.datasets.samples import DataSource
from unispace.io.files import checksum
from unispace.io.formats import is_data_file
from unispace.jobs.wiring import plug_in_digests

DATASETS_FOLDER = f"{RESULTS}/datasets"


def input_mb(files):
    """Of the files that exist. `input.size_mb` fails within a group of jobs, and Snakemake then drops the resource."""
    return sum(Path(file).stat().st_size for file in files if Path(file).is_file()) / 2**20


def memory(base_mb, per_input_mb=0):
    """Grows with the input, and with each retry."""
    return lambda wildcards, input, attempt: int(attempt * (base_mb + per_input_mb * input_mb(input)))


def preparation_memory(wildcards, input, attempt):
    return int(attempt * (1500 + PLAN.datasets[wildcards.dataset].preparation_mb()))


def preparation_threads(wildcards):
    return 8 if PLAN.datasets[wildcards.dataset].config.encoder else 1


def preparation_minutes(wildcards, attempt):
    return 2 ** (attempt - 1) * (240 if PLAN.datasets[wildcards.dataset].config.encoder else 20)


def minutes(base, per_input_mb=0):
    """Doubles with each retry."""
    return lambda wildcards, input, attempt: int(2 ** (attempt - 1) * (base + per_input_mb * input_mb(input)))


def in_sweeps(name):
    return [f"{RESULTS}/sweeps/{sweep}/{name}" for sweep in PLAN.sweeps]


def place_of(wildcards):
    """The folder, within the experiment's, of the sweep or the pool that a job ranks or shows."""
    if wildcards.get("sweep"):
        return f"sweeps/{wildcards.sweep}"
    return wildcards.get("place") or f"pooled/{wildcards.dataset}"


def sweeps_of(wildcards):
    kind, name = place_of(wildcards).split("/", 1)
    return [PLAN.sweeps[name]] if kind == "sweeps" else PLAN.pools[name]


def dataset_of(wildcards):
    return wildcards.get("dataset") or sweeps_of(wildcards)[0].dataset


def downloaded_files(wildcards):
    return [*PLAN.datasets[wildcards.dataset].downloads]


def data_file(wildcards):
    return PLAN.data_file(dataset_of(wildcards)) or []


def annotation_files(wildcards):
    return [f"{DATASETS_FOLDER}/{dataset_of(wildcards)}.{kind}.npz" for kind in ("truth", "batch", "known")]


def training_data(wildcards):
    return PLAN.training[wildcards.key].data


def pretrained_network(wildcards):
    return PLAN.training[wildcards.key].pretrained or []


def trained_runs(wildcards):
    return [file for sweep in sweeps_of(wildcards) for file in sweep.files]


def supplement_truths():
    return {run.dataset: f"{DATASETS_FOLDER}/{run.dataset}.truth.npz" for run in SUPPLEMENT_RUNS}


def supplement_inputs(wildcards):
    return {
        "runs": [run.file for run in SUPPLEMENT_RUNS],
        "truths": [*supplement_truths().values()],
        "data": PLAN.data_file(PLAN.config.pvc_supplement.alignment_dataset),
    }


def task_file(job, task):
    """A param that changes with the job's task, which is a function of the wildcards, and with the job's code."""
    return lambda wildcards: write_task(job, task(wildcards))


def outline_task(wildcards):
    return OUTLINE


def report_task(wildcards):
    return {"outline": OUTLINE, "config": PLAN.config.model_dump(exclude_none=True)}


def mirror_task(wildcards):
    return PLAN.config.mirror


def source_task(wildcards):
    return PLAN.datasets[wildcards.dataset].source


def description_task(wildcards):
    plan = PLAN.datasets[wildcards.dataset]
    return {
        "dataset": wildcards.dataset,
        "source": plan.source or DataSource(),
        "labels": plan.labels,
        "batch": plan.config.batch,
        "known": plan.config.known,
        "checksums": plan.annotation_checksums,
    }


def recipe_task(wildcards):
    return PLAN.training[wildcards.key].recipe


def scoring_task(wildcards):
    return {
        "sweeps": sweeps_of(wildcards),
        "datasets_folder": DATASETS_FOLDER,
        "scoring": OUTLINE.scoring,
        "seed": PLAN.config.seed,
        "plug_ins": plug_in_digests(OUTLINE.scoring),
        "cache": ranking_cache(OUTLINE.experiment, place_of(wildcards)),
    }


def ranking_task(wildcards):
    path = PLAN.datasets[dataset_of(wildcards)].config.path
    return {
        "scored": scoring_task(wildcards),
        "title": OUTLINE.places[wildcards.place],
        "anonymous": PLAN.config.anonymous,
        "images": path if path and Path(path).is_dir() and not is_data_file(Path(path)) else None,
    }


def candidates_figure_task(wildcards):
    sweep = PLAN.sweeps[wildcards.sweep]
    colours = "true class" if sweep.dataset in OUTLINE.labelled else "the run's clusters"
    return {
        "title": f"{OUTLINE.title(sweep)}. Each run's own space, by {colours}",
        "spaces_file": f"{RESULTS}/sweeps/{wildcards.sweep}/candidates.npz",
    }


def held_out_task(wildcards):
    return {"sweeps": [PLAN.sweeps[folder] for folder in PLAN.held_out_sweeps], "outline": OUTLINE}


def matching_task(wildcards):
    sweep = PLAN.sweeps[wildcards.sweep]
    return {
        "sweep": sweep,
        "outline": OUTLINE,
        "folder": RESULTS,
        "shuffle_seed": None if PLAN.datasets[sweep.dataset].config.pairs else PLAN.config.seed,
    }


def supplement_task(wildcards):
    trial = PLAN.config.pvc_supplement
    return {
        "runs": SUPPLEMENT_RUNS,
        "truth_files": supplement_truths(),
        "alignment_dataset": trial.alignment_dataset,
        "alignment_rows": trial.alignment_rows,
        "title": OUTLINE.dataset_titles[trial.alignment_dataset],
        "seed": PLAN.config.seed,
    }


def handing_on(files, datasets):
    runs = {name: [] for name in datasets}
    for sweep in PLAN.sweeps.values():
        runs.get(sweep.dataset, []).extend(sweep.files)
    files = [file.removeprefix(f"{RESULTS}/") for file in files]
    return {"folder": RESULTS, "files": files, "outline": OUTLINE, "runs": runs}


def publishing_task(wildcards):
    return handing_on(PUBLISHED_FILES, PLAN.datasets_with_published_runs)


def archiving_task(wildcards):
    return handing_on(ARCHIVED_FILES, PLAN.datasets)


def rebuilding_task(wildcards):
    folder = f"results/published/{wildcards.experiment}"
    return {"folder": folder, "checksum": checksum(Path(folder))}


def rebuilt_outlines(wildcards):
    outlines = sorted(Path("results/published").glob("*/outline.json"))
    if not outlines:
        raise WorkflowError(f"{Path.cwd()} has no results/published/. Run this target in a clone of unispace.")
    return [f"results/rebuilt/{outline.parent.name}/outline.json" for outline in outlines]


def reported(files, category, caption):
    """For Snakemake's own report."""
    caption = f"../report/{caption}.rst"
    return [report(file, caption=caption, category=category, labels={"name": Path(file).stem}) for file in files]
