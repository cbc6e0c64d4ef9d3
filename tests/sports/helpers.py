"""What the sports tests share, other than fixtures."""

import numpy as np
from skimage import draw

TWO_SPORTS = {"Lawn Bowls": ("lawn_bowls", range(8)), "water-polo": ("water_polo", range(8))}
"""For `make_folder`: eight photos each of two sports whose fields differ in colour."""


def ellipse_mask(ellipses, shape):
    """Paint (x, y, a, b, angle) ellipses with scikit-image, whose pixel centres lie half a pixel from ours."""
    mask = np.zeros(shape, bool)
    for x, y, a, b, angle in ellipses:
        mask[draw.ellipse(y - 0.5, x - 0.5, b, a, shape, -angle)] = True
    return mask


def iou(first, second):
    return (first & second).sum() / (first | second).sum()
