"""The action classifier of UnionDet's Instance Branch (section 3.3.2), run only at the boxes that need it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...structures import Vocabulary
from ...structures.box_pairs import intersection
from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Detections, take
from ..named_rows import by_name
from .layers import output_layer

INITIAL_LOGIT = -2.0
"""Every action starts at a probability of about 0.12."""


class InstanceActions(nn.Module):
    """Tells from a detection's own features what it does, and what is done to it.

    These are separate classes: the paper's T_s subject actions, which are the vocabulary's actions, and its T_o object
    actions, which are the vocabulary's roles.

    Args:
        vocabulary: the actions and roles.
        feature_size: D, the length of a detection's features.
        width: the units of the hidden layer.
        dropout: the share of the features that is dropped in training.
    """

    def __init__(self, vocabulary: Vocabulary, feature_size: int, width: int, dropout: float) -> None:
        super().__init__()
        self.person = vocabulary.person
        self.hidden = nn.Sequential(nn.Dropout(dropout), nn.Linear(feature_size, width), nn.ReLU())
        self.as_subject = by_name(output_layer(nn.Linear(width, len(vocabulary.actions)), INITIAL_LOGIT), "actions")
        self.as_object = by_name(output_layer(nn.Linear(width, len(vocabulary.roles)), INITIAL_LOGIT), "roles")

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Classify each detection.

        Args:
            features: (B, N, D).

        Returns:
            The logits that it does each action (B, N, A), and that it fills each role (B, N, R).
        """
        hidden = self.hidden(features)
        return self.as_subject(hidden).float(), self.as_object(hidden).float()

    def loss(self, samples: Detections, truth: GroundTruth) -> Tensor:
        """Compute the binary cross-entropy at the samples that lie on a true box (section 3.3.3).

        Args:
            samples: the boxes to learn at, with their features.
            truth: the batch's labels.

        Returns:
            A scalar: the sum over actions and roles, averaged over those samples.
        """
        matches = truth.match(samples, self.person)
        is_matched = (matches >= 0)[..., None]
        true_boxes = matches.clamp(min=0)

        box_indices = torch.arange(truth.boxes.shape[1], device=matches.device)
        is_object_of_pair = truth.pairs[:, None, :, 1] == box_indices[:, None]  # (B, G, M)
        filled_roles = (is_object_of_pair.float() @ truth.roles).clamp(max=1)  # (B, G, R)

        # A person whose actions are unknown is no negative, and nor is whatever that person touches.
        unlabelled = truth.unlabelled_people(self.person)
        touches = intersection(truth.boxes[:, :, None], truth.boxes[:, None]) > 0  # (B, G, G)
        touches_unlabelled = (touches & unlabelled[:, None]).any(-1)
        actions_known = ~unlabelled[..., None]
        roles_known = ~touches_unlabelled[..., None] | (filled_roles > 0)

        def summed_loss(logits: Tensor, labels: Tensor, known: Tensor) -> Tensor:
            losses = F.binary_cross_entropy_with_logits(logits, take(labels, true_boxes), reduction="none")
            return (losses * (take(known, true_boxes) & is_matched)).sum()

        subject_logits, object_logits = self(samples.features)
        subject_loss = summed_loss(subject_logits, truth.actions, actions_known)
        object_loss = summed_loss(object_logits, filled_roles, roles_known)
        return (subject_loss + object_loss) / is_matched.sum().clamp(min=1)
