import sys
from types import ModuleType

from scipy import sparse

from tests.manual import examples
from tests.training.running import COUNTS, QUICK, train
from unispace.experiment.plan import Plan
from unispace.training import TRAINERS


def test_a_trainer_can_be_added_as_described(monkeypatch, tmp_path):
    code, description = examples("docs/trainers.md", "Adding a trainer", "python")
    for name, source in (("unispace.training.tabular.projection", code), ("description", description)):
        module = ModuleType(name)
        exec(source, vars(module))
        monkeypatch.setitem(sys.modules, name, module)
    name = "projection"
    monkeypatch.setitem(TRAINERS, name, module.PROJECTION)
    method = {"name": name, "grid": {"components": [3]}}
    plan = Plan({"experiment": "e", "datasets": [{"name": "digits", "n_clusters": 2}], "methods": [method]})
    (planned,) = plan.training.values()
    monkeypatch.setitem(QUICK, name, planned.recipe.settings)
    run = train(name, tmp_path, sparse.csr_array(COUNTS))  # which it gets as a dense array
    assert (run.embedding.shape, run.n_clusters) == ((300, 3), 2)
