"""unispace beside the output of the authors' program, on the same sweep, at perplexity 30 and from the same start.

OUTPUT is an .npz file with `runs` (their names), `weights`, `kl_divergence`, `embedding`, each run's `silhouette`,
and optionally `affinities`. If its embedding is shorter than the runs, their first rows are used.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import silhouette_score

from unispace import UnifiedEmbedding
from unispace.metrics.correlation import spearman
from unispace.runs.loading import SweepLoader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    theirs = np.load(arguments.output)
    by_name = {run.name: run for run in SweepLoader().load(arguments.runs).runs}
    runs = [by_name[name] for name in theirs["runs"]]
    n, dimension = theirs["embedding"].shape
    for method in ("exact", "auto"):
        space = UnifiedEmbedding(dimension, method=method, gradient="sklearn", random_state=arguments.seed)
        points = space.fit_transform([run.embedding[:n] for run in runs])
        silhouettes = [silhouette_score(points, run.labels[:n]) for run in runs]
        parts = [
            f"weights within {np.abs(space.weights_ / theirs['weights'] - 1).max():.4%}",
            f"KL divergence {space.kl_divergence_ / theirs['kl_divergence'] - 1:+.2%}",
            f"Spearman of the silhouettes {spearman(silhouettes, theirs['silhouette']):.2f}",
        ]
        if "affinities" in theirs:
            parts.append(f"affinities within {np.abs(space.affinities_ - theirs['affinities']).sum():.1e} in L1")
        print(f"{method}: {'; '.join(parts)}", flush=True)


if __name__ == "__main__":
    main()
