"""The fixed-size, padded tensors that pass between the parts of the model.

The letters in the shapes, here and throughout the package:

    B     photos in a batch
    N     detections in a photo, people and objects alike
    P     people among those detections whose actions are scored
    U     regions in which the interaction head sees an interaction
    G     true boxes in a photo
    M     true pairs in a photo
    A     actions in the vocabulary
    R     roles in the vocabulary
    D     features of a detection
    C     channels of a feature map
    H, W  height and width of a feature map or an image
    K     any other count, such as of anchors or of result rows

Boxes are continuous XYXY in the network's pixels, which are those of the resized photo.
"""

from typing import NamedTuple

import torch
from torch import Tensor

Features = dict[str, Tensor]
"""A detector's feature maps, by name."""

# The least length, in cells, that is divided by, so that a box that covers nothing gives zeros instead of NaN.
_MIN_COVERED_CELLS = 1e-6


def take(values: Tensor, indices: Tensor) -> Tensor:
    """Select rows of each photo: `values[b, indices[b]]` for every photo b.

    Args:
        values: (B, N, ...).
        indices: (B, K) from 0 to N - 1. A -1 would reach into another photo's rows, so clamp it first.

    Returns:
        (B, K, ...).
    """
    first_rows = torch.arange(values.shape[0], device=values.device)[:, None] * values.shape[1]
    return values.flatten(0, 1)[indices + first_rows]


def pool_boxes(features: Tensor, stride: int, boxes: Tensor) -> Tensor:
    """Average a feature map over each box. A cell counts by how much of its area the box covers.

    Args:
        features: (B, C, H, W).
        stride: the pixels from one cell of the map to the next.
        boxes: (B, K, 4) in pixels.

    Returns:
        (B, K, C) float32; zeros for a box that covers no cell.
    """
    column_weights = _cell_weights(boxes, stride, axis=0, cell_count=features.shape[3])
    row_weights = _cell_weights(boxes, stride, axis=1, cell_count=features.shape[2])
    weights = row_weights[..., None] * column_weights[..., None, :]  # (B, K, H, W)
    return weights.flatten(2) @ cells_of(features)


def _cell_weights(boxes: Tensor, stride: int, axis: int, cell_count: int) -> Tensor:
    """The share (B, K, cell_count) of each box that lies in each column (axis 0) or row (axis 1) of a map."""
    cell_starts = torch.arange(cell_count, device=boxes.device)
    box_start = boxes[..., axis, None] / stride
    box_end = boxes[..., axis + 2, None] / stride
    covered = (box_end - cell_starts).clamp(0, 1) - (box_start - cell_starts).clamp(0, 1)
    return covered / covered.sum(-1, keepdim=True).clamp(min=_MIN_COVERED_CELLS)


def cells_of(features: Tensor) -> Tensor:
    """List the cells of a feature map, row by row.

    Args:
        features: (B, C, H, W) of any floating-point type.

    Returns:
        (B, H * W, C) float32.
    """
    return features.permute(0, 2, 3, 1).flatten(1, 2).float()


class Detections(NamedTuple):
    """The people and objects that a detector finds, best first.

    Attributes:
        boxes: (B, N, 4).
        scores: (B, N) from 0 to 1. A score of 0 marks padding.
        classes: (B, N) indices into the vocabulary's objects.
        features: (B, N, D) the detector's description of each box.
    """

    boxes: Tensor
    scores: Tensor
    classes: Tensor
    features: Tensor

    def partners(self, people: Tensor) -> Tensor:
        """Find the detections that each person could interact with: all but padding and that person itself.

        Args:
            people: (B, P) indices into the detections.

        Returns:
            (B, P, N) bool.
        """
        indices = torch.arange(self.scores.shape[1], device=people.device)
        is_real = self.scores[:, None] > 0
        is_another = people[:, :, None] != indices
        return is_real & is_another


class Regions(NamedTuple):
    """Where an interaction head sees interactions.

    Attributes:
        boxes: (B, U, 4) the union head's union boxes, or the point head's interaction boxes.
        scores: (B, U, R) for each role. All-zero scores mark padding.
        features: (B, C, H, W) the head's finest hidden map, for a learned scorer to sample.
        stride: the pixels from one cell of `features` to the next.
    """

    boxes: Tensor
    scores: Tensor
    features: Tensor
    stride: int
