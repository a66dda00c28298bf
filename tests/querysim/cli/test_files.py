import copy
import csv
import json
from importlib import import_module

import pytest

from querysim import pipelines
from querysim.cli.guard import guarded
from querysim.cli.main import COMMANDS
from querysim.errors import SettingsError
from tests.dumps import make_rows, total_counts
from tests.forms import FORMS, HEADER, delimited, write_form

ROWS = sorted([*make_rows(120), ("#cats", 'a "cat",\nand its fur ... the vet & the dog')])


@pytest.fixture(scope="module")
def parquet_counts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    pipelines.build(write_form(folder, "plain.parquet", ROWS), folder / "model")
    return total_counts(folder / "model")


@pytest.mark.parametrize("name", FORMS)
def test_one_dump_in_any_form_gives_identical_counts(tmp_path, parquet_counts, name):
    pipelines.build(write_form(tmp_path, name, ROWS), tmp_path / "model")
    assert parquet_counts
    assert total_counts(tmp_path / "model") == parquet_counts


def test_a_bad_row_stops_a_build_unless_it_is_skipped(run, tmp_path, parquet_counts):
    (tmp_path / "dump.csv").write_bytes(delimited([HEADER, ("a", "b", "c"), *ROWS]))
    stopped = run("build", "dump.csv", "-o", "model", code=3)
    assert "dump.csv, line 2: the row has 3 cells" in stopped.stderr
    assert not (tmp_path / "model").exists()
    skipped = run("build", "dump.csv", "-o", "model", "--skip-bad-rows")
    assert "bad-rows.jsonl" in skipped.stderr
    assert json.loads((tmp_path / "bad-rows.jsonl").read_text())["text"] == "a,b,c"
    assert total_counts(tmp_path / "model") == parquet_counts


def test_flags_name_the_columns_and_the_encoding(run, tmp_path, model_path):
    (tmp_path / "pairs.txt").write_bytes("nr:alt:neu\n007:café:dog\n".encode("cp1252"))
    flags = ("--delimiter", ":", "--left-column", "alt", "--right-column", "neu")
    assert "--encoding" in run("score", model_path, "pairs.txt", *flags, code=3).stderr
    scored = run("score", model_path, "pairs.txt", *flags, "--encoding", "cp1252").stdout
    assert scored.startswith("nr\talt\tneu\tsimilarity\tcoverage\n007\tcafé\tdog\t")


@pytest.mark.parametrize(("flags", "cell"), [((), "'=cat"), (("--no-escape",), "=cat")])
def test_a_csv_result_is_escaped_and_reads_back(run, tmp_path, model_path, flags, cell):
    run("score", model_path, "-", "-o", "out.csv", *flags, input="=cat\tdog\n")
    with (tmp_path / "out.csv").open() as stream:
        assert next(csv.DictReader(stream))["left"] == cell
    assert run("score", model_path, "out.csv").stdout.splitlines()[1].startswith("=cat\tdog\t")


def test_an_unknown_output_format_is_refused_before_any_work(run):
    assert ".parquet" in run("score", "no-model", "no-pairs", "-o", "out.doc", code=2).stderr


@pytest.fixture
def checked(tmp_path, monkeypatch):
    """Pass a command line through the guard, in a folder of inputs, without running the command."""
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "a.xlsx", "logs/1.csv", "logs/_bad.csv", "model/manifest.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('{"format": "querysim"}')
    (tmp_path / "link.csv").symlink_to("a.csv")

    def checked(line):
        name, *args = line.split()
        module, attribute = COMMANDS[name].split(":")
        command = copy.copy(getattr(import_module(f"querysim.cli.{module}"), attribute))
        command.callback = lambda **_: "ran"
        return guarded(command, args).main(args, standalone_mode=False)

    return checked


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score model a.csv -o model/manifest.json", "inside the model"),
        ("score model a.csv -o model/new.csv", "inside the model"),
        ("score other a.csv -o model/manifest.json", "inside the model"),
        ("score model a.xlsx -o a.xlsx", "would replace"),
        ("score model a.csv --bad-rows a.csv", "would replace"),
        ("score model a.csv -o new.csv --bad-rows new.csv", "would replace"),
        ("build a.csv -o new --bad-rows link.csv", "would replace"),
        ("build logs -o new --bad-rows logs/1.csv", "would replace"),
        ("update model logs/*.csv --bad-rows logs/1.csv", "would replace"),
        ("synonyms model --from-review a.csv -o a.csv", "would replace"),
        ("cluster model a.csv --summary -o a.csv", "would replace"),
        ("related model cat --among a.csv --index a.csv", "would replace"),
        ("build a.csv -o one --output=two", "given twice, as one and two"),
        ("build a.csv -o new --header --no-header", "given twice"),
        ("build a.csv -o new --set run.memory=1GB --set run.memory=2GB", "given twice"),
        ("related model cat -k3 -k 4", "given twice, as 3 and 4"),
    ],
)
def test_no_output_replaces_an_input_and_no_flag_is_dropped(checked, line, message):
    with pytest.raises(SettingsError, match=message):
        checked(line)


@pytest.mark.parametrize(
    "line",
    [
        "score model a.csv -o link.csv",
        "derive model -o model --overwrite",
        "build logs -o new -o new --bad-rows logs/_bad.csv --set a=1 --set b=2",
        "build a.csv -o new --snippet-column title --snippet-column body",
    ],
)
def test_what_loses_nothing_is_allowed(checked, line):
    assert checked(line) == "ran"
