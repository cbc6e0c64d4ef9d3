import math

import cv2
import numpy as np
import pytest

from tests.sports.helpers import ellipse_mask
from uniondet_d2.sports import fit_ellipses
from uniondet_d2.sports.paper.key_points import key_points_from_ellipses
from uniondet_d2.sports.shapes.ellipse_fit import AIC_PENALTY, information_criterion
from uniondet_d2.sports.shapes.outline import trace_outline


def test_information_criterion_by_hand():
    assert information_criterion(20, 0.9, 3) == pytest.approx(20 * math.log(0.1) + 6)
    assert information_criterion(20, 1.0, 3) == pytest.approx(20 * math.log(0.01) + 6)


@pytest.mark.parametrize("scale", [1, 8])
def test_two_painted_ellipses_are_recovered(scale):
    truth = np.array([(50, 40, 35, 15, 0.5), (140, 60, 25, 8, -1.0)]) * (scale, scale, scale, scale, 1)
    fit = fit_ellipses(ellipse_mask(truth, (100 * scale, 200 * scale)), AIC_PENALTY)
    assert fit.ellipses[:, :4] == pytest.approx(truth[:, :4], abs=0.5 * scale)
    assert fit.ellipses[:, 4] == pytest.approx(truth[:, 4], abs=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_fits_keep_the_area_and_report_their_true_coverage(seed):
    rng = np.random.default_rng(seed)
    mask = ellipse_mask(rng.uniform((60, 60, 30, 5, 0), (240, 240, 90, 25, 3), (2 * seed + 1, 5)), (300, 300))
    fit = fit_ellipses(mask)
    assert 1 <= len(fit.ellipses) <= 12
    assert math.pi * (fit.ellipses[:, 2] * fit.ellipses[:, 3]).sum() == pytest.approx(mask.sum(), rel=0.03)
    assert fit.coverage == pytest.approx(ellipse_mask(fit.ellipses, mask.shape)[mask].mean(), abs=0.02)


def test_a_stout_body_does_not_keep_its_legs_from_getting_ellipses():
    mask = np.zeros((200, 80), bool)
    mask[:25, 28:52] = mask[25:130] = mask[130:, 5:25] = mask[130:, 55:75] = True
    fit = fit_ellipses(mask)
    assert (fit.ellipses[:, 1] > 140).sum() >= 2 and fit.coverage > 0.88


@pytest.mark.parametrize("mask", [np.ones((1, 1)), np.ones((1, 50)), np.ones((9000, 1)), np.eye(40), np.ones((2, 2))])
def test_a_mask_one_pixel_wide_gets_finite_results(mask):
    fit = fit_ellipses(mask)
    assert len(fit.ellipses) >= 1 and np.isfinite(fit.ellipses).all() and fit.coverage > 0.7
    assert np.isfinite(key_points_from_ellipses(fit.ellipses)).all()
    assert trace_outline(mask).boundary_points.shape == (32, 2)


def test_an_empty_mask_has_no_ellipses():
    fit = fit_ellipses(np.zeros((30, 30), bool))
    assert (fit.ellipses.shape, fit.coverage, fit.complexity) == ((0, 5), 0, 1)
    assert np.isnan(key_points_from_ellipses(fit.ellipses)).all()


def test_ellipses_cover_real_silhouettes(datasets):
    masks = [cv2.imread(str(path), 0) > 127 for path in sorted(datasets.glob("pami09/*/silh/*.png"))[::12]]
    if not masks:
        pytest.skip("pami09 is absent")
    assert np.mean([fit_ellipses(mask).coverage for mask in masks]) >= 0.9
