"""The network's padded result, and the way from it to what users get."""

from typing import Any, NamedTuple

import torch
from detectron2.structures import Boxes, Instances
from torch import Tensor

from .interactions import Interactions
from .vocabulary import Vocabulary


class NetworkOutput(NamedTuple):
    """N detections and K interactions for each of B photos, best first. A score of 0 marks padding.

    The field names are also the output names of an exported ONNX file.

    Attributes:
        boxes: (B, N, 4) continuous XYXY.
        box_scores: (B, N).
        classes: (B, N) indices into the vocabulary's objects.
        rows: (B, K, 4) the person's detection, the object's detection or -1, the action, and the role or -1.
        scores: (B, K).
        row_objects: (B, K) the name of each row's object, as an index into the vocabulary's objects, or -1. Only a
            `PhraseScorer`'s can differ from the class of the row's detection, so other ONNX files leave it out.
        left_out: (B, N) true for a person who could not be judged. No ONNX file has it.
    """

    boxes: Tensor
    box_scores: Tensor
    classes: Tensor
    rows: Tensor
    scores: Tensor
    row_objects: Tensor | None = None
    left_out: Tensor | None = None


def to_result(
    output: NetworkOutput, vocabulary: Vocabulary, size: tuple[int, int], score_thresh: float
) -> dict[str, Any]:
    """Remove the padding from one photo's output.

    Args:
        output: one photo's slice, without the batch dimension, with its boxes in the photo's own pixels.
        vocabulary: the model's names.
        size: the photo's height and width.
        score_thresh: the lowest score of an interaction that is kept.

    Returns:
        "instances", detectron2's `Instances`, and "interactions", whose rows index them.
    """
    real = output.box_scores > 0
    instances = Instances(
        size,
        pred_boxes=Boxes(output.boxes[real]),
        scores=output.box_scores[real],
        pred_classes=output.classes[real],
    )
    if output.left_out is not None:
        instances.left_out = output.left_out[real]
    instances.pred_boxes.clip(size)
    # Each detection's index once the padding is gone. The extra last entry keeps "no object" at -1.
    new_indices = torch.cat([real.cumsum(0) - 1, torch.tensor([-1])])
    kept = output.scores > 0
    people, objects, actions, roles = output.rows[kept].unbind(1)
    interactions = Interactions(
        instances,
        vocabulary,
        person_indices=new_indices[people],
        object_indices=new_indices[objects],
        actions=actions,
        roles=roles,
        scores=output.scores[kept],
        named_objects=None if output.row_objects is None else output.row_objects[kept],
    )
    return {"instances": instances, "interactions": interactions.thresholded(score_thresh)}
