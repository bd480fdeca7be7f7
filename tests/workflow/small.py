"""A small experiment, for comparing a disturbed or remote run with a plain one."""

import yaml

CONFIG = """
experiment: small
checkpoint_seconds: 0
datasets:
  - {name: digits, subsample: 150, n_clusters: 6}
methods:
  - name: jule
    settings: {channels: 4, epochs_per_period: 3, unfolding_rate: 0.5}
    grid: {learning_rate: [0.001, 0.01, 0.1, 1.0]}
exclude:
  - {dataset: digits, method: jule, run: learning_rate=1.0, reason: too slow}
scoring: {perplexities: [], dimensions: []}
"""


def make_folder(folder, **changes):
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(yaml.safe_load(CONFIG) | changes))
    return folder


def results(folder):
    files = [*folder.glob("results/small/[!.]*.csv"), *folder.glob("results/small/tables/*")]
    return {file.name: file.read_text(encoding="utf-8") for file in files}
