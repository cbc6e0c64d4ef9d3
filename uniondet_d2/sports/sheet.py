"""One sheet with a photo's interactions and each stage of its analysis, after the paper's Figures 2 to 7."""

from typing import TYPE_CHECKING

import cv2
import numpy as np
from detectron2.data.datasets.builtin_meta import KEYPOINT_CONNECTION_RULES
from skimage.segmentation import find_boundaries

from ..visualization import draw_interactions
from ..visualization.labels import Color, render_label
from .body.key_points import KEY_POINT_NAMES
from .panel import Panel
from .players import Player
from .scene import SceneObject
from .shapes.outline import Outline
from .shapes.window import Window

if TYPE_CHECKING:
    from .analysis import Analysis

MIN_KEY_POINT_SCORE = 0.15
"""Key points that score less are not drawn."""
SUPERPIXEL_ZOOM = 8
"""An object's small map of superpixels is enlarged this many times, so that their borders come out as thin lines."""

# Font sizes, in pixels.
HEADLINE_SIZE = 22
TITLE_SIZE = 15

# Colours, as BGR.
_WHITE = (255, 255, 255)
_YELLOW = (60, 220, 255)
_RED = (70, 70, 255)
_BLUE = (255, 200, 70)

# The pairs of key points that a line joins. detectron2's list leaves out the trunk.
_TRUNK = [("left_shoulder", "left_hip"), ("right_shoulder", "right_hip"), ("left_hip", "right_hip")]
_LIMB_NAMES = [(start, end) for start, end, _ in KEYPOINT_CONNECTION_RULES] + _TRUNK
_LIMBS = [[KEY_POINT_NAMES.index(start), KEY_POINT_NAMES.index(end)] for start, end in _LIMB_NAMES]


def draw_sheet(analysis: "Analysis") -> np.ndarray:
    """Draw an analysis as a grid of titled pictures, under a headline that names the sport.

    Args:
        analysis: of one photo. If it has no player, or no object, the pictures of those are left out.

    Returns:
        (H, W, 3) uint8 BGR. Its size depends on the number of pictures, and not on the photo's size.
    """
    pictures = {"interactions": _interactions_picture(analysis)}
    if analysis.players:
        pictures |= _body_pictures(analysis.photo, analysis.players)
    if analysis.objects:
        main_object = analysis.objects[0]
        pictures[f"superpixels and mask: {main_object.name}"] = _superpixels_picture(analysis.photo, main_object)
        pictures["objects and co-occurrence"] = _co_occurrence_picture(analysis)

    tiles = [_add_title(pixels, title, TITLE_SIZE) for title, pixels in pictures.items()]
    headline = analysis.headline if analysis.players else f"{analysis.headline}; no player"
    return _add_title(_arrange_in_grid(tiles), headline, HEADLINE_SIZE)


def _interactions_picture(analysis: "Analysis") -> np.ndarray:
    """Draw the interactions on the whole photo, as `uniondet detect` does."""
    panel = Panel(analysis.photo, [])
    rows = []
    for interaction in analysis.interactions:
        row = dict(interaction)
        for key in ("person_box", "object_box"):
            if row[key] is not None:
                row[key] = panel.window.box_from_photo(row[key])
        rows.append(row)
    return draw_interactions(panel.backdrop, rows)


def _body_pictures(photo: np.ndarray, players: list[Player]) -> dict[str, np.ndarray]:
    """Draw one picture for each stage, with all the players in it. Return them by their titles."""
    panel = Panel(photo, [player.box for player in players])
    main_player = players[0]
    pictures = {}
    for stage in main_player.stages:
        pictures[stage] = panel.new_picture(brightness=0.15)
        for player in players:
            panel.tint(player.stages[stage], player.window, _WHITE)

    drawers = {
        "silhouette, centroid, boundary and peaks": _draw_silhouette,
        "medial axis and circles": _draw_medial_axis,
        f"ellipses: {main_player.fit.coverage:.0%} coverage": _draw_ellipses,
        "key points": _draw_key_points,
    }
    for title, draw in drawers.items():
        pictures[title] = panel.new_picture(brightness=0.5)
        for player in players:
            draw(panel, player)
    return pictures


def _draw_silhouette(panel: Panel, player: Player) -> None:
    panel.tint(0.5 * player.mask, player.window, _BLUE)
    if player.outline is not None:
        _draw_outline(panel, player.outline, player.outline.peaks)
        panel.dots(player.outline.boundary_points, _BLUE, radius=3)


def _draw_medial_axis(panel: Panel, player: Player) -> None:
    panel.tint(0.3 * player.mask, player.window, _WHITE)
    for circle in player.fit.circles:
        panel.ellipse(centre=circle[:2], semi_axes=np.full(2, circle[2]), angle=0, colour=_BLUE)
    panel.dots(player.fit.skeleton.points, _YELLOW, radius=1)


def _draw_ellipses(panel: Panel, player: Player) -> None:
    panel.tint(0.3 * player.mask, player.window, _WHITE)
    ellipses = player.fit.ellipses
    for ellipse, colour in zip(ellipses, _rainbow(len(ellipses)), strict=True):
        panel.ellipse(centre=ellipse[:2], semi_axes=ellipse[2:4], angle=ellipse[4], colour=colour)


def _draw_key_points(panel: Panel, player: Player) -> None:
    points = player.key_points[:, :2]
    is_seen = player.key_points[:, 2] >= MIN_KEY_POINT_SCORE
    for limb, colour in zip(_LIMBS, _rainbow(len(_LIMBS)), strict=True):
        if is_seen[limb].all():
            panel.line(points[limb], colour)
    panel.dots(points[is_seen], _WHITE, radius=3)


def _draw_outline(panel: Panel, outline: Outline, peaks: np.ndarray) -> None:
    """Draw an outline's boundary and centroid, and those of its `peaks` that the caller chose."""
    panel.line(outline.boundary, _WHITE, closed=True)
    panel.dots(peaks, _RED, radius=5)
    panel.dots(outline.centroid, _YELLOW, radius=5)


def _superpixels_picture(photo: np.ndarray, item: SceneObject) -> np.ndarray:
    """Draw a close view of one object, with its mask and the borders of its superpixels."""
    panel = Panel(photo, [np.array(item.window.box)])
    picture = panel.new_picture(brightness=1)
    panel.tint(0.4 * item.mask, item.window, _BLUE)
    enlarged = item.superpixels.repeat(SUPERPIXEL_ZOOM, axis=0).repeat(SUPERPIXEL_ZOOM, axis=1)
    height, width = enlarged.shape
    panel.tint(find_boundaries(enlarged), Window(item.window.box, (width, height)), _WHITE)
    return picture


def _co_occurrence_picture(analysis: "Analysis") -> np.ndarray:
    """Draw each object's outline, and a line from it to its nearest player."""
    object_boxes = [item.box for item in analysis.objects]
    player_boxes = [player.box for player in analysis.players]
    panel = Panel(analysis.photo, object_boxes + player_boxes)
    picture = panel.new_picture(brightness=0.6)
    for pair in analysis.co_occurrences:
        object_centre = pair["point"] - pair["vector"]
        player_centre = pair["point"] + pair["vector"]
        panel.line(np.array([object_centre, player_centre]), _BLUE)
        panel.dots(pair["point"], _BLUE, radius=5)
    for item in analysis.objects:
        if item.outline is not None:
            _draw_outline(panel, item.outline, item.outline.extremes)
    return picture


def _rainbow(count: int) -> list[Color]:
    """Choose `count` light colours with evenly spread hues."""
    if count == 0:
        return []
    hues = [180 * index // count for index in range(count)]  # OpenCV's hues run from 0 to 180.
    hsv = np.array([[(hue, 170, 255) for hue in hues]], np.uint8)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0].tolist()


def _arrange_in_grid(tiles: list[np.ndarray]) -> np.ndarray:
    """Join pictures of one size into rows, and fill up the last row with black."""
    # Seven or eight tiles fit in two rows of four, where rows of three would need a third row.
    columns = 4 if len(tiles) in (7, 8) else min(len(tiles), 3)
    num_blanks = -len(tiles) % columns
    tiles = tiles + [np.zeros_like(tiles[0])] * num_blanks
    rows = [np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)]
    return np.vstack(rows)


def _add_title(pixels: np.ndarray, title: str, font_size: int) -> np.ndarray:
    """Put a title above a picture, and a thin black margin on both sides. A title that is too wide is cut off."""
    width = pixels.shape[1]
    label = render_label([(title, "")], _YELLOW, font_size)[:, :width]
    strip = np.pad(label, [(4, 2), (0, width - label.shape[1]), (0, 0)])
    return np.pad(np.vstack([strip, pixels]), [(0, 0), (2, 2), (0, 0)])
