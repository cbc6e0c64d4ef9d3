"""Matching detections to ground truth by the overlap of their boxes.

All photos and classes are matched at once, with no Python loop over detections. A detection's best match does not
depend on the other detections, because the official programs never fall back to the second best. Which of several
detections gets the credit for a match is settled later, in average_precision.py.
"""

from collections.abc import Callable

import numpy as np

from .grouping import photo_class_keys
from .triplets import Triplets

MIN_OVERLAP = 0.5
"""The IoU from which two boxes match, in every protocol."""

# About this many (detection, ground truth) candidates are compared at a time, which bounds the memory used.
_CANDIDATES_PER_BATCH = 2**18

OverlapFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes (C,) rows of the detections and (C,) rows of the ground truth, and gives the (C,) overlap of each pair."""


def iou(first: np.ndarray, second: np.ndarray, *, inclusive: bool = False, min_side: float = 0) -> np.ndarray:
    """Compute the intersection over union of two lists of boxes, row by row.

    Args:
        first: (N, 4) XYXY boxes.
        second: (N, 4) the box to compare with each of them.
        inclusive: whether x2 and y2 name a box's last pixel, so that its width is x2 - x1 + 1.
        min_side: an intersection counts only if its width and its height both exceed this many pixels.

    Returns:
        (N,) IoUs, in the floating-point precision of the boxes; 0 where a box is NaN.
    """
    last_pixel = int(inclusive)
    top_left = np.maximum(first[:, :2], second[:, :2])
    bottom_right = np.minimum(first[:, 2:], second[:, 2:])
    sides = bottom_right - top_left + last_pixel
    intersection = sides[:, 0] * sides[:, 1]
    union = _areas(first, last_pixel) + _areas(second, last_pixel) - intersection
    intersecting = (sides[:, 0] > min_side) & (sides[:, 1] > min_side)
    return np.divide(intersection, union, out=np.zeros_like(intersection), where=intersecting)


def _areas(boxes: np.ndarray, last_pixel: int) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0] + last_pixel) * (boxes[:, 3] - boxes[:, 1] + last_pixel)


def best_matches(keys: np.ndarray, truth_keys: np.ndarray, overlap: OverlapFunction) -> tuple[np.ndarray, np.ndarray]:
    """Find, for each detection, the row of ground truth with the same key that it overlaps most.

    Args:
        keys: (N,) an integer for each detection, such as its photo.
        truth_keys: (M,) the same for the ground truth. The rows with a detection's key are its candidates.
        overlap: measures how well a detection fits a candidate.

    Returns:
        The (N,) rows of the best candidates and their (N,) overlaps, however low. The first row wins a tie.
        A detection without candidates gets -1 and 0.
    """
    # Once the ground truth is sorted by key, the candidates of each detection are one stretch of it.
    truth_order = np.argsort(truth_keys, kind="stable")
    sorted_keys = truth_keys[truth_order]
    first_candidates = np.searchsorted(sorted_keys, keys, "left")
    candidate_counts = np.searchsorted(sorted_keys, keys, "right") - first_candidates

    best_rows = np.full(len(keys), -1)
    best_overlaps = np.zeros(len(keys))
    for batch in _batches(candidate_counts):
        # List the candidates of the whole batch end to end. Those of its i-th detection begin at starts[i].
        counts = candidate_counts[batch]
        starts = np.cumsum(counts) - counts
        sorted_positions = np.arange(counts.sum()) + np.repeat(first_candidates[batch] - starts, counts)
        candidates = truth_order[sorted_positions]
        overlaps = overlap(np.repeat(batch, counts), candidates)

        # numpy has no argmax by stretches, so take each maximum and then find its first place in the stretch.
        maxima = np.maximum.reduceat(overlaps, starts)
        at_maximum = np.flatnonzero(overlaps == np.repeat(maxima, counts))
        first_at_maximum = at_maximum[np.searchsorted(at_maximum, starts)]
        best_rows[batch] = candidates[first_at_maximum]
        best_overlaps[batch] = maxima
    return best_rows, best_overlaps


def _batches(candidate_counts: np.ndarray) -> list[np.ndarray]:
    """Split the rows of the detections that have candidates into batches of about `_CANDIDATES_PER_BATCH`."""
    rows = np.flatnonzero(candidate_counts)
    if not len(rows):
        return []
    batch_numbers = np.cumsum(candidate_counts[rows]) // _CANDIDATES_PER_BATCH
    batch_starts = np.flatnonzero(np.diff(batch_numbers)) + 1
    return np.split(rows, batch_starts)


def match_pairs(
    detections: Triplets, classes: np.ndarray, truth: Triplets, truth_classes: np.ndarray, min_side: float = 0
) -> np.ndarray:
    """Match each detection to a true pair of its photo and class.

    The overlap of two pairs is the lesser of the IoU of their people and that of their objects. For a true pair
    without an object it is the IoU of the people.

    Args:
        detections: N rows.
        classes: (N,) the protocol's class of each detection; -1 for none.
        truth: M rows of ground truth.
        truth_classes: (M,) their classes.
        min_side: see `iou`.

    Returns:
        (N,) the row of `truth` that each detection overlaps most; -1 where none reaches `MIN_OVERLAP`.
    """
    truth_has_object = truth.has_object

    def pair_overlap(rows: np.ndarray, truth_rows: np.ndarray) -> np.ndarray:
        person_ious = iou(detections.person_boxes[rows], truth.person_boxes[truth_rows], min_side=min_side)
        object_ious = iou(detections.object_boxes[rows], truth.object_boxes[truth_rows], min_side=min_side)
        return np.where(truth_has_object[truth_rows], np.minimum(person_ious, object_ious), person_ious)

    keys = photo_class_keys(detections.photos, classes)
    truth_keys = photo_class_keys(truth.photos, truth_classes)
    best_rows, overlaps = best_matches(keys, truth_keys, pair_overlap)
    return np.where(overlaps >= MIN_OVERLAP, best_rows, -1)


def overlaps_any(keys: np.ndarray, boxes: np.ndarray, truth_keys: np.ndarray, truth_boxes: np.ndarray) -> np.ndarray:
    """Test whether boxes match any true box with the same key.

    Args:
        keys: (N,) an integer for each box, such as its photo.
        boxes: (N, 4) continuous XYXY.
        truth_keys: (M,) the same integer for each true box.
        truth_boxes: (M, 4) continuous XYXY.

    Returns:
        (N,) whether the best IoU reaches `MIN_OVERLAP`.
    """
    _, overlaps = best_matches(keys, truth_keys, lambda rows, truth_rows: iou(boxes[rows], truth_boxes[truth_rows]))
    return overlaps >= MIN_OVERLAP


def person_does_action(detections: Triplets, truth: Triplets) -> np.ndarray:
    """Test whether detections have the person and the action right, whatever their roles and objects.

    Args:
        detections: N rows.
        truth: the ground truth to look in.

    Returns:
        (N,) whether the person box matches that of a row of `truth` with the same photo and action.
    """
    keys = photo_class_keys(detections.photos, detections.actions)
    truth_keys = photo_class_keys(truth.photos, truth.actions)
    return overlaps_any(keys, detections.person_boxes, truth_keys, truth.person_boxes)
