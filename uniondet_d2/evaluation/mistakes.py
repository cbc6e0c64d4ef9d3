"""Why detections are wrong, and which labels were missed."""

from dataclasses import dataclass

import numpy as np

from .matching import overlaps_any
from .results import Results
from .triplets import People

CAUSES = {
    "person box": "No person overlaps the person box by half.",
    "object box": "The person does this action, but the object's box or class is wrong.",
    "action": "The person is right, but does not do this action.",
    "duplicate": "A better detection already found this interaction.",
    "missed": "No detection found this label, at any score.",
}
PERSON_BOX, OBJECT_BOX, ACTION, DUPLICATE, MISSED = range(len(CAUSES))


@dataclass(frozen=True)
class Mistakes:
    counts: np.ndarray
    """Indexed [class, cause]."""
    rows: list[np.ndarray]
    """For each cause, the worst first: indices into the detections, or for `MISSED` into the truth."""


def find_mistakes(results: Results) -> Mistakes:
    """The mistakes in the headline table.

    Wrong detections are counted among each class's N best, N being its positives (Hoiem et al., ECCV 2012):
    the rest are a tail whose length says more about the threshold than about the model.
    """
    curves = next(iter(results.tables.values())).curves
    wrong = [np.flatnonzero(~curve.hits[: curve.positives]) for curve in curves]
    rows = np.concatenate([curve.rows[ranks] for curve, ranks in zip(curves, wrong, strict=True)])
    landed = np.concatenate([curve.targets[ranks] >= 0 for curve, ranks in zip(curves, wrong, strict=True)])
    found, truth = results.detections[rows], results.truth
    people = People.from_records(results.dataset.records, results.dataset.vocabulary)
    on_person = overlaps_any(found.photos, found.person_boxes, people.photos, people.boxes)
    keys, truth_keys = (part.photos << 32 | part.actions for part in (found, truth))
    on_actor = overlaps_any(keys, found.person_boxes, truth_keys, truth.person_boxes)
    causes = np.select([landed, on_actor, on_person], [DUPLICATE, OBJECT_BOX, ACTION], PERSON_BOX)

    counts = np.zeros((len(curves), len(CAUSES)), int)
    np.add.at(counts, (np.repeat(np.arange(len(curves)), [len(ranks) for ranks in wrong]), causes), 1)
    missed = np.setdiff1d(np.arange(len(truth)), np.concatenate([curve.targets for curve in curves]))
    np.add.at(counts[:, MISSED], results.truth_classes[missed], 1)

    surest = np.argsort(-found.scores, kind="stable")
    sizes = np.prod(truth.person_boxes[missed, 2:] - truth.person_boxes[missed, :2], axis=1)
    worst = [rows[surest[causes[surest] == cause]] for cause in range(MISSED)]
    return Mistakes(counts, [*worst, missed[np.argsort(-sizes, kind="stable")]])
