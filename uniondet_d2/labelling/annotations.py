"""From a model's interactions to the annotations and interactions of a data set's record.

The thresholds on interactions are low on purpose. Training takes each score as a soft target, and the faint rows
teach what an action does not look like.
"""

from detectron2.structures import BoxMode

from ..data.records import Annotation, Interaction
from ..structures import Interactions, Role, Vocabulary, name_key
from ..structures.coco import COCO_OBJECTS, coco_class

MIN_ACTION_SCORE = 1e-4
"""The lowest probability of a person's own action that is written."""
MIN_ROLE_SCORE = 0.02
"""The lowest probability of a role that is written."""
MIN_BOX_SCORE = 0.5
"""A detection with a lower score is written only if an interaction needs it."""

# More digits would only make the file larger.
_BOX_DECIMALS = 2
_SCORE_DIGITS = 4


def detectable_vocabulary(typed: Vocabulary) -> Vocabulary:
    """Reduce typed actions to what a data set with the detector's boxes can hold.

    Args:
        typed: from `typed_vocabulary`.

    Returns:
        The same actions, on COCO's objects under COCO's names. One with no such object takes none.
    """
    roles = []
    for role in typed.roles:
        classes = dict.fromkeys(COCO_OBJECTS[index] for index in map(coco_class, role.objects) if index >= 0)
        if classes or not role.objects:
            roles.append(Role(role.action, objects=tuple(classes)))
    return Vocabulary(COCO_OBJECTS, typed.actions, tuple(roles))


class LabelTranslator:
    """Writes a model's interactions in the vocabulary of a data set.

    Args:
        source: the model's vocabulary.
        target: the data set's, which has the same actions. What it has no role or object class for is left out, but
            still counts as the person's own action.
    """

    def __init__(self, source: Vocabulary, target: Vocabulary) -> None:
        self._target = target
        self._actions = [target.action_index(action) for action in source.actions]
        target_roles = {key: index for index, key in enumerate(target.keys["roles"])}
        self._roles = [target_roles.get(key) for key in source.keys["roles"]]
        # An object of the same name comes before one that only means the same, such as "bike" for "bicycle".
        by_key = {name_key(COCO_OBJECTS[coco_class(name)]): name for name in target.objects if coco_class(name) >= 0}
        by_key |= {name_key(name): name for name in target.objects}
        self._classes = [target.object_index(by_key[key]) if key in by_key else None for key in source.keys["objects"]]

    def __call__(self, found: Interactions) -> tuple[list[Annotation], list[Interaction]]:
        """Turn one photo's output into labels.

        Args:
            found: with scores from `MIN_ACTION_SCORE` up.

        Returns:
            The "annotations" and the "interactions" of the photo's record. A person without any row is marked
            `actions_labelled: False`, and so is never used as a negative.
        """
        classes = [self._classes[index] for index in found.instances.pred_classes.tolist()]
        rows = self._rows(found, classes)
        people = {row["person"] for row in rows}
        needed = people | {row["object"] for row in rows}

        annotations: list[Annotation] = []
        new_indices = {-1: -1}
        boxes = found.instances.pred_boxes.tensor.double().round(decimals=_BOX_DECIMALS).tolist()
        for index, (category, score) in enumerate(zip(classes, found.instances.scores.tolist(), strict=True)):
            if category is not None and (score >= MIN_BOX_SCORE or index in needed):
                new_indices[index] = len(annotations)
                annotations.append(
                    {
                        "bbox": boxes[index],
                        "bbox_mode": BoxMode.XYXY_ABS,
                        "category_id": category,
                        "actions_labelled": index in people or category != self._target.person,
                    }
                )
        for row in rows:
            row["person"] = new_indices[row["person"]]
            row["object"] = new_indices[row["object"]]
        return annotations, rows

    def _rows(self, found: Interactions, classes: list[int | None]) -> list[Interaction]:
        """The labels, with people and objects still as indices into the detections, whose `classes` are given."""
        # The rows come best first, so the first of each kind is kept.
        best_scores: dict[tuple[int, int, int, int], float] = {}
        columns = (found.person_indices, found.object_indices, found.object_classes, found.actions, found.roles)
        for person, target, name, source_action, source_role, score in zip(
            *(column.tolist() for column in (*columns, found.scores)), strict=True
        ):
            action = self._actions[source_action]
            best_scores.setdefault((person, -1, action, -1), score)
            role = self._roles[source_role] if source_role >= 0 else None
            if role is None or score < MIN_ROLE_SCORE:
                continue
            category = classes[target] if target >= 0 else None
            has_fitting_box = category is not None and self._target.allowed[category][role]
            # A name without a box says that the detector missed the object, and not that it is out of sight.
            if has_fitting_box or (name < 0 and self._target.roles[role].optional):
                best_scores.setdefault((person, target, action, role), score)
        return [
            {"person": person, "object": target, "action": action, "role": role, "score": _rounded(score)}
            for (person, target, action, role), score in best_scores.items()
        ]


def _rounded(score: float) -> float:
    """Round to significant digits, so that a faint score does not become 0."""
    return float(f"{score:.{_SCORE_DIGITS}g}")
