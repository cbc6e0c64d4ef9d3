"""Joining HICO-DET's boxes, which were drawn anew for each class, so that one person has all their actions."""

import torch

from ..structures.box_pairs import iou
from .records import Annotation, Record

# Two boxes of one object class may be drawings of the same thing from this IoU.
_SAME_BOX_IOU = 0.5


def merge_redrawn(record: Record) -> Record:
    """Replace boxes of one object class that overlap enough by their mean.

    Two boxes that are used for the same interaction class stay apart, however much they overlap: one annotator drew
    both, and so meant two things, such as the two riders of a tandem.

    Args:
        record: a photo in which every interaction has an object. It is not changed.

    Returns:
        A record with the merged boxes, and with the same interactions pointing at them.
    """
    annotations = record["annotations"]
    if len(annotations) < 3:  # A single pair has nothing to merge.
        return record
    groups = _group_boxes(record)
    group_of_box = {index: position for position, group in enumerate(groups) for index in group}

    merged = record.copy()
    merged["annotations"] = [_mean_annotation([annotations[index] for index in group]) for group in groups]
    merged["interactions"] = [row.copy() for row in record["interactions"]]
    for row in merged["interactions"]:
        row["person"] = group_of_box[row["person"]]
        row["object"] = group_of_box[row["object"]]
    return merged


def _group_boxes(record: Record) -> list[list[int]]:
    """Group the indices of the boxes that show one thing. Each box joins the group whose first box it overlaps most."""
    annotations = record["annotations"]
    corners = torch.tensor([annotation["bbox"] for annotation in annotations], dtype=torch.float64)
    overlaps = iou(corners[:, None], corners[None]).tolist()
    drawn_for = _interaction_classes(record)

    groups: dict[int, list[int]] = {}  # By the index of each group's first box.
    for index, annotation in enumerate(annotations):
        candidates = [
            first
            for first in groups
            if overlaps[index][first] >= _SAME_BOX_IOU
            and annotations[first]["category_id"] == annotation["category_id"]
            and drawn_for[first].isdisjoint(drawn_for[index])
        ]
        if candidates:
            nearest = max(candidates, key=overlaps[index].__getitem__)
            groups[nearest].append(index)
            # The first box stands for its whole group, which must not take a second box of any of these classes.
            drawn_for[nearest] |= drawn_for[index]
        else:
            groups[index] = [index]
    return list(groups.values())


def _interaction_classes(record: Record) -> list[set[tuple[int, int]]]:
    """For each box, the classes that it was drawn for, each as an action and an object class."""
    annotations = record["annotations"]
    classes: list[set[tuple[int, int]]] = [set() for _ in annotations]
    for row in record["interactions"]:
        interaction_class = (row["action"], annotations[row["object"]]["category_id"])
        classes[row["person"]].add(interaction_class)
        classes[row["object"]].add(interaction_class)
    return classes


def _mean_annotation(group: list[Annotation]) -> Annotation:
    """A copy of the first annotation, with the mean of all their boxes."""
    mean = group[0].copy()
    mean["bbox"] = [sum(annotation["bbox"][side] for annotation in group) / len(group) for side in range(4)]
    return mean
