"""Why detections are wrong, and which of the ground truth was missed."""

from dataclasses import dataclass

import numpy as np

from .matching import overlaps_any, person_does_action
from .people import People
from .results import Results
from .triplets import Triplets

CAUSES = {
    "person box": "No person overlaps the person box by half.",
    "object box": "The person does this action, but the object's box or class is wrong.",
    "action": "The person is right, but does not do this action.",
    "duplicate": "A better detection already found this interaction.",
    "missed": "No detection found this label, at any score.",
}
"""The name and the meaning of each cause."""

# The positions in CAUSES. All but the last are causes of a wrong detection.
PERSON_BOX, OBJECT_BOX, ACTION, DUPLICATE, MISSED = range(len(CAUSES))


@dataclass(frozen=True)
class Mistakes:
    """The mistakes in the headline table of some `Results`, by cause.

    Attributes:
        counts: (classes, causes) how many mistakes of each cause each class has.
        rows: for each cause, its mistakes with the worst first. For `MISSED` they are rows of `Results.truth`, the
            largest person first. For the other causes they are rows of `Results.detections`, the highest score first.
    """

    counts: np.ndarray
    rows: list[np.ndarray]


def find_mistakes(results: Results) -> Mistakes:
    """Sort the mistakes in the headline table by their cause.

    Wrong detections are counted among each class's N best, where N is its number of positives (Hoiem et al.,
    ECCV 2012). How many come after those says more about the score threshold than about the model.

    Args:
        results: from any protocol.

    Returns:
        The mistakes, counted and ranked.
    """
    curves = results.headline_table.curves
    counts = np.zeros((len(curves), len(CAUSES)), int)

    rows_by_class = []
    duplicates_by_class = []
    for curve in curves:
        wrong_ranks = np.flatnonzero(~curve.true_positives[: curve.num_positives])
        rows_by_class.append(curve.rows[wrong_ranks])
        duplicates_by_class.append(curve.matches[wrong_ranks] >= 0)
    wrong_rows = np.concatenate(rows_by_class)
    wrong_classes = np.repeat(np.arange(len(curves)), [len(rows) for rows in rows_by_class])
    wrong_detections = results.detections[wrong_rows]
    causes = _causes(wrong_detections, np.concatenate(duplicates_by_class), results)
    np.add.at(counts, (wrong_classes, causes), 1)

    by_score = np.argsort(-wrong_detections.scores, kind="stable")
    worst_rows = [wrong_rows[by_score[causes[by_score] == cause]] for cause in range(MISSED)]

    missed_rows = _missed_rows(results)
    np.add.at(counts[:, MISSED], results.truth_classes[missed_rows], 1)
    return Mistakes(counts, [*worst_rows, missed_rows])


def _causes(wrong_detections: Triplets, is_duplicate: np.ndarray, results: Results) -> np.ndarray:
    """Give each wrong detection the cause that credits it with the most that it got right."""
    people = People.from_records(results.dataset.records, results.dataset.vocabulary)
    person_is_right = overlaps_any(wrong_detections.photos, wrong_detections.person_boxes, people.photos, people.boxes)
    action_is_right = person_does_action(wrong_detections, results.truth)
    # The first condition that holds decides.
    conditions = [is_duplicate, action_is_right, person_is_right]
    return np.select(conditions, [DUPLICATE, OBJECT_BOX, ACTION], default=PERSON_BOX)


def _missed_rows(results: Results) -> np.ndarray:
    """Find the rows of ground truth that no detection matches. Large people come first, as the easiest to find."""
    matched_rows = np.concatenate([curve.matches for curve in results.headline_table.curves])
    missed_rows = np.setdiff1d(np.arange(len(results.truth)), matched_rows)
    boxes = results.truth.person_boxes[missed_rows]
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    return missed_rows[np.argsort(-areas, kind="stable")]
