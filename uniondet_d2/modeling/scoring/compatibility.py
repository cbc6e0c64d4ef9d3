"""The vocabulary's rules on which detection may fill which role."""

import torch
from torch import Tensor, nn

from ...structures import Vocabulary
from ...structures.tensors import Detections


def best_of_each_action(scores: Tensor, role_actions: Tensor, action_count: int) -> Tensor:
    """Take the best score among each action's roles.

    Args:
        scores: (B, P, R) from 0 up.
        role_actions: (R,) the index of each role's action.
        action_count: A.

    Returns:
        (B, P, A); 0 for an action without a role.
    """
    nothing = scores.new_zeros(*scores.shape[:2], action_count)
    return nothing.scatter_reduce(2, role_actions.expand_as(scores), scores, "amax")


class Compatibility(nn.Module):
    """Says what each of the R columns of a scorer's scores stands for: here, one of the vocabulary's roles.

    It holds the rules as buffers, so that they move to the model's device. It learns nothing.

    Args:
        vocabulary: the roles, with the object classes that can fill each.

    Attributes:
        allowed: (objects, R) bool: whether the class can fill the column's role.
        optional: (R,) bool: whether the role can hold without an object box.
        role_actions: (R,) the index of each column's action.
        roles: (R,) the index of its role.
        objects: (R,) the index of the name that its rows give their object; -1 for the class of their detection.
        has_own_row: (A,) bool: whether the action gets a row for the person alone. It does if it takes no object. With
            named roles, as in V-COCO, every action gets one: its "agent" row.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        role_count = len(vocabulary.roles)
        self.register_tables(
            allowed=torch.tensor(vocabulary.allowed, dtype=torch.bool),
            optional=torch.tensor([role.optional for role in vocabulary.roles], dtype=torch.bool),
            role_actions=torch.tensor(vocabulary.role_actions, dtype=torch.long),
            roles=torch.arange(role_count),
            objects=torch.full((role_count,), -1),
            has_own_row=torch.tensor([vocabulary.has_named_roles or not roles for roles in vocabulary.roles_of]),
        )

    def register_tables(self, **tables: Tensor) -> None:
        """Keep the `tables` as attributes that move with the module, but are not saved with it."""
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, detections: Detections, people: Tensor) -> Tensor:
        """Find what could fill each role of each person.

        Args:
            detections: N for each photo.
            people: (B, P) indices into the detections.

        Returns:
            (B, P, N + 1, R) bool; false for padding, for the person itself, and for a class that the role does not
            take. The last of the N + 1 columns is "no object", which only an optional role allows.
        """
        objects = detections.partners(people)[..., None] & self.allowed[detections.classes][:, None]
        no_object = self.optional.expand_as(objects[:, :, :1])
        return torch.cat([objects, no_object], dim=2)
