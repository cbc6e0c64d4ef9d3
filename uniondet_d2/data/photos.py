"""Finding and reading photos."""

import os
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..errors import UserError, first_few
from ..outputs import StrPath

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
}
# These cannot be read, but a phone's photos must be reported rather than passed over in silence.
_UNREADABLE_SUFFIXES = (".heic", ".heif", ".avif")

PHOTO_SUFFIXES = frozenset(_UNREADABLE_SUFFIXES).union(*_SUFFIXES_BY_FORMAT.values())
"""The suffixes, in lower case, of the files in a folder that are taken for photos."""

# The codes that `cv2.flip` takes.
_FLIP_LEFT_RIGHT = 1
_FLIP_UP_DOWN = 0
_FLIP_BOTH = -1


class _UprightSteps(NamedTuple):
    """How to turn a photo's stored pixels upright: first swap the axes, and then flip."""

    transpose: bool = False
    flip: int | None = None


_AS_STORED = _UprightSteps()
# By the value of EXIF's orientation tag. 1 means that the photo is stored upright.
_STEPS_BY_ORIENTATION = {
    2: _UprightSteps(flip=_FLIP_LEFT_RIGHT),
    3: _UprightSteps(flip=_FLIP_BOTH),
    4: _UprightSteps(flip=_FLIP_UP_DOWN),
    5: _UprightSteps(transpose=True),
    6: _UprightSteps(transpose=True, flip=_FLIP_LEFT_RIGHT),
    7: _UprightSteps(transpose=True, flip=_FLIP_BOTH),
    8: _UprightSteps(transpose=True, flip=_FLIP_UP_DOWN),
}


def read_photo(path: StrPath, *, ignore_exif: bool = False) -> np.ndarray:
    """Read a photo as the model takes it.

    Grey, palette, CMYK and 16-bit pixels are converted, and transparency shows white.

    Args:
        path: a JPEG, PNG, WebP, TIFF, BMP, GIF or PPM file. Its content tells the format, not its suffix.
        ignore_exif: whether to leave the pixels as they are stored, instead of turning them upright. A TIFF is
            always turned upright.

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
        steps = _AS_STORED if ignore_exif else _upright_steps(image)
        is_jpeg = image.format in ("JPEG", "MPO")  # MPO is a JPEG with more pictures after the first.
        photo = _decode_with_opencv(path) if is_jpeg else _decode_with_pillow(image)
    if steps.transpose:
        photo = cv2.transpose(photo)
    if steps.flip is not None:
        photo = cv2.flip(photo, steps.flip)
    return photo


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
        if not ignore_exif and _upright_steps(image).transpose:
            return image.width, image.height
        return image.height, image.width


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


def find_photos(inputs: Iterable[StrPath]) -> list[Path]:
    """List the photos that a user means by some files and folders.

    Args:
        inputs: files, which are taken whatever their suffix, and folders, which are searched as `find_files` does.

    Returns:
        The photos, sorted, each once.

    Raises:
        UserError: if an input does not exist, or if there is no photo at all.
    """
    paths = [Path(path) for path in inputs]
    photos = {}  # By absolute path, since the inputs may overlap.
    for path in paths:
        for file in find_files(path, PHOTO_SUFFIXES):
            photos[os.path.abspath(file)] = file
    if not photos:
        raise UserError(f"no photos in {first_few(paths)}")
    return sorted(photos.values())


def find_files(path: Path, suffixes: Collection[str]) -> list[Path]:
    """List the files in and below a folder. Links are followed, and hidden files and folders are left out.

    Args:
        path: a folder, or a file.
        suffixes: those of the files to list, in lower case and with the dot.

    Returns:
        The files, in the order of their names within each folder. If `path` is a file, just that, whatever its suffix.

    Raises:
        UserError: if `path` does not exist.
    """
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    return list(_walk(path, suffixes, frozenset()))


def _walk(folder: Path, suffixes: Collection[str], ancestors: frozenset[Path]) -> Iterator[Path]:
    """Yield the files for `find_files`. `ancestors` are the resolved folders that the search came through."""
    resolved = folder.resolve()
    if resolved in ancestors:  # A link that leads back up would be followed without end.
        return
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    entries.sort(key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir():
            yield from _walk(folder / entry.name, suffixes, ancestors | {resolved})
        elif os.path.splitext(entry.name)[1].lower() in suffixes:
            yield folder / entry.name


@contextmanager
def _open_photo(path: StrPath) -> Iterator[Image.Image]:
    """Read a photo's header. Whatever is wrong with the file, now or while the block decodes it, is a `UserError`."""
    try:
        with Image.open(path, formats=tuple(_SUFFIXES_BY_FORMAT)) as image:
            check_pixel_count(path, image.height, image.width)
            yield image
    except UserError:  # It is also a ValueError, and must not be worded again below.
        raise
    except Image.DecompressionBombError:
        raise _too_large_error(path) from None
    except UnidentifiedImageError:
        formats = ", ".join(_SUFFIXES_BY_FORMAT)
        raise UserError(f"{path} is not a readable photo; the known formats are {formats}") from None
    except (OSError, SyntaxError, ValueError, EOFError, cv2.error) as error:
        one_line = " ".join(str(error).split())
        # The system's own words, where there are any, do not repeat the path.
        cause = getattr(error, "strerror", None) or one_line
        raise UserError(f"{path} is not a readable photo: {cause}") from None


def _too_large_error(name: object) -> UserError:
    return UserError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down")


def _upright_steps(image: Image.Image) -> _UprightSteps:
    """What the photo's EXIF orientation asks for."""
    if image.format == "TIFF":  # Pillow always applies a TIFF's orientation itself.
        return _AS_STORED
    try:
        # The base class's method is called because PNG's own would decode the whole file.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):  # The pixels can be read even if the metadata is damaged.
        return _AS_STORED
    return _STEPS_BY_ORIENTATION.get(orientation, _AS_STORED)


def _decode_with_opencv(path: StrPath) -> np.ndarray:
    """A JPEG's stored pixels. OpenCV decodes straight to BGR without the interpreter lock, so threads help."""
    photo = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if photo is None:
        raise ValueError("the file is cut short or damaged")
    return photo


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
