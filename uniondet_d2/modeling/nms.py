"""Non-maximum suppression with a result of fixed size."""

import torch
from torch import Tensor
from torchvision.ops import nms

from ..structures.box_pairs import iou
from ..structures.tensors import take

MATRIX_CANDIDATES = 2048
MATRIX_ROUNDS = 10


def top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` along dimension 1, giving all there are when that is fewer."""
    available = values.shape[1]
    # While ONNX export traces, a shape is a tensor, and `min` would fix the choice for every photo size.
    return values.topk(available.clamp(max=count) if isinstance(available, Tensor) else min(available, count), dim=1)


def padded_nms(boxes: Tensor, scores: Tensor, classes: Tensor, threshold: float, count: int) -> tuple[Tensor, Tensor]:
    """Scores and indices (B, count) of the best survivors within each class; a score of 0 is padding.

    `boxes` is (B, K, 4); `scores` and `classes` are (B, K).
    """
    suppress = suppress_greedily if boxes.is_cpu else suppress_by_matrix
    return top(suppress(boxes, scores, classes, threshold), count)


def suppress_greedily(boxes: Tensor, scores: Tensor, classes: Tensor, threshold: float) -> Tensor:
    """`scores` with the suppressed ones zeroed, by torchvision's NMS, which ONNX has too."""
    apart = boxes + classes[..., None] * (boxes.max() - boxes.min() + 1)
    survivors = []
    for photo_boxes, photo_scores in zip(apart.unbind(), scores.unbind(), strict=True):
        real = (photo_scores > 0).nonzero()[:, 0]
        kept = real[nms(photo_boxes[real], photo_scores[real], threshold)]
        survivors.append(torch.zeros_like(photo_scores).scatter(0, kept, photo_scores[kept]))
    return torch.stack(survivors)


def suppress_by_matrix(boxes: Tensor, scores: Tensor, classes: Tensor, threshold: float) -> Tensor:
    """The same without host synchronisation, for CUDA graphs (Cluster-NMS, Zheng et al., 2020).

    It looks at the best `MATRIX_CANDIDATES`, and is exact for suppression chains of up to `MATRIX_ROUNDS`.
    """
    best, order = top(scores, MATRIX_CANDIDATES)
    boxes, classes = take(boxes, order), take(classes, order)
    clashes = (iou(boxes[:, :, None], boxes[:, None]) > threshold) & (classes[:, :, None] == classes[:, None])
    suppresses = clashes.triu(1).to(best)
    alive = torch.ones_like(best)[:, None]
    for _ in range(MATRIX_ROUNDS):
        alive = (alive @ suppresses == 0).to(best)
    return torch.zeros_like(scores).scatter(1, order, best * alive[:, 0])
