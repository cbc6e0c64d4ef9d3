"""COCO's 17 body key points, which both recipes give, and their accuracy (Eq. 15)."""

import numpy as np
from detectron2.data.datasets.builtin_meta import COCO_PERSON_KEYPOINT_NAMES

KEY_POINT_NAMES: tuple[str, ...] = COCO_PERSON_KEYPOINT_NAMES
"""The nose, then the left and right eye, ear, shoulder, elbow, wrist, hip, knee and ankle."""
NUM_KEY_POINTS = len(KEY_POINT_NAMES)
MIRRORED = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]
"""The key point that each becomes in a mirror."""


def key_point_accuracy(predicted: np.ndarray, truth: np.ndarray, threshold: float = 12) -> float:
    """Score key points as in the paper's Eq. 15.

    Args:
        predicted: (..., 2) x and y. A NaN counts as wrong.
        truth: the labels, of the same shape. A NaN marks a point that is not labelled, and is not counted.
        threshold: the greatest distance, in pixels, at which a point is right.

    Returns:
        The percentage of the labelled points that are right.
    """
    is_labelled = ~np.isnan(truth[..., 0])
    distances = np.linalg.norm(predicted - truth, axis=-1)
    return 100 * float(np.mean(distances[is_labelled] <= threshold))
