"""Segmenting a detected object: k-means, fuzzy c-means, then a random forest (sections 3.3 and 3.5.1)."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier

from ..shapes.outline import pixel_centres
from ..shapes.window import Window
from .silhouette import main_pieces
from .texture import region_means

SIDE = 48
GRID = 7
"""Clustering starts from a grid of 7 x 7 centres."""
COMPACTNESS = 2.5
"""The Lab distance that one pixel of distance counts for."""


def k_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The centres that Lloyd's algorithm reaches from the clusters in `labels`."""
    stop = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 5, 0.5)
    start = labels.astype(np.int32).reshape(-1, 1)
    return cv2.kmeans(points.astype(np.float32), int(start.max()) + 1, start, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2]


def fuzzy_memberships(points: np.ndarray, centres: np.ndarray, fuzziness: float) -> np.ndarray:
    """(N, C): u_ic = 1 / sum_k (d_ic / d_ik) ^ (2 / (m - 1))."""
    closeness = (1 / (cdist(points, centres, "sqeuclidean") + 1e-6)) ** (1 / (fuzziness - 1))
    return closeness / closeness.sum(1, keepdims=True)


def fuzzy_c_means(points: np.ndarray, centres: np.ndarray, fuzziness: float = 1.5, rounds: int = 2) -> np.ndarray:
    """Each point's (N, C) memberships, after the centres have moved to the means weighted by u ^ m."""
    for _ in range(rounds):
        weights = fuzzy_memberships(points, centres, fuzziness) ** fuzziness
        centres = weights.T @ points / weights.sum(0)[:, None]
    return fuzzy_memberships(points, centres, fuzziness)


def superpixels(lab: np.ndarray) -> np.ndarray:
    """(H, W) labels from 0: clusters in colour and place."""
    places = pixel_centres(np.ones(lab.shape[:2]))
    points = np.hstack([lab.reshape(-1, 3), COMPACTNESS * places])
    cells = (places * GRID / lab.shape[1::-1]).astype(int) @ (1, GRID)
    owners = fuzzy_c_means(points, k_means(points, cells)).argmax(1)
    return np.unique(owners, return_inverse=True)[1].reshape(lab.shape[:2])


def segment_object(photo: np.ndarray, box: ArrayLike) -> tuple[np.ndarray, np.ndarray, Window]:
    """The object's mask, the superpixels, and the window that both are in.

    The forest is grown on this photo: superpixels in the middle of the box are its examples of the
    object, and those outside the box of the background. It then decides the box's rim and corners.
    """
    window = Window.around(box, 0.5, SIDE)
    lab = cv2.cvtColor(window.cut(photo).astype(np.float32) / 255, cv2.COLOR_BGR2Lab)
    labels, inside = superpixels(lab), window.covers(box)
    middle = window.covers(Window.around(box, -0.4, SIDE).box)
    edges = np.abs(cv2.Laplacian(lab[..., 0], -1))
    *looks, in_middle, in_box = region_means(labels, np.dstack([lab, edges, middle, inside]).transpose(2, 0, 1))
    features, is_object = np.transpose(looks), in_middle > 0.4
    examples = is_object | (in_box < 0.6)
    mask = np.zeros_like(inside)
    if len(set(is_object[examples])) == 2:
        forest = RandomForestClassifier(8, min_samples_leaf=2, class_weight="balanced", random_state=0)
        chances = forest.fit(features[examples], is_object[examples]).predict_proba(features)[:, 1]
        mask = main_pieces((chances > 0.5)[labels] & inside)
    return mask if mask.any() else inside, labels, window
