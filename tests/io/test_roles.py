"""Each column gets the same role in every format, or the reader stops and names the flag that settles it."""

import re
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.examples import make_sweep
from unispace import InputError
from unispace.base.arrays import NOISE
from unispace.io.formats import open_file
from unispace.io.options import ReadOptions
from unispace.runs.loading import SweepLoader

POINTS, LABELS = make_sweep(n=30, width=4)[0]["r0"]
POINTS = POINTS.astype(np.float64)
RANDOM = np.random.default_rng(0)
IDS = [f"cell-{row}" for row in range(30)]
COUNTS = RANDOM.choice(9000, 30, replace=False)
SHARES = RANDOM.random(30)
OTHER = RANDOM.integers(5, size=30)
TYPES = np.array(["T cell", "B cell", "NK"])[OTHER % 3]
PCS = pd.DataFrame(POINTS, index=IDS, columns=["PC_1", "PC_2", "PC_3", "PC_4"])
RUN = PCS.assign(labels=LABELS)
FLAT = RUN.reset_index(drop=True)
VECTORS = pd.DataFrame({"labels": LABELS}, index=IDS)


def save(table, path):
    keeps_index = not isinstance(table.index, pd.RangeIndex)
    table.to_csv(path, index=keeps_index) if path.suffix == ".csv" else table.to_parquet(path, index=keeps_index)
    return path


def load(path, **options):
    return SweepLoader(options=ReadOptions(**options)).load(path)


def assert_is_the_run(sweep, ids=IDS):
    np.testing.assert_array_equal(sweep.runs[0].embedding, POINTS)
    assert sweep.runs[0].labels.tolist() == LABELS.tolist()
    assert (None if sweep.ids is None else sweep.ids.tolist()) == ids


def first(table, name, values):
    return table.assign(**{name: values})[[name, *table]]


# The table, and what the line that is shown must end with.
CLEAR = {
    **{name: (PCS.assign(**{name: LABELS}), f"partition = {name}") for name in ("leiden", "Topic", "louvain_0.5")},
    "Seurat's identities": (PCS.assign(**{"orig.ident": TYPES}, ident=LABELS), "ident; ignored = orig.ident"),
    "counts": (RUN.assign(nCount_RNA=COUNTS), "ignored = nCount_RNA"),
    "counts first": (first(RUN, "nCount_RNA", COUNTS), "ignored = nCount_RNA"),
    "text": (first(RUN, "cell_type", TYPES), "ignored = cell_type"),
    "flags and dates": (RUN.assign(doublet=OTHER > 2, day=pd.Timestamp(2024, 1, 2)), "ignored = doublet, day"),
    "a setting": (RUN.assign(lr=0.01), "ignored = lr"),
    "the truth": (RUN.assign(true_labels=OTHER), "partition = labels; ignored = true_labels"),
    "a sample that repeats": (RUN.assign(sample=OTHER), "ignored = sample"),
    "all of Seurat's resolutions": (
        PCS.assign(**{"RNA_snn_res.0.5": OTHER, "seurat_clusters": LABELS}),
        "partition = seurat_clusters; ignored = RNA_snn_res.0.5",
    ),
    "one partition under two names": (RUN.assign(cluster=LABELS + 1), "partition = labels; ignored = cluster"),
    "ids last": (FLAT.assign(CellID=IDS), "ids = CellID; coordinates = PC_1 .. PC_4; partition = labels"),
    "ids under any name": (FLAT.assign(spot=IDS), "ids = spot; coordinates = PC_1 .. PC_4; partition = labels"),
    "ids beside row numbers": (first(FLAT, "X", np.arange(30) + 1).assign(spot=IDS), "ignored = X"),
    "any names": (RUN.set_axis([*"abcd", "labels"], axis=1), "coordinates = a .. d; partition = labels"),
    "lists": (VECTORS.assign(z=POINTS.tolist()), "coordinates = z; partition = labels"),
    "an unrelated list": (RUN.assign(neighbours=[[1, 2]] * 30, tags=[["a"]] * 30), "ignored = neighbours, tags"),
}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("form", CLEAR)
def test_a_clear_table_is_read_and_the_reading_is_shown(tmp_path, form, suffix):
    table, shown = CLEAR[form]
    sweep = load(save(table, tmp_path / f"a{suffix}"))
    assert_is_the_run(sweep)
    assert sweep.read_as[0].endswith(shown)


UNCLEAR = {
    "a fraction beside the axes": (RUN.assign(percent_mt=SHARES), "percent_mt"),
    "a fraction beside axes with a hole": (RUN.rename(columns={"PC_4": "PC_7"}).assign(depth=SHARES), "depth"),
    "two embeddings": (RUN.assign(UMAP_1=SHARES, UMAP_2=SHARES), "UMAP_1"),
    "counts beside any names": (RUN.set_axis([*"abcd", "labels"], axis=1).assign(depth=OTHER), "depth"),
    "whole numbers that end the axes": (PCS.assign(PC_5=OTHER, labels=LABELS), "PC_5"),
    "labels beside predictions": (PCS.assign(labels=OTHER, y_pred=LABELS), "y_pred"),
    "labels beside a tool's clusters": (PCS.assign(label=OTHER, leiden=LABELS), "leiden"),
    "two clusterings": (PCS.assign(**{"leiden_0.1": OTHER, "leiden_0.5": LABELS}), "leiden_0.1"),
}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("form", UNCLEAR)
def test_an_unclear_table_stops_with_a_flag_that_settles_it(tmp_path, form, suffix):
    table, named = UNCLEAR[form]
    path = save(table, tmp_path / f"a{suffix}")
    with pytest.raises(InputError, match=re.escape(named)) as error:
        load(path)
    flag, value = shlex.split(re.search(r"such as (--.*?)(?: or --|\.$|\. )", str(error.value))[1])
    assert_is_the_run(load(path, **{flag.removeprefix("--"): value}))


@pytest.mark.parametrize("pattern", ["PC_*", "PC_?", "PC_1..PC_4", "PC_1, PC_2,PC_[34]", "*_?"])
def test_patterns_for_coordinates(tmp_path, pattern):
    path = save(RUN.assign(percent_mt=SHARES, leiden_1=OTHER), tmp_path / "a.csv")
    assert_is_the_run(load(path, coordinates=pattern, labels="labels"))


@pytest.mark.parametrize("option", ["labels", "ids", "coordinates"])
def test_a_misspelt_name_is_never_passed_over(tmp_path, option):
    np.savez(tmp_path / "a.npz", embedding=POINTS, labels=LABELS)
    for path in (save(RUN, tmp_path / "a.csv"), tmp_path / "a.npz"):
        with pytest.raises(InputError, match="typo"):
            load(path, **{option: "typo"})


def test_ids_that_repeat_by_mistake_stop_unless_rows_are_matched_by_position(tmp_path):
    path = save(RUN.rename({"cell-1": "cell-0"}), tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"these repeat: 'cell-0'.*--ids none"):
        load(path)
    assert_is_the_run(load(path, ids="none"), ids=None)


def test_a_label_file_is_joined_by_the_ids_that_the_embedding_has(tmp_path):
    (tmp_path / "a").mkdir()
    PCS.reset_index(drop=True).to_csv(tmp_path / "a/embedding.csv")
    pd.DataFrame({"cluster": LABELS, "name": IDS})[::-1].to_csv(tmp_path / "a/labels.csv")
    assert_is_the_run(load(tmp_path), ids=list(map(str, range(30))))


def test_a_dataframe_follows_the_same_rule():
    sweep = SweepLoader().load({"a": (RUN.assign(nCount_RNA=COUNTS, cell_type=TYPES), LABELS)})
    assert_is_the_run(sweep)
    assert sweep.read_as[0].endswith("ignored = labels, nCount_RNA, cell_type")


def test_features_of_any_name_and_kind_belong_together(tmp_path):
    table = pd.DataFrame({"age": OTHER, "bmi": SHARES, "s1": SHARES, "s2": SHARES, "site": TYPES, "target": LABELS})
    rows = open_file(save(table, tmp_path / "a.csv")).embedding(flatten=True)
    assert (rows.feature_names, rows.read_as.ignored) == (("age", "bmi", "s1", "s2"), ("site", "target"))


def test_no_clustering_that_a_manifest_names_is_a_coordinate(tmp_path):
    save(PCS.set_axis([*"abcd"], axis=1).assign(coarse=LABELS, fine=OTHER), tmp_path / "t.csv")
    (tmp_path / "manifest.csv").write_text("run,embedding,labels,Group\na,t.csv,t.csv:coarse,x\nb,t.csv,t.csv:fine,\n")
    sweep = load(tmp_path)
    assert_is_the_run(sweep)
    assert [(run.group, run.hyperparameters) for run in sweep.runs] == [("x", {}), (None, {})]
    assert sweep.read_as[0].endswith("coordinates = a .. d; partition = coarse, fine")


@pytest.mark.parametrize(
    "printed", [np.array2string, lambda row: f"tensor({row.tolist()})", lambda row: str(list(row))]
)
def test_a_vector_printed_into_one_cell(tmp_path, printed):
    wide = np.tile(POINTS.round(4), 5)
    save(VECTORS.assign(embedding=list(map(printed, wide))), tmp_path / "a.csv")
    np.testing.assert_array_equal(load(tmp_path).runs[0].embedding, wide)


def test_a_vector_that_numpy_cut_short_is_refused(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        load(save(VECTORS.assign(embedding=[np.zeros(1001)] * 30), tmp_path / "a.csv"))


@pytest.mark.parametrize("dtype", [int, bool])
@pytest.mark.parametrize("names", [LABELS, np.array(list("abc"))[LABELS]])
def test_one_hot_columns_are_the_partition_that_they_encode(tmp_path, names, dtype):
    dummies = pd.get_dummies(pd.Series(names, IDS), prefix="cluster", dtype=dtype)
    assert_is_the_run(load(save(PCS.join(dummies), tmp_path / "a.csv")))


def test_hdbscans_other_codes_are_noise():
    (run,) = SweepLoader().load({"a": (POINTS, [-1, -2, -3, *LABELS[3:]])}).runs
    assert (run.n_clusters, run.labels[:3].tolist()) == (3, [NOISE] * 3)


@pytest.mark.parametrize("suffix", [".xlsx", ".feather", ".jsonl"])
def test_other_tables_follow_the_same_rule(tmp_path, suffix):
    table, path = RUN.reset_index(names="id"), tmp_path / f"a{suffix}"
    if suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True, double_precision=15)
    else:
        table.to_excel(path, startrow=2, index=False) if suffix == ".xlsx" else table.to_feather(path)
    sweep = load(path)
    np.testing.assert_allclose(sweep.runs[0].embedding, POINTS)
    assert (sweep.ids.tolist(), sweep.runs[0].labels.tolist()) == (IDS, LABELS.tolist())


def test_a_column_of_arrow_lists(tmp_path):
    vectors = pd.Series(POINTS.tolist(), IDS, pd.ArrowDtype(pa.list_(pa.float64(), 4)))
    assert_is_the_run(load(save(VECTORS.assign(embedding=vectors), tmp_path / "a.parquet")))


@pytest.mark.parametrize("dialect", [{"sep": "\t"}, {"sep": ";", "decimal": ","}, {}])
def test_subclusters_are_names(tmp_path, dialect):
    PCS.assign(leiden_R=np.array(["0", "1,0", "1,1"])[LABELS]).to_csv(tmp_path / "a.csv", **dialect)
    sweep = load(tmp_path)
    assert_is_the_run(sweep)
    assert sweep.runs[0].cluster_names.tolist() == ["0", "1,0", "1,1"]


def test_a_missing_label_among_numbers_is_noise_in_every_format(tmp_path):
    table = PCS.assign(labels=pd.array([None, *LABELS[1:]], "Int64"))
    table.to_csv(tmp_path / "a.csv", na_rep="NA")
    table.to_parquet(tmp_path / "b.parquet")
    np.savez(tmp_path / "c.npz", embedding=POINTS, labels=[np.nan, *LABELS[1:]])
    sweep = load(tmp_path)
    assert [(run.labels[0], run.n_clusters) for run in sweep.runs] == [(NOISE, 3)] * 3
    assert ["'NA'" in note for note in sweep.notes] == [True] * 3


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("table", [RUN, FLAT], ids=["ids", "no ids"])
def test_a_diverged_run_is_listed(tmp_path, table, suffix):
    save(table, tmp_path / f"a{suffix}")
    save(table * np.nan, tmp_path / f"b{suffix}")
    assert [run.status for run in load(tmp_path).runs] == ["ok", "non_finite"]


def test_a_table_of_metadata_among_the_runs_is_passed_over(tmp_path):
    save(RUN, tmp_path / "a.csv")
    save(pd.DataFrame({"nCount_RNA": COUNTS, "percent.mt": SHARES, "seurat_clusters": OTHER}), tmp_path / "meta.csv")
    sweep = load(tmp_path)
    assert [run.name for run in sweep.runs] == ["a"]
    assert "meta.csv" in sweep.notes[0]


def save_run(stem, form, **partitions):
    if form == ".npz":
        np.savez(f"{stem}.npz", embedding=POINTS, **partitions)
    elif form == "folder":
        stem.mkdir()
        for name, values in {"embedding": POINTS, **partitions}.items():
            np.save(stem / name, values)
    else:
        save(FLAT.assign(**partitions), stem.with_suffix(form))


@pytest.mark.parametrize("form", [".csv", ".parquet", ".npz", "folder"])
def test_labels_beside_predictions_are_ranked_only_if_they_vary_between_runs(tmp_path, form):
    for name, labels in {"varied/a": LABELS, "varied/b": OTHER, "equal/a": OTHER, "equal/b": OTHER}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        save_run(tmp_path / name, form, labels=labels, y_pred=LABELS if "equal" in name else COUNTS % 2)
    for sweep in (load(tmp_path / "varied"), load(tmp_path / "equal", labels="y_pred")):
        assert_is_the_run(sweep, ids=None)
    with pytest.raises(InputError, match=r"may hold the true labels.*--labels y_pred"):
        load(tmp_path / "equal")


def test_a_truth_with_gaps_beside_predictions_names_the_flag(tmp_path):
    path = save(PCS.assign(labels=["", *TYPES[1:]], y_pred=LABELS), tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"is empty.*--labels y_pred"):
        load(path)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("names", [["a/embedding", "a/labels"], ["a", "b"]], ids=["one run", "two runs"])
def test_numbers_that_come_in_two_orders_are_never_matched_by_position(tmp_path, names, suffix):
    table = FLAT.assign(patient=COUNTS)
    for name, rows in zip(names, (table, table[::-1].reset_index(drop=True)), strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        save(rows, tmp_path / f"{name}{suffix}")
    with pytest.raises(InputError, match=r"in another order.*--ids patient"):
        load(tmp_path)
    for run in load(tmp_path, ids="patient").runs:
        order = pd.Index(run.embedding[:, 0]).get_indexer(POINTS[:, 0])
        assert pd.factorize(run.labels[order])[0].tolist() == LABELS.tolist()


def test_coordinates_that_are_ranks_are_no_ids(tmp_path):
    for name in "ab":
        save(FLAT.assign(**{axis: RANDOM.permutation(30) for axis in PCS}), tmp_path / f"{name}.csv")
    assert [run.embedding.shape for run in load(tmp_path).runs] == [(30, 4)] * 2


def test_fractions_that_a_file_types_as_text_are_names(tmp_path):
    names = np.array(["1.1", "1.10", "2"])
    sweep = load(save(PCS.assign(leiden=pd.Categorical(names[LABELS])), tmp_path / "a.parquet"))
    assert_is_the_run(sweep)
    assert sweep.runs[0].cluster_names.tolist() == names.tolist()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_run_without_any_label_stops_no_sweep(tmp_path, suffix):
    save(RUN, tmp_path / f"a{suffix}")
    save(PCS.assign(labels=np.nan), tmp_path / f"b{suffix}")
    assert [run.status for run in load(tmp_path).runs] == ["ok", "one_cluster"]


def test_a_faulty_run_that_also_holds_the_truth_is_not_dropped_in_silence(tmp_path):
    save(RUN, tmp_path / "a.csv")
    save(RUN.assign(cell_type=TYPES, percent_mt=SHARES), tmp_path / "b.csv")
    sweep = SweepLoader().load(tmp_path, truth=f"{tmp_path}/b.csv:cell_type")
    assert re.match(r"Passed over .*b\.csv.*--coordinates", sweep.notes[0])


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_features_are_kept_where_their_names_only_resemble_another_role(tmp_path, suffix):
    features = {"total": COUNTS, "SNN": OTHER, "b1": LABELS, "b2": OTHER, "ground_speed": OTHER, "wet": OTHER > 2}
    table = pd.DataFrame(features).assign(leiden_1=LABELS)
    rows = open_file(save(table, tmp_path / f"a{suffix}"), ReadOptions(ids="none")).embedding(flatten=True)
    np.testing.assert_array_equal(rows.values, np.column_stack(list(features.values())))
    assert rows.read_as.ignored == ("leiden_1",)


@pytest.mark.parametrize(
    "index",
    [pd.interval_range(0, 30), pd.period_range("2020-01", periods=30), pd.date_range("2020", periods=30, tz="CET")],
    ids=["intervals", "periods", "times"],
)
def test_any_index_joins_a_dataframe_to_a_series(index):
    table = PCS.set_axis(index).assign(age_group=pd.cut(SHARES, 3))
    (run,) = SweepLoader().load({"a": (table, pd.Series(LABELS, index)[::-1])}).runs
    assert run.labels.tolist() == LABELS.tolist()


def test_a_column_of_arrow_tensors(tmp_path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(POINTS))
    parquet.write_table(pa.table({"embedding": tensors, "labels": LABELS}), tmp_path / "a.parquet")
    assert_is_the_run(load(tmp_path), ids=None)


def test_pickled_predictions_beside_labels_that_vary_are_not_needed(tmp_path):
    for name, labels in {"a": LABELS, "b": OTHER}.items():
        save_run(tmp_path / name, ".npz", labels=labels, predictions=np.array([{}] * 30))
    assert_is_the_run(load(tmp_path), ids=None)


@pytest.mark.parametrize(("form", "truth"), [(".csv", "meta.csv:labels"), ("folder", "labels.npy")])
def test_a_truth_called_labels_does_not_change_which_partition_is_ranked(tmp_path, form, truth):
    (tmp_path / "runs").mkdir()
    for name, labels in {"a": LABELS, "b": OTHER}.items():
        save_run(tmp_path / "runs" / name, form, labels=labels, y_pred=COUNTS % 2)
    save(pd.DataFrame({"labels": TYPES}), tmp_path / "meta.csv")
    np.save(tmp_path / "labels.npy", TYPES)
    assert_is_the_run(SweepLoader().load(tmp_path / "runs", truth=f"{tmp_path}/{truth}"), ids=None)
