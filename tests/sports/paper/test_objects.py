import cv2
import numpy as np
import pytest
from sklearn.cluster import KMeans

from tests.sports.helpers import iou
from uniondet_d2.sports.paper.objects import fuzzy_memberships, k_means, segment_object


def test_k_means_agrees_with_scikit_learn():
    points = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0, 0], [20, 0], [0, 20]], 30, axis=0)
    labels = np.repeat([0, 1, 2], [40, 25, 25])
    expected = KMeans(3, init=points[::30], n_init=1).fit(points).cluster_centers_
    assert k_means(points, labels) == pytest.approx(expected, abs=1e-4)


def test_fuzzy_memberships_by_hand():
    memberships = fuzzy_memberships(np.array([[1.0], [0.0]]), np.array([[0.0], [3.0]]), fuzziness=2)
    assert memberships == pytest.approx(np.array([[0.8, 0.2], [1, 0]]), abs=1e-5)


def test_a_ball_is_cut_out_of_its_box():
    ball = cv2.circle(np.zeros((100, 100), np.uint8), (50, 50), 20, 1, -1) > 0
    noise = np.random.default_rng(0).integers(0, 9, (100, 100, 3))
    photo = np.where(ball[..., None], (0, 220, 240), (40, 140, 40)) + noise
    mask, _, window = segment_object(photo.astype(np.uint8), [30, 30, 71, 71])
    assert iou(window.paste(mask * np.uint8(255), ball.shape) > 127, ball) > 0.9  # The box itself has 0.75.
