"""UnionDet's scoring: union-instance matching (Eq. 5) and the HOI score (Eq. 6)."""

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
    """Compute Eq. 5's matching score mu_u: how well a union box fits a person and an object.

    Args:
        person: (..., 4) the person's box.
        target: (..., 4) the object's box.
        union: (..., 4) a predicted union box. All three are broadcast against each other.

    Returns:
        (...) from 0 to 1. Half of it is the IoU with the box around the pair. The other half is the geometric mean of
        the shares of the person and of the object that the union box holds.
    """
    overlap = iou(enclosing(person, target), union)
    coverage = (inclusion(person, union) * inclusion(target, union)).sqrt()
    return (overlap + coverage) / 2


def union_support(boxes: Tensor, people: Tensor, regions: Regions, matching_score: bool) -> Tensor:
    """Compute the regions' support for every pair: Eq. 6's mu_u * s_u^a at the region that matches the pair best.

    Args:
        boxes: (B, N, 4) the detections' boxes.
        people: (B, P) indices into the detections.
        regions: the predicted union boxes, with their scores s_u^a.
        matching_score: whether mu_u is Eq. 5. If not, it is the plain IoU with the box around the pair.

    Returns:
        (B, P, N, R) from 0 to 1; 0 in a photo without regions.
    """
    # The three broadcast to (B, P, N, U, 4).
    person = take(boxes, people)[:, :, None, None]
    target = boxes[:, None, :, None]
    union = regions.boxes[:, None, None]
    fits = union_instance_matching(person, target, union) if matching_score else iou(enclosing(person, target), union)
    is_real = regions.scores.amax(-1) > 0
    best_fits, best_regions = (fits * is_real[:, None, None]).max(-1)
    region_scores = take(regions.scores, best_regions.flatten(1))
    return best_fits[..., None] * region_scores.reshape(*best_regions.shape, -1)


def hoi_score(person_action: Tensor, object_action: Tensor, support: Tensor | float) -> Tensor:
    """Compute Eq. 6. The arguments are broadcast against each other.

    Args:
        person_action: s_h * s_h^a, the person's detection score times its score for the action.
        object_action: s_o * s_o^a, the same for the object.
        support: mu_u * s_u^a, from `union_support`. With 0, this is the paper's fallback for no union box.

    Returns:
        The score of the pair, from 0 to 4.
    """
    return (person_action + object_action) * (1 + support)


@SCORER_REGISTRY.register()
class UnionScorer(FormulaScorer):
    """Scores pairs by Eq. 6, with both of its fallbacks.

    Args:
        vocabulary: the actions and roles.
        instance_actions: classifies each detection by itself.
        matching_score: as for `union_support`.
    """

    @configurable
    def __init__(self, *, vocabulary: Vocabulary, instance_actions: InstanceActions, matching_score: bool) -> None:
        super().__init__(vocabulary, instance_actions)
        self.matching_score = matching_score

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        """See `FormulaScorer.from_config`. It also reads MODEL.UNIONDET.UNION.MATCHING_SCORE."""
        matching_score = cfg.MODEL.UNIONDET.UNION.MATCHING_SCORE
        return super().from_config(cfg, vocabulary, feature_size) | {"matching_score": matching_score}

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None) -> PairScores:
        """See `PairScorer.forward`."""
        actions, object_scores = self.instance_scores(detections, people)
        person_scores = actions[:, :, None, self.role_actions]  # (B, P, 1, R)
        support = 0.0 if regions is None else union_support(detections.boxes, people, regions, self.matching_score)
        pairs = hoi_score(person_scores, object_scores[:, None], support)
        # The paper's fallback for "no object" is the person's score alone.
        return PairScores(actions, torch.cat([pairs, person_scores], dim=2))
