"""Non-maximum suppression (NMS) with a result of fixed size."""

import torch
from torch import Tensor
from torchvision.ops import nms

from ..structures.box_pairs import iou
from ..structures.tensors import take

MATRIX_CANDIDATES = 2048
"""How many of a photo's best boxes `suppress_by_matrix` looks at. Its memory grows with the square of this."""
MATRIX_ROUNDS = 10
"""`suppress_by_matrix` is exact for chains of up to this many boxes, of which each overlaps the next."""


def top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Take the largest values of each photo, as `topk` does, or all of them if there are too few.

    Args:
        values: (B, K).
        count: how many to take at most.

    Returns:
        The values, largest first, and their indices: (B, min(K, count)) each.
    """
    available = values.shape[1]
    if isinstance(available, Tensor):
        # While ONNX export traces, a shape is a tensor, and `min` would fix the choice for every photo size.
        return values.topk(available.clamp(max=count), dim=1)
    return values.topk(min(available, count), dim=1)


def padded_nms(boxes: Tensor, scores: Tensor, classes: Tensor, threshold: float, count: int) -> tuple[Tensor, Tensor]:
    """Suppress the duplicates within each class, and take the best of the boxes that remain.

    Args:
        boxes: (B, K, 4).
        scores: (B, K). A score of 0 marks padding.
        classes: (B, K) integers.
        threshold: a box is suppressed if its IoU with a better box that is kept is above this.
        count: how many boxes to return.

    Returns:
        The scores, best first, and the indices into the K boxes: (B, min(K, count)) each. A score of 0 marks padding.
    """
    suppress = suppress_greedily if boxes.is_cpu else suppress_by_matrix
    return top(suppress(boxes, scores, classes, threshold), count)


def suppress_greedily(boxes: Tensor, scores: Tensor, classes: Tensor, threshold: float) -> Tensor:
    """Suppress duplicates with torchvision's NMS, which ONNX has too.

    Args:
        boxes: (B, K, 4).
        scores: (B, K). A score of 0 marks padding.
        classes: (B, K) integers.
        threshold: as for `padded_nms`.

    Returns:
        (B, K) the scores, with 0 for each suppressed box.
    """
    # Each class is moved to a place of its own, so that boxes of different classes never overlap.
    extent = boxes.max() - boxes.min() + 1
    moved_boxes = boxes + classes[..., None] * extent
    kept_scores = []
    for photo_boxes, photo_scores in zip(moved_boxes.unbind(), scores.unbind(), strict=True):
        real = (photo_scores > 0).nonzero()[:, 0]
        kept = real[nms(photo_boxes[real], photo_scores[real], threshold)]
        kept_scores.append(torch.zeros_like(photo_scores).scatter(0, kept, photo_scores[kept]))
    return torch.stack(kept_scores)


def suppress_by_matrix(boxes: Tensor, scores: Tensor, classes: Tensor, threshold: float) -> Tensor:
    """Suppress duplicates without host synchronisation, as CUDA graphs need (Cluster-NMS, Zheng et al., 2020).

    It agrees with `suppress_greedily` within the limits of `MATRIX_CANDIDATES` and `MATRIX_ROUNDS`.

    Args:
        boxes: (B, K, 4).
        scores: (B, K). A score of 0 marks padding.
        classes: (B, K) integers.
        threshold: as for `padded_nms`.

    Returns:
        (B, K) the scores, with 0 for each box that is suppressed or was no candidate.
    """
    sorted_scores, order = top(scores, MATRIX_CANDIDATES)
    boxes = take(boxes, order)
    classes = take(classes, order)
    overlapping = iou(boxes[:, :, None], boxes[:, None]) > threshold
    same_class = classes[:, :, None] == classes[:, None]
    # Above the diagonal, each row's box meets those that score lower.
    suppresses = (overlapping & same_class).triu(1).to(sorted_scores)

    # A suppressed box suppresses nothing, so each round keeps the boxes that no box kept in the last round suppresses.
    kept = torch.ones_like(sorted_scores)[:, None]
    for _ in range(MATRIX_ROUNDS):
        kept = (kept @ suppresses == 0).to(sorted_scores)
    return torch.zeros_like(scores).scatter(1, order, sorted_scores * kept[:, 0])
