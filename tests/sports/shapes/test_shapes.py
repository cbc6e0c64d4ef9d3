"""Windows, outlines, the medial axis, ellipses and key points."""

import math

import cv2
import numpy as np
import pytest
from skimage import draw, measure

from uniondet_d2.sports.body.key_points import KEY_POINT_NAMES, MIRRORED, key_point_accuracy, key_points_from_ellipses
from uniondet_d2.sports.shapes import ellipses as efa
from uniondet_d2.sports.shapes.outline import pixel_centres, trace_outline
from uniondet_d2.sports.shapes.skeleton import Skeleton, inscribed_circles, medial_axis, shape_complexity
from uniondet_d2.sports.shapes.window import Window


def painted(ellipses, shape):
    mask = np.zeros(shape, bool)
    for x, y, a, b, angle in ellipses:
        mask[draw.ellipse(y - 0.5, x - 0.5, b, a, shape, -angle)] = True
    return mask


@pytest.mark.parametrize("long_side", [40, 100, 300])
def test_a_window_keeps_places_whether_it_shrinks_or_enlarges(long_side):
    mask = painted([(40, 30, 20, 10, 0)], (90, 80))
    window = Window.around([-10, 5, 70, 60], 0.2, long_side)
    seen = window.cut(mask * np.uint8(255))
    assert window.to_photo(pixel_centres(seen > 127).mean(0)) == pytest.approx([40, 30], abs=0.4)
    assert ((window.paste(seen, mask.shape) > 127) != mask).sum() < 0.05 * mask.sum()


def test_outline_of_a_rectangle():
    mask = np.zeros((20, 20), bool)
    mask[2:7, 3:12] = True
    outline = trace_outline(mask)
    assert outline.centroid.tolist() == [7.5, 4.5]
    assert (outline.width, outline.height, outline.area, len(outline.boundary)) == (9, 5, 45, 24)
    assert (outline.peaks - 0.5).tolist() == [[11, 4], [11, 6], [7, 6], [3, 6], [3, 4], [3, 2], [7, 2], [11, 2]]
    assert outline.extreme_distances.tolist() == [4, 2, 4, 2]
    assert trace_outline(np.zeros((3, 3))) is None


def test_medial_axis_of_a_bar_is_its_midline():
    skeleton = medial_axis(np.ones((9, 60), bool))
    middle = np.abs(skeleton.points[:, 0] - 30) < 20
    assert set(skeleton.points[middle, 1]) == {4.5}
    assert set(skeleton.radii[middle]) == {5}


def test_shape_complexity_by_hand():
    # Branch 0 has two radii equally often (1 bit), branch 1 has one (0 bits), and there are 2^3 points.
    radii, branches = np.array([1, 1, 9, 9, 5, 5, 5, 7.0]), np.array([0, 0, 0, 0, 1, 1, 1, -1])
    assert shape_complexity(Skeleton(np.zeros((8, 2)), radii, branches, np.zeros(8, bool))) == pytest.approx(4)


def test_circles_keep_clear_of_larger_ones_and_tips_need_only_be_outside():
    points, radii = np.array([[0, 0], [12, 0], [-12, 0], [0, 30], [0, -40.0]]), np.array([10, 4, 3, 5, 1.0])
    skeleton = Skeleton(points, radii, np.zeros(5, int), np.array([False, False, True, False, False]))
    assert inscribed_circles(skeleton).tolist() == [[0, 0, 10], [0, 30, 5], [-12, 0, 3]]


def test_information_criterion_by_hand():
    assert efa.information_criterion(20, 0.9, 3) == pytest.approx(20 * math.log(0.1) + 6)
    assert efa.information_criterion(20, 1.0, 3) == pytest.approx(20 * math.log(0.01) + 6)


def test_the_m_step_agrees_with_scikit_image(figure):
    x, y, a, b, _ = efa.equal_area_ellipses(efa.monomials(pixel_centres(figure)).sum(0, keepdims=True))[0]
    (region,) = measure.regionprops(figure.astype(int))
    assert (y - 0.5, x - 0.5) == pytest.approx(region.centroid)
    assert a / b == pytest.approx(region.axis_major_length / region.axis_minor_length, rel=1e-3)
    assert math.pi * a * b == pytest.approx(region.area)


@pytest.mark.parametrize("scale", [1, 8])
def test_two_painted_ellipses_are_recovered(scale):
    truth = np.array([(50, 40, 35, 15, 0.5), (140, 60, 25, 8, -1.0)]) * (scale, scale, scale, scale, 1)
    fit = efa.fit_ellipses(painted(truth, (100 * scale, 200 * scale)), efa.AIC_PENALTY)
    assert fit.ellipses[:, :4] == pytest.approx(truth[:, :4], abs=0.5 * scale)
    assert fit.ellipses[:, 4] == pytest.approx(truth[:, 4], abs=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_fits_keep_the_area_and_report_their_true_coverage(seed):
    rng = np.random.default_rng(seed)
    mask = painted(rng.uniform((60, 60, 30, 5, 0), (240, 240, 90, 25, 3), (2 * seed + 1, 5)), (300, 300))
    fit = efa.fit_ellipses(mask)
    assert 1 <= len(fit.ellipses) <= 12
    assert math.pi * (fit.ellipses[:, 2] * fit.ellipses[:, 3]).sum() == pytest.approx(mask.sum(), rel=0.03)
    assert fit.coverage == pytest.approx(painted(fit.ellipses, mask.shape)[mask].mean(), abs=0.02)


def test_a_stout_body_does_not_keep_its_legs_from_getting_ellipses():
    mask = np.zeros((200, 80), bool)
    mask[:25, 28:52] = mask[25:130] = mask[130:, 5:25] = mask[130:, 55:75] = True
    fit = efa.fit_ellipses(mask)
    assert (fit.ellipses[:, 1] > 140).sum() >= 2 and fit.coverage > 0.88


@pytest.mark.parametrize("mask", [np.ones((1, 1)), np.ones((1, 50)), np.ones((9000, 1)), np.eye(40), np.ones((2, 2))])
def test_a_mask_one_pixel_wide_gets_finite_results(mask):
    fit = efa.fit_ellipses(mask)
    assert len(fit.ellipses) >= 1 and np.isfinite(fit.ellipses).all() and fit.coverage > 0.7
    assert np.isfinite(key_points_from_ellipses(fit.ellipses)).all()
    assert trace_outline(mask).boundary_points.shape == (32, 2)


def test_an_empty_mask_has_no_ellipses():
    fit = efa.fit_ellipses(np.zeros((30, 30), bool))
    assert (fit.ellipses.shape, fit.coverage, fit.complexity) == ((0, 5), 0, 1)
    assert np.isnan(key_points_from_ellipses(fit.ellipses)).all()


def test_a_figures_key_points_are_named(figure):
    points = dict(zip(KEY_POINT_NAMES, key_points_from_ellipses(efa.fit_ellipses(figure).ellipses), strict=True))
    drawn = {"nose": (60, 22), "left_wrist": (91, 70), "right_wrist": (29, 70), "left_ankle": (78, 144)}
    for name, place in drawn.items():
        assert math.dist(points[name], place) < 8, name


def test_mirroring_swaps_left_and_right():
    swapped = [name.replace("left", "?").replace("right", "left").replace("?", "right") for name in KEY_POINT_NAMES]
    assert [KEY_POINT_NAMES[index] for index in MIRRORED] == swapped


def test_key_point_accuracy_counts_labelled_points_only():
    truth = np.array([[0, 0], [0, 0], [0, 0], [0, 0], [np.nan, np.nan]])
    assert key_point_accuracy(np.array([[0, 12], [9, 9], [np.nan, np.nan], [3, 4], [0, 0]]), truth) == 50


def test_ellipses_cover_real_silhouettes(datasets):
    masks = [cv2.imread(str(path), 0) > 127 for path in sorted(datasets.glob("pami09/*/silh/*.png"))[::12]]
    if not masks:
        pytest.skip("pami09 is absent")
    assert np.mean([efa.fit_ellipses(mask).coverage for mask in masks]) >= 0.9
