"""`unispace predict`: label new samples with a run that the workflow has trained."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from unispace.base.errors import InputError, first_few
from unispace.cli.errors import exit_on_error


def _run_to_use(results: Path, sweep: str | None) -> tuple[str, Path, dict[int, str]]:
    """The name and the file of the run that the arguments mean, and the classes that known labels give its clusters."""
    from unispace.experiment.chosen import chosen_runs, class_names

    if not results.exists():
        raise InputError(f"{results}: does not exist")
    if results.is_file():
        if results.suffix != ".npz":
            raise InputError(f"{results}: is not a stored run. Name the results first, and then the new data.")
        if sweep is not None:
            raise InputError(f"{results}: is a single run, so --sweep does not apply")
        return results.name, results, {}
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
    return *chosen[sweep], class_names(results, sweep)


def command(
    results: Annotated[
        Path,
        Argument(metavar="RESULTS", help="The folder of `unispace sweep`, results/EXPERIMENT, or a stored run's file."),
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
    """Label new samples with the chosen run of a sweep.

    The new samples must have the form and the units of the training data, and get the same scaling. Columns are
    matched by name. The output has the columns `id` and `cluster`, and `class` if the sweep had known labels.

    \b
      unispace sweep data.csv --clusters 5..20 --out found
      unispace predict found new.csv
    """
    import pandas as pd

    from unispace.io.csv_files import csv_text
    from unispace.io.formats import split_key
    from unispace.io.output_folder import OutputFolder
    from unispace.training.prediction import label_new_samples

    with exit_on_error():
        name, run_file, classes = _run_to_use(results, sweep)
        if out.is_dir():
            raise InputError(f"{out}: is a folder. --out names the CSV file to write.")
        target = OutputFolder(out.parent, inputs=[split_key(data)[0], run_file], fixed=[out.name])
        labelled = label_new_samples(run_file, data, ids, encoding)
        table = pd.DataFrame({"id": labelled.ids, "cluster": labelled.labels})
        if classes:
            table["class"] = table["cluster"].map(classes)
        target.write({out.name: csv_text(table)})
    count = len(labelled.labels)
    samples = "1 sample" if count == 1 else f"{count:,} samples"
    typer.echo(f"Labelled {samples} with the run {name}, and wrote {out}.")
    for note in labelled.notes:
        typer.echo(f"Note: {note}")
