"""Corrects the layout prior's choice of object with what real detections and pixels show."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures import Vocabulary
from ....structures.tensors import Detections
from ...named_rows import by_name
from .layout_prior import GEOMETRY_SIZE, Layout
from .role_choice import RoleChoice

WIDTH = 32
PER_ROLE_RATE = 0.3
"""A correction for one role learns more slowly than one that all roles share, as it has fewer examples."""


def zeroed(layer: nn.Linear) -> nn.Linear:
    """`layer`, set to add nothing until it has learned something."""
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


class RoleRefiner(nn.Module):
    def __init__(self, vocabulary: Vocabulary, layout_width: int) -> None:
        super().__init__()
        self.geometry, self.layout = nn.Linear(GEOMETRY_SIZE, WIDTH), nn.Linear(layout_width, WIDTH)
        self.scene = nn.Linear(layout_width, WIDTH)
        self.all_roles, self.no_object = zeroed(nn.Linear(WIDTH, 1)), zeroed(nn.Linear(WIDTH, 1))
        self.each_role = by_name(zeroed(nn.Linear(WIDTH, len(vocabulary.roles))), "roles")
        self.each_no_object = by_name(zeroed(nn.Linear(WIDTH, len(vocabulary.roles))), "roles")
        self.trust = nn.Parameter(torch.ones(()))
        self.choice = RoleChoice(vocabulary)

    def forward(
        self,
        layout: Layout,
        detections: Detections,
        people: Tensor,
        pair_looks: Tensor | float = 0.0,
        person_looks: Tensor | float = 0.0,
        evidence: Tensor | float = 0.0,
    ) -> Tensor:
        """Log-odds (B, P, N + 1, R) of each choice, given the action.

        `pair_looks` (B, P, N, 32) and `person_looks` (B, P, 32) join the hidden layer; `evidence`
        (B, P, N, R) joins the objects' logits.
        """
        pairs = F.relu(self.geometry(layout.geometry) + self.layout(layout.pair_features) + pair_looks)
        alone = F.relu(self.scene(layout.person_features) + person_looks)[:, :, None]
        objects = self.all_roles(pairs) + PER_ROLE_RATE * self.each_role(pairs) + evidence
        nothing = self.no_object(alone) + PER_ROLE_RATE * self.each_no_object(alone)
        logits = self.trust * layout.role_logits + torch.cat([objects, nothing], dim=2)
        return self.choice(logits.float(), detections, people)
