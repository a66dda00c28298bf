"""The command as a person meets it."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

import querysim
from querysim.cli.main import COMMANDS, cli
from tests.conftest import COMMAND
from tests.dumps import make_rows, write_dump


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_shows_an_example(name):
    assert re.search(rf"querysim {name} \w", CliRunner().invoke(cli, [name, "--help"]).output)


def test_a_build_prints_its_summary_and_nothing_else(run, dump):
    done = run("build", "--runner", "DirectRunner", dump, "-o", "model", "--config", "thesis")
    assert done.stdout == ""
    assert re.fullmatch(
        r".*dump.parquet: query from 'query', snippet from 'snippet'\.\n"
        r"Read 400 snippets and kept \d+\.\n(  filtered: .*\n)*Kept .* words; .*\n"
        r"Added: dump.parquet\n.*/model: \d+ words from \d+ snippets, written in .* s\.\n",
        done.stderr,
    )


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--set", "sketch.kind=hsah"], 2, "Did you mean hash?"),
        (["--set", "window"], 2, "KEY=VALUE"),
        (["--overwrit"], 2, "--overwrite"),
        (["--runner=Flunk"], 2, "Flunk"),
        (["--date", "yesterday"], 2, "2026-03-31"),
        (["missing.csv"], 3, "missing.csv does not exist"),
    ],
    ids=str,
)
def test_a_mistake_is_one_line_and_leaves_nothing(run, dump, tmp_path, arguments, code, message):
    done = run("build", dump, "-o", "model", *arguments, code=code)
    assert re.fullmatch(rf"error: .*{re.escape(message)}.*\n", done.stderr)
    assert not list(tmp_path.iterdir())


def test_a_terminal_shows_progress(dump, tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "build", dump, "-o", tmp_path / "model"]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        while b"written in" not in shown:
            shown += os.read(ours, 1 << 16)
    assert process.returncode == 0
    assert b"Deriving" in shown
    assert b"%" in shown


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_nothing(tmp_path, stop):
    dumps = [write_dump(tmp_path / f"{at}.parquet", make_rows(200, at)) for at in range(30)]
    (out := tmp_path / "out").mkdir()
    process = subprocess.Popen(
        [*COMMAND, "build", *dumps, "-o", out / "model"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not list(out.glob(".*/counts/*/*.parquet")):
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.communicate(timeout=60)[1].split(b"\n", 1)[1].strip() == b"error: interrupted."
    assert process.returncode == 130
    assert not list(out.iterdir())


@pytest.mark.parametrize("flags", [[], ["--beam"], ["--runner=DirectRunner"]], ids=str)
def test_score_keeps_columns_and_order_and_leaves_a_gap(run, model_path, flags):
    done = run("score", model_path, "-", *flags, input="right,id,left\ndog,007,cat\n?,002,cat\n")
    header, first, second = (line.split("\t") for line in done.stdout.splitlines())
    assert header == ["right", "id", "left", "similarity", "coverage"]
    assert first[:3] == ["dog", "007", "cat"]
    expected = querysim.load(model_path).similarity("cat", "dog")
    assert float(first[3]) == pytest.approx(expected, abs=1e-5)
    assert second[:4] == ["?", "002", "cat", ""]
    assert done.stderr == "standard input: left from 'left', right from 'right'.\n"


def test_compare_starts_without_the_heavy_libraries(model_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        *COMMAND[1:],
        "compare",
        model_path,
        "cat",
        "dog",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    expected = querysim.load(model_path).similarity("cat", "dog")
    assert float(done.stdout) == pytest.approx(expected, abs=1e-4)
    heavy = r"\| +(apache_beam|numba|scipy|nltk|rich|pandas\.core)$"
    assert not re.search(heavy, done.stderr, re.M)


def test_a_scheduler_reads_json_and_exit_codes(run, model_path, tmp_path):
    shutil.copytree(model_path, tmp_path / "model")
    write_dump(tmp_path / "landing/a.parquet", make_rows(50, 1))
    update = ["update", "model", "landing", "--json", "--settle=0"]
    first = json.loads(run(*update, "--date", "2020-01-01").stdout)
    assert (first["changed"], first["snippets"]) == (True, 450)
    assert json.loads(run(*update).stdout)["changed"] is False
    info = json.loads(run("info", "model", "--json").stdout)
    assert (info["space"], info["dumps"][1]["date"][:10]) == (first["space"], "2020-01-01")
    write_dump(tmp_path / "landing/a.parquet", make_rows(50, 2))
    assert "--replace" in run(*update, code=3).stderr
    forgot = json.loads(run("forget", "model", "--older-than", "30d", "--json").stdout)
    assert forgot["removed"] == first["added"]
    assert "1 dump, and 1 forgotten" in run("info", "model").stdout
    assert "whole" in run("verify", "model").stdout
    assert "is not a model" in run("verify", "landing", code=4).stderr


SWALLOWING = """
import signal, time, click
from querysim.cli import main

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def in_a_bare_except():
    try:
        signal.raise_signal(signal.SIGTERM)
    except:
        pass

def as_another_error():
    try:
        signal.raise_signal(signal.SIGTERM)
    except KeyboardInterrupt:
        raise ImportError

@click.command()
def cli():
    try:
        {}()
        time.sleep(30)
        print("published")
    finally:
        time.sleep(0.3)
        print("cleaned up")

main.cli = cli
main.main()
"""


@pytest.mark.parametrize("place", ["Finalised", "in_a_bare_except", "as_another_error"])
def test_a_request_to_stop_cannot_be_swallowed(place):
    command = [sys.executable, "-c", SWALLOWING.format(place)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (130, "error: interrupted.")
    assert done.stdout == "cleaned up\n"
