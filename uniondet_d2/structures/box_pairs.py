"""Geometry of continuous XYXY boxes, whose width is x2 - x1.

Every function takes boxes of shape (..., 4) and broadcasts over the leading dimensions. So `iou(first, second)`
compares two lists box by box, and `iou(first[:, None], second)` compares each box with every other.
"""

import torch
from torch import Tensor

# The least area that is divided by, so that empty boxes, such as padding, give 0 instead of NaN.
_MIN_AREA = 1e-9


def area(boxes: Tensor) -> Tensor:
    """Compute the area of each box.

    Args:
        boxes: (..., 4) with x1 <= x2 and y1 <= y2.

    Returns:
        (...) in square pixels.
    """
    width = boxes[..., 2] - boxes[..., 0]
    height = boxes[..., 3] - boxes[..., 1]
    return width * height


def centers(boxes: Tensor) -> Tensor:
    """Compute the centre of each box.

    Args:
        boxes: (..., 4).

    Returns:
        (..., 2) as x, y.
    """
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def intersection(first: Tensor, second: Tensor) -> Tensor:
    """Compute the area that two boxes share.

    Args:
        first: (..., 4).
        second: (..., 4), broadcast against `first`.

    Returns:
        (...) in square pixels; 0 where the boxes lie apart.
    """
    width = torch.minimum(first[..., 2], second[..., 2]) - torch.maximum(first[..., 0], second[..., 0])
    height = torch.minimum(first[..., 3], second[..., 3]) - torch.maximum(first[..., 1], second[..., 1])
    return width.clamp(min=0) * height.clamp(min=0)


def iou(first: Tensor, second: Tensor) -> Tensor:
    """Compute the intersection over union of two boxes.

    Args:
        first: (..., 4).
        second: (..., 4), broadcast against `first`.

    Returns:
        (...) from 0 to 1; 0 where either box is empty.

    Example:
        >>> boxes = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 20]])
        >>> iou(boxes[0], boxes[1])
        tensor(0.5000)
        >>> iou(boxes[:, None], boxes)  # Each box with every other.
        tensor([[1.0000, 0.5000],
                [0.5000, 1.0000]])
    """
    shared = intersection(first, second)
    union = area(first) + area(second) - shared
    return shared / union.clamp(min=_MIN_AREA)


def inclusion(inner: Tensor, outer: Tensor) -> Tensor:
    """Compute the share of one box's area that lies in another box.

    Args:
        inner: (..., 4) the box whose area is the whole.
        outer: (..., 4), broadcast against `inner`.

    Returns:
        (...) from 0 to 1; 0 where `inner` is empty.

    Example:
        >>> cup = torch.tensor([10.0, 10, 20, 20])
        >>> person = torch.tensor([0.0, 0, 20, 50])
        >>> inclusion(cup, person)
        tensor(1.)
        >>> inclusion(person, cup)
        tensor(0.1000)
    """
    return intersection(inner, outer) / area(inner).clamp(min=_MIN_AREA)


def enclosing(first: Tensor, second: Tensor) -> Tensor:
    """Compute the tightest box around two boxes, which the UnionDet paper calls their union box.

    Args:
        first: (..., 4).
        second: (..., 4), broadcast against `first`.

    Returns:
        (..., 4).

    Example:
        >>> person = torch.tensor([10.0, 0, 30, 40])
        >>> horse = torch.tensor([0.0, 20, 50, 60])
        >>> enclosing(person, horse)
        tensor([ 0.,  0., 50., 60.])
    """
    top_left = torch.minimum(first[..., :2], second[..., :2])
    bottom_right = torch.maximum(first[..., 2:], second[..., 2:])
    return torch.cat([top_left, bottom_right], dim=-1)
