"""The medial axis, its complexity and its inscribed circles (sections 3.4 and 3.6.1).

The formulas are those of Panagiotakis and Argyros, "Parameter-free modelling of 2D shapes with
ellipses" (2016), whose method the paper's Algorithm 1 restates.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import entr
from skimage.morphology import disk, skeletonize

from .masks import pixel_centres

MAX_CLOSING_RADIUS = 3
"""In pixels: the largest disk with which a mask is closed before it is thinned."""
NUM_RADIUS_BINS = 16
"""The paper's "16-bit histogram"."""
MIN_CIRCLE_SHARE = 0.03
"""An inscribed circle's radius is at least this share of the largest one, plus a pixel."""


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The medial axis of a mask, as a list of its N pixels.

    Attributes:
        points: (N, 2) x and y.
        radii: (N,) each point's distance to the background.
        branches: (N,) the branch of each point, numbered from 0; -1 at junctions.
        tips: (N,) bool: whether the point is the free end of a branch.
    """

    points: np.ndarray
    radii: np.ndarray
    branches: np.ndarray
    tips: np.ndarray


def medial_axis(mask: np.ndarray) -> Skeleton:
    """Thin a mask to its skeleton, and cut that into branches.

    The mask is closed a little first, which keeps nicks in its outline from growing branches.

    Args:
        mask: (H, W); any value but zero counts as set.

    Returns:
        The skeleton in the mask's coordinates. That of an empty mask has no points.
    """
    # The border leaves room for the closing, and puts background beyond the picture's edge.
    border = MAX_CLOSING_RADIUS + 1
    shape = np.pad(mask != 0, border).astype(np.uint8)
    if shape.any():
        mean_radius = _distance_to_background(shape)[skeletonize(shape)].mean()
        closing_radius = min(MAX_CLOSING_RADIUS, math.ceil(mean_radius / 2))
        shape = cv2.morphologyEx(shape, cv2.MORPH_CLOSE, disk(closing_radius))
    axis = skeletonize(shape)

    # A tip has one neighbour on the axis, and a junction three or more. Without junctions, the branches fall apart.
    neighbours = cv2.boxFilter(axis.astype(np.uint8), -1, (3, 3), normalize=False)[axis] - 1
    without_junctions = np.zeros_like(shape)
    without_junctions[axis] = neighbours <= 2
    _, components = cv2.connectedComponents(without_junctions)
    return Skeleton(
        points=pixel_centres(axis) - border,
        radii=_distance_to_background(shape)[axis],
        branches=components[axis] - 1,
        tips=neighbours <= 1,
    )


def shape_complexity(skeleton: Skeleton) -> float:
    """Measure how much information a shape holds: C = max(1, -sum_ij p_ij log2 p_ij + log2 |S|).

    Here p_ij is the share of branch i's radii that fall in bin j, and |S| is the number of points.

    Args:
        skeleton: the shape's medial axis.

    Returns:
        C, in bits. It grows with the number of branches, and with how much their thickness varies.
    """
    if not len(skeleton.radii):
        return 1.0
    # Junctions, whose branch is -1, fall outside these edges and are not counted.
    branch_edges = np.arange(skeleton.branches.max() + 2)
    radius_edges = np.histogram_bin_edges(skeleton.radii, NUM_RADIUS_BINS)
    counts = np.histogram2d(skeleton.branches + 0.5, skeleton.radii, [branch_edges, radius_edges])[0]
    shares = counts / counts.sum(1, keepdims=True)
    entropy = entr(shares).sum() / math.log(2)
    return max(1.0, float(entropy) + math.log2(len(skeleton.radii)))


def inscribed_circles(skeleton: Skeleton) -> np.ndarray:
    """Choose, greedily, the largest circles on the medial axis that do not overlap.

    A circle at a tip may overlap a larger one, as long as its centre lies outside it.

    Args:
        skeleton: the shape's medial axis.

    Returns:
        (N, 3) x, y and radius, largest first.
    """
    points = skeleton.points
    radii = skeleton.radii
    largest_radius = radii.max(initial=0)
    # However thin the shape is, its largest circle is available.
    available = radii >= min(MIN_CIRCLE_SHARE * largest_radius + 1, largest_radius)
    clearances = np.where(skeleton.tips, 0, radii)
    kept = []
    while available.any():
        largest = int(np.argmax(radii * available))
        kept.append(largest)
        distances = np.linalg.norm(points - points[largest], axis=1)
        available &= distances > clearances + radii[largest]
    return np.column_stack([points[kept], radii[kept]])


def _distance_to_background(shape: np.ndarray) -> np.ndarray:
    distances = cv2.distanceTransform(shape, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last digits vary from call to call, which would break ties between circles at random. A squared
    # distance between pixels is a whole number, so rounding it gives the exact value.
    return np.sqrt(np.round(distances**2))
