"""EXIF's eight orientations: turning a photo's stored pixels upright, and moving boxes between the two."""

from typing import NamedTuple

import cv2
import numpy as np

AS_STORED = 1
"""The orientation of a photo whose pixels are stored upright."""


class _UprightSteps(NamedTuple):
    """How to turn stored pixels upright: first swap the axes, and then flip."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False


_STEPS = {
    AS_STORED: _UprightSteps(),
    2: _UprightSteps(flip_x=True),
    3: _UprightSteps(flip_x=True, flip_y=True),
    4: _UprightSteps(flip_y=True),
    5: _UprightSteps(transpose=True),
    6: _UprightSteps(transpose=True, flip_x=True),
    7: _UprightSteps(transpose=True, flip_x=True, flip_y=True),
    8: _UprightSteps(transpose=True, flip_y=True),
}
ORIENTATIONS = tuple(_STEPS)
# The two quarter turns undo each other. Every other orientation undoes itself.
_OPPOSITES = {6: 8, 8: 6}


def swaps_sides(orientation: int) -> bool:
    """Say whether an `orientation` makes the stored width the upright height."""
    return _STEPS[orientation].transpose


def opposite(orientation: int) -> int:
    """Return the orientation that leads from the upright photo back to the pixels stored with this `orientation`."""
    return _OPPOSITES.get(orientation, orientation)


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Return the upright photo for `pixels` (H, W, 3) that are stored with this `orientation`."""
    steps = _STEPS[orientation]
    if steps.transpose:
        pixels = cv2.transpose(pixels)
    if steps.flip_x:
        pixels = cv2.flip(pixels, 1)
    if steps.flip_y:
        pixels = cv2.flip(pixels, 0)
    return pixels


def turn_boxes(boxes: np.ndarray, size: tuple[int, int], orientation: int) -> tuple[np.ndarray, tuple[int, int]]:
    """Move boxes as `turn_upright` moves the pixels.

    Args:
        boxes: (K, 4) continuous XYXY. They are not changed.
        size: the photo's height and width before the turn.
        orientation: from 1 to 8.

    Returns:
        The boxes, and the height and width, after the turn.
    """
    steps = _STEPS[orientation]
    height, width = size[::-1] if steps.transpose else size
    turned = boxes[:, [1, 0, 3, 2]] if steps.transpose else boxes.copy()
    if steps.flip_x:
        turned[:, [0, 2]] = width - turned[:, [2, 0]]
    if steps.flip_y:
        turned[:, [1, 3]] = height - turned[:, [3, 1]]
    return turned, (height, width)
