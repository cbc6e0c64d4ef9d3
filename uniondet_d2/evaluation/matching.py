"""The matching and average precision that all protocols share. No loop runs over detections."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .triplets import Triplets

MIN_OVERLAP = 0.5
_CANDIDATES_AT_ONCE = 2**18

Overlap = Callable[[np.ndarray, np.ndarray], np.ndarray]


def iou(first: np.ndarray, second: np.ndarray, *, inclusive: bool = False, min_side: float = 0) -> np.ndarray:
    """The IoU of (N, 4) boxes row by row, in their own precision; 0 where a box is NaN.

    `inclusive` boxes name their last pixel. An intersection counts if both its sides exceed `min_side`.
    """
    pixel = int(inclusive)
    sides = np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2]) + pixel
    shared = sides[:, 0] * sides[:, 1]
    areas = [(box[:, 2] - box[:, 0] + pixel) * (box[:, 3] - box[:, 1] + pixel) for box in (first, second)]
    meet = (sides[:, 0] > min_side) & (sides[:, 1] > min_side)
    return np.divide(shared, areas[0] + areas[1] - shared, out=np.zeros_like(shared), where=meet)


def best_matches(keys: np.ndarray, truth_keys: np.ndarray, overlap: Overlap) -> tuple[np.ndarray, np.ndarray]:
    """For each detection, the truth with its key that it overlaps most (the first in a tie), and that overlap.

    `overlap` takes paired detection and truth indices. Where no truth has the key, the result is -1 and 0.
    """
    order = np.argsort(truth_keys, kind="stable")
    firsts, ends = np.searchsorted(truth_keys[order], keys), np.searchsorted(truth_keys[order], keys, "right")
    best, overlaps = np.full(len(keys), -1), np.zeros(len(keys))
    having = np.flatnonzero(ends > firsts)
    batches = np.cumsum((ends - firsts)[having]) // _CANDIDATES_AT_ONCE
    for rows in np.split(having, np.flatnonzero(np.diff(batches)) + 1) if len(having) else ():
        counts = ends[rows] - firsts[rows]
        starts = np.cumsum(counts) - counts
        candidates = order[np.arange(counts.sum()) + np.repeat(firsts[rows] - starts, counts)]
        values = overlap(np.repeat(rows, counts), candidates)
        overlaps[rows] = largest = np.maximum.reduceat(values, starts)
        winners = np.flatnonzero(values == np.repeat(largest, counts))
        best[rows] = candidates[winners[np.searchsorted(winners, starts)]]
    return best, overlaps


def overlaps_any(keys: np.ndarray, boxes: np.ndarray, truth_keys: np.ndarray, truth_boxes: np.ndarray) -> np.ndarray:
    """Whether each box overlaps enough with some truth box of its key."""
    return best_matches(keys, truth_keys, lambda a, b: iou(boxes[a], truth_boxes[b]))[1] >= MIN_OVERLAP


def match_pairs(
    found: Triplets, classes: np.ndarray, truth: Triplets, truth_classes: np.ndarray, min_side: float = 0
) -> np.ndarray:
    """The true pair of its photo and class that each detection lands on, or -1. The lesser IoU of the two counts."""

    def overlap(rows: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        people = iou(found.person_boxes[rows], truth.person_boxes[pairs], min_side=min_side)
        objects = iou(found.object_boxes[rows], truth.object_boxes[pairs], min_side=min_side)
        return np.where(boxed[pairs], np.minimum(people, objects), people)

    boxed = truth.has_object
    best, overlaps = best_matches(found.photos << 32 | classes, truth.photos << 32 | truth_classes, overlap)
    return np.where(overlaps >= MIN_OVERLAP, best, -1)


def groups(keys: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """The positions of 0, 1, ..., count - 1 in `keys`, each rising."""
    order = np.argsort(keys.astype(np.min_scalar_type(count)), kind="stable")  # Small integers sort in linear time.
    bounds = np.concatenate([[0], np.cumsum(np.bincount(keys, minlength=count))])
    return (order[start:end] for start, end in pairwise(bounds))


@dataclass(frozen=True)
class Curve:
    """One class's detections, best first, and which of them are right."""

    rows: np.ndarray
    """Indices into all detections."""
    targets: np.ndarray
    """The truth that each lands on, or -1."""
    hits: np.ndarray
    """Whether each is the first to land there."""
    positives: int

    @property
    def recall(self) -> np.ndarray:
        return np.cumsum(self.hits) / self.positives

    @property
    def precision(self) -> np.ndarray:
        """The best precision at each rank or later."""
        precision = np.cumsum(self.hits) / np.arange(1, len(self.hits) + 1)
        return np.maximum.accumulate(precision[::-1])[::-1]

    def precision_at(self, recalls: np.ndarray) -> np.ndarray:
        return np.append(self.precision, 0)[np.searchsorted(self.recall, recalls)]


def rank(
    found: Triplets, counted: np.ndarray, classes: np.ndarray, targets: np.ndarray, positives: np.ndarray
) -> list[Curve]:
    """A curve for each class from the `counted` detections. Equal scores go by photo, then by row."""
    kept = np.flatnonzero(counted)
    curves = []
    for members, count in zip(groups(classes[kept], len(positives)), positives.tolist(), strict=True):
        rows = kept[members]
        rows = rows[np.lexsort((found.photos[rows], -found.scores[rows]))]
        landed = targets[rows]
        landing = np.flatnonzero(landed >= 0)
        hits = np.zeros(len(rows), bool)
        hits[landing[np.unique(landed[landing], return_index=True)[1]]] = True
        curves.append(Curve(rows, landed, hits, count))
    return curves


def all_point_ap(curve: Curve) -> float:
    return float(curve.precision[curve.hits].sum() / curve.positives)


def eleven_point_ap(curve: Curve) -> float:
    # 0.1 * k, not k / 10: the official thresholds 0.3, 0.6 and 0.7 are one ulp high.
    return float(curve.precision_at(0.1 * np.arange(11)).mean())
