import numpy as np
import pytest

from uniondet_d2.sports.shapes.skeleton import Skeleton, inscribed_circles, medial_axis, shape_complexity


def test_medial_axis_of_a_bar_is_its_midline():
    skeleton = medial_axis(np.ones((9, 60), bool))
    middle = np.abs(skeleton.points[:, 0] - 30) < 20
    assert set(skeleton.points[middle, 1]) == {4.5}
    assert set(skeleton.radii[middle]) == {5}


def test_shape_complexity_by_hand():
    # Branch 0 has two radii equally often (1 bit), branch 1 has one (0 bits), and there are 2^3 points.
    radii = np.array([1, 1, 9, 9, 5, 5, 5, 7.0])
    branches = np.array([0, 0, 0, 0, 1, 1, 1, -1])
    assert shape_complexity(Skeleton(np.zeros((8, 2)), radii, branches, np.zeros(8, bool))) == pytest.approx(4)


def test_circles_keep_clear_of_larger_ones_and_tips_need_only_be_outside():
    points = np.array([[0, 0], [12, 0], [-12, 0], [0, 30], [0, -40.0]])
    radii = np.array([10, 4, 3, 5, 1.0])
    skeleton = Skeleton(points, radii, np.zeros(5, int), np.array([False, False, True, False, False]))
    assert inscribed_circles(skeleton).tolist() == [[0, 0, 10], [0, 30, 5], [-12, 0, 3]]


def test_radii_are_exact_so_that_equal_ones_always_tie():
    rows, columns = np.mgrid[:90, :130]
    mask = ((columns - 60) / 55) ** 2 + ((rows - 45 - columns / 9) / 25) ** 2 < 1
    radii = medial_axis(mask).radii
    assert len(set(radii)) > 10
    assert radii.tolist() == np.sqrt(np.round(radii**2)).tolist()
