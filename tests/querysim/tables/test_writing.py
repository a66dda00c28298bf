import csv
import datetime
import json
import tempfile
import zipfile
from pathlib import Path

import fastavro
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querysim import files, tables
from querysim.errors import QuerysimError, SettingsError
from querysim.tables import PAIRS, Writer, with_columns, write_table

FORMATS = ["csv", "tsv", "jsonl", "json", "parquet", "avro", "xlsx"]
TEXTS = [
    *("=1+1", "'=1+1", "''@x", "+a", "-b", "\tc", "'plain", "-5", "'-5", "007", "null", " pad "),
    *('"phrase"', '12" pizza', "a,b;c", "two\r\nlines", "é北", "<r>x</r>", "_x000D_", "#tag"),
]
TABLE = pa.table({"left": TEXTS, "right": TEXTS[::-1], "similarity": [None, -0.5] * 10})


@pytest.mark.parametrize("extension", [*FORMATS, "csv.gz", "jsonl.zst", "tsv.bz2"])
def test_results_read_back_unchanged(tmp_path, extension):
    path = str(tmp_path / f"out.{extension}")
    with Writer(path) as writer:
        for part in (TABLE[:0], TABLE[:7], TABLE[7:]):
            writer.write(part)
    batch = tables.read_all(path, PAIRS)
    assert batch.roles == TABLE.select(["left", "right"])
    assert batch.original["similarity"].to_pylist()[:2] in ([None, -0.5], ["", "-0.5"])


@settings(max_examples=150)
@given(st.lists(st.text("a='-1\",;\n\r ", max_size=5), min_size=1), st.sampled_from(["csv", "tsv"]))
def test_any_text_survives_csv_and_tsv(tmp_path_factory, texts, extension):
    table = pa.table({"left": texts, "right": ["x"] * len(texts)})
    write_table(table, path := str(tmp_path_factory.mktemp("out") / f"out.{extension}"))
    assert tables.read_all(path, PAIRS).roles == table


@pytest.mark.parametrize(
    ("name", "escape", "mark"), [("a.csv", True, "'"), ("a.csv", False, ""), ("a.tsv", True, "'")]
)
def test_only_text_is_escaped(tmp_path, name, escape, mark):
    table = pa.table({"=name": ["=cmd()", "-1.5", "-1+2"], "number": [-1.5, -2, None]})
    write_table(table, str(tmp_path / name), escape)
    with (tmp_path / name).open(newline="") as stream:
        assert list(csv.reader(stream, delimiter="," if "csv" in name else "\t")) == [
            [f"{mark}=name", "number"],
            [f"{mark}=cmd()", "-1.5"],
            ["-1.5", "-2"],
            [f"{mark}-1+2", ""],
        ]


def test_a_workbook_holds_no_formula_and_cuts_no_text(tmp_path):
    write_table(TABLE, path := str(tmp_path / "out.xlsx"))
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert b"<t>=1+1</t>" in sheet
    assert b"<f>" not in sheet
    with pytest.raises(SettingsError, match="Row 2 has a text longer"):
        write_table(pa.table({"text": ["x" * 40_000]}), path)


@pytest.mark.parametrize("extension", FORMATS)
def test_columns_of_any_type_can_be_written(tmp_path, extension):
    others = {
        "Top day": [datetime.date(2026, 3, 1)],
        "at": [datetime.datetime(2026, 3, 1, 12)],
        "nested": [{"k": [1]}],
        "vector": pa.array([[0.5, 1]], pa.list_(pa.float32(), 2)),
        "id": [2**62 + 1],
        "kind": pa.array(["k"]).dictionary_encode(),
        "nothing": [None],
    }
    table = pa.table({"left": [b"a"], "right": pa.array(["b"], pa.large_string()), **others})
    write_table(table, path := str(tmp_path / f"out.{extension}"))
    batch = tables.read_all(path, PAIRS)
    assert batch.roles.to_pylist() == [{"left": "a", "right": "b"}]
    assert batch.original.num_columns == table.num_columns
    assert str(batch.original["id"][0]) == str(2**62 + 1)
    assert str(batch.original[2][0]) == "2026-03-01"


def test_other_libraries_read_the_json_and_avro(tmp_path):
    write_table(TABLE, str(tmp_path / "out.json"))
    write_table(TABLE, str(tmp_path / "out.avro"))
    assert json.loads((tmp_path / "out.json").read_bytes()) == TABLE.to_pylist()
    with (tmp_path / "out.avro").open("rb") as stream:
        assert list(fastavro.reader(stream)) == TABLE.to_pylist()


def test_standard_output_is_tsv(capfd):
    write_table(pa.table({"query": ["=a", "b"], "n": [1, None]}), None)
    assert capfd.readouterr().out == "query\tn\n=a\t1\nb\t\n"


@pytest.mark.parametrize("extension", FORMATS)
def test_a_failure_leaves_the_old_file(tmp_path, extension):
    (path := tmp_path / f"out.{extension}").write_text("old")
    with pytest.raises(KeyboardInterrupt), Writer(str(path)) as writer:
        writer.write(TABLE)
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_the_input_can_be_the_output(save, rows):
    path = save("pairs.csv", "left,right\na,b\n")
    with Writer(path) as writer:
        for batch in tables.read(path, PAIRS):
            writer.write(with_columns(batch.original, pa.table({"score": [1.0]})))
    assert rows(path, tables.RATED) == [("a", "b", 1.0)]


def test_unusable_targets(save):
    with pytest.raises(SettingsError, match=r"out\.doc.*\.csv"):
        Writer("out.doc")
    with pytest.raises(QuerysimError, match="Cannot write"):
        write_table(TABLE, save("file", "") + "/out.csv")


@pytest.mark.parametrize("extension", [*FORMATS, "csv.gz"])
@pytest.mark.parametrize("full", ["draft", "target"])
def test_a_full_disk_is_a_plain_error(tmp_path, monkeypatch, extension, full):
    def write(path, data):
        with memoryview(data) as view, Path("/dev/full").open("wb") as stream:
            stream.write(view)

    if not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    if full == "draft":
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Path("/dev/full").open("w+b"))  # noqa: SIM115
    else:
        monkeypatch.setattr(files, "write", write)
    with pytest.raises(QuerysimError, match=r"Cannot write .*out.*No space left"):
        write_table(TABLE, str(tmp_path / f"out.{extension}"))


def test_no_file_of_a_model_is_replaced(save):
    manifest = save("model/manifest.json", '{"format": "querysim"}')
    for path in (manifest, save("model/counts/0.parquet", "counts")):
        with pytest.raises(SettingsError, match="is inside the model"):
            write_table(TABLE, path)
    write_table(TABLE, save("site/manifest.json", '{"name": "a web app"}'))


def test_an_input_column_with_a_results_name_is_kept():
    original = pa.table({"similarity": [1], "similarity_input": [2]})
    assert with_columns(original, pa.table({"similarity": [3]})).to_pylist() == [
        {"similarity_input_input": 1, "similarity_input": 2, "similarity": 3}
    ]
