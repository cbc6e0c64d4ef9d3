"""What the paper recipe names a sport from: HOG, body and object geometry, and co-occurrence."""

import cv2
import numpy as np
from skimage.feature import hog

from ...structures.coco import COCO_OBJECTS
from ..scene import OBJECT_THRESHOLD, Scene
from ..shapes.ellipses import MAX_ELLIPSES, monomials, squared_distances
from ..shapes.outline import Outline, pixel_centres
from ..shapes.window import Window, centre_and_extent

_OUTLINE_FEATURES = 2 + 16 + 4 + 3


def edge_histograms(bgr: np.ndarray, cells: tuple[int, ...]) -> np.ndarray:
    """Section 3.5.2: HOG after edge-preserving smoothing, at each cell size, summed with the mirror image's."""
    smooth = cv2.bilateralFilter(bgr, 5, 30, 3)
    return np.concatenate(
        [
            sum(hog(view, 9, (cell, cell), (2, 2), channel_axis=2) for view in (smooth, smooth[:, ::-1]))
            for cell in cells
        ]
    )


def photo_hog(scene: Scene) -> np.ndarray:
    return edge_histograms(cv2.resize(scene.photo, (128, 128), interpolation=cv2.INTER_AREA), (16, 32))


def player_hog(scene: Scene) -> np.ndarray:
    centre, extent = centre_and_extent(scene.main_box)
    return edge_histograms(Window.centred(centre, extent * (1.5, 1.2), (96, 128)).cut(scene.photo), (16, 32))


def colours(scene: Scene) -> np.ndarray:
    """Root HSV histograms of the photo's upper and lower halves and of the main player."""
    small = cv2.resize(scene.photo, (64, 64), interpolation=cv2.INTER_AREA)
    parts = small[:32], small[32:], Window.around(scene.main_box, 0, 64).cut(scene.photo)
    counts = [
        cv2.calcHist([cv2.cvtColor(part, cv2.COLOR_BGR2HSV)], [0, 1, 2], None, [8, 3, 3], [0, 180, 0, 256, 0, 256])
        for part in parts
    ]
    return np.sqrt([count / count.sum() for count in counts]).ravel()


def outline_geometry(outline: Outline | None, origin: np.ndarray, unit: float) -> np.ndarray:
    """Section 3.3: centroid, peak points, distances to the extremes, width, height and area, in a frame."""
    if outline is None:
        return np.zeros(_OUTLINE_FEATURES)
    places = np.vstack([outline.centroid, outline.peaks]) - origin
    places[:, 0] = np.abs(places[:, 0])  # Left- and right-handed players are alike.
    sizes = [*outline.extreme_distances, outline.width, outline.height, outline.area**0.5]
    return np.append(places, sizes) / unit


def geometry(scene: Scene) -> np.ndarray:
    """The main player's and the main object's outline, in the player's frame: the input of naive Bayes."""
    centre, extent = centre_and_extent(scene.main_box)
    outlines = [group[0].outline if group else None for group in (scene.players, scene.objects)]
    return np.concatenate([outline_geometry(outline, centre, extent.max()) for outline in outlines]).clip(-3, 3)


def pose(scene: Scene) -> np.ndarray:
    """Sections 3.4 and 3.6: key points, the ellipses' membership on a grid over the box, and their summary."""
    grid = pixel_centres(np.ones((8, 6))) / (6, 8) - 0.5
    if not scene.players or scene.players[0].outline is None:
        return np.zeros(len(grid) + 2 * 17 + 3)
    player = scene.players[0]
    centre, extent = centre_and_extent(player.box)
    membership = np.exp(-squared_distances(monomials(centre + grid * extent), player.fit.ellipses).min(1)).reshape(8, 6)
    points = (player.key_points[:, :2] - centre) / extent.max()
    summary = [player.fit.complexity / 50, len(player.fit.ellipses) / MAX_ELLIPSES, player.fit.coverage]
    return np.concatenate([(membership + membership[:, ::-1]).ravel(), np.abs(points[:, 0]), points[:, 1], summary])


def co_occurrence(scene: Scene) -> np.ndarray:
    """Section 3.7: for each COCO class, its best score anywhere, and near each of five heights of the main player."""
    found, (centre, extent) = scene.detections, centre_and_extent(scene.main_box)
    heights = ((found.boxes[:, 1] + found.boxes[:, 3]) / 2 - centre[1]) / extent[1]
    nearness = np.exp(-((heights.clip(-0.6, 0.6)[:, None] - np.linspace(-0.6, 0.6, 5)) ** 2) / (2 * 0.2**2))
    votes = np.column_stack([np.ones_like(heights), nearness]) * found.scores[:, None]
    counted = (found.scores >= OBJECT_THRESHOLD["paper"]) & (found.boxes != scene.main_box).any(1)
    return np.concatenate([votes[counted & (found.names == name)].max(0, initial=0) for name in COCO_OBJECTS])
