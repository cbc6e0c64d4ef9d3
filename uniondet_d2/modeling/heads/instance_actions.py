"""The Instance Branch's action classification (section 3.3.2), run only at the boxes that need it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...structures import Vocabulary
from ...structures.box_pairs import intersection
from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Detections, take
from ..named_rows import by_name
from .base import predictor


class InstanceActions(nn.Module):
    """T_s subject actions and T_o object actions, as separate classes."""

    def __init__(self, vocabulary: Vocabulary, feature_size: int, width: int, dropout: float) -> None:
        super().__init__()
        self.person = vocabulary.person
        self.hidden = nn.Sequential(nn.Dropout(dropout), nn.Linear(feature_size, width), nn.ReLU())
        self.as_subject = by_name(predictor(nn.Linear(width, len(vocabulary.actions)), -2.0), "actions")
        self.as_object = by_name(predictor(nn.Linear(width, len(vocabulary.roles)), -2.0), "roles")

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Subject logits (B, N, A) and object logits (B, N, R)."""
        hidden = self.hidden(features)
        return self.as_subject(hidden).float(), self.as_object(hidden).float()

    def loss(self, samples: Detections, truth: GroundTruth) -> Tensor:
        """Binary cross-entropy at the samples that lie on a true box (section 3.3.3)."""
        matches = truth.match(samples, self.person)
        positive, owners = (matches >= 0)[..., None], matches.clamp(min=0)
        boxes = torch.arange(truth.boxes.shape[1], device=matches.device)
        filled = ((truth.pairs[:, None, :, 1] == boxes[:, None]).float() @ truth.roles).clamp(max=1)
        # A person whose actions are unknown is no negative, and nor is whatever that person touches.
        unknown = truth.unlabelled_people(self.person)
        touched = ((intersection(truth.boxes[:, :, None], truth.boxes[:, None]) > 0) & unknown[:, None]).any(-1)
        targets = (truth.actions, filled)
        weights = (~unknown[..., None], ~touched[..., None] | (filled > 0))
        losses = (
            F.binary_cross_entropy_with_logits(logits, take(target, owners), reduction="none")
            * (take(weight, owners) & positive)
            for logits, target, weight in zip(self(samples.features), targets, weights, strict=True)
        )
        return sum(loss.sum() for loss in losses) / positive.sum().clamp(min=1)
