import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from querysim.results.layout import lay_out
from querysim.results.linkage import link, smooth
from querysim.results.themes import find_themes, without
from querysim.sketches.reduction import unit


def planted(groups, size, noise, width=48):
    rng = np.random.default_rng(groups)
    truth = rng.permutation(np.repeat(np.arange(groups), size))
    centres = rng.standard_normal((groups, width), np.float32)
    return unit(
        centres[truth] + noise * rng.standard_normal((len(truth), width), np.float32)
    ), truth


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5])
def test_one_block_is_scipys_average_linkage(threshold):
    vectors, _ = planted(30, 10, noise=1.1)
    expected = fcluster(linkage(vectors, "average", "cosine"), 1 - threshold, "distance")
    assert adjusted_rand_score(expected, link(vectors, threshold)) == 1


def test_many_blocks_find_the_same_groups():
    vectors, truth = planted(400, 10, noise=0.5)
    assert adjusted_rand_score(truth, link(vectors, 0.55, block=256)) > 0.98


def test_a_root_holds_its_groups_mean():
    vectors, _ = planted(100, 8, noise=0.7)
    roots = link(means := vectors.copy(), 0.5, block=64)
    assert len(set(roots)) < 200
    for root in set(roots):
        assert means[root] == pytest.approx(vectors[roots == root].mean(axis=0), abs=1e-5)


def test_small_steps_do_not_chain_opposites_together():
    angles = np.linspace(0, np.pi, 200)
    vectors = np.column_stack((np.cos(angles), np.sin(angles))).astype(np.float32)
    roots = link(vectors.copy(), 0.8)
    assert len(set(roots)) > 1
    assert all((vectors[roots == root] @ vectors[root]).min() > 0 for root in set(roots))


def test_equal_rows_join_and_zero_rows_stay_alone():
    vectors = np.zeros((3000, 3), np.float32)
    vectors[:2000] = 3**-0.5
    roots = link(vectors, 0.5, block=128)
    assert set(roots[:2000]) == {0}
    assert list(roots[2000:]) == list(range(2000, 3000))


def test_smoothing_tightens_groups_and_leaves_loners_alone():
    vectors, truth = planted(20, 12, noise=1.0)
    vectors = np.pad(vectors, ((0, 2), (0, 1)))
    vectors[-1, -1] = 1
    before = vectors.copy()
    nearest = np.sort(before @ before.T - np.eye(242), axis=1)[:, -10:]
    assert smooth(vectors) == pytest.approx(nearest.mean(), abs=1e-4)
    assert (vectors[-2:] == before[-2:]).all()
    same = truth[:, None] == truth
    old, new = (rows[:-2] @ rows[:-2].T for rows in (before, vectors))
    assert new[same].mean() > old[same].mean() + 0.2
    assert new[~same].mean() < 0.05


def test_the_map_keeps_groups_together_and_circles_apart():
    vectors, truth = planted(8, 10, noise=0.6)
    centres, radii = lay_out(vectors, np.arange(1.0, 81), 1.2)
    distances = np.linalg.norm(centres[:, None] - centres, axis=2) + 9 * np.eye(80)
    assert (distances >= radii[:, None] + radii).all()
    assert np.mean(truth[distances.argmin(axis=1)] == truth) > 0.9


@pytest.mark.parametrize("count", [1, 2, 7])
def test_the_map_places_vectors_that_say_nothing(count):
    centres, radii = lay_out(np.zeros((count, 4), np.float32), np.ones(count), 1.2)
    assert np.isfinite(centres).all()
    assert len(np.unique(centres, axis=0)) == len(radii) == count


@pytest.mark.parametrize("block", [64, 2048])
def test_known_groups_are_neither_split_nor_joined_but_take_newcomers(block):
    vectors, truth = planted(40, 20, noise=0.4)
    known = truth[:400] * 2 + np.arange(400) % 2  # Each true group was cut in two.
    roots = link(vectors, 0.5, block, known)
    assert adjusted_rand_score(known, roots[:400]) == 1
    assert (roots[400:] < 400).mean() > 0.95
    assert (truth[roots] == truth).all()


def test_a_direction_that_dominates_a_long_log_is_weakened():
    vectors, _ = planted(500, 10, noise=0.5, width=200)
    vectors[:, 0] += np.resize(np.float32([0.7, -0.7]), len(vectors))
    assert (unit(vectors)[:, 0] ** 2).mean() > 0.3
    assert 0.04 < (without(find_themes(vectors, len(vectors)), vectors)[:, 0] ** 2).mean() < 0.09
