import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations, pairwise

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex, to_rgba_array

from tests.examples import make_sweep, quiet_rank
from tests.report.sweeps import DONORS, TRUTH, N, cells
from unispace import InputError
from unispace.report.comparison import Setting, chosen_scorer, setting_that_matters, varied_settings
from unispace.report.drawing import CLUSTER_COLOURS, GREY, cluster_tree, matching_colours, sample_rows
from unispace.report.sample_tables import ranked_runs
from unispace.report.wording import short_names
from unispace.runs.run import Run

DRAWN = sample_rows([TRUTH], N)


def legend_of(axes):
    legend = axes.get_legend()
    keys = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): handle.get_color() for text, handle in keys}


def test_every_point_has_the_colour_that_the_legend_gives_its_value():
    settings = dict(matplotlib.rcParams)
    figure = cells().plot_space(["k4", DONORS[::-1], "truth", "confidence"])
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == settings
    truth = cells().labels.where(np.arange(N) < 100, "no value")
    for axes, values in zip(figure.axes, (cells().labels, DONORS, truth), strict=False):
        drawn = [to_hex(colour) for colour in axes.collections[0].get_facecolors()]
        assert drawn == values.map(legend_of(axes)).iloc[DRAWN].tolist()
        assert len(set(drawn)) == values.nunique()
    np.testing.assert_array_equal(figure.axes[3].collections[0].get_array(), cells().confidence[DRAWN])


def test_overlapping_calls_leave_the_users_settings_as_they_were():
    result, settings = cells(), dict(matplotlib.rcParams)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda draw: draw(), [result.plot_scores, result.plot_tree, result.plot_space] * 2))
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize(
    ("color", "cause"),
    [("k9", "cannot colour by 'k9'"), (np.arange(3), "one value for each"), (DONORS.add_prefix("x"), "ids")],
)
def test_what_cannot_colour_the_space_is_named(color, cause):
    with pytest.raises(InputError, match=cause):
        cells().plot_space(color)


def test_scores_and_intervals_stand_at_each_runs_setting():
    table = cells().table.set_index("run")
    _, by_clusters = cells().plot_scores().axes
    marks = {x: y for line in by_clusters.lines for x, y in line.get_xydata()}
    assert marks == table.set_index("n_clusters")["score"].to_dict()
    intervals = {low[0]: (low[1], high[1]) for lines in by_clusters.collections for low, high in lines.get_segments()}
    assert intervals == {row.n_clusters: (row.score_low, row.score_high) for row in table.itertuples()}


def test_settings_may_be_numbers_text_or_missing():
    values = {"k2": (1e-4, "b10"), "k3": (1e-2, "b9"), "k4": (1.0, True), "k5": (None, "b9"), "k6": (1.0, None)}
    runs = [
        replace(run, hyperparameters={"lr": values[run.name][0], "model": values[run.name][1], "same": 1})
        for run in cells().sweep.runs
    ]
    result = replace(cells(), sweep=replace(cells().sweep, runs=runs))
    order = result.table["run"]
    positions = {"k2": 1, "k3": 0, "k4": 2, "k5": 0, "k6": None}
    assert varied_settings(result)[1:] == [
        Setting("lr", [values[run][0] for run in order], [], True),
        Setting("model", [positions[run] for run in order], ["b9", "b10", "True"], False),
    ]
    assert [axes.get_xlabel() for axes in result.plot_scores().axes if axes.get_xscale() == "log"] == ["lr"]


def with_settings(**columns):
    """Twelve runs, best first, with these hyperparameters."""
    result = quiet_rank(make_sweep(30, np.linspace(0, 0.8, 12))[0], approach="anmi", assess=False)
    order = result.table["run"].tolist()
    runs = [
        replace(run, hyperparameters={name: values[order.index(run.name)] for name, values in columns.items()})
        for run in result.sweep.runs
    ]
    return replace(result, sweep=replace(result.sweep, runs=runs))


@pytest.mark.parametrize(
    ("columns", "told"),
    [
        ({"seed": [0, 1, 2] * 4, "lr": np.repeat([0.1, 1, 10], 4).tolist()}, r"is lr: .* 87% .* with 0.1 do best"),
        ({"seed": [0, 1, 2] * 4, "model": ["b"] * 6 + ["a"] * 6}, r"is model: .* with b do best"),
        ({"eps": list(range(12, 0, -1))}, r"is eps: .* with 10 to 12 do best"),
        ({"seed": [0, 1, 2] * 4}, "No single setting"),
    ],
)
def test_the_setting_that_matters_most_is_named_only_if_one_does(columns, told):
    result = with_settings(**columns)
    assert re.search(told, setting_that_matters(result, chosen_scorer(result)))


def test_an_axis_from_2_to_63_has_several_ticks():
    axes = with_settings(size=[2, 3, 5, 63] * 3).plot_scores().axes[-1]
    assert [tick for tick in axes.get_xticks() if 2 <= tick <= 63] == [2, 5, 10, 20, 50]


@pytest.mark.parametrize(
    "pattern", ["sentence_transformer_umap_{}_hdbscan_eom_final_version", "a" * 40 + "{}" + "b" * 40]
)
def test_long_names_keep_the_part_in_which_they_differ(pattern):
    result = quiet_rank({pattern.format(name): run for name, run in make_sweep(30)[0].items()}, approach="anmi")
    labels = [label.get_text() for label in result.plot_scores().axes[0].get_yticklabels()]
    assert [re.findall(r"r\d", label) for label in labels] == [re.findall(r"r\d", run) for run in result.table["run"]]
    assert max(map(len, labels)) <= 41


@given(st.lists(st.text("ab_", max_size=30), unique=True, max_size=8))
def test_short_names_stay_distinct(names):
    assert len(set(short_names(names, 8))) == len(names)


def test_the_tree_grows_from_few_clusters_to_many_without_crossing():
    levels = cluster_tree(ranked_runs(cells())).levels
    assert [(level.run, level.is_best) for level in levels] == [(f"k{k}", k == 4) for k in range(2, 7)]
    for before, level in pairwise(levels):
        assert sum(link.size for link in level.links) == N
        assert [link.source for link in sorted(level.links)] == [
            link.source for link in sorted(level.links, key=lambda link: link.target)
        ]
        for source, node in enumerate(before.nodes):
            assert node.size == sum(link.size for link in level.links if link.source == source)
    figure = cells().plot_tree(["k6", "k2"])
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["k6", "k2"]
    with pytest.raises(InputError, match="list of ranked runs"):
        cells().plot_tree(["k9"])


def test_the_tree_keeps_to_the_winners_embedding_and_never_thins_the_winner_out():
    points = np.arange(N)[:, None]
    runs = [Run(f"own{k}", points, np.arange(N) % k) for k in (3, 2, *range(4, 30))]
    runs.insert(1, Run("other", -points, np.arange(N) % 40))
    names = [level.run for level in cluster_tree(runs).levels]
    assert (len(names), names[0], names[-1]) == (8, "own3", "own29")


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
PROTANOPIA = [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]]
DEUTERANOPIA = [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.011820, 0.042940, 0.968881]]


def least_distance(colours, vision):
    """In CIELAB, where about 2 is just noticeable."""
    rgb = to_rgba_array(colours)[:, :3]
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    x, y, z = np.cbrt((linear @ np.transpose(vision)).clip(0, 1) @ to_xyz.T / to_xyz.sum(axis=1)).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    return min(np.linalg.norm(first - second) for first, second in combinations(lab, 2))


@pytest.mark.parametrize("vision", [PROTANOPIA, DEUTERANOPIA])
def test_colours_stay_apart_for_the_colour_blind(vision):
    assert (
        least_distance([GREY, *CLUSTER_COLOURS], vision)
        > 8
        > least_distance(matplotlib.colormaps["tab10"].colors, vision)
    )


def test_a_drawn_sample_keeps_a_tiny_cluster():
    labels = (np.arange(50_000) < 3).astype(int)
    rows = sample_rows([labels], 100)
    assert (len(set(rows)), labels[rows].sum()) == (100, 3)


def test_clusters_take_the_colour_of_their_match_and_noise_none():
    model = np.array([0, 0, 0, 1, 1, 1, 1])
    assert matching_colours(np.array([1, 1, 2, 0, 0, 0, -1]), model) == {1: 1, 2: 3, 0: 2, -1: 0}
