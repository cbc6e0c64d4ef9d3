"""The paper's silhouette: saliency and skin tone, merged, smoothed and thresholded (sections 3.1.1 and 3.1.2)."""

import cv2
import numpy as np
from scipy import ndimage
from skimage.morphology import disk

from ..shapes.masks import remove_specks

# The paper gives no range for skin, so this is Chai and Ngan's (1999), as (Y, Cr, Cb).
SKIN_LOWER = (0, 133, 77)
SKIN_UPPER = (255, 173, 127)

MIN_SKIN_IN_BOX = 0.9
"""A patch of skin tone is the player's if more than this share of it lies in the player's box."""
THRESHOLD = 30
"""The paper's threshold on the merged map, out of 255."""
MEDIAN_FILTER_SIZE = 5
CLOSING_RADIUS = 2


def skin_mask(bgr: np.ndarray) -> np.ndarray:
    """Find the pixels that have the colour of skin.

    Args:
        bgr: (H, W, 3) uint8.

    Returns:
        (H, W) bool.
    """
    return cv2.inRange(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb), SKIN_LOWER, SKIN_UPPER) > 0


def merge_silhouette(saliency: np.ndarray, skin: np.ndarray, in_box: np.ndarray) -> np.ndarray:
    """Combine saliency and skin tone into a player's mask.

    Args:
        saliency: (H, W) in [0, 1], from `saliency_map`.
        skin: (H, W) bool, from `skin_mask`.
        in_box: (H, W) bool: the player's box.

    Returns:
        (H, W) bool, within the box, with its holes filled and its specks removed.
    """
    # Sand, clay and wood have the colour of skin too. Unlike the player's skin, they continue outside the box.
    patches, num_patches = ndimage.label(skin)
    shares_in_box = ndimage.mean(in_box, patches, np.arange(1, num_patches + 1))
    belongs_to_player = np.r_[False, shares_in_box > MIN_SKIN_IN_BOX]  # Patch 0 is all that is not skin.

    merged = np.maximum(saliency, belongs_to_player[patches]) * in_box * 255
    smoothed = cv2.medianBlur(merged.astype(np.uint8), MEDIAN_FILTER_SIZE)
    foreground = (smoothed > THRESHOLD).astype(np.uint8)
    closed = cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, disk(CLOSING_RADIUS))
    return remove_specks(ndimage.binary_fill_holes(closed) & in_box)
