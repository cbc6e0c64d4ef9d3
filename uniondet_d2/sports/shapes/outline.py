"""A region's centroid, boundary and peak points (sections 3.2 and 3.3)."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from .masks import pixel_centres
from .window import Window

PEAK_NAMES = ("right", "bottom_right", "bottom", "bottom_left", "left", "top_left", "top", "top_right")
_PEAK_DIRECTIONS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
"""The (x, y) direction of each of `PEAK_NAMES`. The y axis points down."""
NUM_BOUNDARY_POINTS = 32


@dataclass(frozen=True, eq=False)
class Outline:
    """The measurements of one region, in pixels.

    Attributes:
        centroid: (2,) the mean x and y of its pixels.
        boundary: (N, 2) the outer contour of its largest piece.
        peaks: (8, 2) the point that reaches farthest in each direction of `PEAK_NAMES`.
        width: of the upright rectangle around all its pieces.
        height: of the same rectangle.
    """

    centroid: np.ndarray
    boundary: np.ndarray
    peaks: np.ndarray
    width: float
    height: float

    @property
    def extremes(self) -> np.ndarray:
        """(4, 2) the rightmost, lowest, leftmost and highest points."""
        return self.peaks[::2]

    @property
    def extreme_distances(self) -> np.ndarray:
        """(4,) the distance from the centroid to each of the `extremes`."""
        return np.linalg.norm(self.extremes - self.centroid, axis=1)

    @property
    def area(self) -> float:
        """The area of the rectangle through the extreme points, as in section 3.5.1."""
        return self.width * self.height

    @property
    def boundary_points(self) -> np.ndarray:
        """(32, 2) points spread evenly along the boundary."""
        indices = np.linspace(0, len(self.boundary), NUM_BOUNDARY_POINTS, endpoint=False).astype(int)
        return self.boundary[indices]

    def in_photo(self, window: Window) -> "Outline":
        """Return this outline, which was traced on a picture of `window`, in the photo's coordinates."""
        width, height = (window.scale * (self.width, self.height)).tolist()
        return Outline(
            centroid=window.to_photo(self.centroid),
            boundary=window.to_photo(self.boundary),
            peaks=window.to_photo(self.peaks),
            width=width,
            height=height,
        )

    def to_record(self) -> dict[str, Any]:
        """Return the measurements under their keys in an analysis's JSON. Arrays stay arrays."""
        return {
            "centroid": self.centroid,
            "width": self.width,
            "height": self.height,
            "area": self.area,
            "peak_points": dict(zip(PEAK_NAMES, self.peaks, strict=True)),
            "extreme_distances": dict(zip(PEAK_NAMES[::2], self.extreme_distances, strict=True)),
            "boundary_points": self.boundary_points,
            "boundary": self.boundary,
        }


def trace_outline(mask: np.ndarray, window: Window | None = None) -> Outline | None:
    """Measure the region that a mask marks.

    Args:
        mask: (H, W); any value but zero counts as set.
        window: the part of a photo that the mask is a picture of, if any.

    Returns:
        The outline in the photo's coordinates, or in the mask's if there is no window. None if the mask is empty.
    """
    points = pixel_centres(mask)
    if not len(points):
        return None
    contours, _ = cv2.findContours((mask != 0).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    # The contour of a line has no area, so length breaks ties.
    largest = max(contours, key=lambda contour: (cv2.contourArea(contour), len(contour)))
    boundary = largest[:, 0] + 0.5
    width, height = (np.ptp(points, axis=0) + 1).tolist()
    outline = Outline(points.mean(0), boundary, _peak_points(points), width, height)
    return outline if window is None else outline.in_photo(window)


def _peak_points(points: np.ndarray) -> np.ndarray:
    """Find the farthest of (N, 2) points in each of the eight directions. Along a flat side, take the middle one."""
    peaks = []
    for reach in _PEAK_DIRECTIONS @ points.T:
        farthest = np.flatnonzero(reach == reach.max())
        peaks.append(farthest[len(farthest) // 2])
    return points[peaks]
