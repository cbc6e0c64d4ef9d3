"""Joining HICO-DET's boxes, which were drawn anew for each class, so that one person has all their actions."""

import torch

from ..structures.box_pairs import iou
from .records import Record

_SAME_BOX_IOU = 0.5


def merge_redrawn(record: Record) -> Record:
    """Boxes of one object class that overlap enough become their mean.

    Two boxes used for the same interaction class were drawn by one person to mean two things, so they stay apart.
    """
    boxes = record["annotations"]
    if len(boxes) < 3:
        return record
    drawn_for: list[set[tuple[int, int]]] = [set() for _ in boxes]
    for row in record["interactions"]:
        for index in (row["person"], row["object"]):
            drawn_for[index].add((row["action"], boxes[row["object"]]["category_id"]))
    corners = torch.tensor([box["bbox"] for box in boxes], dtype=torch.float64)
    overlaps = iou(corners[:, None], corners[None]).tolist()

    members: dict[int, list[int]] = {}  # By the first box of each group.
    first_of = []
    for index, box in enumerate(boxes):
        near = [
            first
            for first in members
            if overlaps[index][first] >= _SAME_BOX_IOU
            and boxes[first]["category_id"] == box["category_id"]
            and drawn_for[first].isdisjoint(drawn_for[index])
        ]
        first = max(near, key=overlaps[index].__getitem__, default=index)
        members.setdefault(first, []).append(index)
        drawn_for[first] |= drawn_for[index]
        first_of.append(first)

    merged = record.copy()
    merged["annotations"] = [boxes[first].copy() for first in members]
    for box, group in zip(merged["annotations"], members.values(), strict=True):
        box["bbox"] = [sum(boxes[index]["bbox"][side] for index in group) / len(group) for side in range(4)]
    positions = {first: position for position, first in enumerate(members)}
    merged["interactions"] = [row.copy() for row in record["interactions"]]
    for row in merged["interactions"]:
        row["person"], row["object"] = positions[first_of[row["person"]]], positions[first_of[row["object"]]]
    return merged
