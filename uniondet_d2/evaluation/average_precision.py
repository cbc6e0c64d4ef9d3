"""From matched detections to each class's precision-recall curve, and from a curve to its average precision (AP)."""

from dataclasses import dataclass

import numpy as np

from .grouping import group_positions
from .triplets import Triplets

# These must be 0.1 * k, as in HICO-DET's official program, and not k / 10. The products for 0.3, 0.6 and 0.7 come
# out one floating-point step too high, so a recall of exactly 3/5 does not reach its threshold.
_ELEVEN_RECALLS = 0.1 * np.arange(11)


@dataclass(frozen=True)
class PrecisionRecallCurve:
    """The K detections of one class, best first, and which of them are right.

    Attributes:
        rows: (K,) positions in the table of all detections.
        matches: (K,) the ground truth that each matches; -1 for none.
        true_positives: (K,) whether each is the first to have its match. Later ones are duplicates, and so wrong.
        num_positives: how many true instances the class has. Recall and AP need at least one.
    """

    rows: np.ndarray
    matches: np.ndarray
    true_positives: np.ndarray
    num_positives: int

    @property
    def recall(self) -> np.ndarray:
        """(K,) the share of the positives found up to each rank."""
        return np.cumsum(self.true_positives) / self.num_positives

    @property
    def interpolated_precision(self) -> np.ndarray:
        """(K,) the best precision at each rank or any later one."""
        ranks = np.arange(1, len(self.true_positives) + 1)
        precision = np.cumsum(self.true_positives) / ranks
        return np.maximum.accumulate(precision[::-1])[::-1]

    def precision_at(self, recalls: np.ndarray) -> np.ndarray:
        """Read the curve at given recalls.

        Args:
            recalls: (R,) values from 0 to 1.

        Returns:
            (R,) the best precision at each recall or a higher one; 0 for a recall that is never reached.
        """
        first_reaching = np.searchsorted(self.recall, recalls)
        # A recall that is never reached points one past the end, where the 0 is.
        return np.append(self.interpolated_precision, 0)[first_reaching]


def build_curves(
    detections: Triplets, counted: np.ndarray, classes: np.ndarray, matches: np.ndarray, num_positives: np.ndarray
) -> list[PrecisionRecallCurve]:
    """Rank each class's detections by score and mark the true positives.

    Args:
        detections: N rows. Equal scores rank by photo, then by row.
        counted: (N,) which of them take part. The others are neither right nor wrong.
        classes: (N,) the class of each, from 0 to C - 1 wherever it is counted.
        matches: (N,) an index of the ground truth that each matches; -1 for none.
        num_positives: (C,) how many true instances each class has.

    Returns:
        A curve for each of the C classes.
    """
    counted_rows = np.flatnonzero(counted)
    class_members = group_positions(classes[counted_rows], len(num_positives))
    curves = []
    for members, class_positives in zip(class_members, num_positives.tolist(), strict=True):
        rows = counted_rows[members]
        ranking = np.lexsort((detections.photos[rows], -detections.scores[rows]))  # The last key decides first.
        ranked_rows = rows[ranking]
        ranked_matches = matches[ranked_rows]
        true_positives = _first_of_each_match(ranked_matches)
        curves.append(PrecisionRecallCurve(ranked_rows, ranked_matches, true_positives, class_positives))
    return curves


def _first_of_each_match(matches: np.ndarray) -> np.ndarray:
    """Mark where each value other than -1 first occurs."""
    matched = np.flatnonzero(matches >= 0)
    _, firsts = np.unique(matches[matched], return_index=True)
    is_first = np.zeros(len(matches), bool)
    is_first[matched[firsts]] = True
    return is_first


def all_point_ap(curve: PrecisionRecallCurve) -> float:
    """Compute AP as V-COCO does: the area under the interpolated curve.

    Args:
        curve: of a class that has positives.

    Returns:
        The AP, from 0 to 1.
    """
    # Recall rises only at a true positive, and each time by 1 / num_positives.
    return float(curve.interpolated_precision[curve.true_positives].sum() / curve.num_positives)


def eleven_point_ap(curve: PrecisionRecallCurve) -> float:
    """Compute AP as HICO-DET does: the mean precision at the recalls 0, 0.1, ..., 1.

    Args:
        curve: of a class that has positives.

    Returns:
        The AP, from 0 to 1.
    """
    return float(curve.precision_at(_ELEVEN_RECALLS).mean())
