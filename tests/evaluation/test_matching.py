import numpy as np
import pytest

from uniondet_d2.evaluation import matching
from uniondet_d2.evaluation.matching import best_matches, iou


def test_iou_by_hand():
    first = np.array([[0.0, 0, 4, 4]] * 3)
    second = np.array([[3, 0, 7, 4], [5, 5, 9, 9], [np.nan] * 4])
    assert iou(first, second).tolist() == [4 / 28, 0, 0]
    assert iou(first, second, inclusive=True).tolist() == [10 / 40, 0, 0]
    assert iou(first, second, min_side=1).tolist() == [0, 0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_best_matches_equal_a_plain_search_in_any_batch_size(seed, monkeypatch):
    monkeypatch.setattr(matching, "_CANDIDATES_PER_BATCH", 3**seed)
    rng = np.random.default_rng(seed)
    keys = rng.integers(8, size=40)
    truth_keys = rng.integers(6, size=20)
    overlaps = rng.integers(3, size=(40, 20)) / 2  # Only three values, so that there are many ties.
    best_rows, _ = best_matches(keys, truth_keys, lambda rows, truth_rows: overlaps[rows, truth_rows])
    for row, key in enumerate(keys):
        candidates = np.flatnonzero(truth_keys == key)
        expected = candidates[overlaps[row, candidates].argmax()] if len(candidates) else -1
        assert best_rows[row] == expected
