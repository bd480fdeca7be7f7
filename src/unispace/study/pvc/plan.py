"""The runs behind the PVC supplement's experiments."""

from typing import NamedTuple, get_args

from unispace.base.errors import InputError
from unispace.experiment.config import Method, Supplement
from unispace.experiment.grids import check_method, grid_points, trainer_of
from unispace.experiment.plan import Plan
from unispace.training.baselines.settings import MatchingSettings, Model

WITHOUT_LOSS = "pvc_without_loss"


class SupplementRun(NamedTuple):
    """A run of Table 4 or 5, and its file in the store."""

    dataset: str
    method: str
    seed: int
    file: str


def _with_one_grid_point(method: Method, **settings: object) -> Method:
    return method.model_copy(update={"grid": {key: [value] for key, value in settings.items()}})


def _methods(supplement: Supplement, pvc: Method, dataset: str) -> dict[str, Method]:
    baseline = Method(name="two_view_baseline", settings=supplement.baselines)
    check_method(baseline, "pvc_supplement.baselines")
    matching = {key: value for key, value in supplement.baselines.items() if key in MatchingSettings.model_fields}
    methods: dict[str, Method] = {}
    for name in supplement.compare_with:
        if name in get_args(Model):
            methods[name] = _with_one_grid_point(baseline, model=name)
        else:
            methods[name] = Method(name=name, settings=matching)
    methods["pvc"] = _with_one_grid_point(pvc)
    if dataset == supplement.alignment_dataset:
        methods[WITHOUT_LOSS] = _with_one_grid_point(pvc, alignment_weight=0)
    return methods


def add_supplement_runs(plan: Plan) -> list[SupplementRun]:
    """Add the supplement's runs to a plan whose config asks for them.

    PVC runs with its fixed settings, and so with a lambda that was set before any run was judged.
    """
    config = plan.config
    supplement = config.pvc_supplement
    if supplement is None:
        return []
    pvc = next((method for method in config.methods if trainer_of(method) == "pvc"), None)
    if pvc is None:
        raise InputError("pvc_supplement: needs a method whose trainer is `pvc`")
    names = [name for name in pvc.datasets or plan.datasets if name in plan.datasets]
    if supplement.alignment_dataset not in names:
        raise InputError(
            f"pvc_supplement.alignment_dataset: PVC does not run on {supplement.alignment_dataset!r}. "
            f"Choose one of {', '.join(names)}, or set `pvc_supplement: null`."
        )
    runs = []
    for name in names:
        dataset = plan.datasets[name]
        if not dataset.labels or dataset.config.pairs or not dataset.n_clusters:
            raise InputError(f"pvc_supplement: to be judged, {name!r} needs `labels`, `n_clusters` and no `pairs`")
        for title, method in _methods(supplement, pvc, name).items():
            for seed in range(config.seed, config.seed + supplement.seeds):
                (point,) = grid_points(method, "pvc_supplement", name, "hyperparameters", [dataset.n_clusters], seed)
                runs.append(SupplementRun(name, title, seed, plan.add_run(point)))
    return runs
