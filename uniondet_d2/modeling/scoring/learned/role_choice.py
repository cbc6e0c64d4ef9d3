"""Which detection, if any, fills a role, given that the person does the action."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures import Vocabulary
from ....structures.ground_truth import GroundTruth
from ....structures.tensors import Detections, take
from ...named_rows import by_name

IMPOSSIBLE = -30.0
"""A logit that stands for "never" and is finite in every precision."""


class Compatibility(nn.Module):
    """The vocabulary's rules on which detection may fill which role."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.register_buffer("allowed", torch.tensor(vocabulary.allowed), persistent=False)
        self.register_buffer("optional", torch.tensor([role.optional for role in vocabulary.roles]), persistent=False)
        self.register_buffer("role_actions", torch.tensor(vocabulary.role_actions), persistent=False)

    def forward(self, detections: Detections, people: Tensor) -> Tensor:
        """Whether each choice is possible (B, P, N + 1, R); the last column is "no object"."""
        possible = detections.partners(people)[..., None] & self.allowed[detections.classes][:, None]
        return torch.cat([possible, self.optional.expand_as(possible[:, :, :1])], dim=2)


class RoleChoice(nn.Module):
    """Lets a role's candidates compete, as strongly as the labels show that they exclude each other.

    At full rivalry the result is a softmax over the candidates and "the object was not detected"; at
    none it is an independent sigmoid each, as when one person feeds three sheep.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.compatibility = Compatibility(vocabulary)
        self.rivalry = nn.Parameter(torch.full((len(vocabulary.roles),), 2.0))
        by_name(self, "roles")

    def forward(self, logits: Tensor, detections: Detections, people: Tensor) -> Tensor:
        """Log-odds of each choice (B, P, N + 1, R)."""
        # Bounded, so that subtracting one candidate's share from the sum stays accurate.
        logits = torch.where(self.compatibility(detections, people), 12 * torch.tanh(logits / 12), IMPOSSIBLE)
        odds = logits.exp()
        rivals = (odds.sum(2, keepdim=True) - odds).clamp(min=0)
        return logits - (1 + self.rivalry.sigmoid() * rivals).log()


def labelled_people(truth: GroundTruth, detections: Detections, person: int) -> tuple[Tensor, Tensor, Tensor]:
    """The detections to train on.

    Returns the labelled people's detection indices (B, P), which of them are real (B, P), and the true
    box of each detection (B, N).
    """
    matches = truth.best_matches(detections, person)
    usable = (matches >= 0) & take(truth.labelled & (truth.classes == person), matches.clamp(min=0))
    real, people = usable.float().topk(max(1, int(usable.sum(1).max())), dim=1)
    return people, real, matches


def choice_loss(log_odds: Tensor, targets: Tensor, doing: Tensor) -> Tensor:
    """Cross-entropy of the choices (B, P, N + 1, R), counted as far as the action holds (`doing`: B, P, R)."""
    doing = doing[:, :, None]
    weights = doing * (log_odds > IMPOSSIBLE)
    given_action = (targets / doing.clamp(min=1e-6)).clamp(max=1)
    return F.binary_cross_entropy_with_logits(log_odds, given_action, weights, reduction="none").sum((2, 3))
