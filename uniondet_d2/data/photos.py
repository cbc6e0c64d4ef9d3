"""Reading a photo, upright and in 8-bit BGR, whatever its format."""

import hashlib
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from ..errors import UserError
from ..outputs import StrPath
from ..progress import tell
from .jpeg import decode_jpeg
from .orientation import AS_STORED, ORIENTATIONS, swaps_sides, turn_upright

MAX_PIXELS = 150_000_000
"""The most pixels in a photo or a frame. A small file can claim a size that would fill the memory."""

# The formats that are read, by Pillow's names for them.
_SUFFIXES_BY_FORMAT = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm"),
    "HEIF": (".heic", ".heif", ".hif"),
    "AVIF": (".avif",),
}

PHOTO_SUFFIXES = frozenset().union(*_SUFFIXES_BY_FORMAT.values())
"""The usual suffixes of those formats, in lower case."""

# Cameras' raw files are built like a TIFF, and Pillow would take their small preview for the photo.
_RAW_SUFFIXES = (".3fr", ".arw", ".cr2", ".dcr", ".dng", ".erf", ".iiq", ".nef", ".nrw", ".pef", ".sr2", ".srw")
# The further pictures in these formats are only previews, depth maps and the like.
_FORMATS_WITH_A_MAIN_PICTURE = ("MPO", "HEIF")
# These decoders take zeros for pixels without complaint, but their encoders never end a file in so many.
_FORMATS_WITHOUT_CHECKS = ("WEBP", "HEIF", "AVIF")
_ZEROED_TAIL = bytes(512)
_DIGEST_LENGTH = 16  # Detections files and sports models store digests of this length.


def read_photo(path: StrPath, *, ignore_exif: bool = False) -> np.ndarray:
    """Read a photo as the model takes it.

    Grey, palette, CMYK and 16-bit pixels are converted, and transparency shows white.

    Args:
        path: a JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF or PPM file. Its content tells the format, not its suffix.
        ignore_exif: whether to leave the pixels as they are stored, instead of turning them upright. A TIFF or
            a HEIC is always turned upright.

    Returns:
        (H, W, 3) uint8 BGR pixels.

    Raises:
        UserError: if the file is missing, damaged, in another format or over `MAX_PIXELS`.

    Example:
        >>> Image.new("RGB", (640, 480), "red").save("red.png")
        >>> bgr = read_photo("red.png")
        >>> bgr.shape, bgr[0, 0].tolist()
        ((480, 640, 3), [0, 0, 255])
    """
    with _open_photo(path) as image:
        orientation = AS_STORED if ignore_exif else _orientation(image)
        if image.format in ("JPEG", "MPO"):  # MPO is a JPEG with more pictures after the first.
            photo = decode_jpeg(Path(path).read_bytes())
        else:
            _refuse_zeroed_tail(path, image)
            photo = _decode_with_pillow(image)
        if image.format not in _FORMATS_WITH_A_MAIN_PICTURE and getattr(image, "is_animated", False):
            tell(f"{path} holds several pictures, of which only the first is read")
    return turn_upright(photo, orientation)


def photo_size(path: StrPath, *, ignore_exif: bool = False) -> tuple[int, int]:
    """Find a photo's size from its header alone.

    Args:
        path: as for `read_photo`.
        ignore_exif: as for `read_photo`.

    Returns:
        The height and width of what `read_photo` gives.

    Raises:
        UserError: if the header cannot be read, or states more than `MAX_PIXELS`.
    """
    with _open_photo(path) as image:
        if not ignore_exif and swaps_sides(_orientation(image)):
            return image.width, image.height
        return image.height, image.width


def photo_orientation(path: StrPath) -> int:
    """Return the EXIF orientation, from 1 to 8, by which `read_photo` turns the photo at `path`."""
    with _open_photo(path) as image:
        return _orientation(image)


def photo_digest(path: StrPath) -> str:
    """Return what tells the photo at `path` from any other: the start of its file's SHA-256, in hexadecimal."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]


def is_photo(path: Path) -> bool:
    """Say whether the file at `path` is meant as a photo: by its suffix or, failing that, by its header."""
    if path.suffix.lower() in PHOTO_SUFFIXES:
        return True
    try:
        with _open_photo(path):
            return True
    except UserError:
        return False


def is_animation(path: Path) -> bool:
    """Say whether the file at `path` is a GIF or a PNG with several frames."""
    try:
        with _open_photo(path) as image:
            return image.format in ("GIF", "PNG") and getattr(image, "is_animated", False)
    except UserError:
        return False


def check_animation(path: Path) -> None:
    """Raise `UserError` unless each frame of the GIF or PNG at `path` can be decoded."""
    with _open_photo(path) as image:
        try:
            for frame in ImageSequence.Iterator(image):
                frame.load()
        except (OSError, SyntaxError, ValueError, IndexError, struct.error):
            raise UserError(f"{path} is cut short or damaged") from None


def check_pixel_count(name: object, height: int, width: int) -> None:
    """Refuse a photo or a video's frame that is too large, before it is decoded.

    Args:
        name: what to call it in the error, such as its path.
        height: in pixels.
        width: in pixels.

    Raises:
        UserError: if it has more than `MAX_PIXELS`.
    """
    if height * width > MAX_PIXELS:
        raise _too_large_error(name)


@contextmanager
def _open_photo(path: StrPath) -> Iterator[Image.Image]:
    """Read a photo's header. Whatever is wrong with the file, now or while the block decodes it, is a `UserError`."""
    _register_phone_formats()
    if os.path.exists(path) and not os.path.isfile(path):  # Opening a pipe would wait for ever.
        raise UserError(f"{path} is not a readable photo: it is a directory, a device or a pipe")
    try:
        with Image.open(path, formats=tuple(_SUFFIXES_BY_FORMAT)) as image:
            if image.format == "TIFF" and _is_raw(path, image):
                raise ValueError("it is a camera's raw file; export it as a JPEG")
            check_pixel_count(path, image.height, image.width)
            yield image
    except UserError:  # It is also a ValueError, and must not be worded again below.
        raise
    except Image.DecompressionBombError:
        raise _too_large_error(path) from None
    except UnidentifiedImageError:
        formats = ", ".join(_SUFFIXES_BY_FORMAT)
        raise UserError(f"{path} is not a readable photo; the known formats are {formats}") from None
    except (OSError, SyntaxError, ValueError, EOFError, IndexError, RuntimeError, struct.error, cv2.error) as error:
        one_line = " ".join(str(error).split())
        # The system's own words, where there are any, do not repeat the path.
        cause = getattr(error, "strerror", None) or one_line
        raise UserError(f"{path} is not a readable photo: {cause}") from None


@cache
def _register_phone_formats() -> None:
    """Teach Pillow HEIC and AVIF. This waits for the first photo, so that importing the package changes nothing."""
    import pillow_avif  # noqa: F401
    import pillow_heif

    pillow_heif.register_heif_opener()


def _is_raw(path: StrPath, tiff: Image.Image) -> bool:
    return Path(path).suffix.lower() in _RAW_SUFFIXES or ExifTags.Base.DNGVersion in tiff.getexif()


def _refuse_zeroed_tail(path: StrPath, image: Image.Image) -> None:
    """An interrupted copy or download can leave a file at its full length, with zeros for the part that is missing."""
    if image.format in _FORMATS_WITHOUT_CHECKS and Path(path).read_bytes().endswith(_ZEROED_TAIL):
        raise ValueError("the file is cut short or damaged")


def _too_large_error(name: object) -> UserError:
    return UserError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down")


def _orientation(image: Image.Image) -> int:
    """The photo's EXIF orientation."""
    if image.format == "TIFF":  # Pillow always applies a TIFF's orientation itself.
        return AS_STORED
    try:
        # The base class's method is called because PNG's own would decode the whole file.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):  # The pixels can be read even if the metadata is damaged.
        return AS_STORED
    return orientation if orientation in ORIENTATIONS else AS_STORED


def _decode_with_pillow(image: Image.Image) -> np.ndarray:
    """The pixels of any other format, as 8-bit BGR."""
    if image.mode == "F":
        raise ValueError("floating-point pixels have no set range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        # This is 16-bit grey, which Pillow's own conversion would clip instead of scaling it.
        high_bytes = np.asarray(image).clip(0, 2**16 - 1) >> 8
        image = Image.fromarray(high_bytes.astype(np.uint8))
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
