"""Windows onto a photo. Every stage works in a small window, which bounds its cost on any photo.

Points are continuous (x, y), as in detectron2: pixel (0, 0) has its centre at (0.5, 0.5).
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Window:
    """An XYXY `box` of the photo, which may reach outside it, seen at `size` = (width, height)."""

    box: tuple[float, float, float, float]
    size: tuple[int, int]

    @classmethod
    def around(cls, box: ArrayLike, margin: float, long_side: int) -> "Window":
        """The box, grown by `margin` times its size, with square pixels."""
        centre, extent = centre_and_extent(box)
        extent = extent * (1 + margin)
        pixel = extent.max() / long_side
        size = np.maximum(np.ceil(extent / pixel - 1e-6), 8)
        return cls.centred(centre, size * pixel, (int(size[0]), int(size[1])))

    @classmethod
    def centred(cls, centre: np.ndarray, extent: np.ndarray, size: tuple[int, int]) -> "Window":
        return cls(tuple(np.concatenate([centre - extent / 2, centre + extent / 2]).tolist()), size)

    @property
    def scale(self) -> np.ndarray:
        """Photo pixels per window pixel, along x and y."""
        return np.subtract(self.box[2:], self.box[:2]) / self.size

    def to_photo(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points) * self.scale + self.box[:2]

    def from_photo(self, points: ArrayLike) -> np.ndarray:
        return (np.asarray(points) - self.box[:2]) / self.scale

    def box_from_photo(self, box: ArrayLike) -> tuple[float, float, float, float]:
        return tuple(self.from_photo(np.reshape(box, (2, 2))).ravel().tolist())

    def inside(self, other: "Window") -> "Window":
        """This window, for cutting from a picture of `other` instead of from the photo."""
        return Window(other.box_from_photo(self.box), self.size)

    def cut(self, image: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """What the window shows of `image`."""
        limits = image.shape[1::-1]
        start = np.clip(np.floor(self.box[:2]).astype(int) - 1, 0, np.subtract(limits, 1))
        stop = np.clip(np.ceil(self.box[2:]).astype(int) + 1, start + 1, limits)
        part = image[start[1] : stop[1], start[0] : stop[0]]
        # warpAffine does not average, so shrink first.
        shrunk = np.maximum((stop - start) / np.maximum(self.scale, 1), 1).round().astype(int)
        part = cv2.resize(part, shrunk.tolist(), interpolation=cv2.INTER_AREA)
        return _resample(part, self.from_photo(start), self.from_photo(stop), self.size, border)

    def paste(self, image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The reverse of `cut`: `image` in its place on a blank photo of `shape` = (height, width)."""
        corners = np.reshape(self.box, (2, 2))
        return _resample(image, corners[0], corners[1], (shape[1], shape[0]), cv2.BORDER_CONSTANT)

    def covers(self, box: ArrayLike) -> np.ndarray:
        """Which of the window's pixels have their centre in an XYXY `box` of the photo."""
        left, top, right, bottom = self.box_from_photo(box)
        x, y = (np.arange(length) + 0.5 for length in self.size)
        return np.outer((y >= top) & (y <= bottom), (x >= left) & (x <= right))


def centre_and_extent(box: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Of an XYXY box; the extent is at least one pixel."""
    start, stop = np.asarray(box, float).reshape(2, 2)
    return (start + stop) / 2, np.maximum(stop - start, 1)


def _resample(image: np.ndarray, start: np.ndarray, stop: np.ndarray, size: tuple[int, int], border: int) -> np.ndarray:
    """A canvas of `size` on which `image` spans `start` to `stop`."""
    scale = (stop - start) / image.shape[1::-1]
    matrix = np.column_stack([np.diag(scale), start + (scale - 1) / 2])
    return cv2.warpAffine(image, matrix, size, flags=cv2.INTER_LINEAR, borderMode=border)
