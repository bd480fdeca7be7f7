"""Join the published parts of the full-size study into results/published/full-size: `make full-size`.

The study takes days, so it is run and published in parts. Each is a config whose runs are also runs of full-size.yaml.
"""

import shutil
import tempfile
from pathlib import Path

import pandas as pd

from unispace.experiment.outline import Outline, read_outline, write_outline
from unispace.experiment.results import join_results, read_results
from unispace.io.csv_files import write_csv
from unispace.jobs import Job
from unispace.jobs.publishing import RebuildingTask, rebuild_tables

_ROOT = Path(__file__).parents[1]
STUDY = _ROOT / "results/published/full-size"
_JOINED_FILES = ("runs.csv", "scores.csv", "layouts.csv", "rankings.csv", "pooled.csv")
_UNPUBLISHED = ("choices.csv", "settings.csv", "*.tex", "*.pdf")


def published_parts(published: Path = STUDY.parent) -> list[Path]:
    """Leaves out a quick trial, such as full-size-usps-k, once a larger part holds its sweeps."""
    parts = sorted(published.glob(f"{STUDY.name}-*"))
    sweeps = {part: {sweep.folder for sweep in read_outline(part).sweeps} for part in parts}
    return [part for part in parts if not any(sweeps[part] < others for others in sweeps.values())]


def _joined_outline(parts: list[Outline]) -> Outline:
    """Parts may differ in their number of layouts, but in nothing else of their scoring."""
    sweeps = [sweep for part in parts for sweep in part.sweeps]
    if len({sweep.folder for sweep in sweeps}) < len(sweeps):
        raise SystemExit("Two parts have the same sweep. Delete one of their folders.")
    if len({part.scoring.model_dump_json(exclude={"layouts"}) for part in parts}) > 1:
        raise SystemExit("The parts were scored with different settings.")
    return Outline(
        experiment=STUDY.name,
        dataset_titles={name: title for part in parts for name, title in part.dataset_titles.items()},
        labelled=list(dict.fromkeys(name for part in parts for name in part.labelled)),
        method_titles={name: title for part in parts for name, title in part.method_titles.items()},
        sweeps=sweeps,
        scoring=max((part.scoring for part in parts), key=lambda scoring: scoring.layouts),
        pooled=[name for part in parts for name in part.pooled],
    )


def _read_part(part: Path, name: str) -> pd.DataFrame:
    """The kept runs stay in their part's folder."""
    table = read_results(part / name)
    if name == "runs.csv":
        table["file"] = table["file"].str.replace("^runs/", f"../{part.name}/runs/", regex=True)
    return table


def join_scores(parts: list[Path], folder: Path) -> None:
    """Write what the tables of all parts together are built from."""
    outline = _joined_outline([read_outline(part) for part in parts])
    write_outline(outline, folder)
    shutil.copyfile(_ROOT / f"config/{STUDY.name}.yaml", folder / "config.yaml")
    for part in parts:
        shutil.copytree(part / "datasets", folder / "datasets", dirs_exist_ok=True)
        shutil.copytree(part / "truth", folder / "truth", dirs_exist_ok=True)
    for name in _JOINED_FILES:
        write_csv(folder / name, join_results([_read_part(part, name) for part in parts]))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        joined = Path(scratch, "joined")
        rebuilt = Path(scratch, "rebuilt")
        join_scores(published_parts(), joined)
        rebuild_tables(RebuildingTask(joined), Job(rebuilt))
        shutil.rmtree(STUDY)
        shutil.copytree(rebuilt, STUDY, ignore=shutil.ignore_patterns(*_UNPUBLISHED))


if __name__ == "__main__":
    main()
