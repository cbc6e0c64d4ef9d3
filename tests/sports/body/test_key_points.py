import numpy as np

from uniondet_d2.sports.body.key_points import KEY_POINT_NAMES, MIRRORED, key_point_accuracy


def test_mirroring_swaps_left_and_right():
    swapped = [name.replace("left", "?").replace("right", "left").replace("?", "right") for name in KEY_POINT_NAMES]
    assert [KEY_POINT_NAMES[index] for index in MIRRORED] == swapped


def test_key_point_accuracy_counts_labelled_points_only():
    truth = np.array([[0, 0], [0, 0], [0, 0], [0, 0], [np.nan, np.nan]])
    assert key_point_accuracy(np.array([[0, 12], [9, 9], [np.nan, np.nan], [3, 4], [0, 0]]), truth) == 50
