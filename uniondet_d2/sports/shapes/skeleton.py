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

from .outline import pixel_centres

RADIUS_BINS = 16


@dataclass(frozen=True, eq=False)
class Skeleton:
    points: np.ndarray
    """(N, 2)"""
    radii: np.ndarray
    """(N,) distance to the background."""
    branches: np.ndarray
    """(N,) the branch of each point, from 0; -1 at junctions."""
    tips: np.ndarray
    """(N,) whether the point ends a branch."""


def medial_axis(mask: np.ndarray) -> Skeleton:
    """Of the mask after a small closing, which keeps nicks in the outline from growing branches."""
    border = 4  # Room for the closing, and background beyond the picture's edge.
    shape = np.pad(mask != 0, border).astype(np.uint8)
    if shape.any():
        closing = min(3, math.ceil(_depths(shape)[skeletonize(shape)].mean() / 2))
        shape = cv2.morphologyEx(shape, cv2.MORPH_CLOSE, disk(closing))
    axis = skeletonize(shape)
    neighbours = cv2.boxFilter(axis.astype(np.uint8), -1, (3, 3), normalize=False)[axis] - 1
    between_junctions = np.zeros_like(shape)
    between_junctions[axis] = neighbours <= 2
    branches = cv2.connectedComponents(between_junctions)[1][axis] - 1
    return Skeleton(pixel_centres(axis) - border, _depths(shape)[axis], branches, neighbours <= 1)


def _depths(shape: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(shape, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def shape_complexity(skeleton: Skeleton) -> float:
    """C = max(1, -sum_ij p_ij log2 p_ij + log2 |S|), p_i being the histogram of branch i's radii."""
    if not len(skeleton.radii):
        return 1.0
    edges = [np.arange(skeleton.branches.max() + 2), np.histogram_bin_edges(skeleton.radii, RADIUS_BINS)]
    counts = np.histogram2d(skeleton.branches + 0.5, skeleton.radii, edges)[0]
    entropy = entr(counts / counts.sum(1, keepdims=True)).sum() / math.log(2)
    return max(1.0, float(entropy) + math.log2(len(skeleton.radii)))


def inscribed_circles(skeleton: Skeleton) -> np.ndarray:
    """(N, 3) x, y and radius: the largest circles on the axis that keep clear of each other."""
    points, radii = skeleton.points, skeleton.radii
    free = radii >= min(0.03 * radii.max(initial=0) + 1, radii.max(initial=0))
    clearances = np.where(skeleton.tips, 0, radii)
    kept = []
    while free.any():
        largest = int(np.argmax(radii * free))
        kept.append(largest)
        free &= np.linalg.norm(points - points[largest], axis=1) > clearances + radii[largest]
    return np.column_stack([points[kept], radii[kept]])
