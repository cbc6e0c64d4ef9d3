"""What the detector found in a photo, and which of it are the players and their objects."""

from dataclasses import dataclass
from typing import Any

import numpy as np

PERSON_THRESHOLD = 0.4
"""The least score of a player. It is the paper's."""
OBJECT_THRESHOLDS = {"default": 0.5, "paper": 0.1}
"""The least score of an object, by recipe."""
MIN_PROMINENCE = 0.25
"""People with no more than this share of the main player's prominence are spectators."""
MAX_GAP = 10
"""In diagonals of a player's box: objects farther than this from every player all count as equally far."""


@dataclass(frozen=True, eq=False)
class SceneDetections:
    """The N people and objects that the detector found, whatever their scores, and their interactions.

    Attributes:
        boxes: (N, 4) XYXY, in the photo's pixels.
        scores: (N,) in [0, 1].
        names: (N,) COCO class names.
        interactions: rows as in a detections file.
    """

    boxes: np.ndarray
    scores: np.ndarray
    names: np.ndarray
    interactions: list[dict[str, Any]]

    @property
    def is_person(self) -> np.ndarray:
        """(N,) bool: which are people who score at least `PERSON_THRESHOLD`."""
        return (self.names == "person") & (self.scores >= PERSON_THRESHOLD)


def choose_players(detections: SceneDetections, shape: tuple[int, ...]) -> np.ndarray:
    """Tell the players from the spectators by their prominence: size, score and nearness to the middle.

    Args:
        detections: everything found in the photo.
        shape: the photo's (height, width, ...).

    Returns:
        (P, 4) the XYXY boxes of the players, the most prominent first.
    """
    height, width = shape[:2]
    boxes = detections.boxes[detections.is_person]
    scores = detections.scores[detections.is_person]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    off_centre = np.linalg.norm(centres / (width, height) - 0.5, axis=1)
    prominence = areas * scores * (1 - off_centre)

    order = np.argsort(-prominence)
    is_player = prominence[order] > MIN_PROMINENCE * prominence.max(initial=0)
    return boxes[order[is_player]]


def choose_objects(detections: SceneDetections, player_boxes: np.ndarray, threshold: float) -> list[int]:
    """Rank the objects by their score, discounted by their gap to the nearest player.

    Args:
        detections: everything found in the photo.
        player_boxes: (P, 4) XYXY. There may be none.
        threshold: the least score of an object, before the discount.

    Returns:
        Indices into `detections`, best first. People are left out.
    """
    # The (N, P, 2) gaps between the boxes, along x and y, are zero where they overlap.
    gaps_after = detections.boxes[:, None, :2] - player_boxes[:, 2:]
    gaps_before = player_boxes[:, :2] - detections.boxes[:, None, 2:]
    gaps = np.maximum(gaps_after, gaps_before).clip(0)
    diagonals = np.linalg.norm(player_boxes[:, 2:] - player_boxes[:, :2], axis=1)
    nearest_gaps = (np.linalg.norm(gaps, axis=2) / diagonals).min(1, initial=MAX_GAP)

    order = np.argsort(-detections.scores / (1 + nearest_gaps))
    is_object = (detections.names != "person") & (detections.scores >= threshold)
    return order[is_object[order]].tolist()
