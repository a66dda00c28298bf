"""The default preset's formulas in docs/methods.md, against dense arithmetic on naive counts.

test_methods.py does the same for the other weightings.
"""

import itertools

import numpy as np
import pytest

import querysim
from querysim import pipelines
from querysim.presets import resolve
from tests.dumps import WORDS, make_rows, write_dump
from tests.oracle import STEM, Oracle

# Without copies of a snippet, which the preset would cap.
ROWS = list({snippet: (query, snippet) for query, snippet in make_rows(400)}.values())
QUERIES = [*WORDS[::3], "cat dog", "soup oven butter", "java truck"]
LEFTS, RIGHTS = zip(*itertools.combinations(QUERIES, 2), strict=True)
# A word's vector then comes from its neighbours alone, and there is no fit.
NEIGHBOURS_ONLY = {"vectors.forms": False, "vectors.spelling": False, "context.queries": False}


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def root_excess(counts, smoothing):
    frequencies = counts / counts.sum(axis=1, keepdims=True)
    smoothed = counts.sum(axis=0) ** smoothing
    return np.maximum(frequencies ** (1 / 8) - (0.6 * smoothed / smoothed.sum()) ** (1 / 8), 0)


def reduced(rows, settings):
    rank = min(settings.dimensions, max(32, len(rows) // settings.words_per_dimension))
    power = settings.power * (1 - rank / len(rows))
    _, singular, directions = np.linalg.svd(unit(rows))
    return unit(rows @ directions[:rank].T * singular[:rank] ** power)


@pytest.mark.parametrize(
    "settings", [{"vectors.dimensions": 0}, {}, {"vectors.dimensions": 8}], ids=str
)
def test_default_scores_equal_dense_arithmetic(tmp_path, settings):
    config = resolve("default", NEIGHBOURS_ONLY | settings)
    pipelines.build(write_dump(tmp_path / "dump.parquet", ROWS), tmp_path / "model", config)

    oracle = Oracle(ROWS, config)
    contexts = list(oracle.marginals)
    counts = np.array([[row[it] for it in contexts] for row in oracle.counts.values()], float)
    rows = root_excess(counts, config.vectors.smoothing)
    if config.vectors.dimensions:
        rows = reduced(rows, config.vectors)
    weighted = {
        stem: row * np.sqrt(np.log((len(ROWS) + 1) / len(oracle.snippets[stem])))
        for stem, row in zip(oracle.counts, rows, strict=True)
    }

    def compose(query):
        return unit(sum(weighted[STEM(word)] for word in query.split()))

    expected = [compose(left) @ compose(right) for left, right in zip(LEFTS, RIGHTS, strict=True)]
    actual = querysim.load(tmp_path / "model").score(LEFTS, RIGHTS)
    assert actual == pytest.approx(expected, abs=1e-3)
