import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from querysim.sketches.arrays import Cells, starts_of
from querysim.sketches.ridge import ridge


@settings(max_examples=15)
@given(st.integers(0, 60), st.integers(0, 40), st.sampled_from([1, 70]), st.integers(0, 99))
def test_it_agrees_with_dense_least_squares(rows, width, outputs, seed):
    chance, penalty = np.random.default_rng(seed), 3.0
    dense = (chance.random((rows, width)) < 0.15) * chance.choice([0.7, 1.0], width)
    targets = chance.standard_normal((rows, outputs), np.float32)
    design = Cells(starts_of((dense > 0).sum(axis=1)), dense.nonzero()[1], dense[dense > 0])
    stacked = np.vstack([dense, penalty**0.5 * np.eye(width)])
    expected = np.linalg.lstsq(stacked, np.vstack([targets, np.zeros((width, outputs))]))[0]
    np.testing.assert_allclose(ridge(design, width, targets, penalty, 2), expected, atol=5e-3)
