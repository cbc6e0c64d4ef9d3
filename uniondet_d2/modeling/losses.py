"""The losses of the interaction heads. "Eq." refers to the UnionDet paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import sigmoid_focal_loss

INITIAL_COUNT = 100.0
"""Where the running count of positives starts, as in detectron2's RetinaNet."""
COUNT_UPDATE_RATE = 0.1
"""The weight of the newest batch in the running count."""

POINT_FOCAL_GAMMA = 2
"""The point loss's focal exponent, which lowers the loss of cells that are nearly right already."""
POINT_NEIGHBOUR_EXPONENT = 4
"""The exponent on 1 - heat, which lowers the loss of negative cells close to a point."""


class RunningCount(nn.Module):
    """RetinaNet's loss normaliser: a moving average of the number of positives in a batch.

    The average is a buffer, so that checkpoints store it and a resumed run goes on with it.
    """

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("average", torch.tensor(INITIAL_COUNT))

    def forward(self, count: Tensor) -> Tensor:
        """Update the average with one batch.

        Args:
            count: a scalar, the batch's positives. A batch without any counts as having one.

        Returns:
            A copy of the new average, which later updates leave alone.
        """
        self.average.lerp_(count.clamp(min=1).to(self.average), COUNT_UPDATE_RATE)
        return self.average.clone()


def union_action_loss(
    logits: Tensor, labels: Tensor, foreground: Tensor, *, foreground_focal: bool, alpha: float, gamma: float
) -> Tensor:
    """Compute the action and background terms of Eqs. 2 to 4.

    Args:
        logits: (..., R) for each anchor.
        labels: (..., R) from 0 to 1; all 0 at a background anchor.
        foreground: (...) bool: whether the anchor is matched to a pair.
        foreground_focal: True is Eq. 4, in which a foreground anchor learns no negatives, since its loss is multiplied
            by its labels. False is the plain focal loss.
        alpha: the focal loss's weight of the positives.
        gamma: the focal loss's exponent.

    Returns:
        (...) each anchor's loss, summed over the roles.
    """
    if not foreground_focal:
        return sigmoid_focal_loss(logits, labels, alpha, gamma).sum(-1)
    foreground = foreground[..., None].expand_as(labels)
    losses = sigmoid_focal_loss(logits, foreground.to(labels), alpha, gamma)
    weights = torch.where(foreground, labels, 1)
    return (losses * weights).sum(-1)


def union_box_loss(deltas: Tensor, targets: Tensor, beta: float) -> Tensor:
    """Compute the smooth L1 term of Eqs. 2 to 4.

    Args:
        deltas: (K, 4) predicted at the foreground anchors.
        targets: (K, 4) the deltas from those anchors to their true union boxes.
        beta: the error at which the loss turns from quadratic to linear.

    Returns:
        A scalar, summed over the anchors.
    """
    return F.smooth_l1_loss(deltas, targets, beta=beta, reduction="sum")


def target_object_loss(logits: Tensor, classes: Tensor) -> Tensor:
    """Compute the term that Eq. 3 adds: the binary cross-entropy of the target object's class.

    Args:
        logits: (K, objects) predicted at the foreground anchors.
        classes: (K,) the class of the object in each anchor's pair.

    Returns:
        A scalar, summed over the anchors and the classes.
    """
    labels = F.one_hot(classes, logits.shape[1]).to(logits)
    return F.binary_cross_entropy_with_logits(logits, labels, reduction="sum")


def point_loss(logits: Tensor, heat: Tensor) -> Tensor:
    """Compute the sports paper's focal loss on heat maps.

    Args:
        logits: (...) predicted for each cell.
        heat: (...) the true heat, from 0 to 1. Exactly 1 marks a point, and every other cell is a negative.

    Returns:
        A scalar, summed over the cells.
    """
    scores = logits.sigmoid()
    at_points = (1 - scores) ** POINT_FOCAL_GAMMA * F.logsigmoid(logits)
    elsewhere = (1 - heat) ** POINT_NEIGHBOUR_EXPONENT * scores**POINT_FOCAL_GAMMA * F.logsigmoid(-logits)
    return -torch.where(heat == 1, at_points, elsewhere).sum()
