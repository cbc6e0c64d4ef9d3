"""What the paper recipe names a sport from: HOG, colour, body and object geometry, and co-occurrence.

Each public function describes one scene by a vector of fixed length. Where it speaks of the main player's box, the
whole photo stands in if there is no player.
"""

import cv2
import numpy as np
from skimage.feature import hog

from ...structures.coco import COCO_OBJECTS
from ..body.key_points import NUM_KEY_POINTS
from ..detections import OBJECT_THRESHOLDS
from ..scene import Scene
from ..shapes.ellipse_fit import MAX_ELLIPSES
from ..shapes.ellipses import monomials, squared_distances
from ..shapes.masks import pixel_centres
from ..shapes.outline import Outline
from ..shapes.window import Window, centre_and_extent

# The (width, height) at which HOG sees the photo and the player, and the sides of its cells, all in pixels.
PHOTO_HOG_SIZE = (128, 128)
PLAYER_HOG_SIZE = (96, 128)
HOG_CELL_SIDES = (16, 32)
PLAYER_HOG_GROWTH = (1.5, 1.2)
"""The player's crop shows this many times the box's width and height."""

COLOUR_SIDE = 64
"""Colours are counted on pictures of at most this many pixels a side."""
HSV_BINS = [8, 3, 3]
_HSV_RANGES = [0, 180, 0, 256, 0, 256]  # The start and end of each channel, as OpenCV stores it.

MAX_GEOMETRY = 3
"""In lengths of the player's box: larger positions and sizes are clipped to this."""
_NUM_OUTLINE_FEATURES = 2 + 16 + 4 + 3
"""The centroid's x and y, those of 8 peaks, 4 distances to the extremes, and the width, height and area."""

# The ellipses are sampled on a grid of this many points over the player's box.
POSE_ROWS = 8
POSE_COLUMNS = 6
COMPLEXITY_UNIT = 50
"""A shape's complexity, in bits, is divided by this."""
_NUM_POSE_FEATURES = POSE_ROWS * POSE_COLUMNS + 2 * NUM_KEY_POINTS + 3

# An object's height is measured from the middle of the player's box, in heights of that box. It counts toward each
# of NUM_HEIGHTS levels between -MAX_HEIGHT and MAX_HEIGHT, by a Gaussian of width HEIGHT_SIGMA.
NUM_HEIGHTS = 5
MAX_HEIGHT = 0.6
HEIGHT_SIGMA = 0.2


def photo_hog(scene: Scene) -> np.ndarray:
    """Return the histograms of oriented gradients (section 3.5.2) of the `scene`'s whole photo."""
    return _symmetric_hog(cv2.resize(scene.photo, PHOTO_HOG_SIZE, interpolation=cv2.INTER_AREA))


def player_hog(scene: Scene) -> np.ndarray:
    """Return the histograms of oriented gradients (section 3.5.2) around the `scene`'s main player."""
    centre, extent = centre_and_extent(scene.main_box)
    window = Window.centred(centre, extent * PLAYER_HOG_GROWTH, PLAYER_HOG_SIZE)
    return _symmetric_hog(window.cut(scene.photo))


def colours(scene: Scene) -> np.ndarray:
    """Count the colours of the photo's upper half, of its lower half and of the main player's box.

    Args:
        scene: of the photo.

    Returns:
        (3 * 72,) the square roots of the three HSV histograms, each of which sums to 1.
    """
    small = cv2.resize(scene.photo, (COLOUR_SIDE, COLOUR_SIDE), interpolation=cv2.INTER_AREA)
    upper_half, lower_half = np.split(small, 2)
    player = Window.around(scene.main_box, margin=0, long_side=COLOUR_SIDE).cut(scene.photo)
    histograms = []
    for part in (upper_half, lower_half, player):
        hsv = cv2.cvtColor(part, cv2.COLOR_BGR2HSV)
        counts = cv2.calcHist([hsv], [0, 1, 2], None, HSV_BINS, _HSV_RANGES)
        histograms.append(counts / counts.sum())
    return np.sqrt(histograms).ravel()


def geometry(scene: Scene) -> np.ndarray:
    """Measure the outlines of the main player and the main object (section 3.3). This is the input of naive Bayes.

    Args:
        scene: of the photo.

    Returns:
        (2 * 25,) positions from the centre of the player's box, and sizes, in units of that box's longer side. A
        missing player or object gives zeros.
    """
    centre, extent = centre_and_extent(scene.main_box)
    player_outline = scene.players[0].outline if scene.players else None
    object_outline = scene.objects[0].outline if scene.objects else None
    features = [_outline_features(outline, centre, extent.max()) for outline in (player_outline, object_outline)]
    return np.concatenate(features).clip(-MAX_GEOMETRY, MAX_GEOMETRY)


def pose(scene: Scene) -> np.ndarray:
    """Describe the main player's pose (sections 3.4 and 3.6).

    Args:
        scene: of the photo.

    Returns:
        (85,) the ellipses' membership on a grid over the box; the key points' x and then their y; and the shape's
        complexity, number of ellipses and coverage. All are zero if there is no player, or the silhouette is empty.
    """
    if not scene.players or scene.players[0].outline is None:
        return np.zeros(_NUM_POSE_FEATURES)
    player = scene.players[0]
    fit = player.fit
    centre, extent = centre_and_extent(player.box)

    unit_grid = pixel_centres(np.ones((POSE_ROWS, POSE_COLUMNS))) / (POSE_COLUMNS, POSE_ROWS) - 0.5
    distances = squared_distances(monomials(centre + unit_grid * extent), fit.ellipses)
    membership = np.exp(-distances.min(1)).reshape(POSE_ROWS, POSE_COLUMNS)
    x, y = ((player.key_points[:, :2] - centre) / extent.max()).T
    summary = [fit.complexity / COMPLEXITY_UNIT, len(fit.ellipses) / MAX_ELLIPSES, fit.coverage]

    # Adding the mirror image, and dropping the sign of x, makes left- and right-handed players alike.
    symmetric_membership = membership + membership[:, ::-1]
    return np.concatenate([symmetric_membership.ravel(), np.abs(x), y, summary])


def co_occurrence(scene: Scene) -> np.ndarray:
    """Record which objects occur, and at which height of the main player (section 3.7).

    Args:
        scene: of the photo.

    Returns:
        (80 * 6,) for each COCO class, its best score anywhere, and then its best score near each of five heights.
        Other people count as objects here.
    """
    detections = scene.detections
    centre, extent = centre_and_extent(scene.main_box)
    middles = (detections.boxes[:, 1] + detections.boxes[:, 3]) / 2
    heights = ((middles - centre[1]) / extent[1]).clip(-MAX_HEIGHT, MAX_HEIGHT)
    levels = np.linspace(-MAX_HEIGHT, MAX_HEIGHT, NUM_HEIGHTS)
    nearness = np.exp(-((heights[:, None] - levels) ** 2) / (2 * HEIGHT_SIGMA**2))
    anywhere = np.ones_like(heights)
    scores = np.column_stack([anywhere, nearness]) * detections.scores[:, None]

    is_main_player = (detections.boxes == scene.main_box).all(1)
    is_counted = (detections.scores >= OBJECT_THRESHOLDS["paper"]) & ~is_main_player
    best_scores = [scores[is_counted & (detections.names == name)].max(0, initial=0) for name in COCO_OBJECTS]
    return np.concatenate(best_scores)


def _symmetric_hog(bgr: np.ndarray) -> np.ndarray:
    """Compute HOG at each cell size, after edge-preserving smoothing. A picture and its mirror image give the same."""
    smooth = cv2.bilateralFilter(bgr, d=5, sigmaColor=30, sigmaSpace=3)
    mirrored = smooth[:, ::-1]
    return np.concatenate([_hog(smooth, side) + _hog(mirrored, side) for side in HOG_CELL_SIDES])


def _hog(bgr: np.ndarray, cell_side: int) -> np.ndarray:
    return hog(bgr, orientations=9, pixels_per_cell=(cell_side, cell_side), cells_per_block=(2, 2), channel_axis=2)


def _outline_features(outline: Outline | None, origin: np.ndarray, unit: float) -> np.ndarray:
    """List an outline's positions, measured from `origin`, and its sizes, all in lengths of `unit`."""
    if outline is None:
        return np.zeros(_NUM_OUTLINE_FEATURES)
    positions = np.vstack([outline.centroid, outline.peaks]) - origin
    # Dropping the sign of x makes left- and right-handed players alike.
    positions[:, 0] = np.abs(positions[:, 0])
    sizes = [*outline.extreme_distances, outline.width, outline.height, outline.area**0.5]
    return np.append(positions, sizes) / unit
