"""The paper's silhouette: saliency and skin tone, merged, smoothed and thresholded (sections 3.1.1 and 3.1.2)."""

import cv2
import numpy as np
from scipy import ndimage
from skimage.morphology import disk

THRESHOLD = 30


def skin_mask(bgr: np.ndarray) -> np.ndarray:
    """Chai and Ngan's (1999) range: 133 <= Cr <= 173 and 77 <= Cb <= 127."""
    return cv2.inRange(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb), (0, 133, 77), (255, 173, 127)) > 0


def merge_silhouette(saliency: np.ndarray, skin: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The silhouette within `inside`, the player's box."""
    # Sand, clay and wood pass for skin. They give themselves away by going on outside the box.
    patches, count = ndimage.label(skin)
    own = np.r_[False, ndimage.mean(inside, patches, np.arange(1, count + 1)) > 0.9]
    merged = np.maximum(saliency, own[patches]) * inside * 255
    smooth = cv2.medianBlur(merged.astype(np.uint8), 5)
    joined = cv2.morphologyEx((smooth > THRESHOLD).astype(np.uint8), cv2.MORPH_CLOSE, disk(2))
    return main_pieces(ndimage.binary_fill_holes(joined) & inside)


def main_pieces(mask: np.ndarray) -> np.ndarray:
    """Without the specks under a twentieth of the largest piece. An occluded body is in several pieces."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    return np.r_[False, areas >= areas.max(initial=0) / 20][pieces]
