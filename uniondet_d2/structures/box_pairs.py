"""Geometry of continuous XYXY boxes. Every function broadcasts over the leading dimensions."""

import torch
from torch import Tensor

_TINY = 1e-9


def area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def centers(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def intersection(first: Tensor, second: Tensor) -> Tensor:
    width, height = (
        torch.minimum(first[..., axis + 2], second[..., axis + 2]) - torch.maximum(first[..., axis], second[..., axis])
        for axis in (0, 1)
    )
    return width.clamp(min=0) * height.clamp(min=0)


def iou(first: Tensor, second: Tensor) -> Tensor:
    shared = intersection(first, second)
    return shared / (area(first) + area(second) - shared).clamp(min=_TINY)


def inclusion(inner: Tensor, outer: Tensor) -> Tensor:
    """The share of `inner` that lies in `outer`."""
    return intersection(inner, outer) / area(inner).clamp(min=_TINY)


def enclosing(first: Tensor, second: Tensor) -> Tensor:
    """The tightest box around both: the paper's union box."""
    return torch.cat(
        [torch.minimum(first[..., :2], second[..., :2]), torch.maximum(first[..., 2:], second[..., 2:])], dim=-1
    )
