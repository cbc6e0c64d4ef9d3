"""A region's centroid, boundary and peak points (sections 3.2 and 3.3)."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from .window import Window

PEAK_NAMES = ("right", "bottom_right", "bottom", "bottom_left", "left", "top_left", "top", "top_right")
BOUNDARY_POINTS = 32


@dataclass(frozen=True, eq=False)
class Outline:
    centroid: np.ndarray
    boundary: np.ndarray
    """(N, 2): the outer contour of the largest piece."""
    peaks: np.ndarray
    """(8, 2): the point that reaches farthest in each direction of `PEAK_NAMES`."""
    width: float
    height: float

    @property
    def extremes(self) -> np.ndarray:
        """The rightmost, lowest, leftmost and highest points."""
        return self.peaks[::2]

    @property
    def extreme_distances(self) -> np.ndarray:
        return np.linalg.norm(self.extremes - self.centroid, axis=1)

    @property
    def area(self) -> float:
        """Of the rectangle through the extreme points, as in section 3.5.1."""
        return self.width * self.height

    @property
    def boundary_points(self) -> np.ndarray:
        """32 points spread along the boundary."""
        return self.boundary[np.linspace(0, len(self.boundary), BOUNDARY_POINTS, endpoint=False).astype(int)]

    def in_photo(self, window: Window) -> "Outline":
        centroid, boundary, peaks = map(window.to_photo, (self.centroid, self.boundary, self.peaks))
        return Outline(centroid, boundary, peaks, *(window.scale * (self.width, self.height)).tolist())

    def to_record(self) -> dict[str, Any]:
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


def pixel_centres(mask: np.ndarray) -> np.ndarray:
    """(N, 2) x and y of the set pixels, row by row."""
    return np.argwhere(mask)[:, ::-1] + 0.5


def peak_points(points: np.ndarray) -> np.ndarray:
    """The farthest of `points` in each of eight directions; the middle one where a flat side ties."""
    directions = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
    ties = (np.flatnonzero(reach == reach.max()) for reach in directions @ points.T)
    return points[[tied[len(tied) // 2] for tied in ties]]


def trace_outline(mask: np.ndarray) -> Outline | None:
    """None for an empty mask."""
    points = pixel_centres(mask)
    if not len(points):
        return None
    contours, _ = cv2.findContours((mask != 0).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    boundary = max(contours, key=lambda contour: (cv2.contourArea(contour), len(contour)))[:, 0] + 0.5
    return Outline(points.mean(0), boundary, peak_points(points), *(np.ptp(points, axis=0) + 1).tolist())
