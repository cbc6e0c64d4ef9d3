"""From a scorer's probabilities to the annotations and interactions of a data set's record.

The thresholds on interactions are low on purpose. Training takes each score as a soft target, and the faint rows
teach what an action does not look like.
"""

from typing import NamedTuple

from detectron2.structures import BoxMode
from torch import Tensor

from ..data.records import Annotation, Interaction
from ..structures import Vocabulary
from .features import PersonFeatures

MIN_ACTION_SCORE = 1e-4
"""The lowest probability of a person's own action that is written."""
MIN_ROLE_SCORE = 0.02
"""The lowest probability of a role that is written."""
MIN_BOX_SCORE = 0.5
"""A detection with a lower score is written only if an interaction needs it."""

# More digits would only make the file larger.
_BOX_DECIMALS = 2
_SCORE_DIGITS = 4


class LabelProbabilities(NamedTuple):
    """What a scorer gives for the P people of a photo.

    Attributes:
        actions: (P, A) the probability that the person does the action.
        roles: (P, N + 1, R) the probability that the person does the role's action and that the detection fills
            the role. The last column is "no object".
    """

    actions: Tensor
    roles: Tensor


def to_annotations(
    features: PersonFeatures, probabilities: LabelProbabilities, vocabulary: Vocabulary
) -> tuple[list[Annotation], list[Interaction]]:
    """Turn one photo's probabilities into labels.

    Args:
        features: the photo's people and detections.
        probabilities: what a scorer gave for those features.
        vocabulary: the one that the scorer was made with.

    Returns:
        The "annotations" and the "interactions" of the photo's record. A person who has no row in `features` is
        marked `actions_labelled: False`, and so is never used as a negative.
    """
    people = features.people[:, 0].tolist()
    boxes = features.detections.boxes[0]
    classes = features.detections.classes[0]
    kept_roles = probabilities.roles >= MIN_ROLE_SCORE
    fills_a_role = kept_roles[:, :-1].any(0).any(-1)
    is_confident = features.detections.scores[0] >= MIN_BOX_SCORE
    kept_detections = (is_confident | fills_a_role).nonzero()[:, 0].tolist()

    annotations: list[Annotation] = [
        {
            "bbox": boxes[detection].double().round(decimals=_BOX_DECIMALS).tolist(),
            "bbox_mode": BoxMode.XYXY_ABS,
            "category_id": int(classes[detection]),
            "actions_labelled": detection in people or int(classes[detection]) != vocabulary.person,
        }
        for detection in kept_detections
    ]
    annotation_indices = {detection: index for index, detection in enumerate(kept_detections)}
    annotation_indices[len(boxes)] = -1  # The column after the last detection is "no object".

    interactions: list[Interaction] = []
    for row, action in (probabilities.actions >= MIN_ACTION_SCORE).nonzero().tolist():
        interactions.append(
            {
                "person": annotation_indices[people[row]],
                "object": -1,
                "action": action,
                "role": -1,
                "score": _rounded(probabilities.actions[row, action]),
            }
        )
    for row, target, role in kept_roles.nonzero().tolist():
        interactions.append(
            {
                "person": annotation_indices[people[row]],
                "object": annotation_indices[target],
                "action": vocabulary.role_actions[role],
                "role": role,
                "score": _rounded(probabilities.roles[row, target, role]),
            }
        )
    return annotations, interactions


def _rounded(score: Tensor) -> float:
    """Round to significant digits, so that a faint score does not become 0."""
    return float(f"{float(score):.{_SCORE_DIGITS}g}")
