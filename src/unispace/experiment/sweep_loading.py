"""Loading the sweeps of an experiment, with their data set's raw data, labels and batches."""

from dataclasses import replace
from pathlib import Path

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.datasets.description import load_truth
from unispace.datasets.samples import Samples
from unispace.experiment.outline import SweepPlan, TrainedRun
from unispace.experiment.source_checksums import samples_checksum
from unispace.io.options import ReadOptions
from unispace.io.values import Rows, as_embedding
from unispace.runs.loading import SweepLoader
from unispace.runs.run import Run, Status
from unispace.runs.store import read_provenance, read_run
from unispace.runs.sweep import Sweep, SweepCollector


def _sample_ids(samples: Samples) -> Array | None:
    """Samples drawn from a source without ids go by their rows there, counted from 0."""
    if samples.ids is None and len(samples.rows) < samples.n_source_rows:
        return samples.rows.astype(str).astype(object)
    return samples.ids


class DatasetSweeps:
    """Loads the sweeps of one data set.

    Parameters
    ----------
    dataset : str
        Its name in the config.
    folder : Path
        The experiment's datasets/, with the true labels and the batches.
    data_file : Path or None
        The prepared samples, where the data set has any.
    with_raw : bool
        Whether the sweeps hold those samples, which makes sparse ones dense.
    """

    def __init__(self, dataset: str, folder: Path, data_file: Path | None, with_raw: bool = False) -> None:
        self._dataset = dataset
        self._truth = load_truth(folder / f"{dataset}.truth.npz", dataset)
        self._batch = load_truth(folder / f"{dataset}.batch.npz", dataset)
        if self._batch is not None:
            self._batch = replace(self._batch, source=f"the batches of {dataset!r}")
        self._known = load_truth(folder / f"{dataset}.known.npz", dataset)
        self._raw: Rows | None = None
        self._ids: Array | None = None
        self._checksum: str | None = None
        if data_file:
            samples = Samples.load(data_file)
            if with_raw:
                self._raw = as_embedding(samples.data, f"the data set {dataset!r}", flatten=True).with_ids(samples.ids)
            self._ids = _sample_ids(samples)
            self._checksum = samples_checksum(samples)

    def load(self, plan: SweepPlan) -> Sweep:
        """One sweep, whether trained here or found where the config says."""
        if plan.existing is not None:
            loader = SweepLoader(
                plan.pair,
                plan.dataset if plan.authors_layout else None,
                options=ReadOptions(**plan.read_options),
                cross=plan.cross,
            )
            return loader.load(
                plan.existing, self._truth, self._raw, self._batch, groups=plan.groups or None, known=self._known
            )
        collector = SweepCollector()
        collector.runs += [self._read(planned, plan.groups.get(planned.name)) for planned in plan.trained]
        collector.files += map(Path, plan.files)
        return replace(self.finish(collector), ids=self._ids)

    def finish(self, collector: SweepCollector) -> Sweep:
        """The collected runs as a sweep of this data set."""
        return collector.finish(self._truth, self._raw, self._batch, known=self._known)

    def _read(self, planned: TrainedRun, group: str | None) -> Run:
        if planned.excluded:
            run = Run(planned.name, status=Status.EXCLUDED, reason=planned.excluded)
        else:
            run = read_run(planned.name, planned.file)
            self._require_same_samples(Path(planned.file))
        return replace(
            run, hyperparameters=planned.hyperparameters, requested_clusters=planned.requested_clusters, group=group
        )

    def _require_same_samples(self, file: Path) -> None:
        """The store knows data by its source files, which a later version of unispace may read differently."""
        recorded = read_provenance(file).get("data_checksum")
        if recorded and self._checksum and recorded != self._checksum:
            store = file.parents[3]
            raise InputError(
                f"{file}: was trained on other samples than the data set {self._dataset!r} gives now, because the "
                f"code that prepares it has changed. Delete {store}/runs/{self._dataset} and "
                f"{store}/pretrained/{self._dataset} to train its runs again."
            )
