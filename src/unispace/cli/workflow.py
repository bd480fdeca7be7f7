"""`unispace workflow`: Snakemake, pointed at the bundled workflow."""

import os
import sys
from pathlib import Path

import typer


def _snakefile() -> Path:
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "bundled" / "Snakefile"
    return in_wheel if in_wheel.is_file() else package.parents[1] / "Snakefile"


def command(context: typer.Context) -> None:
    """Train grids of runs, score them, and build the paper's tables.

    Every argument goes to Snakemake, and results go to results/EXPERIMENT in the current folder.
    JULE and DEPICT need the `train` extra.

    \b
      unispace workflow --cores all                          the demo, on handwritten digits
      unispace workflow --cores all --configfile mine.yaml   your own experiment
      unispace workflow --dry-run                            what would run
    """
    arguments = [sys.executable, "-m", "snakemake", "--snakefile", str(_snakefile()), *context.args]
    os.execv(sys.executable, arguments)  # so that signals and the exit status are Snakemake's own
