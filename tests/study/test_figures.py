import pytest

from tests.experiment import fixtures
from unispace.experiment.results import choices, rankings
from unispace.study.figures import optimal_k_figure


@pytest.mark.parametrize("true_k", [10, None])
def test_bars_show_the_chosen_k_and_a_hollow_red_box_the_true_one(true_k):
    runs = fixtures.runs().assign(true_clusters=true_k)
    chosen = choices(rankings(fixtures.outline(), runs, fixtures.scores())).query("dataset == 'first'")
    figure = optimal_k_figure("$x^", {"First": chosen}, ["silhouette", "davies_bouldin"], ("unified", "silhouette"))
    bars = sorted(figure.axes[0].patches, key=lambda bar: bar.get_x())
    assert [bar.get_height() for bar in bars if bar.get_fill()] == [20, 30, 20, 10, 30]
    boxes = [(bar.get_height(), bar.get_edgecolor()) for bar in bars if not bar.get_fill()]
    assert boxes == ([(10, (1, 0, 0, 1))] * 3 if true_k else [])
