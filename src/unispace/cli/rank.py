"""The arguments of `unispace rank`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from unispace.base.errors import UnispaceWarning
from unispace.cli.errors import exit_on_error
from unispace.metrics.indices import INDICES
from unispace.selection.approaches import DEFAULT_APPROACH

_APPROACH_HELP = (
    "How runs are scored: one of the approaches above, or your own MODULE:FUNCTION. "
    f"auto means {DEFAULT_APPROACH}, or unified if you give --index."
)
_INDEX_HELP = (
    f"The measure of cluster quality, for the approaches that use one: {', '.join(INDICES)}, "
    "or your own MODULE:FUNCTION. [default: silhouette]"
)


def _number_or_word(text: str | None) -> Any:
    return int(text) if text and text.isdecimal() else text


def command(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUNS", help="The folders, files or manifests that hold the runs.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")] = Path("unispace-results"),
    figures: Annotated[bool, Option(help="Write the figures as PDF and PNG too.")] = True,
    annotate: Annotated[
        Path | None, Option(metavar="COPY.h5ad", help="Write a copy of the input .h5ad with the answer added.")
    ] = None,
    truth: Annotated[
        str | None,
        Option(metavar="FILE[:KEY]", help="True labels, to judge the ranking. They change no score."),
    ] = None,
    known: Annotated[
        str | None,
        Option(
            metavar="FILE[:COLUMN]",
            help="The classes of a few samples, such as a filled-in to_label.csv. They improve the choice, and give "
            "every sample a class.",
        ),
    ] = None,
    show: Annotated[
        str | None,
        Option(
            metavar="FILE[:COLUMN]",
            help="What the samples are: a column of texts, a table, AnnData or a folder of images. It describes the "
            "clusters, and changes no score.",
        ),
    ] = None,
    anonymous: Annotated[
        bool, Option("--anonymous", help="Leave the samples' ids and content out of the page.")
    ] = False,
    raw: Annotated[str | None, Option(metavar="FILE[:KEY]", help="The input data, for --approach raw.")] = None,
    approach: Annotated[str, Option(metavar="NAME", help=_APPROACH_HELP)] = "auto",
    index: Annotated[str | None, Option(metavar="NAME", help=_INDEX_HELP)] = None,
    metric: Annotated[
        str, Option(metavar="NAME", help="The distance in the runs' embeddings: euclidean or cosine.")
    ] = "euclidean",
    pair: Annotated[
        list[str] | None,
        Option(
            metavar="OBSM_KEY:OBS_COLUMN",
            help="An embedding and a clustering in AnnData. * and ? are wildcards. Can be repeated.",
        ),
    ] = None,
    dataset: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Pick DATASET[/METHOD[/TASK]] from a runs.csv, or a data set of the authors' runs."
        ),
    ] = None,
    common_samples: Annotated[
        bool, Option("--common-samples", help="Keep the samples whose ids are in every run.")
    ] = False,
    cross: Annotated[
        bool, Option("--cross", help="Pair every embedding that --pair matches with every clustering.")
    ] = False,
    labels: Annotated[
        str | None, Option(metavar="COLUMN", help="The column or array with each sample's cluster.")
    ] = None,
    ids: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column or array with the sample ids. none matches rows by position."),
    ] = None,
    coordinates: Annotated[
        str | None, Option(metavar="PATTERN", help="The embedding's columns, such as 'PC_*', x,y or PC_1..PC_30.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The encoding of text files that are not Unicode. [default: cp1252]")
    ] = None,
    batch: Annotated[
        str | None,
        Option(metavar="FILE[:KEY]", help="Each sample's batch. Clusters that repeat the batches score lower."),
    ] = None,
    covariates: Annotated[
        list[str] | None,
        Option("--covariate", metavar="FILE[:KEY]", help="A column to colour the samples by. Can be repeated."),
    ] = None,
    landmarks: Annotated[
        str | None,
        Option(
            metavar="N|all",
            help="The size of the sample: for concordance, that of the neighbour graph; for the paper's approaches, "
            "the samples that are scored. all takes no sample, which is slow for large sweeps. "
            "[default: 10,000 for concordance; otherwise all, or 50,000 of more than 250,000]",
        ),
    ] = None,
    compare: Annotated[
        bool | None,
        Option(
            help="Score the runs by every other approach too. [default: only by the quick ones]",
            show_default=False,
        ),
    ] = None,
    assess: Annotated[bool, Option(help="Estimate how sure each rank is, and give a verdict.")] = True,
    perplexity: Annotated[
        float, Option(metavar="P", help="How many neighbours of a sample shape the unified space.")
    ] = 30,
    dimension: Annotated[int, Option(metavar="D", help="The dimension of the unified space, from 1 to 128.")] = 2,
    method: Annotated[
        str, Option(metavar="NAME", help="auto uses nearest neighbours. exact uses all pairs, as the paper does.")
    ] = "auto",
    gradient: Annotated[
        str, Option(metavar="NAME", help="The gradient of t-SNE: true or sklearn. They differ above 2 dimensions.")
    ] = "true",
    degrees_of_freedom: Annotated[
        float | None, Option(metavar="V", help="The degrees of freedom of t-SNE's kernel. [default: max(D - 1, 1)]")
    ] = None,
    seed: Annotated[
        int, Option(metavar="S", help="The random seed. The same input and seed give the same output.")
    ] = 0,
    threads: Annotated[
        int | None, Option(metavar="N", min=1, help="How many threads to use. [default: all cores]")
    ] = None,
) -> None:
    """Rank your own runs, and write a report.

    A run is an embedding (samples x dimensions) and one cluster label per sample, with -1 for noise.

    \b
      unispace rank runs/            one entry per run, which gives the run its name:
                                       runs/a.npz    arrays `embedding`, `labels`, optionally `ids`
                                       runs/b.csv    coordinates and a `labels` column
                                       runs/c/       embedding.csv and labels.csv
                                       runs/d.csv    labels alone
      unispace rank manifest.csv     columns run, embedding, labels, and any hyperparameters
      unispace rank cells.h5ad --pair 'X_scVI:leiden_*'
      unispace rank results/demo/runs.csv

    \b
    An approach is a way to score the runs. Most use an index, such as the silhouette, which
    measures how compact and separate clusters are. A run's clusters are scored:
      concordance  by their match with clusters found in the neighbour graph that all runs share
      unified      by an index, in one space made from all embeddings (the paper's method)
      coupled      by an index, in the run's own embedding
      all          by an index, averaged over all embeddings
      ace          by an index, averaged over the embeddings that agree most
      raw          by an index, in the input data
      anmi         by their mean agreement (NMI) with the other runs' clusters
      combined     by that agreement, and by their modularity on the shared neighbour graph

    Formats: .npz, .npy, .csv and .tsv (also .gz), .parquet, .h5, .mat, .h5ad and .zarr. Rows are matched by id where
    files have ids. Limits: 1,000,000 samples and 500 runs. Exit status: 0 done, 2 bad input, 1 anything else.
    """
    from unispace.api import rank
    from unispace.report.progress import progress_display
    from unispace.report.ranking_files import as_command
    from unispace.report.terminal import print_ranking

    is_own_process = sys.argv[1:2] == ["rank"]  # and not a program's, which may not want to be forked
    typed = as_command(sys.argv[1:] if is_own_process else [], draws_aside=is_own_process and figures and threads != 1)
    with exit_on_error(), typed, progress_display() as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", UnispaceWarning)  # the notes are printed below the table
        ranking = rank(
            runs,
            approach=approach,
            index=index,
            truth=truth,
            known=known,
            show=show,
            anonymous=anonymous,
            raw=raw,
            out=out,
            figures=figures,
            annotate=annotate,
            perplexity=perplexity,
            dimension=dimension,
            method=method,
            gradient=gradient,
            degrees_of_freedom=degrees_of_freedom,
            random_state=seed,
            n_jobs=threads,
            pair=pair or (),
            dataset=dataset,
            common_samples=common_samples,
            cross=cross,
            labels=labels,
            ids=ids,
            coordinates=coordinates,
            encoding=encoding,
            batch=batch,
            covariates=covariates,
            landmarks=_number_or_word(landmarks),
            compare=compare,
            assess=assess,
            metric=metric,
            progress=progress,
        )
    print_ranking(ranking, out, anonymous)
