"""The seam for the pair scorer."""

from typing import Any, NamedTuple

import torch
from detectron2.config import CfgNode
from detectron2.utils.registry import Registry
from torch import Tensor, nn

from ...structures import Vocabulary
from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Detections, Regions, take
from ..heads.instance_actions import InstanceActions

SCORER_REGISTRY = Registry("PAIR_SCORER")
SCORER_REGISTRY.__doc__ = "`PairScorer`s, called with (cfg, vocabulary, the size of a detection's features)."


class PairScores(NamedTuple):
    actions: Tensor  # (B, P, A)
    roles: Tensor  # (B, P, N + 1, R); the last column is "no object"


class PairScorer(nn.Module):
    """Scores every person against every detection. Impossible rows are removed afterwards."""

    trains_on_detections: bool = False
    """Whether `losses` needs the real detections and regions, not the detector's `action_samples` alone."""

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None) -> PairScores:
        """`people` (B, P) indexes the detections; `regions` is None without an interaction head."""
        raise NotImplementedError

    def losses(self, detections: Detections, regions: Regions | None, truth: GroundTruth) -> dict[str, Tensor]:
        raise NotImplementedError


class FormulaScorer(PairScorer):
    """A fixed rule over the regions and the instance actions, of which only the latter are learned here."""

    def __init__(self, vocabulary: Vocabulary, instance_actions: InstanceActions) -> None:
        super().__init__()
        self.instance_actions = instance_actions
        self.register_buffer("role_actions", torch.tensor(vocabulary.role_actions), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        options = cfg.MODEL.UNIONDET.SCORER
        instance_actions = InstanceActions(vocabulary, feature_size, options.WIDTH, options.DROPOUT)
        return {"vocabulary": vocabulary, "instance_actions": instance_actions}

    def instance_scores(self, detections: Detections, people: Tensor) -> tuple[Tensor, Tensor]:
        """s_h * s_h^a (B, P, A) and s_o * s_o^a (B, N, R)."""
        subjects, objects = (
            logits.sigmoid() * detections.scores[..., None] for logits in self.instance_actions(detections.features)
        )
        return take(subjects, people), objects

    def losses(self, detections: Detections, regions: Regions | None, truth: GroundTruth) -> dict[str, Tensor]:
        return {"loss_instance_action": self.instance_actions.loss(detections, truth)}
