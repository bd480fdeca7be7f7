"""`unispace sweep`: from a data set to chosen clusters, with no config to write."""

from pathlib import Path
from typing import Annotated

import typer

from unispace.cli.errors import exit_on_error
from unispace.cli.workflow import bundled_snakefile


def command(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A table of features, an .h5ad file, a 10x folder, FILE:KEY, or a folder of images."
        ),
    ],
    clusters: Annotated[
        str | None,
        typer.Option(
            metavar="K",
            help="The numbers of clusters to try, as 5..20 or 5,10,15. With one number, each method's "
            "hyperparameters are tuned instead.  [default: from coarse to fine]",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")] = Path("unispace-sweep"),
    truth: Annotated[
        str | None,
        typer.Option(
            metavar="LABELS",
            help="True labels, which only judge the outcome: a column of DATA, FILE[:COLUMN], or `subfolders`.",
        ),
    ] = None,
    batch: Annotated[
        str | None, typer.Option(metavar="LABELS", help="Each sample's batch, in the same forms as --truth.")
    ] = None,
    known: Annotated[
        str | None,
        typer.Option(
            metavar="FILE[:COLUMN]",
            help="Labels of a few samples, such as DIR/to_label.csv filled in. They help to choose, and name the "
            "clusters. Nothing is trained again.",
        ),
    ] = None,
    methods: Annotated[
        str | None, typer.Option(metavar="A,B", help="The methods to train.  [default: classical]")
    ] = None,
    text: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of DATA whose texts are to be clustered.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A pretrained model for the texts or photos: its name at Hugging Face, or a folder. Repeat it to "
            "let several compete.  [default: sentence-transformers/all-MiniLM-L6-v2, or facebook/dinov2-small]",
        ),
    ] = None,
    repetitions: Annotated[int, typer.Option(min=1, help="How many seeds each setting is trained with.")] = 1,
    scaling: Annotated[
        str, typer.Option(help="How features are scaled: auto, standard, common, counts or none.")
    ] = "auto",
    image_size: Annotated[
        int | None,
        typer.Option(min=1, help="Cluster the pixels of images, resized to this many a side, with no model."),
    ] = None,
    ids: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that names the samples, or `none`.")
    ] = None,
    coordinates: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="The columns that are features, such as 'PC_*'.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The encoding of a text file, such as cp1251.")
    ] = None,
    transpose: Annotated[
        bool | None,
        typer.Option(
            "--transpose/--no-transpose", help="Whether DATA has a column for each sample, as genes by cells."
        ),
    ] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave the samples' ids and content out of the pages.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="The random seed.")] = 0,
    cores: Annotated[
        int | None, typer.Option("--cores", "--threads", min=1, help="How many jobs run at once.  [default: all]")
    ] = None,
) -> None:
    """Train runs on your data, and choose the best.

    It tries several methods and numbers of clusters, and needs no labels. It writes DIR/config.yaml, runs the workflow
    on it, and leaves report.html and samples.csv in DIR.
    Called again with more clusters or methods, it trains only the new runs.

    \b
      unispace sweep data.csv --out found
      unispace sweep reviews.csv --text review
      unispace sweep photos/
    """
    arguments = locals()
    from unispace.quick_sweep import Choices, sweep

    with exit_on_error():
        choices = Choices(**{name: arguments[name] for name in Choices._fields})
        sweep(choices, out, bundled_snakefile(), cores, tell=typer.echo)
