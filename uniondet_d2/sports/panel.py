"""One square picture of an analysis's sheet, and the strokes that can be drawn on it."""

import cv2
import numpy as np

from ..visualization.labels import Color
from .shapes.window import Window, centre_and_extent, whole_photo_box

PANEL_SIDE = 420
"""The width and height of a panel, in pixels."""
VIEW_GROWTH = 1.15
"""A panel shows this many times the longer side of what it is about."""
LINE_THICKNESS = 2


class Panel:
    """A square view of part of a photo. Everything is drawn on it in the photo's coordinates.

    One view serves several pictures: `new_picture` starts the next.

    Args:
        photo: (H, W, 3) uint8 BGR.
        boxes: the XYXY boxes that must be in view. With none, the view is the whole photo.

    Attributes:
        window: the part of the photo that is in view.
        backdrop: (`PANEL_SIDE`, `PANEL_SIDE`, 3) that part, black outside the photo.
        pixels: the picture that is being drawn on.
    """

    def __init__(self, photo: np.ndarray, boxes: list[np.ndarray]) -> None:
        growth = VIEW_GROWTH if boxes else 1
        corners = np.reshape(boxes or [whole_photo_box(photo.shape)], (-1, 2))
        centre, extent = centre_and_extent([corners.min(0), corners.max(0)])
        square = np.full(2, extent.max() * growth)
        self.window = Window.centred(centre, square, (PANEL_SIDE, PANEL_SIDE))
        self.backdrop = self.window.cut(photo, cv2.BORDER_CONSTANT)
        self.pixels = self.backdrop.copy()

    def new_picture(self, brightness: float) -> np.ndarray:
        """Start a fresh picture of the view.

        Args:
            brightness: of the photo behind the drawing, from 0 for black to 1 for unchanged.

        Returns:
            The picture. The other methods draw on this same array until the next one is started.
        """
        self.pixels = cv2.convertScaleAbs(self.backdrop, alpha=brightness)
        return self.pixels

    def tint(self, opacity: np.ndarray, window: Window, colour: Color) -> None:
        """Lay a colour over the picture.

        Args:
            opacity: (H, W) in [0, 1]: how much of the colour each pixel takes.
            window: the part of the photo that `opacity` is a picture of.
            colour: BGR.
        """
        alpha = self.window.relative_to(window).cut(opacity.astype(np.float32), cv2.BORDER_CONSTANT)[..., None]
        self.pixels[:] = self.pixels * (1 - alpha) + alpha * colour

    def line(self, points: np.ndarray, colour: Color, closed: bool = False) -> None:
        """Draw a line of `colour` through (N, 2) `points`, and back to the first if it is `closed`."""
        cv2.polylines(self.pixels, [self._to_pixels(points)], closed, colour, LINE_THICKNESS, cv2.LINE_AA)

    def dots(self, points: np.ndarray, colour: Color, radius: int) -> None:
        """Draw a dot of `colour` at each of (..., 2) `points`. The `radius` is in the panel's pixels."""
        for centre in self._to_pixels(points).reshape(-1, 2).tolist():
            cv2.circle(self.pixels, centre, radius, colour, cv2.FILLED, cv2.LINE_AA)

    def ellipse(self, centre: np.ndarray, semi_axes: np.ndarray, angle: float, colour: Color) -> None:
        """Draw the outline of an ellipse.

        Args:
            centre: (2,) x and y.
            semi_axes: (2,) their lengths.
            angle: the direction of the first axis, in radians from the x axis toward the y axis.
            colour: BGR.
        """
        # OpenCV puts pixel centres on whole numbers, half a pixel from ours.
        centre_in_panel = self.window.from_photo(centre) - 0.5
        axes_in_panel = 2 * semi_axes / self.window.scale
        rotated_box = (centre_in_panel.tolist(), axes_in_panel.tolist(), np.degrees(angle))
        cv2.ellipse(self.pixels, rotated_box, colour, LINE_THICKNESS, cv2.LINE_AA)

    def _to_pixels(self, points: np.ndarray) -> np.ndarray:
        """Find the column and row of the panel in which each of the photo's points lies."""
        return np.floor(self.window.from_photo(points)).astype(np.int32)
