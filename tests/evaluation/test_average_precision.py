import numpy as np
import pytest

from uniondet_d2.evaluation.average_precision import PrecisionRecallCurve, all_point_ap, eleven_point_ap


def curve(true_positives, num_positives):
    rows = np.arange(len(true_positives))
    return PrecisionRecallCurve(rows, rows, np.array(true_positives, bool), num_positives)


def test_average_precision_by_hand():
    ranking = curve([1, 0, 0, 1, 1], 4)  # The interpolated precision is 1 up to recall 1/4, then 3/5 up to 3/4.
    assert all_point_ap(ranking) == pytest.approx((1 + 0.6 + 0.6) / 4)
    assert eleven_point_ap(ranking) == pytest.approx((3 * 1 + 5 * 0.6) / 11)
    assert all_point_ap(curve([], 3)) == eleven_point_ap(curve([], 3)) == 0


def test_a_recall_of_three_fifths_misses_the_official_threshold():
    assert eleven_point_ap(curve([1, 1, 1], 5)) == pytest.approx(6 / 11)
