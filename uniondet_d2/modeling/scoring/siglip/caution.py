"""Rules that keep a scorer from confident claims that contradict each other or rest on a guess.

A claim is confident from a score of 0.5, so these hold at any threshold from there up.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...appearance.phrases import Phrase

_DOUBT_INTERCEPT = 0.4
_DOUBT_SLOPE = 0.09


def doubtful(scores: Tensor) -> Tensor:
    """Squeeze the high ones among `scores` to below 0.5. They keep their order, so that AP hardly suffers."""
    return torch.minimum(scores, _DOUBT_INTERCEPT + _DOUBT_SLOPE * scores)


def weigh_people(scores: Tensor, confidences: Tensor, seen: Tensor, for_labels: bool) -> Tensor:
    """Take into account whether a person is real, and whether their scores rest on the layout alone.

    Args:
        scores: (B, P, K) probabilities, given that the person is real.
        confidences: (B, P) the probability of that.
        seen: (B, P) whether SigLIP looked at the person. Nobody else gets a confident score.
        for_labels: whether to give the scores of those who were seen as they are, and 0 for the others.

    Returns:
        (B, P, K).
    """
    if for_labels:
        return scores * seen[..., None]
    scores = scores * confidences[..., None]
    return torch.where(seen[..., None], scores, doubtful(scores))


class OnePosture(nn.Module):
    """Lets standing, sitting and lying down share a probability of at most 1, among the given `phrases`."""

    def __init__(self, phrases: Sequence[Phrase]) -> None:
        super().__init__()
        postures = sorted({phrase.posture for phrase in phrases} - {""}) or ["none"]
        members = torch.tensor([[phrase.posture == posture for phrase in phrases] for posture in postures])
        self.register_buffer("members", members.float(), persistent=False)

    def forward(self, probabilities: Tensor) -> Tensor:
        """Return the phrases' `probabilities` (..., F), with those of postures scaled down where they conflict."""
        total = (probabilities[..., None, :] * self.members).amax(-1).sum(-1, keepdim=True)
        return probabilities / (total * self.members.amax(0)).clamp(min=1)
