"""`unispace workflow`: Snakemake, pointed at the bundled workflow."""

import os
import sys
from pathlib import Path

import typer


def _bundle() -> Path:
    """The folder with the Snakefile: inside an installed wheel, or else the clone."""
    package = Path(__file__).resolve().parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def _resolved(argument: str) -> str:
    """`config/paper.yaml` or `profiles/slurm` means the bundled one, unless the current folder has its own."""
    bundled = argument.startswith(("config/", "profiles/")) and not Path(argument).exists()
    return str(_bundle() / argument) if bundled and (_bundle() / argument).exists() else argument


def bundled_snakefile() -> Path:
    return _bundle() / "Snakefile"


def command(context: typer.Context) -> None:
    """Run an experiment that a config file describes.

    It trains the runs, ranks them, and builds tables and figures in results/EXPERIMENT. Every argument goes to
    Snakemake.
    Training a network needs PyTorch, from the `train` extra.
    The bundled config/ and profiles/ can be named from any folder.

    \b
      unispace workflow --cores all                          the demo, on handwritten digits
      unispace workflow --cores all --configfile mine.yaml   your own experiment
      unispace workflow --dry-run                            what would run
    """
    arguments = [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(bundled_snakefile()),
        *map(_resolved, context.args),
    ]
    os.execv(sys.executable, arguments)  # so that signals and the exit status are Snakemake's own
