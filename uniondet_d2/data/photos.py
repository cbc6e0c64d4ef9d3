"""Finding and reading photos."""

import os
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..errors import UserError, first_few
from ..outputs import StrPath

MAX_PIXELS = 150_000_000

_FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm"),
}
# HEIF cannot be read, but a phone's photos must be reported rather than passed over in silence.
PHOTO_SUFFIXES = frozenset({".heic", ".heif", ".avif"}.union(*_FORMATS.values()))

# By EXIF orientation: whether to swap the axes, and then cv2.flip's code.
_UPRIGHT = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}
_AS_STORED = (False, None)


def read_photo(path: StrPath, *, ignore_exif: bool = False) -> np.ndarray:
    """The photo as (H, W, 3) uint8 BGR, upright unless `ignore_exif`. Transparency shows white."""
    with _open(path) as image:
        swap, flip = _AS_STORED if ignore_exif else _turn_upright(image)
        photo = _decode_jpeg(path) if image.format in ("JPEG", "MPO") else _decode(image)
    if swap:
        photo = cv2.transpose(photo)
    return photo if flip is None else cv2.flip(photo, flip)


def photo_size(path: StrPath, *, ignore_exif: bool = False) -> tuple[int, int]:
    """The (height, width) that `read_photo` gives, from the header alone."""
    with _open(path) as image:
        swap = not ignore_exif and _turn_upright(image)[0]
        return (image.width, image.height) if swap else (image.height, image.width)


def check_pixel_count(name: object, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise _too_large(name)


def find_photos(inputs: Iterable[StrPath]) -> list[Path]:
    """The files named and the photos in and below the folders named, sorted, each once."""
    paths = [Path(path) for path in inputs]
    photos = {os.path.abspath(file): file for path in paths for file in find_files(path, PHOTO_SUFFIXES)}
    if not photos:
        raise UserError(f"no photos in {first_few(paths)}")
    return sorted(photos.values())


def find_files(path: Path, suffixes: Collection[str]) -> list[Path]:
    """`path` itself if it is a file, else the files below it with these suffixes. Hidden ones are left out."""
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    return list(_walk(path, suffixes, frozenset())) if path.is_dir() else [path]


def _walk(folder: Path, suffixes: Collection[str], parents: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in parents:  # Links to folders are followed, but not in circles.
        return
    with os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if not entry.name.startswith(".")), key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir():
            yield from _walk(folder / entry.name, suffixes, parents | {real})
        elif os.path.splitext(entry.name)[1].lower() in suffixes:
            yield folder / entry.name


@contextmanager
def _open(path: StrPath) -> Iterator[Image.Image]:
    """The photo with its header read. Whatever is wrong with the file, now or in decoding, is a UserError."""
    try:
        with Image.open(path, formats=tuple(_FORMATS)) as image:
            check_pixel_count(path, image.height, image.width)
            yield image
    except UserError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except UnidentifiedImageError:
        raise UserError(f"{path} is not a readable photo; the known formats are {', '.join(_FORMATS)}") from None
    except (OSError, SyntaxError, ValueError, EOFError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise UserError(f"{path} is not a readable photo: {cause}") from None


def _too_large(name: object) -> UserError:
    return UserError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down")


def _turn_upright(image: Image.Image) -> tuple[bool, int | None]:
    if image.format == "TIFF":  # Its orientation is part of the pixel layout, which Pillow always applies.
        return _AS_STORED
    try:
        # PNG's own getexif would decode the whole file.
        return _UPRIGHT.get(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1), _AS_STORED)
    except (SyntaxError, ValueError, struct.error):  # Damaged metadata does not spoil the pixels.
        return _AS_STORED


def _decode_jpeg(path: StrPath) -> np.ndarray:
    """OpenCV decodes straight to BGR without the interpreter lock, so threads scale."""
    photo = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if photo is None:
        raise ValueError("the file is cut short or damaged")
    return photo


def _decode(image: Image.Image) -> np.ndarray:
    if image.mode == "F":
        raise ValueError("floating-point pixels have no set range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey instead of scaling it.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
