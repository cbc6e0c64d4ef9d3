"""Features of a pair of boxes that stay the same when the whole scene is shifted or scaled."""

import torch
from torch import Tensor

from ....structures.box_pairs import centers, inclusion, iou
from ....structures.tensors import Detections, take

GEOMETRY_SIZE = 18
"""The number of features of a pair. `pair_geometry` lists them."""
GAP = slice(6, 8)
"""Where the features hold the horizontal and the vertical gap between the two boxes."""
PERSON_ASPECT = slice(10, 11)
"""Where they hold the person's aspect ratio, which is the same in all pairs of that person."""

# The least width and height of a box, in pixels, so that padding gives finite features.
_MIN_SIDE = 1
# The least score whose logarithm is taken, for the same reason.
_MIN_SCORE = 1e-3
# The factor on the features that lie between 0 and 1.
_SHARE_SCALE = 2
# The factor on the logarithm of the score.
_LOG_SCORE_SCALE = 0.5
# The slope at 0 of `_signed_log`. Lengths well below the inverse of this stay nearly linear.
_SIGNED_LOG_SLOPE = 4


def pair_geometry(detections: Detections, people: Tensor, person: int) -> Tensor:
    """Describe every detection as seen from each person.

    Args:
        detections: at least two for each photo, padding included.
        people: (B, P) indices into the detections.
        person: the class index of "person".

    Returns:
        (B, P, N, 18). The lengths among them are relative to the person's size, and on a signed log scale.

            0 to 3    the offsets of the object's four edges from the person's
            4, 5      the offset of its centre from the person's, as x and y
            6, 7      the gap between the boxes on each axis, which is negative where they overlap
            8, 9      the log ratios of its width and its height to the person's
            10, 11    the log aspect ratios of the person and of the object
            12        the IoU of the two boxes
            13, 14    the share of the object that lies in the person, and the reverse
            15        the competition: the share of the object that lies in another person, times that one's score
            16, 17    the object's score, and its logarithm
    """
    person_boxes = take(detections.boxes, people)[:, :, None]  # (B, P, 1, 4)
    object_boxes = detections.boxes[:, None]  # (B, 1, N, 4)
    object_scores = detections.scores[:, None]
    person_sizes = _sizes(person_boxes)
    object_sizes = _sizes(object_boxes)

    edge_offsets = (object_boxes - person_boxes) / torch.cat([person_sizes, person_sizes], dim=-1)
    center_offsets = centers(object_boxes) - centers(person_boxes)
    gaps = center_offsets.abs() - (person_sizes + object_sizes) / 2
    person_scale = person_sizes.prod(-1, keepdim=True).sqrt()
    vectors = [
        _signed_log(edge_offsets),
        _signed_log(center_offsets / person_sizes),
        _signed_log(gaps / person_scale),
        (object_sizes / person_sizes).log(),
    ]
    scalars = torch.broadcast_tensors(
        (person_sizes[..., 0] / person_sizes[..., 1]).log(),
        (object_sizes[..., 0] / object_sizes[..., 1]).log(),
        _SHARE_SCALE * iou(person_boxes, object_boxes),
        _SHARE_SCALE * inclusion(object_boxes, person_boxes),
        _SHARE_SCALE * inclusion(person_boxes, object_boxes),
        _SHARE_SCALE * competing_claims(detections, people, person),
        _SHARE_SCALE * object_scores,
        _LOG_SCORE_SCALE * object_scores.clamp(min=_MIN_SCORE).log(),
    )
    return torch.cat([*vectors, torch.stack(scalars, dim=-1)], dim=-1)


def competing_claims(detections: Detections, people: Tensor, person: int) -> Tensor:
    """Measure how far each detection lies within somebody else, who is then the likelier one to use it.

    A person's claim on a detection is the share of its box that lies in the person's, times the person's score.

    Args:
        detections: at least two for each photo, padding included.
        people: (B, P) indices into the detections.
        person: the class index of "person".

    Returns:
        (B, P, N) from 0 to 1: the strongest claim of any detected person but this one and the detection itself.
    """
    boxes = detections.boxes
    indices = torch.arange(boxes.shape[1], device=boxes.device)
    person_scores = detections.scores * (detections.classes == person)
    weights = person_scores[:, :, None] * (indices[:, None] != indices)
    claims = inclusion(boxes[:, None], boxes[:, :, None]) * weights  # (B, N claimants, N)
    # Whoever has the strongest claim competes with the second strongest, and everybody else with the strongest.
    best_claims, claimants = claims.topk(2, dim=1)
    has_strongest = claimants[:, :1] == people[:, :, None]
    return torch.where(has_strongest, best_claims[:, 1:], best_claims[:, :1])


def _sizes(boxes: Tensor) -> Tensor:
    """The widths and heights (..., 2) of boxes."""
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=_MIN_SIDE)


def _signed_log(lengths: Tensor) -> Tensor:
    """Compress long lengths of either sign, so that a distant object does not give a huge input."""
    return lengths.sign() * (1 + _SIGNED_LOG_SLOPE * lengths.abs()).log()
