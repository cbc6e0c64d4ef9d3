"""The sports paper's interaction grouping (Algorithm 2)."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor

from ...errors import UserError
from ...structures import Vocabulary
from ...structures.box_pairs import centers, intersection
from ...structures.tensors import Detections, Regions, take
from ..heads.instance_actions import InstanceActions
from .base import SCORER_REGISTRY, FormulaScorer, PairScores

NO_OBJECT_WEIGHT = 0.1


def group_points(people: Tensor, objects: Tensor, regions: Regions, max_distance: float) -> Tensor:
    """The best point score (B, P, N, R) that passes the rule, for boxes (B, P, 4) and (B, N, 4).

    A point's interaction box must overlap both boxes, and each of its corners must lie within
    `max_distance` of the same corner of the box that the two centres span.
    """
    person, target = centers(people)[:, :, None], centers(objects)[:, None]
    # The farthest corner is off by the larger error on each axis: |midpoint error| + |half-size error|.
    points, vectors = centers(regions.boxes), (regions.boxes[..., 2:] - regions.boxes[..., :2]) / 2
    middle, reach = (person + target) / 2, (person - target).abs() / 2
    across, down = (
        (middle[..., axis, None] - points[:, None, None, :, axis]).abs()
        + (reach[..., axis, None] - vectors[:, None, None, :, axis]).abs()
        for axis in (0, 1)
    )
    scores, roles = regions.scores.max(-1)
    on_person, on_object = (intersection(boxes[:, :, None], regions.boxes[:, None]) > 0 for boxes in (people, objects))
    near = across * across + down * down < max_distance**2
    passed = (on_person * scores[:, None])[:, :, None] * (near & on_object[:, None])
    best = passed.new_zeros(*passed.shape[:3], regions.scores.shape[2])
    return best.scatter_reduce(3, roles[:, None, None].expand_as(passed), passed, "amax")


@SCORER_REGISTRY.register()
class PointGrouping(FormulaScorer):
    """s_h * s_o * s_p. What has no point, an action or role without an object, comes from the instance actions."""

    @configurable
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        instance_actions: InstanceActions,
        max_distance: float = 80.0,
        person_thresh: float = 0.4,
        object_thresh: float = 0.1,
    ) -> None:
        super().__init__(vocabulary, instance_actions)
        self.max_distance, self.person_thresh, self.object_thresh = max_distance, person_thresh, object_thresh

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        if not cfg.MODEL.UNIONDET.HEAD.NAME:
            raise UserError("PointGrouping needs points: set MODEL.UNIONDET.HEAD.NAME to InteractionPointHead")
        points = cfg.MODEL.UNIONDET.POINTS
        return super().from_config(cfg, vocabulary, feature_size) | {
            "max_distance": points.MAX_DISTANCE,
            "person_thresh": points.PERSON_THRESH,
            "object_thresh": points.OBJECT_THRESH,
        }

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None) -> PairScores:
        assert regions is not None
        actions, _ = self.instance_scores(detections, people)
        scores = detections.scores
        person, target = take(scores * (scores > self.person_thresh), people), scores * (scores > self.object_thresh)
        points = group_points(take(detections.boxes, people), detections.boxes, regions, self.max_distance)
        pairs = (person[:, :, None] * target[:, None])[..., None] * points
        # "No object" is the fallback for a role that no point fills, ranked below typical point scores.
        alone = actions[:, :, None, self.role_actions] * (pairs.amax(2, keepdim=True) == 0) * NO_OBJECT_WEIGHT
        return PairScores(actions, torch.cat([pairs, alone], dim=2))
