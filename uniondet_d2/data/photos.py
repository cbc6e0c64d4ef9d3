"""Reading photos."""

import cv2
import numpy as np

from ..errors import UserError
from ..files import StrPath


def read_photo(path: StrPath, *, ignore_exif: bool = False) -> np.ndarray:
    """The photo as (H, W, 3) uint8 BGR, upright unless `ignore_exif`."""
    flags = cv2.IMREAD_COLOR | (cv2.IMREAD_IGNORE_ORIENTATION if ignore_exif else 0)
    photo = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if photo is None:
        raise UserError(f"{path} is not a readable photo")
    return photo
