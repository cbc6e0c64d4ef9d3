"""Interactions with names in place of indices, as a detections file holds them."""

import math
from typing import Any

from numpy import ndarray
from torch import Tensor

from .vocabulary import AGENT, Vocabulary


def name_interactions(
    vocabulary: Vocabulary,
    *,
    actions: ndarray | Tensor,
    roles: ndarray | Tensor,
    objects: ndarray | Tensor,
    scores: ndarray | Tensor,
    person_boxes: ndarray | Tensor,
    object_boxes: ndarray | Tensor,
) -> list[dict[str, Any]]:
    """Turn the columns of K interactions into plain dicts.

    Args:
        vocabulary: what the indices refer to.
        actions: (K,) indices into `vocabulary.actions`.
        roles: (K,) indices into `vocabulary.roles`; -1 for the person's own action.
        objects: (K,) indices into `vocabulary.objects`; -1 where there is no class.
        scores: (K,).
        person_boxes: (K, 4) continuous XYXY.
        object_boxes: (K, 4) likewise; NaN where there is no object.

    Returns:
        For each row: "action", "score", "person_box" and "object_box", which may be None. "role" and "object"
        are there only where they have a name.
    """
    columns = (column.tolist() for column in (actions, roles, objects, scores, person_boxes, object_boxes))
    rows = []
    for action, role, category, score, person_box, object_box in zip(*columns, strict=True):
        row: dict[str, Any] = {"action": vocabulary.actions[action]}
        if role >= 0 and vocabulary.roles[role].name is not None:
            row["role"] = vocabulary.roles[role].name
        elif role < 0 and (vocabulary.has_named_roles or vocabulary.roles_of[action]):
            row["role"] = AGENT
        if category >= 0:
            row["object"] = vocabulary.objects[category]
        row["score"] = score
        row["person_box"] = person_box
        row["object_box"] = None if math.isnan(object_box[0]) else object_box
        rows.append(row)
    return rows
