"""Decoding a JPEG, and telling damage from the harmless oddities that many cameras write.

libjpeg meets both with a mere warning, and paints what is missing grey. OpenCV and Pillow hide those warnings, but
simplejpeg raises the first.
"""

import re
from contextlib import suppress

import cv2
import numpy as np
import simplejpeg

_END_MARKER = b"\xff\xd9"
_SCAN_MARKER = b"\xff\xda"
_PROGRESSIVE_MARKER = b"\xff\xc2"
_DAMAGED = "the file is cut short or damaged"
# libjpeg's words for a header that bends the rules, and simplejpeg's for a rare kind of JPEG that it does not read.
_ODDITY = re.compile("SOS parameters|JFIF|Adobe|ICC|subsampling|color ?space|color conversion", re.IGNORECASE)
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes")
# Some cameras leave a few bytes over. Many more mean that a damaged stretch has passed for the rest of the picture.
_MAX_LEFT_OVER_BYTES = 64
# The picture's own data may end in zeros, so this many stay when padding is taken off.
_KEPT_ZEROS = 32


def decode_jpeg(data: bytes) -> np.ndarray:
    """Decode a JPEG without holding the interpreter lock, so that threads help.

    Args:
        data: the whole file.

    Returns:
        Its stored pixels, (H, W, 3) uint8 BGR.

    Raises:
        ValueError: if a part of the picture is missing or damaged.
    """
    with suppress(ValueError):
        return simplejpeg.decode_jpeg(data, colorspace="BGR")

    # A whole picture may lack its end marker, or be padded with zeros before or after that.
    has_end = data.rfind(_END_MARKER) > data.rfind(_SCAN_MARKER)
    body = data[: data.rfind(_END_MARKER)] if has_end else data
    if _PROGRESSIVE_MARKER in body and body.endswith(bytes(_KEPT_ZEROS)):
        # A few zeros pass for the end of one scan, and nothing tells that more scans should follow.
        raise ValueError(_DAMAGED)
    mended = body[: len(body.rstrip(b"\0")) + _KEPT_ZEROS] + _END_MARKER
    try:
        return simplejpeg.decode_jpeg(mended, colorspace="BGR")
    except ValueError as error:
        warning = str(error)

    left_over = _LEFT_OVER.search(warning)
    has_stray_bytes = left_over is not None and int(left_over[1]) <= _MAX_LEFT_OVER_BYTES
    photo = None
    if has_stray_bytes and warning.endswith("0xd9"):  # They lie before the end marker, so every pixel was decoded.
        photo = simplejpeg.decode_jpeg(mended, colorspace="BGR", strict=False)
    elif has_end and (has_stray_bytes or _ODDITY.search(warning)):
        # An oddity hides any later warning, so only the end marker vouches for the rest.
        photo = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if photo is None:
        raise ValueError(_DAMAGED)
    return photo
