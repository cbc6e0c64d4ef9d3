"""The losses of both papers."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import sigmoid_focal_loss


class RunningCount(nn.Module):
    """RetinaNet's loss normaliser, a moving average of the positives, in a buffer so that it resumes."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("average", torch.tensor(100.0))

    def forward(self, count: Tensor) -> Tensor:
        return self.average.lerp_(count.clamp(min=1).to(self.average), 0.1).clone()


def union_action_loss(
    logits: Tensor, labels: Tensor, foreground: Tensor, *, foreground_focal: bool, alpha: float, gamma: float
) -> Tensor:
    """The action and background terms of Eqs. 2 to 4, per anchor.

    `logits` and `labels` are (..., R) and `foreground` is (...); background labels are 0. With
    `foreground_focal` (Eq. 4), a foreground anchor's loss is multiplied by its labels, so that it
    learns no negatives.
    """
    if not foreground_focal:
        return sigmoid_focal_loss(logits, labels, alpha, gamma).sum(-1)
    foreground = foreground[..., None].expand_as(labels)
    return (sigmoid_focal_loss(logits, foreground.to(labels), alpha, gamma) * labels.where(foreground, 1)).sum(-1)


def union_box_loss(deltas: Tensor, targets: Tensor, beta: float) -> Tensor:
    """The smooth L1 term of Eqs. 2 to 4, summed over foreground anchors (K, 4)."""
    return F.smooth_l1_loss(deltas, targets, beta=beta, reduction="sum")


def target_object_loss(logits: Tensor, classes: Tensor) -> Tensor:
    """The term that Eq. 3 adds: binary cross-entropy of logits (K, objects) for the object's class (K,)."""
    return F.binary_cross_entropy_with_logits(logits, F.one_hot(classes, logits.shape[1]).to(logits), reduction="sum")


def point_loss(logits: Tensor, heat: Tensor) -> Tensor:
    """The sports paper's focal loss on heat maps, summed; a heat of exactly 1 marks a point."""
    scores = logits.sigmoid()
    at_points = (1 - scores) ** 2 * F.logsigmoid(logits)
    elsewhere = (1 - heat) ** 4 * scores**2 * F.logsigmoid(-logits)
    return -torch.where(heat == 1, at_points, elsewhere).sum()
