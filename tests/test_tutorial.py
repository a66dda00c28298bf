import re

import pytest

from tests import tutorial

FIGURE = re.compile(r"[+-]?\d[\d,]*(?:\.\d+)?")


def figures(line):
    return [float(figure.replace(",", "")) for figure in FIGURE.findall(line)]


def test_every_step_runs_and_prints_what_it_shows(tmp_path):
    for command, shown in tutorial.steps():
        printed = iter(tutorial.shell(tmp_path, command).splitlines())
        # The page may leave lines out, and its figures may drift a little.
        for line in shown.splitlines():
            words = FIGURE.sub("0", line).split()
            same = next((it for it in printed if FIGURE.sub("0", it).split() == words), None)
            assert same is not None, f"{command}\n{line}"
            assert figures(same) == pytest.approx(figures(line), rel=0.1, abs=0.05), command
    assert {"filter.json", "topics.html", "vectors.parquet"} <= {
        it.name for it in tmp_path.iterdir()
    }
