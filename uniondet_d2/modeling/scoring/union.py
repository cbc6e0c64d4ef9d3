"""The paper's scoring: union-instance matching (Eq. 5) and the HOI score (Eq. 6)."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor

from ...structures import Vocabulary
from ...structures.box_pairs import enclosing, inclusion, iou
from ...structures.tensors import Detections, Regions, take
from ..heads.instance_actions import InstanceActions
from .base import SCORER_REGISTRY, FormulaScorer, PairScores


def union_instance_matching(person: Tensor, target: Tensor, union: Tensor) -> Tensor:
    """Eq. 5: how well a union box fits a person and an object, in [0, 1]. The boxes broadcast."""
    return (iou(enclosing(person, target), union) + (inclusion(person, union) * inclusion(target, union)).sqrt()) / 2


def union_support(boxes: Tensor, people: Tensor, regions: Regions, matching_score: bool) -> Tensor:
    """mu_u * s_u^a (B, P, N, R) at each pair's best-matching region; 0 where there is no region.

    Without `matching_score`, plain IoU stands in for Eq. 5.
    """
    person, target, union = take(boxes, people)[:, :, None, None], boxes[:, None, :, None], regions.boxes[:, None, None]
    fits = union_instance_matching(person, target, union) if matching_score else iou(enclosing(person, target), union)
    fit, best = (fits * (regions.scores.amax(-1) > 0)[:, None, None]).max(-1)
    scores = take(regions.scores, best.flatten(1))
    return fit[..., None] * scores.reshape(*best.shape, -1)


def hoi_score(person_action: Tensor, object_action: Tensor, support: Tensor | float) -> Tensor:
    """Eq. 6, from s_h * s_h^a, s_o * s_o^a and mu_u * s_u^a. A support of 0 is its "no union" fallback."""
    return (person_action + object_action) * (1 + support)


@SCORER_REGISTRY.register()
class UnionScorer(FormulaScorer):
    @configurable
    def __init__(self, *, vocabulary: Vocabulary, instance_actions: InstanceActions, matching_score: bool) -> None:
        super().__init__(vocabulary, instance_actions)
        self.matching_score = matching_score

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        matching_score = cfg.MODEL.UNIONDET.UNION.MATCHING_SCORE
        return super().from_config(cfg, vocabulary, feature_size) | {"matching_score": matching_score}

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None) -> PairScores:
        actions, objects = self.instance_scores(detections, people)
        alone = actions[:, :, None, self.role_actions]  # Eq. 6's fallback for no object.
        support = 0.0 if regions is None else union_support(detections.boxes, people, regions, self.matching_score)
        return PairScores(actions, torch.cat([hoi_score(alone, objects[:, None], support), alone], dim=2))
