"""Corrects the layout prior's choice of object with what real detections and pixels show."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures import Vocabulary
from ....structures.tensors import Detections
from ...named_rows import by_name
from .geometry import GEOMETRY_SIZE
from .layout_prior import Layout
from .role_choice import RoleChoice

REFINER_WIDTH = 32
"""The units of the refiner's hidden layer."""
PER_ROLE_SCALE = 0.3
"""A correction for one role learns more slowly than one that all roles share, as it has fewer examples."""


def zeroed(layer: nn.Linear) -> nn.Linear:
    """Set the weights of `layer` to 0, so that it adds nothing until it has learnt something. Return the same layer."""
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


class RoleRefiner(nn.Module):
    """Adds a correction, from one small hidden layer, to the layout prior's role logits. The correction starts at 0.

    Args:
        vocabulary: the roles.
        layout_width: the width of the layout prior.
    """

    def __init__(self, vocabulary: Vocabulary, layout_width: int) -> None:
        super().__init__()
        role_count = len(vocabulary.roles)
        # The hidden layer of a pair, and that of the person alone.
        self.geometry = nn.Linear(GEOMETRY_SIZE, REFINER_WIDTH)
        self.layout = nn.Linear(layout_width, REFINER_WIDTH)
        self.scene = nn.Linear(layout_width, REFINER_WIDTH)
        # The corrections of the objects and of "no object": first for all roles alike, and then for each role.
        self.all_roles = zeroed(nn.Linear(REFINER_WIDTH, 1))
        self.no_object = zeroed(nn.Linear(REFINER_WIDTH, 1))
        self.each_role = by_name(zeroed(nn.Linear(REFINER_WIDTH, role_count)), "roles")
        self.each_no_object = by_name(zeroed(nn.Linear(REFINER_WIDTH, role_count)), "roles")
        # The factor on the prior's logits.
        self.trust = nn.Parameter(torch.ones(()))
        self.choice = RoleChoice(vocabulary)

    def forward(
        self,
        layout: Layout,
        detections: Detections,
        people: Tensor,
        pair_features: Tensor | float = 0.0,
        person_features: Tensor | float = 0.0,
        evidence: Tensor | float = 0.0,
    ) -> Tensor:
        """Choose the object of each role.

        Args:
            layout: the prior's result for these detections and people.
            detections: N for each photo.
            people: (B, P) indices into the detections.
            pair_features: (B, P, N, 32) from the pixels, added to the hidden layer of each pair.
            person_features: (B, P, 32) from the pixels, added to the hidden layer of "no object".
            evidence: (B, P, N, R) added to the objects' logits.

        Returns:
            (B, P, N + 1, R) the log-odds of each choice given the action, as from `RoleChoice`.
        """
        pair_hidden = F.relu(self.geometry(layout.geometry) + self.layout(layout.pair_features) + pair_features)
        person_hidden = F.relu(self.scene(layout.person_features) + person_features)[:, :, None]
        object_corrections = self.all_roles(pair_hidden) + PER_ROLE_SCALE * self.each_role(pair_hidden) + evidence
        no_object_corrections = self.no_object(person_hidden) + PER_ROLE_SCALE * self.each_no_object(person_hidden)
        logits = self.trust * layout.role_logits + torch.cat([object_corrections, no_object_corrections], dim=2)
        return self.choice(logits.float(), detections, people)
