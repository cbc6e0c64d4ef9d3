"""The vocabulary's rules on which detection may fill which role."""

import torch
from torch import Tensor, nn

from ...structures import Vocabulary
from ...structures.tensors import Detections


class Compatibility(nn.Module):
    """Holds the vocabulary's rules as buffers, so that they move to the model's device. It learns nothing.

    Args:
        vocabulary: the roles, with the object classes that can fill each.

    Attributes:
        allowed: (objects, R) bool: whether the class can fill the role.
        optional: (R,) bool: whether the role can hold without an object.
        role_actions: (R,) the index of each role's action.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.register_buffer("allowed", torch.tensor(vocabulary.allowed), persistent=False)
        self.register_buffer("optional", torch.tensor([role.optional for role in vocabulary.roles]), persistent=False)
        self.register_buffer("role_actions", torch.tensor(vocabulary.role_actions), persistent=False)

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
