"""What object classes and box geometry alone say about interactions. training/layout_prior.py fits it to labels."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures import Vocabulary
from ....structures.tensors import Detections
from ...named_rows import by_name
from .geometry import GEOMETRY_SIZE, PERSON_ASPECT, pair_geometry
from .role_choice import RoleChoice

CLASS_EMBEDDING_STD = 0.3
"""The standard deviation of the starting values of each object class's embedding."""


class Layout(NamedTuple):
    """What the layout prior reads from the boxes' arrangement.

    Attributes:
        action_logits: (B, P, A) that the person does the action.
        role_logits: (B, P, N + 1, R) that the detection fills the role, before the competition of `RoleChoice`. The
            last of the N + 1 columns is "no object".
        pair_features: (B, P, N, width) the hidden features of each pair.
        person_features: (B, P, width) the hidden features of each person's scene.
        geometry: (B, P, N, 18) the result of `pair_geometry`.
    """

    action_logits: Tensor
    role_logits: Tensor
    pair_features: Tensor
    person_features: Tensor
    geometry: Tensor


class LayoutPrior(nn.Module):
    """A small network that predicts actions and their objects without seeing a pixel.

    It encodes each pair of a person and a detection, and pools a person's pairs into one vector, the scene. The scene
    gives the actions, and each pair together with the scene gives the roles. The pooling is a maximum, so neither the
    order of the detections nor padding matters.

    Args:
        vocabulary: the object classes, actions and roles.
        width: the units of each hidden layer.

    Attributes:
        choice: turns `Layout.role_logits` into log-odds. It is fitted with the prior, but `forward` does not apply it.
    """

    def __init__(self, vocabulary: Vocabulary, width: int = 256) -> None:
        super().__init__()
        self.person = vocabulary.person
        self.width = width
        # These encode a pair.
        self.class_codes = by_name(nn.Embedding(len(vocabulary.objects), width), "objects")
        self.geometry = nn.Linear(GEOMETRY_SIZE, width)
        self.pair = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        # These encode the scene, from the person's aspect ratio and the pooled pairs.
        self.shape = nn.Linear(1, width)
        self.scene = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        # These encode a pair in its scene.
        self.scene_to_pair = nn.Linear(width, width)
        self.in_scene = nn.Linear(width, width)
        # These give the logits.
        self.actions = by_name(nn.Linear(width, len(vocabulary.actions)), "actions")
        self.roles = by_name(nn.Linear(width, len(vocabulary.roles)), "roles")
        self.no_object = by_name(nn.Linear(width, len(vocabulary.roles)), "roles")
        self.choice = RoleChoice(vocabulary)
        nn.init.normal_(self.class_codes.weight, std=CLASS_EMBEDDING_STD)

    def forward(self, detections: Detections, people: Tensor, dropout: float = 0.0) -> Layout:
        """Predict from the boxes, scores and classes.

        Args:
            detections: at least two for each photo, padding included. Their features are not read.
            people: (B, P) indices into the detections.
            dropout: the share of the hidden units that is dropped, whatever the module's mode. Only fitting sets it.

        Returns:
            The logits, and the features that they come from.
        """
        geometry = pair_geometry(detections, people, self.person)
        pairs = self.pair(self.geometry(geometry) + self.class_codes(detections.classes)[:, None])
        # A detection counts in the scene by its score. Padding and the person itself do not count.
        weights = detections.partners(people) * detections.scores[:, None]
        if dropout:
            # All of a person's pairs share one mask, or the maximum below would undo it.
            pairs = pairs * F.dropout(torch.ones_like(pairs[:, :, :1]), dropout)

        pooled_pairs = (pairs * weights[..., None]).amax(2)
        person_aspect = geometry[:, :, 0, PERSON_ASPECT]
        scene = self.scene(pooled_pairs + self.shape(person_aspect))
        scene = F.dropout(scene, dropout, training=dropout > 0)

        pairs_in_scene = F.relu(self.in_scene(pairs) + self.scene_to_pair(scene)[:, :, None])
        role_logits = torch.cat([self.roles(pairs_in_scene), self.no_object(scene)[:, :, None]], dim=2)
        return Layout(self.actions(scene), role_logits, pairs_in_scene, scene, geometry)
