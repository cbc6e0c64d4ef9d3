"""Refusing an array that is not an 8-bit BGR photo, in `Predictor` and in detectron2's `DefaultPredictor` alike."""

import numpy as np

from ..data.photos import check_pixel_count
from ..errors import UserError

_EXPECTED = "a photo is an (H, W, 3) uint8 BGR array"


def check_photo(photo: object) -> np.ndarray:
    """Refuse what the model would misread. Floats from 0 to 1, for one, would look like a black photo.

    Args:
        photo: what a user passed.

    Returns:
        `photo` itself.

    Raises:
        UserError: unless it is an (H, W, 3) uint8 array that is neither empty nor too large.
    """
    if photo is None:
        raise UserError(f"{_EXPECTED}, not None, which is what cv2.imread gives for a file that it cannot read")
    if not isinstance(photo, np.ndarray):
        raise UserError(f"{_EXPECTED}, not {type(photo).__name__}")
    if photo.dtype != np.uint8 or photo.ndim != 3 or photo.shape[2] != 3 or not photo.size:
        raise UserError(f"{_EXPECTED}, not {photo.shape} {photo.dtype}")
    check_pixel_count("the photo", *photo.shape[:2])
    return photo
