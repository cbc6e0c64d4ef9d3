"""Windows onto a photo. Every stage works in a small window, which bounds its cost on a photo of any size."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

MIN_SIDE = 8
"""The fewest pixels that `Window.around` gives a side, so that filters have room on the thinnest box."""


@dataclass(frozen=True)
class Window:
    """A part of a photo, seen at a chosen size. It maps pictures and points between the two.

    Attributes:
        box: the XYXY part of the photo, in the photo's pixels. It may reach outside the photo.
        size: the (width, height) of the window's own picture.
    """

    box: tuple[float, float, float, float]
    size: tuple[int, int]

    @classmethod
    def around(cls, box: ArrayLike, margin: float, long_side: int) -> "Window":
        """Make a window with square pixels that shows a box and its surroundings.

        Args:
            box: XYXY, in the photo's pixels.
            margin: how much the box grows, as a share of its size. 0.2 adds a tenth on each side.
            long_side: the pixels along the longer side of the window's picture.

        Returns:
            A window with the same centre as the box.
        """
        centre, extent = centre_and_extent(box)
        extent = extent * (1 + margin)
        scale = extent.max() / long_side
        # The small subtraction keeps a rounding error from adding a pixel to the long side.
        size = np.maximum(np.ceil(extent / scale - 1e-6), MIN_SIDE)
        return cls.centred(centre, size * scale, (int(size[0]), int(size[1])))

    @classmethod
    def centred(cls, centre: np.ndarray, extent: np.ndarray, size: tuple[int, int]) -> "Window":
        """Make a window from its centre instead of its corners.

        Args:
            centre: (2,) x and y in the photo.
            extent: (2,) the width and height that it shows, in the photo's pixels.
            size: the (width, height) of the window's picture.

        Returns:
            A window whose pixels are square only if `extent` and `size` have the same proportions.
        """
        corners = np.concatenate([centre - extent / 2, centre + extent / 2])
        return cls(tuple(corners.tolist()), size)

    @property
    def scale(self) -> np.ndarray:
        """(2,) photo pixels per window pixel, along x and y."""
        return np.subtract(self.box[2:], self.box[:2]) / self.size

    def to_photo(self, points: ArrayLike) -> np.ndarray:
        """Return (..., 2) `points` of the window in the photo's coordinates."""
        return np.asarray(points) * self.scale + self.box[:2]

    def from_photo(self, points: ArrayLike) -> np.ndarray:
        """Return (..., 2) `points` of the photo in the window's coordinates."""
        return (np.asarray(points) - self.box[:2]) / self.scale

    def box_from_photo(self, box: ArrayLike) -> tuple[float, float, float, float]:
        """Return an XYXY `box` of the photo in the window's coordinates."""
        corners = self.from_photo(np.reshape(box, (2, 2)))
        return tuple(corners.ravel().tolist())

    def relative_to(self, other: "Window") -> "Window":
        """Express this window in the coordinates of another.

        Args:
            other: a window onto the same photo.

        Returns:
            A window that shows the same part, but cuts it from a picture of `other` instead of from the photo.
        """
        return Window(other.box_from_photo(self.box), self.size)

    def cut(self, image: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """Crop and resize an image to what the window shows.

        Args:
            image: (H, W) or (H, W, C): the photo, or any map of the same size.
            border: OpenCV's rule for what lies outside the image. `cv2.BORDER_CONSTANT` fills in zeros.

        Returns:
            The window's picture, of `size`, with the image's channels and type.
        """
        image_size = image.shape[1::-1]
        start = np.clip(np.floor(self.box[:2]).astype(int) - 1, 0, np.subtract(image_size, 1))
        stop = np.clip(np.ceil(self.box[2:]).astype(int) + 1, start + 1, image_size)
        part = image[start[1] : stop[1], start[0] : stop[0]]

        # warpAffine samples without averaging, which aliases when it shrinks. So the part is shrunk first.
        shrunk_size = np.maximum((stop - start) / np.maximum(self.scale, 1), 1).round().astype(int)
        part = cv2.resize(part, shrunk_size.tolist(), interpolation=cv2.INTER_AREA)
        return _resample(part, self.from_photo(start), self.from_photo(stop), self.size, border)

    def paste(self, image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Put a picture of the window back in its place: the reverse of `cut`.

        Args:
            image: a picture of this window.
            shape: the photo's (height, width). Any further entries are ignored.

        Returns:
            An image as large as the photo, which is zero outside the window.
        """
        start, stop = np.reshape(self.box, (2, 2))
        return _resample(image, start, stop, (shape[1], shape[0]), cv2.BORDER_CONSTANT)

    def box_mask(self, box: ArrayLike) -> np.ndarray:
        """Mark a box on the window's picture.

        Args:
            box: XYXY, in the photo's pixels.

        Returns:
            (height, width) bool: which of the window's pixels have their centre in the box.
        """
        left, top, right, bottom = self.box_from_photo(box)
        width, height = self.size
        x = np.arange(width) + 0.5
        y = np.arange(height) + 0.5
        return np.outer((y >= top) & (y <= bottom), (x >= left) & (x <= right))


def centre_and_extent(box: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Convert a box from its corners to its centre and size.

    Args:
        box: XYXY, as four numbers or as two corners.

    Returns:
        The (2,) centre, and the (2,) width and height. Those are at least one pixel, so it is safe to divide by them.
    """
    start, stop = np.asarray(box, float).reshape(2, 2)
    return (start + stop) / 2, np.maximum(stop - start, 1)


def whole_photo_box(shape: tuple[int, ...]) -> np.ndarray:
    """Return the XYXY box of a whole photo, from its `shape` of (height, width, ...)."""
    height, width = shape[:2]
    return np.array([0, 0, width, height])


def _resample(image: np.ndarray, start: np.ndarray, stop: np.ndarray, size: tuple[int, int], border: int) -> np.ndarray:
    """Draw `image` on a canvas of `size`, so that it spans from the point `start` to the point `stop`."""
    scale = (stop - start) / image.shape[1::-1]
    # OpenCV puts pixel centres on whole numbers, half a pixel from ours.
    offset = start + (scale - 1) / 2
    matrix = np.column_stack([np.diag(scale), offset])
    return cv2.warpAffine(image, matrix, size, flags=cv2.INTER_LINEAR, borderMode=border)
