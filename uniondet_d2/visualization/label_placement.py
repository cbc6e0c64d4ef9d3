"""Finding a free place on a picture for each text label."""

from collections.abc import Sequence

import numpy as np

Point = tuple[float, float]
"""x and y in the picture's pixels."""

# Only this many of the nearest positions are tried along each axis, which bounds the time on a crowded picture.
_MAX_POSITIONS_PER_AXIS = 64
# Covering the whole of a box that is to be avoided is as bad as moving away by this many times the label's width
# plus its height.
_COVERING_PENALTY = 3


class LabelPlacer:
    """Hands out places on one picture, first come first served, so that no label covers another.

    Args:
        height: of the picture, in pixels.
        width: of the picture, in pixels.
        gap: the least distance between two labels, in pixels.
    """

    def __init__(self, height: int, width: int, gap: int) -> None:
        self._height = height
        self._width = width
        self._gap = gap
        self._label_boxes: list[Sequence[float]] = []
        self._avoided_boxes: list[Sequence[float]] = []

    def avoid(self, box: Sequence[float]) -> None:
        """Keep later labels off a part of the picture, unless every other place is far away.

        Args:
            box: XYXY in pixels. Where several such boxes overlap, their penalties add up.
        """
        self._avoided_boxes.append(box)

    def place(self, height: int, width: int, preferred_corner: Point) -> tuple[int, int] | None:
        """Find and reserve a place for one label.

        Args:
            height: of the label, in pixels.
            width: of the label, in pixels.
            preferred_corner: where its top-left corner should be. It may lie outside the picture.

        Returns:
            The x and y of the nearest top-left corner at which the label is free and inside the picture; None if
            there is no room left.
        """
        if height > self._height or width > self._width:
            return None
        preferred_x, preferred_y = preferred_corner
        taken_boxes = np.array(self._label_boxes).reshape(-1, 4) + np.array([-1, -1, 1, 1]) * self._gap
        avoided_boxes = np.array(self._avoided_boxes).reshape(-1, 4)
        all_boxes = np.concatenate([taken_boxes, avoided_boxes])
        xs = _candidate_starts(preferred_x, width, self._width, all_boxes[:, 0::2])
        ys = _candidate_starts(preferred_y, height, self._height, all_boxes[:, 1::2])

        def coverage(boxes: np.ndarray) -> np.ndarray:
            """Sum, for each candidate corner [y, x], the shares of the boxes that the label would cover there."""
            vertical_shares = _covered_shares(ys, height, boxes[:, 1::2])
            horizontal_shares = _covered_shares(xs, width, boxes[:, 0::2])
            return np.einsum("yb,xb->yx", vertical_shares, horizontal_shares)

        distances = np.hypot(xs - preferred_x, ys[:, None] - preferred_y)
        costs = distances + _COVERING_PENALTY * (width + height) * coverage(avoided_boxes)
        costs[coverage(taken_boxes) > 0] = np.inf
        row, column = np.unravel_index(costs.argmin(), costs.shape)
        if np.isinf(costs[row, column]):
            return None
        x = int(xs[column])
        y = int(ys[row])
        self._label_boxes.append((x, y, x + width, y + height))
        return x, y


def _candidate_starts(preferred: float, length: int, limit: int, spans: np.ndarray) -> np.ndarray:
    """List where a label of some length might start along one axis, nearest first.

    The best start is the preferred one, or one at which the label touches the border or one of the (B, 2) spans of
    the other boxes. So no others need to be tried.
    """
    starts = np.concatenate([[preferred, 0, limit], spans[:, 0] - length, spans[:, 1]])
    starts = np.unique(starts.round().clip(0, limit - length))
    nearest_first = np.argsort(np.abs(starts - preferred), kind="stable")
    return starts[nearest_first[:_MAX_POSITIONS_PER_AXIS]]


def _covered_shares(starts: np.ndarray, length: int, spans: np.ndarray) -> np.ndarray:
    """Compute, along one axis, the (S, B) share of each of B spans that a label covers from each of S starts."""
    overlaps = np.minimum(starts[:, None] + length, spans[:, 1]) - np.maximum(starts[:, None], spans[:, 0])
    span_lengths = spans[:, 1] - spans[:, 0]
    return overlaps.clip(min=0) / span_lengths.clip(min=1)
