"""Small operations on masks and on maps of numbered regions."""

import cv2
import numpy as np

SPECK_RATIO = 20
"""A piece of a mask is a speck if the largest piece is more than this many times its area."""


def pixel_centres(mask: np.ndarray) -> np.ndarray:
    """List the pixels of a mask as points.

    Args:
        mask: (H, W); any value but zero counts as set.

    Returns:
        (N, 2) x and y of the centres of the set pixels, row by row.
    """
    return np.argwhere(mask)[:, ::-1] + 0.5


def remove_specks(mask: np.ndarray) -> np.ndarray:
    """Drop the tiny pieces of a mask.

    Keeping only the largest piece would not do, because an occluded body is in several pieces.

    Args:
        mask: (H, W) bool.

    Returns:
        (H, W) bool, without the connected pieces under a twentieth of the largest.
    """
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]  # Piece 0 is the background.
    is_kept = np.r_[False, areas >= areas.max(initial=0) / SPECK_RATIO]
    return is_kept[pieces]


def region_means(labels: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """Average each channel of a picture over each region.

    Args:
        labels: (H, W) the region of each pixel. Every number from 0 to N - 1 must occur.
        channels: (D, H, W) values to average.

    Returns:
        (D, N) means, with a column for each region.
    """
    regions = labels.ravel()
    sums = np.array([np.bincount(regions, channel.ravel()) for channel in channels])
    return sums / np.bincount(regions)
