import io
import os
import sys
import threading
from pathlib import Path

import pytest

from querysim import tables
from querysim.errors import InputError
from querysim.tables import DUMP, PAIRS, ReadOptions
from tests.forms import FORMS, json_lines, records

TEXT = "query,snippet\na,b\n"


def found(*inputs):
    dumps = tables.find_dumps(inputs, ReadOptions())
    return {dump.name: [file.path for file in dump.files] for dump in dumps}


@pytest.fixture
def logs(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("1/a.csv", "1/b.csv", "2/a.csv", "1/_SUCCESS", "1/.a.crc", "2/_tmp/0/a.csv"):
        save(f"logs/{name}", TEXT)


def test_a_folder_is_one_dump_and_a_glob_one_per_match(logs):
    first, second = ["logs/1/a.csv", "logs/1/b.csv"], ["logs/2/a.csv"]
    assert found("logs/") == {"logs": first + second}
    assert found("logs/*") == {"logs/1": first, "logs/2": second}
    assert found("logs/**") == {name: [name] for name in first + second}
    assert list(found(*first, "logs/1/_SUCCESS", *first)) == first


def test_brackets_in_a_name_are_literal(save):
    save("day1.csv", TEXT)
    path = save("day[1].csv", TEXT)
    assert found(path) == {path: [path]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent.csv", None, "absent.csv does not exist"),
        ("*.csv", None, "matches no file"),
        ("empty.parquet", "", "empty.parquet is empty"),
        ("blank.jsonl", "\n\n", "blank.jsonl is empty"),
        ("header.csv", "query,snippet\n", "header.csv is empty"),
        ("text.parquet", TEXT, "text.parquet: the file is truncated or damaged"),
        ("text.avro", TEXT, "no Avro header"),
        ("old.xls", b"\xd0\xcf\x11\xe0\xa1", "old or password-protected Excel"),
    ],
)
def test_unusable_files(save, rows, tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        rows(tmp_path / name if content is None else save(name, content))


def test_a_wrong_column_in_any_part_fails_at_planning(save, tmp_path):
    save("night/0.csv", TEXT)
    save("night/1.csv", "query,blurb\na,b\n")
    with pytest.raises(InputError, match=r"1\.csv has no snippet column"):
        tables.plan(str(tmp_path / "night"), DUMP, ReadOptions(), 100)


def test_partition_folders_pass_through_as_text(save, tmp_path):
    save("pairs/shop=007/0.csv", "left,right\na,b\n")
    save("pairs/shop=a%20b/0.csv", "left,right,note\nc,d,e\n")
    assert tables.read_all(str(tmp_path / "pairs"), PAIRS).original.to_pylist() == [
        {"left": "a", "right": "b", "note": None, "shop": "007"},
        {"left": "c", "right": "d", "note": "e", "shop": "a b"},
    ]


def test_beir_files_given_together_are_one_dump(save, rows, tmp_path):
    documents = [("1", "One", "first"), ("2", "Two", "second")]
    judged = "query-id\tcorpus-id\tscore\na\t1\t2\nb\t1\t1\nb\t2\t0\nb\t9\t1\nz\t1\t1\n"
    paths = [
        save("set-corpus.jsonl", json_lines(records(documents, ("_id", "title", "text")))),
        save("set-queries.jsonl", json_lines(records([("a", "A"), ("b", "B")], ("_id", "text")))),
        save("set-qrels.tsv", judged),
    ]
    assert found(*paths) == {paths[0]: paths}
    joined = [("A", "first"), ("B", "first"), ("Two", "second")]
    assert rows(tmp_path / "set-*") == [*joined, ("B", ""), ("", "")]
    other = save("other/corpus.jsonl", Path(paths[0]).read_bytes())
    with pytest.raises(InputError, match="folder of its own"):
        found(*paths, other)


def test_beir_test_judgements_are_not_learnt_from(save, rows, tmp_path):
    save("set/corpus.jsonl", json_lines(records([("1", "One", "first")], ("_id", "title", "text"))))
    save("set/queries.jsonl", json_lines(records([("a", "A"), ("b", "B")], ("_id", "text"))))
    save("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\na\t1\t1\n")
    assert rows(tmp_path / "set") == [("One", "first")]
    save("set/qrels/train.tsv", "query-id\tcorpus-id\tscore\nb\t1\t1\n")
    assert rows(tmp_path / "set") == [("B", "first")]


@pytest.mark.parametrize("name", ["plain.tsv", "packed.csv.gz", "plain.jsonl", "plain.parquet"])
def test_standard_input_in_any_format(rows, monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[name]([("a", "b")]))))
    assert rows("-") == [("a", "b")]


def test_errors_call_standard_input_by_name(rows, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"left,right\na,b\nc\n")))
    with pytest.raises(InputError, match=r"^standard input, line 3"):
        rows("-", PAIRS)


def test_a_named_pipe(rows, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(TEXT,), daemon=True).start()
    assert rows(pipe) == [("a", "b")]
