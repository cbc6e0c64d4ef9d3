import numpy as np
import pytest

from uniondet_d2.evaluation import matching
from uniondet_d2.evaluation.matching import Curve, all_point_ap, best_matches, eleven_point_ap, iou


def curve(hits, positives):
    return Curve(np.arange(len(hits)), np.arange(len(hits)), np.array(hits, bool), positives)


def test_average_precision_by_hand():
    ranking = curve([1, 0, 0, 1, 1], 4)  # The precision envelope is 1 up to recall 1/4, then 3/5 up to 3/4.
    assert all_point_ap(ranking) == pytest.approx((1 + 0.6 + 0.6) / 4)
    assert eleven_point_ap(ranking) == pytest.approx((3 * 1 + 5 * 0.6) / 11)
    assert all_point_ap(curve([], 3)) == eleven_point_ap(curve([], 3)) == 0


def test_a_recall_of_three_fifths_misses_the_official_threshold():
    assert eleven_point_ap(curve([1, 1, 1], 5)) == pytest.approx(6 / 11)


def test_iou_by_hand():
    first, second = np.array([[0.0, 0, 4, 4]] * 3), np.array([[3, 0, 7, 4], [5, 5, 9, 9], [np.nan] * 4])
    assert iou(first, second).tolist() == [4 / 28, 0, 0]
    assert iou(first, second, inclusive=True).tolist() == [10 / 40, 0, 0]
    assert iou(first, second, min_side=1).tolist() == [0, 0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_best_matches_equal_a_plain_search_in_any_batch_size(seed, monkeypatch):
    monkeypatch.setattr(matching, "_CANDIDATES_AT_ONCE", 3**seed)
    rng = np.random.default_rng(seed)
    keys, truth_keys, values = rng.integers(8, size=40), rng.integers(6, size=20), rng.integers(3, size=(40, 20)) / 2
    best, _ = best_matches(keys, truth_keys, lambda a, b: values[a, b])
    plain = [
        max(np.flatnonzero(truth_keys == key), key=values[n].__getitem__, default=-1) for n, key in enumerate(keys)
    ]
    assert best.tolist() == plain
