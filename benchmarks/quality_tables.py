"""Print the tables of docs/benchmark.md from a file of per-sweep outcomes."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy import stats

from benchmarks.cases import AS_MADE, PUBLISHED
from unispace.selection.approaches import DEFAULT_APPROACH

# The scorers that are also judged on the harder variants.
STRESSED = (DEFAULT_APPROACH, "anmi", "combined")
# Column: its title, and its decimals.
_CHOICE = {
    "spearman_nmi": ("Spearman with NMI", 2),
    "spearman_ari": ("with ARI", 2),
    "loss": ("NMI lost", 3),
    "k_error": ("error of K", 2),
}
_ANSWERS = {
    "n_clusters_error": ("error of `n_clusters`", 2),
    "range_holds_k": ("share of K sweeps whose `n_clusters_range` holds the true K", 2),
    "range_ratio": ("that range's upper end over its lower", 2),
    "consensus_gain": ("NMI of the consensus, minus the best run's", 3),
    "consensus_over_winner": ("NMI of the consensus, minus the winner's", 3),
    "consensus_wins": ("share of sweeps in which it beats the winner", 2),
    "best_is_named": ("share of sweeps whose best run is the winner or in `close_to_best`", 2),
    "share_named": ("share of the runs so named", 2),
    "same_verdict": ("share of sweeps with the same verdict under another seed", 2),
    "confidence_auc": ("AUC of `confidence`", 2),
}


def interval(by_sweep: pd.Series, decimals: int) -> str:
    """The mean over data sets, and its 95% t interval. Sweeps of one data set are not independent."""
    by_dataset = by_sweep.dropna().groupby("dataset").mean()
    if by_dataset.empty:
        return ""
    mean = f"{by_dataset.mean():z.{decimals}f}"
    if len(by_dataset) == 1:
        return mean
    half_width = stats.t.ppf(0.975, len(by_dataset) - 1) * by_dataset.sem()
    return f"{mean} ± {half_width:.{decimals}f}"


def _choice_cells(outcomes: pd.DataFrame) -> dict[str, str]:
    return {title: interval(outcomes[column], decimals) for column, (title, decimals) in _CHOICE.items()}


def _by_scorer(outcomes: pd.DataFrame) -> Iterator[dict[str, object]]:
    """The default's lead is taken sweep by sweep, which gives far narrower intervals than comparing two means does."""
    default = outcomes.loc[outcomes["scorer"] == DEFAULT_APPROACH, "spearman_nmi"]
    for scorer, own in outcomes.groupby("scorer", sort=False):
        lead = "" if scorer == DEFAULT_APPROACH else interval(default - own["spearman_nmi"], 2)
        yield {"scorer": scorer} | _choice_cells(own) | {"the default's lead in Spearman with NMI": lead}


def _answers(outcomes: pd.DataFrame) -> Iterator[dict[str, object]]:
    default = outcomes[outcomes["scorer"] == DEFAULT_APPROACH]
    default = default.assign(consensus_over_winner=default["consensus_gain"] + default["loss"])
    default["consensus_wins"] = (default["consensus_over_winner"] > 0).astype(float)
    for column, (title, decimals) in _ANSWERS.items():
        yield {"measure": title, "result": interval(default[column], decimals)}
        if column == "consensus_gain" and (is_peer := outcomes["scorer"] == "HBGF").any():
            yield {"measure": "the same for HBGF's", "result": interval(outcomes.loc[is_peer, column], decimals)}


def _by_verdict(outcomes: pd.DataFrame) -> Iterator[dict[str, object]]:
    for verdict, own in outcomes.groupby("verdict"):
        yield {
            "verdict": verdict,
            "sweeps": len(own),
            "NMI of the winner": interval(own["winner_nmi"], 2),
        } | _choice_cells(own)


def _stress(outcomes: pd.DataFrame) -> Iterator[dict[str, object]]:
    """Spearman with NMI, and NMI lost."""
    for variant, of_variant in outcomes.groupby("variant", sort=False):
        row = {"variant": variant, "sweeps": of_variant.index.nunique()}
        for scorer, own in of_variant.groupby("scorer", sort=False):
            row[scorer] = f"{own['spearman_nmi'].mean():z.2f}; {own['loss'].mean():.3f}"
        yield row


def _published(outcomes: pd.DataFrame) -> Iterator[dict[str, object]]:
    """Plain means over the sweeps: their few data sets allow no interval."""
    for scorer, own in outcomes.groupby("scorer", sort=False):
        means = {title: f"{own[column].mean():z.{decimals}f}" for column, (title, decimals) in _CHOICE.items()}
        whole = own.get("spearman_whole", pd.Series()).dropna()
        yield {
            "scorer": scorer,
            **{title: mean.replace("nan", "") for title, mean in means.items()},
            "lowest Spearman with NMI": f"{own['spearman_nmi'].min():z.2f}",
            "Spearman with its scores on the whole embeddings (lowest)": (
                f"{whole.mean():.3f} ({whole.min():.2f})" if len(whole) else ""
            ),
        }


def markdown_tables(outcomes: pd.DataFrame) -> dict[str, str]:
    """By title, each table for which there are outcomes."""
    outcomes = outcomes.set_index(["dataset", "sweep"])
    as_made = outcomes[outcomes["variant"] == AS_MADE]
    tables = {"Choosing a run": _by_scorer(as_made)}
    if (as_made["scorer"] == DEFAULT_APPROACH).any():
        tables["The default's other answers"] = _answers(as_made)
        tables["The default, by verdict"] = _by_verdict(as_made)
    tables["Stress tests"] = _stress(outcomes[~outcomes["variant"].isin([AS_MADE, PUBLISHED])])
    tables["Published sweeps"] = _published(outcomes[outcomes["variant"] == PUBLISHED])
    frames = {title: pd.DataFrame(rows) for title, rows in tables.items()}
    return {
        title: frame.to_markdown(index=False, disable_numparse=True) for title, frame in frames.items() if len(frame)
    }


def print_tables(outcomes: pd.DataFrame) -> None:
    for variant, own in outcomes[outcomes["variant"].isin([AS_MADE, PUBLISHED])].groupby("variant"):
        print(f"{own['sweep'].nunique()} sweeps of {own['dataset'].nunique()} data sets, {variant}")
    for title, table in markdown_tables(outcomes).items():
        print(f"\n## {title}\n\n{table}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default="benchmarks/results/quality.csv")
    print_tables(pd.read_csv(parser.parse_args().file))


if __name__ == "__main__":
    main()
