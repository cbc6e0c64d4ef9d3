"""Segmenting a detected object: k-means, fuzzy c-means, then a random forest (sections 3.3 and 3.5.1)."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier

from ..shapes.masks import pixel_centres, region_means, remove_specks
from ..shapes.window import Window

WINDOW_SIDE = 48
"""The pixels along the longer side of the window in which an object is segmented."""
WINDOW_MARGIN = 0.5
"""How much larger than the box that window is. The margin supplies the forest's examples of background."""

GRID_SIDE = 7
"""Clustering starts from a grid of 7 x 7 cells."""
COMPACTNESS = 2.5
"""The Lab distance that one pixel of distance counts for."""
K_MEANS_ROUNDS = 5
K_MEANS_TOLERANCE = 0.5
"""k-means stops early when no centre moves farther than this."""

CORE_MARGIN = -0.4
"""The box shrinks by this share to its core, which is taken to show the object."""
MIN_SHARE_IN_CORE = 0.4
"""A superpixel with more of its area than this in the core is an example of the object."""
MAX_SHARE_IN_BOX = 0.6
"""Any other superpixel with less of its area than this in the box is an example of the background."""
NUM_TREES = 8


def segment_object(photo: np.ndarray, box: ArrayLike) -> tuple[np.ndarray, np.ndarray, Window]:
    """Cut an object out of its box.

    The forest is grown on this photo: superpixels in the core of the box are its examples of the object, and those
    outside the box its examples of the background. It then decides the box's rim and corners.

    Args:
        photo: (H, W, 3) uint8 BGR.
        box: the object's XYXY box in the photo.

    Returns:
        The bool mask, the superpixel of each pixel, and the window that both are pictures of. If the object cannot
        be told from its surroundings, the mask is the whole box.
    """
    window = Window.around(box, WINDOW_MARGIN, WINDOW_SIDE)
    lab = cv2.cvtColor(window.cut(photo).astype(np.float32) / 255, cv2.COLOR_BGR2Lab)
    labels = superpixels(lab)
    in_box = window.box_mask(box)
    in_core = window.box_mask(Window.around(box, CORE_MARGIN, WINDOW_SIDE).box)
    edges = np.abs(cv2.Laplacian(lab[..., 0], -1))

    channels = np.dstack([lab, edges, in_core, in_box]).transpose(2, 0, 1)
    *appearance, share_in_core, share_in_box = region_means(labels, channels)
    features = np.transpose(appearance)
    is_object = share_in_core > MIN_SHARE_IN_CORE
    is_example = is_object | (share_in_box < MAX_SHARE_IN_BOX)

    targets = is_object[is_example]
    if targets.all() or not targets.any():  # The forest needs examples of both kinds.
        return in_box, labels, window
    forest = RandomForestClassifier(NUM_TREES, min_samples_leaf=2, class_weight="balanced", random_state=0)
    forest.fit(features[is_example], targets)
    probabilities = forest.predict_proba(features)[:, 1]
    mask = remove_specks((probabilities > 0.5)[labels] & in_box)
    if not mask.any():
        mask = in_box
    return mask, labels, window


def superpixels(lab: np.ndarray) -> np.ndarray:
    """Cluster a picture's pixels by colour and position.

    Args:
        lab: (H, W, 3) float Lab colours.

    Returns:
        (H, W) the cluster of each pixel, numbered from 0 without gaps.
    """
    height, width = lab.shape[:2]
    positions = pixel_centres(np.ones((height, width)))
    points = np.hstack([lab.reshape(-1, 3), COMPACTNESS * positions])
    column, row = (positions * GRID_SIDE / (width, height)).astype(int).T
    centres = k_means(points, row * GRID_SIDE + column)
    clusters = fuzzy_c_means(points, centres).argmax(1)
    _, renumbered = np.unique(clusters, return_inverse=True)
    return renumbered.reshape(height, width)


def k_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Run a few rounds of Lloyd's algorithm.

    Args:
        points: (N, D).
        labels: (N,) the cluster that each point starts in, from 0 to C - 1.

    Returns:
        (C, D) float32 centres.
    """
    criteria = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, K_MEANS_ROUNDS, K_MEANS_TOLERANCE)
    start = labels.astype(np.int32).reshape(-1, 1)
    num_clusters = int(start.max()) + 1
    _, _, centres = cv2.kmeans(
        points.astype(np.float32), num_clusters, start, criteria, attempts=1, flags=cv2.KMEANS_USE_INITIAL_LABELS
    )
    return centres


def fuzzy_c_means(points: np.ndarray, centres: np.ndarray, fuzziness: float = 1.5, rounds: int = 2) -> np.ndarray:
    """Refine clusters by moving each centre to the mean of all points, weighted by membership ^ m.

    Args:
        points: (N, D).
        centres: (C, D) to start from.
        fuzziness: m, above 1. Near 1, a point belongs to its nearest centre alone.
        rounds: how often the centres move.

    Returns:
        (N, C) the `fuzzy_memberships` for the final centres.
    """
    for _ in range(rounds):
        weights = fuzzy_memberships(points, centres, fuzziness) ** fuzziness
        centres = weights.T @ points / weights.sum(0)[:, None]
    return fuzzy_memberships(points, centres, fuzziness)


def fuzzy_memberships(points: np.ndarray, centres: np.ndarray, fuzziness: float) -> np.ndarray:
    """Share each point among the clusters: u_ic = 1 / sum_k (d_ic / d_ik) ^ (2 / (m - 1)).

    Args:
        points: (N, D).
        centres: (C, D). d_ic is the distance from point i to centre c.
        fuzziness: m, above 1.

    Returns:
        (N, C) memberships u. Each row sums to 1.
    """
    squared_distances = cdist(points, centres, "sqeuclidean") + 1e-6
    closeness = (1 / squared_distances) ** (1 / (fuzziness - 1))
    return closeness / closeness.sum(1, keepdims=True)
