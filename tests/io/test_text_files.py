"""Tables as R, pandas, Excel and Windows save them."""

import gzip

import numpy as np
import pandas as pd
import pytest

from tests.examples import make_sweep
from unispace import InputError
from unispace.io.csv_files import write_csv
from unispace.io.formats import open_file
from unispace.io.options import ReadOptions
from unispace.runs.loading import SweepLoader

EMBEDDING, LABELS = make_sweep(n=12, width=3)[0]["r0"]
IDS = [f"cell-{row}" for row in range(12)]
PLAIN = pd.DataFrame(EMBEDDING)
NAMED = pd.DataFrame(EMBEDDING, index=IDS, columns=["V1", "V2", "V3"])
CSV = NAMED.to_csv()
BARE = PLAIN.to_csv(header=False, index=False)
FROM_ZERO, FROM_ONE = [str(row) for row in range(12)], [str(row + 1) for row in range(12)]

EMBEDDING_FILES = {
    "R write.csv": (NAMED.set_axis(FROM_ONE).to_csv(quoting=2, float_format="%.9g"), FROM_ONE),
    "R write.table": (NAMED.to_csv(sep=" ", index_label=False), IDS),
    "header one short": (NAMED.to_csv(index_label=False), IDS),
    "pandas index": (PLAIN.to_csv(), FROM_ZERO),
    "pandas Unnamed": (PLAIN.to_csv(index_label="Unnamed: 0"), FROM_ZERO),
    "saved twice": (NAMED.reset_index(names="Unnamed: 0").to_csv(), IDS),
    "index but no header": (PLAIN.to_csv(header=False), FROM_ZERO),
    "numeric ids under any name": (
        NAMED.set_axis(range(50, 62)).to_csv(index_label="patient"),
        list(map(str, range(50, 62))),
    ),
    "ids last": (NAMED.assign(id=IDS).to_csv(index=False), IDS),
    "no header": (BARE, None),
    "header 0,1,2": (PLAIN.to_csv(index=False), None),
    "title": ("My embedding\n\n" + CSV, IDS),
    "title padded by Excel": ("My embedding,,,\n,,,\n" + CSV, IDS),
    "title with a comma": ("Run 3, final\n" + CSV, IDS),
    "title and no header": ("My embedding\n" + BARE, None),
    "group names above the header": ("Cell,Values,,\n" + NAMED.to_csv(index_label="barcode"), IDS),
    "savetxt comment": ("# x y z\n" + BARE.replace(",", " "), None),
    "savetxt header": ("# id,V1,V2,V3\n" + NAMED.to_csv(header=False), IDS),
    "a sample called mean": (CSV.replace("cell-11", "mean"), [*IDS[:-1], "mean"]),
    "doubled tabs": (BARE.replace(",", "\t").replace("\t-", "\t\t-"), None),
    "blank lines": (CSV.replace("\n", "\n\n") + ",,,\n", IDS),
    "trailing empty column": (CSV.replace("\n", ",\n"), IDS),
    "leading empty column": ("".join(f",{line}\n" for line in CSV.splitlines()), IDS),
    "spaces after commas": (CSV.replace(",", ", "), IDS),
    "BOM": (BARE.encode("utf-8-sig"), None),
    "UTF-16 with tabs": (NAMED.to_csv(sep="\t").encode("utf-16"), IDS),
    "UTF-16 without BOM": (CSV.encode("utf-16-le"), IDS),
    "Windows-1252": (CSV.replace("cell", "größe").encode("cp1252"), [name.replace("cell", "größe") for name in IDS]),
    "CRLF": (CSV.replace("\n", "\r\n"), IDS),
    "CR": (CSV.replace("\n", "\r"), IDS),
    "decimal commas": (NAMED.to_csv(sep=";", decimal=","), IDS),
    "decimal commas, no header": (PLAIN.to_csv(sep=";", decimal=",", header=False, index=False), None),
    "quoted decimal commas": (NAMED.to_csv(decimal=","), IDS),
    "sep line": ("sep=;\n" + NAMED.to_csv(sep=";"), IDS),
    "typographic minus": (BARE.replace(",-", ",\u2212"), None),
    "gzip": (gzip.compress(CSV.encode()), IDS),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def column(values, header=None):
    return "".join(f"{value}\n" for value in ([header] if header is not None else []) + list(values))


def load_run(folder, labels, embedding=CSV):
    write(folder / "a" / "embedding.csv", embedding)
    write(folder / "a" / "labels.csv", labels)
    return SweepLoader(common_samples=False).load(folder).runs[0]


@pytest.mark.parametrize("form", EMBEDDING_FILES)
def test_embeddings_read_as_the_clean_file(tmp_path, form):
    content, ids = EMBEDDING_FILES[form]
    rows = open_file(write(tmp_path / "embedding.csv", content)).embedding()
    np.testing.assert_array_equal(rows.values.astype(np.float32), EMBEDDING)
    assert (None if rows.ids is None else rows.ids.tolist()) == ids


SERIES = pd.Series(LABELS, index=IDS)
LABEL_FILES = {
    "bare": column(LABELS),
    "R's x": column(LABELS + 1, '"x"'),
    "any header": column(LABELS, "res.0.5"),
    "whole floats": column(f"{label:.18e}" for label in LABELS),
    "mixed spellings": column(f"{label}.0" if row < 6 else label for row, label in enumerate(LABELS)),
    "text with spaces": column(np.array(["T cell", "B cell", "NK cell"])[LABELS]),
    "text under any header": column(np.array(["a", "b", "c"])[LABELS], "annotation"),
    "NA and None are text": column(np.array(["NA", "None", "nan"])[LABELS], "labels"),
    "NA and None beside 007": column(np.array(["NA", "None", "007"])[LABELS], "labels"),
    "subclusters alone": column(np.array(["0", "1,0", "1,1"])[LABELS], "leiden_R"),
    "decimal commas alone": column((f"{label},0" for label in LABELS), "labels"),
    "007 is not 7": column(np.array(["007", "7", "07"])[LABELS]),
    "1_2 is not 12": column(np.array(["1_2", "12", "1_1"])[LABELS]),
    "pandas with ids": SERIES.to_csv(),
    "ids in another order": SERIES[::-1].to_csv(header=["leiden"], index_label="barcode"),
    "ids and no header": SERIES[::-1].to_csv(header=False),
    "R, header one short": SERIES[::-1].to_csv(header=["group"], index_label=False),
    "row numbers": SERIES.set_axis(FROM_ONE).to_csv(header=["x"]),
    "among other columns": pd.DataFrame({"batch": "b", "cluster": SERIES, "p": 0.5})[::-1].to_csv(),
    "title": "Clusters of run a\n" + SERIES.to_csv(header=["labels"]),
    "title above one column": "Clusters of run a\n" + column(LABELS, "labels"),
    "blank lines": column(LABELS).replace("\n", "\n\n"),
    "Excel in German": SERIES.astype(float).to_csv(sep=";", decimal=",").encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", LABEL_FILES)
def test_labels_read_as_the_clean_file(tmp_path, form):
    assert load_run(tmp_path, LABEL_FILES[form]).labels.tolist() == LABELS.tolist()


def test_pandas_header_zero_is_known_by_the_embedding_beside_it(tmp_path):
    labels = column(LABELS, "0")
    assert load_run(tmp_path, labels, PLAIN.to_csv(index=False)).labels.tolist() == LABELS.tolist()
    with pytest.raises(InputError, match="a label or pandas' header"):
        load_run(tmp_path, labels, BARE)


def test_minus_one_is_noise_and_zero_is_not(tmp_path):
    run = load_run(tmp_path, column(LABELS - 1.0))
    assert (run.n_clusters, run.noise_share) == (2, 1 / 3)


@pytest.mark.parametrize("missing", ["", "NA", "NaN", "Inf", "#N/A"])
def test_a_missing_coordinate_leaves_the_run_out(tmp_path, missing):
    run = load_run(tmp_path, column(LABELS), CSV.replace(str(EMBEDDING[4, 2]), missing))
    assert run.status == "non_finite"
    assert "row 5" in run.reason


@pytest.mark.parametrize(
    ("embedding", "labels", "message"),
    [
        (CSV, column([0, 1, 1.5, *LABELS[3:]], "labels"), r"labels.csv: the label in row 3 \(line 4\) is 1.5"),
        (CSV, SERIES.mask(SERIES.index == "cell-4").to_csv(), r"labels.csv: the label in row 5 \(line 6\) is empty"),
        (CSV, column([0, 1, "", *LABELS[3:]]), r"labels.csv: has 11 rows.*row 3 \(line 3\) is empty"),
        (CSV, column(LABELS[:-1], "labels"), r"labels.csv: has 11 rows.*row 12 has no partner"),
        (CSV, column([*LABELS, 1]), "labels.csv: has 13 rows"),
        (CSV, column(["kind", *"aabbaabbaab"]), "either a header, and then a row is missing"),
        (CSV, SERIES[:-1].to_csv(), r"labels.csv: .* lacks 1 \('cell-11'\).*--common-samples"),
        (CSV, SERIES.to_csv().replace("-", "."), r"lacks 12 \('cell-0'.*adds 12 \('cell.0'"),
        (CSV, pd.DataFrame({"a": SERIES, "b": SERIES}).to_csv(), "cannot tell which of its 3 columns"),
        (CSV.replace("cell-3", "cell-2"), column(LABELS), "embedding.csv: sample ids must be unique.*cell-2"),
        (CSV.replace(str(EMBEDDING[4, 1]), "oops"), column(LABELS), "embedding.csv: line 6, column 3 holds 'oops'"),
        (BARE.replace(str(EMBEDDING[0, 1]), "oops"), column(LABELS), "embedding.csv: line 1, column 2 holds 'oops'"),
        (CSV + NAMED.agg(["sum"]).round(2).to_csv(header=False), column([*LABELS, 12]), "last row, 'sum', sums up"),
        (CSV + NAMED.agg(["mean"]).round(1).to_csv(header=False), column([*LABELS, 12]), "last row, 'mean', sums up"),
        (BARE + PLAIN.agg(["sum"]).to_csv(header=False, index=False), column([*LABELS, 12]), "last row sums up"),
        (CSV[:-15], column(LABELS), "embedding.csv: line 13 has 3 fields"),
        ("1,234\t5\n2,345\t6\n", column([0, 1]), "could mark decimals or thousands"),
        ("a;b\n700;1\n1.200;2\n", column([0, 1]), "'1.200' could mark decimals or thousands"),
        ("", column(LABELS), "embedding.csv: is empty"),
        ("V1,V2\n", column(LABELS), "embedding.csv: .*no rows"),
        (gzip.compress(CSV.encode())[:-20], column(LABELS), "embedding.csv: is truncated"),
        (b"PK\x03\x04...", column(LABELS), "workbook"),
    ],
)
def test_faults_name_the_file_and_the_place(tmp_path, embedding, labels, message):
    with pytest.raises(InputError, match=message):
        load_run(tmp_path, labels, embedding)


def test_a_no_break_space_does_not_split_a_cluster(tmp_path):
    (tmp_path / "labels.csv").write_text("id,labels\na,T cell\nb,T\N{NO-BREAK SPACE}cell\nc,NK\n", encoding="utf-8")
    assert open_file(tmp_path / "labels.csv").labels().values.tolist() == [1, 1, 0]


@pytest.mark.parametrize("word", ["größe", "élève", "niño", "Hélène", "Åse", "São João"])
def test_western_european_text_is_read_and_its_encoding_named(tmp_path, word):
    write(tmp_path / "a.csv", NAMED.assign(labels=LABELS).to_csv().replace("cell", word).encode("cp1252"))
    sweep = SweepLoader().load(tmp_path)
    assert sweep.ids[0] == f"{word}-0"
    assert sweep.read_as[0].endswith("encoding = cp1252")


@pytest.mark.parametrize(("word", "encoding"), [("клетка", "cp1251"), ("komórka żółta", "cp1250")])
def test_ids_that_another_code_page_would_match_stop_the_reading(tmp_path, word, encoding):
    run = write(tmp_path / "a.csv", NAMED.assign(labels=LABELS).to_csv().replace("cell-1", word).encode(encoding))
    truth = write(tmp_path / "truth.csv", SERIES.to_csv().replace("cell-1", word))
    with pytest.raises(InputError, match="--encoding"):
        SweepLoader().load(run, truth=truth)
    sweep = SweepLoader(options=ReadOptions(encoding=encoding)).load(run, truth=truth)
    assert sweep.truth.tolist() == LABELS.tolist()


def test_points_group_thousands_beside_decimal_commas(tmp_path):
    rows = open_file(write(tmp_path / "a.csv", "a;b\n1.200;0,5\n2.300;1\n")).embedding(flatten=True)
    assert rows.values.tolist() == [[1200, 0.5], [2300, 1]]


def test_a_column_called_zero_leaves_the_header_a_header(tmp_path):
    pd.concat([NAMED, SERIES], axis=1).to_csv(tmp_path / "a.csv", index=False)
    assert open_file(tmp_path / "a.csv").names == ["V1", "V2", "V3", "0"]


def test_the_header_of_savetxt_names_the_columns(tmp_path):
    np.savetxt(tmp_path / "a.txt", np.column_stack([EMBEDDING, LABELS]), header="z1 z2 z3 labels")
    assert SweepLoader().load(tmp_path).read_as[0].endswith("coordinates = z1, z2, z3; partition = labels")


@pytest.mark.parametrize(
    "sentence", ["Review {} says it was fine", "Well, number {} is good, I think", "{} cats sat down"]
)
@pytest.mark.parametrize("quoted", [True, False])
def test_sentences_are_one_column(tmp_path, sentence, quoted):
    sentences = [sentence.format(row) + " too" * (row % 5 == 0) for row in range(12)]
    text = pd.DataFrame({"text": sentences}).to_csv(index=False) if quoted else column(sentences, "text")
    assert open_file(write(tmp_path / "a.csv", text)).column().values.tolist() == sentences


def test_what_unispace_writes_it_reads_back(tmp_path):
    ids = ["-5", "=a", "-x", "@b", "'=c", *IDS[5:]]
    labels = np.array(["-1", "+T", "B"])[LABELS]
    write_csv(tmp_path / "samples.csv", pd.DataFrame({"id": ids, "cluster": labels}))
    assert (tmp_path / "samples.csv").read_text().splitlines()[1:3] == ["-5,-1", "'=a,'+T"]
    rows = open_file(tmp_path / "samples.csv").column()
    assert (rows.ids.tolist(), rows.values.tolist()) == (ids, labels.tolist())


def test_a_named_encoding_overrules_the_guess(tmp_path):
    write(tmp_path / "a.csv", NAMED.assign(labels=LABELS).to_csv().replace("cell", "δείγμα").encode("cp1253"))
    assert SweepLoader(options=ReadOptions(encoding="cp1253")).load(tmp_path).ids[0] == "δείγμα-0"
    with pytest.raises(InputError, match=r"a\.csv: is not text in utf-8.*--encoding"):
        SweepLoader(options=ReadOptions(encoding="utf-8")).load(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_named_code_page_leaves_unicode_files_alone(tmp_path, encoding):
    text = NAMED.assign(labels=LABELS).to_csv().replace("cell", "élève")
    write(tmp_path / "a.csv", text.encode("cp1252"))
    write(tmp_path / "b.csv", text.encode(encoding))
    assert SweepLoader(options=ReadOptions(encoding="windows-1252")).load(tmp_path).ids[0] == "élève-0"
    with pytest.raises(InputError, match=r"ids differ.*--encoding"):
        SweepLoader(options=ReadOptions(encoding="cp1251")).load(tmp_path)


def test_an_accent_that_is_stored_apart_is_the_same_id(tmp_path):
    labels = SERIES[::-1].to_csv().replace("cell", "ce\N{COMBINING ACUTE ACCENT}ll")
    assert load_run(tmp_path, labels, CSV.replace("cell", "céll")).labels.tolist() == LABELS.tolist()
