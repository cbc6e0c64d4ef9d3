"""Which detection, if any, fills a role, given that the person does the action."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures import Vocabulary
from ....structures.tensors import Detections
from ...named_rows import by_name
from ..compatibility import Compatibility

IMPOSSIBLE = -30.0
"""A logit that stands for "never" and is finite in every precision."""
MAX_LOGIT = 12
"""Logits are softly bounded by this, so that subtracting one candidate's odds from the sum of all stays accurate."""
INITIAL_COMPETITION_LOGIT = 2.0
"""Every role's competition starts at the sigmoid of this, 0.88."""

# The least label of an action that is divided by, so that an action that does not hold gives 0 instead of NaN.
_MIN_ACTION_LABEL = 1e-6


class RoleChoice(nn.Module):
    """Lets a role's candidates compete, as strongly as the labels show that they exclude each other.

    Each role learns its competition c, from 0 to 1. With odds = exp(logit), a candidate's probability is

        odds / (odds + 1 + c * the sum of the other candidates' odds)

    At c = 1 that is a softmax over the candidates and "the object was not detected", whose logit is 0. At c = 0 it is
    an independent sigmoid for each, as when one person feeds three sheep.

    Args:
        vocabulary: the roles, with the object classes that can fill each.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.compatibility = Compatibility(vocabulary)
        # The logit of each role's competition.
        self.competition = nn.Parameter(torch.full((len(vocabulary.roles),), INITIAL_COMPETITION_LOGIT))
        by_name(self, "roles")

    def forward(self, logits: Tensor, detections: Detections, people: Tensor) -> Tensor:
        """Apply the vocabulary's rules and the competition.

        Args:
            logits: (B, P, N + 1, R) for each candidate by itself. The last of the N + 1 columns is "no object".
            detections: N for each photo.
            people: (B, P) indices into the detections.

        Returns:
            (B, P, N + 1, R) the log-odds of each choice; at most `IMPOSSIBLE` where the vocabulary rules it out.
        """
        bounded_logits = MAX_LOGIT * torch.tanh(logits / MAX_LOGIT)
        logits = torch.where(self.compatibility(detections, people), bounded_logits, IMPOSSIBLE)
        odds = logits.exp()
        competing_odds = (odds.sum(2, keepdim=True) - odds).clamp(min=0)
        competition = self.competition.sigmoid()
        return logits - (1 + competition * competing_odds).log()


def choice_loss(log_odds: Tensor, targets: Tensor, action_labels: Tensor) -> Tensor:
    """Compute the binary cross-entropy of the choices, given the action.

    A role counts as far as its action holds, and impossible choices do not count.

    Args:
        log_odds: (B, P, N + 1, R) from `RoleChoice`.
        targets: (B, P, N + 1, R) from 0 to 1: that the person does the action and the candidate fills the role.
        action_labels: (B, P, R) from 0 to 1: that the person does each role's action.

    Returns:
        (B, P) each person's loss, summed over the candidates and the roles.
    """
    action_labels = action_labels[:, :, None]
    weights = action_labels * (log_odds > IMPOSSIBLE)
    targets_given_action = (targets / action_labels.clamp(min=_MIN_ACTION_LABEL)).clamp(max=1)
    losses = F.binary_cross_entropy_with_logits(log_odds, targets_given_action, weights, reduction="none")
    return losses.sum((2, 3))
