"""Turning the body head's votes into key points.

Every patch votes for where each key point is. The key point goes where the votes are densest, since their plain mean
would land between the two wrists whenever the head is unsure which is the left one.
"""

import torch
from torch import Tensor

NUM_COUNTED_VOTES = 24
"""Only this many of a key point's heaviest votes are counted."""
VOTE_SIGMA = 0.8
"""In patches: the distance within which two votes agree."""
OVERLAP_PENALTY = 0.8
"""The share of its score that a left and right pair loses if both lie at the same position."""
_LEFT_RIGHT_PAIRS = [(7, 8), (9, 10), (13, 14), (15, 16)]
"""Elbows, wrists, knees and ankles."""


def count_votes(logits: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """Find where the votes for each key point of one person are densest.

    Args:
        logits: (17, 1 + patches) the weight of each vote. The first stands for "out of sight".
        positions: (17, patches, 2) the x and y that each patch votes for, in patches.

    Returns:
        The (17, 2) key points, in patches, and their (17,) scores: the share of the votes that is near each.
    """
    weights, heaviest = logits.softmax(-1)[:, 1:].topk(NUM_COUNTED_VOTES)
    positions = positions.take_along_dim(heaviest[..., None], dim=1)
    # support[k, i, j] is the weight that vote j lends to the position of vote i, for key point k.
    support = weights[:, None] * _nearness(positions, positions)
    density = support.sum(-1)
    winners = density.argmax(-1)

    # Left and right are chosen together, or both would settle on the limb that is easier to see.
    for left, right in _LEFT_RIGHT_PAIRS:
        separation = 1 - OVERLAP_PENALTY * _nearness(positions[left], positions[right])
        pair_scores = density[left, :, None] * density[right] * separation
        winners[left], winners[right] = divmod(int(pair_scores.argmax()), NUM_COUNTED_VOTES)

    # The key point is the weighted mean of the votes that agree with the winner.
    agreeing = support[torch.arange(len(support)), winners]
    scores = agreeing.sum(-1)
    points = (agreeing[..., None] * positions).sum(1) / scores[:, None].clamp(min=1e-30)
    return points, scores


def _nearness(first: Tensor, second: Tensor) -> Tensor:
    """Compare (..., N, 2) and (..., M, 2) points: (..., N, M) values that fall from 1 with their distance."""
    return torch.exp(-(torch.cdist(first, second) ** 2) / (2 * VOTE_SIGMA**2))
