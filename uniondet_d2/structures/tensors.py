"""The fixed-size, padded tensors that pass between the parts of the model.

B photos, N detections, P people, U regions, G true boxes, M true pairs, A actions, R roles. Boxes are
continuous XYXY in the network's pixels.
"""

from typing import NamedTuple

import torch
from torch import Tensor

Features = dict[str, Tensor]
"""A detector's feature maps, by name."""


def take(values: Tensor, indices: Tensor) -> Tensor:
    """values[b, indices[b]] for every photo b: (B, N, ...) and (B, K) give (B, K, ...)."""
    starts = torch.arange(values.shape[0], device=values.device)[:, None] * values.shape[1]
    return values.flatten(0, 1)[indices + starts]


def pool_boxes(features: Tensor, stride: int, boxes: Tensor) -> Tensor:
    """The mean of a map (B, C, H, W) over each box (B, K, 4), as (B, K, C). Cells count by their covered area."""
    shares = []
    for axis, cells in enumerate((features.shape[3], features.shape[2])):
        starts = torch.arange(cells, device=boxes.device)
        low, high = (boxes[..., side, None] / stride for side in (axis, axis + 2))
        covered = (high - starts).clamp(0, 1) - (low - starts).clamp(0, 1)
        shares.append(covered / covered.sum(-1, keepdim=True).clamp(min=1e-6))
    return (shares[1][..., None] * shares[0][..., None, :]).flatten(2) @ cells_of(features)


def cells_of(features: Tensor) -> Tensor:
    """A map (B, C, H, W) as float rows (B, H * W, C)."""
    return features.permute(0, 2, 3, 1).flatten(1, 2).float()


class Detections(NamedTuple):
    """Best first; a score of 0 marks padding."""

    boxes: Tensor  # (B, N, 4)
    scores: Tensor  # (B, N)
    classes: Tensor  # (B, N)
    features: Tensor  # (B, N, D)

    def partners(self, people: Tensor) -> Tensor:
        """Whether a detection is real and not the person itself (B, P, N), for indices `people` (B, P)."""
        indices = torch.arange(self.scores.shape[1], device=people.device)
        return (self.scores[:, None] > 0) & (people[:, :, None] != indices)


class Regions(NamedTuple):
    """Where an interaction head sees interactions; all-zero scores mark padding."""

    boxes: Tensor  # (B, U, 4)
    scores: Tensor  # (B, U, R)
    features: Tensor  # (B, C, H, W): the head's finest hidden map, for a learned scorer to sample
    stride: int  # of `features`
