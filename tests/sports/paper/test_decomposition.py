import numpy as np
import pytest
from scipy.sparse import csgraph

from uniondet_d2.sports.paper.decomposition import decompose, shrink_groups, shrink_singular_values


def test_singular_value_shrinking_agrees_with_the_svd():
    matrix = np.random.default_rng(0).normal(size=(6, 20))
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    assert shrink_singular_values(matrix, 4) == pytest.approx(left * np.maximum(values - 4, 0) @ right)


def test_group_shrinking_by_hand():
    # Alone, columns of norm 4, 1 and 3 lose 1 each. Together they then have 5, and lose half.
    tree = [np.arange(3), np.zeros(3, int)]
    amounts = [np.ones(3), np.array([2.5])]
    shrunk = shrink_groups(np.array([[2, 1, 3], [-2, 0, 0.0]]), tree, amounts)
    assert shrunk == pytest.approx(np.array([[0.75, 0, 1], [-0.75, 0, 0]]))


def test_decomposition_finds_columns_planted_in_a_low_rank_matrix():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 80))
    features[:, :5] += rng.normal(size=(20, 5))
    laplacian = csgraph.laplacian(np.zeros((80, 80)))
    low_rank, sparse = decompose(features, [np.arange(80)], [np.full(80, 4.0)], laplacian, 1e-6)
    assert low_rank + sparse == pytest.approx(features, abs=1e-3)
    assert set(np.argsort(-np.abs(sparse).sum(0))[:5]) == set(range(5))
