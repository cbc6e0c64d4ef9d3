"""What the interaction head tells the learned scorer."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures import Vocabulary
from ....structures.box_pairs import enclosing
from ....structures.tensors import Detections, Regions, pool_boxes, take
from ...named_rows import by_name
from ..union import union_support
from .role_refiner import REFINER_WIDTH, zeroed

INITIAL_SUPPORT_WEIGHT = 0.5
"""Where both learned weights of the support start."""
SUPPORT_SCALE = 4
"""The factor on those weights. So at first a full support of 1 adds 2 to a logit."""


class UnionEvidence(nn.Module):
    """Reads the head's features over each pair, and the score of the region that matches the pair best.

    Args:
        vocabulary: the actions and roles.
        channels: C, the channels of `Regions.features`.
        matching_score: as for `union_support`.
    """

    def __init__(self, vocabulary: Vocabulary, channels: int, matching_score: bool) -> None:
        super().__init__()
        self.matching_score = matching_score
        self.pair = zeroed(nn.Linear(channels, REFINER_WIDTH))
        self.target = zeroed(nn.Linear(channels, REFINER_WIDTH))
        self.actions = by_name(zeroed(nn.Linear(channels, len(vocabulary.actions))), "actions")
        self.support_weight = nn.Parameter(torch.full((2,), INITIAL_SUPPORT_WEIGHT))
        # A product with this (R, A) matrix averages the values of each action's roles.
        role_actions = F.one_hot(torch.tensor(vocabulary.role_actions), len(vocabulary.actions)).float()
        self.register_buffer("role_to_action", role_actions / role_actions.sum(0).clamp(min=1), persistent=False)

    def forward(self, detections: Detections, people: Tensor, regions: Regions) -> tuple[Tensor, Tensor, Tensor]:
        """Gather the evidence.

        Args:
            detections: N for each photo.
            people: (B, P) indices into the detections.
            regions: what the head found. Gradients reach the head through their features, but not their scores.

        Returns:
            Features for the role refiner (B, P, N, 32), pooled over each pair's union box and over its object. Then
            `union_support` (B, P, N, R). Last, corrections of the action logits (B, P, A), from the person's box.
        """
        boxes = detections.boxes
        union_boxes = enclosing(take(boxes, people)[:, :, None], boxes[:, None])
        union_features = pool_boxes(regions.features, regions.stride, union_boxes.flatten(1, 2))
        box_features = pool_boxes(regions.features, regions.stride, boxes)
        pair_features = self.pair(union_features).reshape(*union_boxes.shape[:3], -1)
        pair_features = pair_features + self.target(box_features)[:, None]
        support = union_support(boxes, people, regions._replace(scores=regions.scores.detach()), self.matching_score)
        return pair_features, support, self.actions(take(box_features, people))

    def support_weights(self) -> Tensor:
        """Return the two factors (2,) on the support: in the logits of the choices, and in those of the actions."""
        return SUPPORT_SCALE * self.support_weight

    def action_support(self, support: Tensor, choice_logits: Tensor) -> Tensor:
        """Turn the support for pairs into support for actions, by weighing each object with its probability.

        Args:
            support: (B, P, N, R) from `forward`.
            choice_logits: (B, P, N + 1, R) from the role refiner. No gradient flows back into them.

        Returns:
            (B, P, A) the mean over each action's roles; 0 for an action without a role.
        """
        object_probabilities = choice_logits[:, :, :-1].detach().sigmoid()
        return (object_probabilities * support).sum(2) @ self.role_to_action
