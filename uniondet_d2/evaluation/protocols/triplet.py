"""A plain triplet mAP for any data set: all-point AP for each (action, role, object class) in the ground truth."""

import numpy as np

from ...data.dataset import MIN_LABEL_SCORE, HoiDataset
from ...errors import UserError
from ...structures import Vocabulary
from ..average_precision import all_point_ap, build_curves
from ..matching import match_pairs, overlaps_any, person_does_action
from ..people import People
from ..results import APTable, Results
from ..triplets import Triplets


def score_triplets(dataset: HoiDataset, detections: Triplets) -> Results:
    """Score detections on any data set.

    Both boxes need an IoU of 0.5. Where the ground truth has no object, the detection must have none. A detection
    without a match is ignored if the labels cannot tell whether it is wrong: its person's actions are unlabelled,
    or the person is labelled with its action but not with any role of it.

    Args:
        dataset: the ground truth. Model-labelled interactions count from a score of `MIN_LABEL_SCORE`.
        detections: in the data set's vocabulary. Those of a class without ground truth are ignored.

    Returns:
        The table "triplet" and its mean, "mAP".

    Raises:
        UserError: if the data set has no interactions.
    """
    vocabulary = dataset.vocabulary
    interactions = Triplets.from_records(dataset.records)
    positives = interactions[interactions.scores >= MIN_LABEL_SCORE]
    # An "agent" label for an action that has roles says that the person acts, but not on what. It forms no class.
    is_agent_only = (positives.roles < 0) & ~np.isin(positives.actions, vocabulary.objectless_actions)
    truth = positives[~is_agent_only]
    if not len(truth):
        raise UserError(f"{dataset.files[0]} has no interactions to score against")

    class_keys, first_rows, truth_classes = np.unique(truth.label_keys, return_index=True, return_inverse=True)
    # A detection whose label is no class gets a neighbouring class here, and `has_class` leaves it out.
    detection_keys = detections.label_keys
    classes = np.searchsorted(class_keys, detection_keys).clip(max=len(class_keys) - 1)
    has_class = class_keys[classes] == detection_keys

    matches = match_pairs(detections, classes, truth, truth_classes)
    ignored = (matches < 0) & _lacks_labels(dataset, detections, positives[is_agent_only], truth)
    curves = build_curves(detections, has_class & ~ignored, classes, matches, np.bincount(truth_classes))

    results = Results("triplet", dataset, detections, truth, truth_classes)
    results.add_table("triplet", APTable(_class_names(truth[first_rows], vocabulary), curves, all_point_ap))
    results.add_mean("mAP", "triplet")
    if any(record.get("model_labelled") for record in dataset.records):
        results.notes.append("The photos are model-labelled, so this measures agreement with that model.")
    if dataset.caveat:
        results.notes.append(f"This is not the official metric: {dataset.caveat}.")
    return results


def _lacks_labels(dataset: HoiDataset, detections: Triplets, agent_only: Triplets, truth: Triplets) -> np.ndarray:
    """Mark the detections on a person who is unlabelled, or who has only an "agent" label for their action."""
    people = People.from_records(dataset.records, dataset.vocabulary)
    unlabelled = ~people.labelled
    person_unlabelled = overlaps_any(
        detections.photos, detections.person_boxes, people.photos[unlabelled], people.boxes[unlabelled]
    )
    if not len(agent_only):
        return person_unlabelled
    role_unlabelled = person_does_action(detections, agent_only) & ~person_does_action(detections, truth)
    return person_unlabelled | role_unlabelled


def _class_names(examples: Triplets, vocabulary: Vocabulary) -> list[str]:
    """Name each class after one row of it, like "walk", "ride horse" or "hit (instr) tennis racket"."""
    names = []
    for row, role in zip(examples.with_names(vocabulary), examples.roles, strict=True):
        role_word = f"({row['role']})" if role >= 0 and "role" in row else None
        words = [row["action"], role_word, row.get("object")]
        names.append(" ".join(word for word in words if word))
    # Names can clash, as for an action "ride horse" and the action "ride" with a horse. Then all get a number.
    if len(set(names)) < len(names):
        return [f"{name} #{number}" for number, name in enumerate(names, start=1)]
    return names
