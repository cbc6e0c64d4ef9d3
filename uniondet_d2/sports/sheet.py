"""One sheet with a photo's interactions and each stage of its analysis, after the paper's Figures 2 to 7."""

from typing import TYPE_CHECKING

import cv2
import numpy as np
from detectron2.data.datasets.builtin_meta import KEYPOINT_CONNECTION_RULES
from skimage.segmentation import find_boundaries

from ..visualization import draw_interactions
from ..visualization.labels import Color, render_label
from .body.key_points import KEY_POINT_NAMES
from .players import Player
from .shapes.outline import Outline
from .shapes.window import Window, centre_and_extent

if TYPE_CHECKING:
    from .analysis import Analysis

SIDE = 420
LEAST_KEY_POINT_SCORE = 0.15
_WHITE, _YELLOW, _RED, _BLUE = (255, 255, 255), (60, 220, 255), (70, 70, 255), (255, 200, 70)
_LIMBS = [(KEY_POINT_NAMES.index(start), KEY_POINT_NAMES.index(end)) for start, end, _ in KEYPOINT_CONNECTION_RULES]
_LIMBS += [(5, 11), (6, 12), (11, 12)]


class _Panel:
    """A square view of part of the photo, drawn on in the photo's coordinates."""

    def __init__(self, photo: np.ndarray, boxes: list[np.ndarray]) -> None:
        corners = np.reshape(boxes or [np.array([0, 0, *photo.shape[1::-1]])], (-1, 2))
        centre, extent = centre_and_extent([corners.min(0), corners.max(0)])
        self.window = Window.centred(centre, np.full(2, extent.max() * (1.15 if boxes else 1)), (SIDE, SIDE))
        self.backdrop = self.pixels = self.window.cut(photo, cv2.BORDER_CONSTANT)

    def start(self, brightness: float) -> np.ndarray:
        """A fresh picture, which the other methods then draw on."""
        self.pixels = cv2.convertScaleAbs(self.backdrop, alpha=brightness)
        return self.pixels

    def tint(self, amounts: np.ndarray, window: Window, colour: Color) -> None:
        alpha = self.window.inside(window).cut(amounts.astype(np.float32), cv2.BORDER_CONSTANT)[..., None]
        self.pixels[:] = self.pixels * (1 - alpha) + alpha * colour

    def line(self, points: np.ndarray, colour: Color, closed: bool = False) -> None:
        cv2.polylines(self.pixels, [self._places(points)], closed, colour, 2, cv2.LINE_AA)

    def dots(self, points: np.ndarray, colour: Color, radius: int) -> None:
        for place in self._places(points).reshape(-1, 2).tolist():
            cv2.circle(self.pixels, place, radius, colour, cv2.FILLED, cv2.LINE_AA)

    def ellipse(self, centre: np.ndarray, axes: np.ndarray, angle: float, colour: Color) -> None:
        shape = (
            (self.window.from_photo(centre) - 0.5).tolist(),
            (2 * axes / self.window.scale).tolist(),
            np.degrees(angle),
        )
        cv2.ellipse(self.pixels, shape, colour, 2, cv2.LINE_AA)

    def outline(self, outline: Outline | None, points: int) -> None:
        if outline:
            self.line(outline.boundary, _WHITE, closed=True)
            self.dots(outline.peaks[:: 8 // points], _RED, 5)
            self.dots(outline.centroid, _YELLOW, 5)

    def _places(self, points: np.ndarray) -> np.ndarray:
        return np.floor(self.window.from_photo(points)).astype(np.int32)


def draw_sheet(analysis: "Analysis") -> np.ndarray:
    panels = {"interactions": _interactions(analysis)}
    if analysis.players:
        panels |= _body_panels(analysis)
    if analysis.objects:
        panels |= _object_panels(analysis)
    columns = len(panels) if len(panels) <= 3 else 4 if len(panels) in (7, 8) else 3
    tiles = [_titled(pixels, title, 15) for title, pixels in panels.items()]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    grid = np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])
    return _titled(grid, analysis.headline + ("" if analysis.players else "; no player"), 22)


def _interactions(analysis: "Analysis") -> np.ndarray:
    panel = _Panel(analysis.photo, [])
    rows = [
        row | {key: row[key] and panel.window.box_from_photo(row[key]) for key in ("person_box", "object_box")}
        for row in analysis.interactions
    ]
    return draw_interactions(panel.backdrop, rows)


def _body_panels(analysis: "Analysis") -> dict[str, np.ndarray]:
    players, panels = analysis.players, {}
    panel = _Panel(analysis.photo, [player.box for player in players])
    for stage in players[0].stages:
        panels[stage] = panel.start(0.15)
        for player in players:
            panel.tint(player.stages[stage], player.window, _WHITE)
    for title, draw in {
        "silhouette, centroid, boundary and peaks": _draw_outline,
        "medial axis and circles": _draw_axis,
        f"ellipses: {players[0].fit.coverage:.0%} coverage": _draw_ellipses,
        "key points": _draw_key_points,
    }.items():
        panels[title] = panel.start(0.5)
        for player in players:
            draw(panel, player)
    return panels


def _draw_outline(panel: _Panel, player: Player) -> None:
    panel.tint(0.5 * player.mask, player.window, _BLUE)
    panel.outline(player.outline, 8)
    if player.outline:
        panel.dots(player.outline.boundary_points, _BLUE, 3)


def _draw_axis(panel: _Panel, player: Player) -> None:
    panel.tint(0.3 * player.mask, player.window, _WHITE)
    for circle in player.fit.circles:
        panel.ellipse(circle[:2], circle[[2, 2]], 0, _BLUE)
    panel.dots(player.fit.skeleton.points, _YELLOW, 1)


def _draw_ellipses(panel: _Panel, player: Player) -> None:
    panel.tint(0.3 * player.mask, player.window, _WHITE)
    for row, colour in zip(player.fit.ellipses, _rainbow(len(player.fit.ellipses)), strict=True):
        panel.ellipse(row[:2], row[2:4], row[4], colour)


def _draw_key_points(panel: _Panel, player: Player) -> None:
    points, seen = player.key_points[:, :2], player.key_points[:, 2] >= LEAST_KEY_POINT_SCORE
    for limb, colour in zip(map(list, _LIMBS), _rainbow(len(_LIMBS)), strict=True):
        if seen[limb].all():
            panel.line(points[limb], colour)
    panel.dots(points[seen], _WHITE, 3)


def _object_panels(analysis: "Analysis") -> dict[str, np.ndarray]:
    first = analysis.objects[0]
    close = _Panel(analysis.photo, [np.array(first.window.box)])
    superpixels = close.start(1)
    close.tint(0.4 * first.mask, first.window, _BLUE)
    enlarged = first.superpixels.repeat(8, 0).repeat(8, 1)
    close.tint(find_boundaries(enlarged), Window(first.window.box, enlarged.shape[::-1]), _WHITE)

    wide = _Panel(analysis.photo, [found.box for found in analysis.objects] + [p.box for p in analysis.players])
    pairs = wide.start(0.6)
    for pair in analysis.co_occurrences:
        wide.line(np.array([pair["point"] - pair["vector"], pair["point"] + pair["vector"]]), _BLUE)
        wide.dots(pair["point"], _BLUE, 5)
    for found in analysis.objects:
        wide.outline(found.outline, 4)
    return {f"superpixels and mask: {first.name}": superpixels, "objects and co-occurrence": pairs}


def _rainbow(count: int) -> list[Color]:
    hsv = np.array([[(180 * index // max(count, 1), 170, 255) for index in range(count + 1)]], np.uint8)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0, :count].tolist()


def _titled(pixels: np.ndarray, title: str, size: int) -> np.ndarray:
    card = render_label([(title, "")], _YELLOW, size)[:, : pixels.shape[1]]
    strip = cv2.copyMakeBorder(card, 4, 2, 0, pixels.shape[1] - card.shape[1], cv2.BORDER_CONSTANT)
    return cv2.copyMakeBorder(np.vstack([strip, pixels]), 0, 0, 2, 2, cv2.BORDER_CONSTANT)
