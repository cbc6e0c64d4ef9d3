"""Named body key points read off the ellipses (section 3.6), and their accuracy (Eq. 15).

The paper does not say how an ellipse gets its name. Here the head is found first; it and the
centroid give the spine; and a standing figure laid along the spine claims the ends of the ellipses.
"""

import numpy as np
from detectron2.data.datasets.builtin_meta import COCO_PERSON_KEYPOINT_NAMES
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ..shapes.ellipses import monomials, squared_distances

KEY_POINT_NAMES: tuple[str, ...] = COCO_PERSON_KEYPOINT_NAMES
MIRRORED = [0, *(index + side for index in range(1, 17, 2) for side in (1, 0))]
"""The key point that each becomes in a mirror."""

# A figure facing the camera, as (toward its left, toward its feet), in head-to-centroid lengths.
_LEFT_SIDE = [
    (0.04, 0.0),
    (0.10, 0.02),
    (0.24, 0.32),
    (0.33, 0.70),
    (0.28, 0.90),
    (0.15, 1.15),
    (0.17, 1.6),
    (0.17, 2.1),
]
_FIGURE = np.array([(0.0, 0.05), *((side * x, y) for x, y in _LEFT_SIDE for side in (1, -1))])
_ROOTS, _MIDDLES, _EXTREMITIES = np.array([[5, 6, 11, 12], [7, 8, 13, 14], [9, 10, 15, 16]])
"""Shoulders and hips, elbows and knees, wrists and ankles."""


def ellipse_ends(ellipses: np.ndarray, beyond: float) -> np.ndarray:
    """(2K, 2) points on the long axes, `beyond` short semi-axes past each tip."""
    _, _, a, b, angle = ellipses.T
    reach = (a + beyond * b)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return np.concatenate([ellipses[:, :2] + reach, ellipses[:, :2] - reach])


def key_points_from_ellipses(ellipses: np.ndarray) -> np.ndarray:
    """(17, 2) in the order of `KEY_POINT_NAMES`; NaN when there is no ellipse."""
    if not len(ellipses):
        return np.full((len(KEY_POINT_NAMES), 2), np.nan)
    centroid = np.average(ellipses[:, :2], axis=0, weights=ellipses[:, 2] * ellipses[:, 3])
    ends, radii = ellipse_ends(ellipses, -1), np.tile(ellipses[:, 3], 2)
    tops = ends[:, 1] - radii
    # The head is high, near the body's midline, and thicker than a raised arm.
    head = np.argmin(tops + 0.5 * np.abs(ends[:, 0] - centroid[0]) - radii)
    face = np.array([ends[head, 0], tops[head] + min(radii[head], 0.2 * (centroid[1] - tops[head]))])
    spine = centroid - face
    points = face + _FIGURE @ np.array([(spine[1], -spine[0]), spine])
    length = np.linalg.norm(spine)

    # A hand or a foot is an end that leads into no other ellipse.
    loose = (squared_distances(monomials(ellipse_ends(ellipses, 1)), ellipses) > 1).all(1)
    tips = ends[loose & (np.arange(len(ends)) != head)]
    distances = cdist(points[_EXTREMITIES], tips)
    limbs, claimed = linear_sum_assignment(distances)
    near = distances[limbs, claimed] < length
    points[_EXTREMITIES[limbs[near]]] = tips[claimed[near]]
    midway = (points[_ROOTS] + points[_EXTREMITIES]) / 2
    distances = cdist(midway, ends)
    points[_MIDDLES] = np.where(distances.min(1, keepdims=True) < 0.2 * length, ends[distances.argmin(1)], midway)
    return points


def key_point_accuracy(found: np.ndarray, truth: np.ndarray, threshold: float = 12) -> float:
    """Eq. 15: the percentage of labelled (not NaN) points found within `threshold` pixels."""
    labelled = ~np.isnan(truth[..., 0])
    return 100 * float(np.mean(np.linalg.norm(found - truth, axis=-1)[labelled] <= threshold))
