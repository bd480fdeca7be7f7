"""`unispace predict`: label new samples with the best run of a sweep or a ranking."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from unispace.base.errors import InputError, first_few
from unispace.cli.errors import exit_on_error


def _run_to_use(results: Path, sweep: str | None) -> tuple[str, Path, Path | None]:
    """The name and the file of the run that the arguments mean, and the folder of its ranking."""
    from unispace.experiment.chosen import chosen_runs, ranking_folder

    if not results.exists():
        raise InputError(f"{results}: does not exist")
    if results.is_file():
        if results.suffix != ".npz":
            raise InputError(f"{results}: is not a stored run. Name the results first, and then the new data.")
        if sweep is not None:
            raise InputError(f"{results}: is a single run, so --sweep does not apply")
        return results.name, results, None
    chosen = chosen_runs(results)
    if not chosen:
        raise InputError(f"{results}: has no chosen run")
    datasets = {key.split("/")[0] for key in chosen}
    if sweep is None and len(chosen) == 1:
        (sweep,) = chosen
    elif sweep is None and len(datasets) == 1:
        (sweep,) = datasets  # the comparison of its methods, if there is one
    if sweep not in chosen:
        raise InputError(f"{results}: say which chosen run to use, with --sweep and one of {first_few(chosen, 50)}")
    return *chosen[sweep], ranking_folder(results, sweep)


def command(
    results: Annotated[
        Path,
        Argument(
            metavar="RESULTS", help="The folder of `unispace sweep` or `rank`, results/EXPERIMENT, or a stored run."
        ),
    ],
    data: Annotated[
        str, Argument(metavar="DATA", help="The new samples: FILE[:KEY], an image, or a folder of images.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")] = Path("predictions.csv"),
    sweep: Annotated[
        str | None,
        Option(metavar="NAME", help="If several runs were chosen, the one to use: DATASET or DATASET/METHOD/TASK."),
    ] = None,
    ids: Annotated[str | None, Option(metavar="COLUMN", help="The column that names the samples.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The encoding of a text file, such as cp1251.")] = None,
) -> None:
    """Label new samples with the chosen run of a sweep or a ranking.

    The new samples must have the form and the units of the training data, and get the same scaling. Columns are
    matched by name. After `rank`, they are new rows of the best run's embedding. Each gets a cluster, or "none" if it
    is far from all, a confidence, its cluster in the consensus, and its class if some labels were known.

    \b
      unispace sweep data.csv --out found
      unispace predict found new.csv
    """
    from unispace.io.csv_files import csv_text
    from unispace.io.formats import split_key
    from unispace.io.output_folder import SUMMARY, OutputFolder
    from unispace.report.exemplars import FILE, Exemplars
    from unispace.training.prediction import NO_CLUSTER, label_new_rows, label_new_samples

    with exit_on_error():
        if out.is_dir():
            raise InputError(f"{out}: is a folder. --out names the CSV file to write.")
        if out.name == "samples.csv" and out.resolve().parent == results.resolve():
            raise InputError(f"{out}: holds the clusters of the ranked samples. Choose another --out.")
        target = OutputFolder(
            out.parent, inputs=[split_key(data)[0], *filter(Path.is_file, [results])], fixed=[out.name]
        )
        is_sweep = (results / "results" / "sweep").is_dir() and not (results / FILE).is_file()
        is_ranking = (results / SUMMARY).is_file() and sweep is None and not is_sweep
        name, run_file, ranking = ("", None, results) if is_ranking else _run_to_use(results, sweep)
        file = ranking and OutputFolder(ranking, writes=False).current(FILE)
        exemplars = Exemplars.read(file) if file else None
        if run_file:
            labelled = label_new_samples(run_file, data, ids, encoding, exemplars)
        elif exemplars is None:
            raise InputError(f"{results}: lacks {FILE}, or it was changed. Rank the runs again to get it.")
        elif exemplars.points is None:
            raise InputError(
                f"{results}: holds no embedding to compare new samples with. The ranking was --anonymous, "
                "or its best run is a partition alone."
            )
        else:
            labelled = label_new_rows(exemplars, data, ids, encoding)
        target.write({out.name: csv_text(labelled.table())})
    count = len(labelled.labels)
    samples = "1 sample" if count == 1 else f"{count:,} samples"
    typer.echo(f"Labelled {samples} with the {f'run {name}' if name else 'best run'}, and wrote {out}.")
    if n_far := labelled.is_far.sum():
        typer.echo(f'Far from every cluster, and so labelled "{NO_CLUSTER}": {n_far:,}. See the column `nearest`.')
    for note in labelled.notes:
        typer.echo(f"Note: {note}")
