"""Named body key points read off the ellipses (section 3.6).

The paper does not say how an ellipse gets its name. Here the head is found first. The line from it to the centroid
is the spine, along which a template of a standing figure is laid. The template's hands, feet, elbows and knees then
move to nearby ends of ellipses.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ..body.key_points import NUM_KEY_POINTS
from ..shapes.ellipses import monomials, squared_distances

# The template faces the camera. Its points are (toward its left, toward its feet) from the face, in spine lengths.
_NOSE = (0.0, 0.05)
_LEFT_SIDE = [
    (0.04, 0.0),  # Eye.
    (0.10, 0.02),  # Ear.
    (0.24, 0.32),  # Shoulder.
    (0.33, 0.70),  # Elbow.
    (0.28, 0.90),  # Wrist.
    (0.15, 1.15),  # Hip.
    (0.17, 1.6),  # Knee.
    (0.17, 2.1),  # Ankle.
]
_TEMPLATE = np.array([_NOSE, *((side * x, y) for x, y in _LEFT_SIDE for side in (1, -1))])

# The key points along the left arm, the right arm, the left leg and the right leg.
_SHOULDERS_AND_HIPS = np.array([5, 6, 11, 12])
_ELBOWS_AND_KNEES = np.array([7, 8, 13, 14])
_WRISTS_AND_ANKLES = np.array([9, 10, 15, 16])

OFF_CENTRE_COST = 0.5
"""In choosing the head, a pixel sideways from the centroid counts as much as this many pixels lower down."""
MAX_FACE_DEPTH = 0.2
"""The face lies at most this share of the way down from the top of the head to the centroid."""
MAX_JOINT_SHIFT = 0.2
"""In spine lengths: how far an elbow or a knee may move to reach the end of an ellipse."""


def key_points_from_ellipses(ellipses: np.ndarray) -> np.ndarray:
    """Estimate the key points of a roughly upright body from the ellipses that cover it.

    Args:
        ellipses: (K, 5) from `fit_ellipses`.

    Returns:
        (17, 2) x and y in the order of `KEY_POINT_NAMES`. All are NaN if there is no ellipse.
    """
    if not len(ellipses):
        return np.full((NUM_KEY_POINTS, 2), np.nan)
    centroid = np.average(ellipses[:, :2], axis=0, weights=ellipses[:, 2] * ellipses[:, 3])
    # Each end of an ellipse is taken as a disk as thick as the ellipse, which just reaches its tip.
    ends = _ellipse_ends(ellipses, beyond=-1)
    end_radii = np.tile(ellipses[:, 3], 2)

    head, face = _find_head(ends, end_radii, centroid)
    spine = centroid - face
    spine_length = np.linalg.norm(spine)
    toward_left = (spine[1], -spine[0])
    points = face + _TEMPLATE @ np.array([toward_left, spine])

    # A hand or a foot is an end, other than the head, that leads into no other ellipse.
    past_ends = _ellipse_ends(ellipses, beyond=1)
    is_free = (squared_distances(monomials(past_ends), ellipses) > 1).all(1)
    is_free[head] = False
    free_ends = ends[is_free]
    distances = cdist(points[_WRISTS_AND_ANKLES], free_ends)
    limbs, matches = linear_sum_assignment(distances)
    is_near = distances[limbs, matches] < spine_length
    points[_WRISTS_AND_ANKLES[limbs[is_near]]] = free_ends[matches[is_near]]

    # An elbow or a knee lies midway along its limb, unless an ellipse ends near there.
    midpoints = (points[_SHOULDERS_AND_HIPS] + points[_WRISTS_AND_ANKLES]) / 2
    distances = cdist(midpoints, ends)
    is_near = distances.min(1, keepdims=True) < MAX_JOINT_SHIFT * spine_length
    points[_ELBOWS_AND_KNEES] = np.where(is_near, ends[distances.argmin(1)], midpoints)
    return points


def _ellipse_ends(ellipses: np.ndarray, beyond: float) -> np.ndarray:
    """Return (2K, 2) points on the long axes, `beyond` short semi-axes past each tip."""
    _, _, a, b, angle = ellipses.T
    directions = np.column_stack([np.cos(angle), np.sin(angle)])
    offsets = (a + beyond * b)[:, None] * directions
    return np.concatenate([ellipses[:, :2] + offsets, ellipses[:, :2] - offsets])


def _find_head(ends: np.ndarray, radii: np.ndarray, centroid: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the index of the end that is the head, and the (2,) position of the face."""
    tops = ends[:, 1] - radii
    # The head is high, near the body's midline, and thicker than a raised arm.
    costs = tops + OFF_CENTRE_COST * np.abs(ends[:, 0] - centroid[0]) - radii
    head = int(np.argmin(costs))
    # One ellipse may hold both head and trunk, and then the middle of its end is too low for the face.
    face_depth = min(radii[head], MAX_FACE_DEPTH * (centroid[1] - tops[head]))
    return head, np.array([ends[head, 0], tops[head] + face_depth])
