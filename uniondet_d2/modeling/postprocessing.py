"""From the network's padded tensors to what users get."""

from typing import Any

import torch
from detectron2.structures import Boxes, Instances

from ..structures import Interactions, Vocabulary
from .network import Triplets


def to_result(triplets: Triplets, vocabulary: Vocabulary, size: tuple[int, int], score_thresh: float) -> dict[str, Any]:
    """One photo's result from its slice of a batch, whose boxes are in the photo's pixels already."""
    real = triplets.box_scores > 0
    instances = Instances(
        size,
        pred_boxes=Boxes(triplets.boxes[real]),
        scores=triplets.box_scores[real],
        pred_classes=triplets.classes[real],
    )
    instances.pred_boxes.clip(size)
    # The last entry keeps "no object" at -1.
    renumbered = torch.cat([real.cumsum(0) - 1, torch.tensor([-1])])
    kept = (triplets.scores > 0) & (triplets.scores >= score_thresh)
    people, objects, actions, roles = triplets.rows[kept].unbind(1)
    found = Interactions(
        instances, vocabulary, renumbered[people], renumbered[objects], actions, roles, triplets.scores[kept]
    )
    return {"instances": instances, "interactions": found}
