import csv
import io
import json
from itertools import combinations

import numpy as np
import pytest
from click.testing import CliRunner

import querysim
from querysim.cli.relating import related
from tests.dumps import WORDS

LOG = "keyword,clicks\nkitten collar,5\n=collar kitten,2\ndiesel truck,9\n"


@pytest.fixture(autouse=True)
def log(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout), delimiter="\t"))


def test_related_for_a_file_of_queries(run, model_path):
    flags = "--queries", "-", "--among", "log.csv", "-k", 1
    done = run("related", model_path, *flags, input="id,query\n07,truck engine\n08,?\n")
    assert [(row["id"], row["related"]) for row in rows(done)] == [
        ("07", "diesel truck"),
        ("08", ""),
    ]
    assert "nothing related" in done.stderr


def test_related_indexes_a_large_log_once_if_it_has_a_cache(model_path, tmp_path, monkeypatch):
    monkeypatch.setattr("querysim.results.related.INDEXED_FROM", 500)
    (log := tmp_path / "large.txt").write_text("\n".join(map(" ".join, combinations(WORDS, 2))))

    def search(cache):
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        done = CliRunner().invoke(related, [str(model_path), "vet", "--among", str(log)])
        assert done.exit_code == 0, done.output
        return done

    # Not even root can make a folder inside a file.
    first, second, homeless = search(tmp_path), search(tmp_path), search(log)
    assert f"queries in {tmp_path}" in first.stderr
    assert "queries in memory" in homeless.stderr
    assert (second.stdout, second.stderr, homeless.stdout) == (first.stdout, "", first.stdout)
    assert "vet" in rows(second)[0]["related"]


def test_embed_and_export_name_the_space(run, model_path, tmp_path):
    space = querysim.load(model_path).space
    assert space in run("embed", model_path, "log.csv", "-o", "log.npy").stderr
    assert len(np.load(tmp_path / "log.npy")) == 3
    run("export", model_path, "--format", "serving", "-o", "served")
    assert json.loads(run("diff", model_path, "served", "--json").stdout)["spaces"] == [space] * 2


def test_nothing_is_written_into_a_model(run, model_path):
    done = run(
        "export", model_path, "--format", "word2vec", "-o", model_path / "manifest.json", code=2
    )
    assert "inside the model" in done.stderr


def test_related_needs_one_kind_of_query(run, model_path):
    assert "either a QUERY or --queries" in run("related", model_path, code=2).stderr
