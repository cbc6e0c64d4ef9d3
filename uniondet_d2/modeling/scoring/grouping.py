"""The sports paper's interaction grouping (Algorithm 2), which assigns interaction points to pairs of detections."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor

from ...errors import UserError
from ...structures import Vocabulary
from ...structures.box_pairs import centers, intersection
from ...structures.tensors import Detections, Regions, take
from ..heads.instance_actions import InstanceActions
from ..heads.points import interaction_points
from .base import SCORER_REGISTRY, FormulaScorer, PairScores

NO_OBJECT_WEIGHT = 0.1
"""A role that no point fills gets "no object" at this share of its action's score, to rank below typical points."""


def group_points(people: Tensor, objects: Tensor, regions: Regions, max_distance: float) -> Tensor:
    """Find the best interaction point of every pair.

    A point fits a pair if its interaction box overlaps both boxes, and each of its corners lies near the same corner
    of the reference box, which the pair's two centres span.

    Args:
        people: (B, P, 4) boxes.
        objects: (B, N, 4) boxes.
        regions: the interaction boxes. Each counts for its best role only.
        max_distance: corners must be closer than this, in pixels.

    Returns:
        (B, P, N, R) the score of the best point that fits, or 0 if none does.
    """
    pair_points, pair_vectors = interaction_points(people[:, :, None], objects[:, None])  # (B, P, N, 2) each
    points = centers(regions.boxes)
    vectors = (regions.boxes[..., 2:] - regions.boxes[..., :2]) / 2

    def larger_edge_error(axis: int) -> Tensor:
        """How far (B, P, N, U) the worse of the two edges is off: by the point's error plus the vector's."""
        point_errors = (pair_points[..., axis, None] - points[:, None, None, :, axis]).abs()
        vector_errors = (pair_vectors[..., axis, None] - vectors[:, None, None, :, axis]).abs()
        return point_errors + vector_errors

    # The farthest corner is the one where the worse edges of both axes meet.
    across = larger_edge_error(0)
    down = larger_edge_error(1)
    corners_near = across * across + down * down < max_distance**2
    on_person = intersection(people[:, :, None], regions.boxes[:, None]) > 0  # (B, P, U)
    on_object = intersection(objects[:, :, None], regions.boxes[:, None]) > 0  # (B, N, U)

    point_scores, point_roles = regions.scores.max(-1)
    scores_on_person = on_person * point_scores[:, None]
    fitting_scores = scores_on_person[:, :, None] * (corners_near & on_object[:, None])  # (B, P, N, U)
    roles = point_roles[:, None, None].expand_as(fitting_scores)
    best_scores = fitting_scores.new_zeros(*fitting_scores.shape[:3], regions.scores.shape[2])
    return best_scores.scatter_reduce(3, roles, fitting_scores, "amax")


@SCORER_REGISTRY.register()
class PointGrouping(FormulaScorer):
    """Scores a pair by s_h * s_o * s_p: the product of the person's, the object's and their point's scores.

    A point needs two boxes. So the scores of actions, and of roles without an object, come from the instance actions.

    Args:
        vocabulary: the actions and roles.
        instance_actions: classifies each detection by itself.
        max_distance: as for `group_points`.
        person_thresh: people up to this score are grouped with no point.
        object_thresh: the same for objects.
    """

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
        self.max_distance = max_distance
        self.person_thresh = person_thresh
        self.object_thresh = object_thresh

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        """See `FormulaScorer.from_config`. It also reads MODEL.UNIONDET.POINTS, and refuses a model without a head."""
        if not cfg.MODEL.UNIONDET.HEAD.NAME:
            raise UserError("PointGrouping needs points: set MODEL.UNIONDET.HEAD.NAME to InteractionPointHead")
        points = cfg.MODEL.UNIONDET.POINTS
        return super().from_config(cfg, vocabulary, feature_size) | {
            "max_distance": points.MAX_DISTANCE,
            "person_thresh": points.PERSON_THRESH,
            "object_thresh": points.OBJECT_THRESH,
        }

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None) -> PairScores:
        """See `PairScorer.forward`."""
        assert regions is not None
        actions, _ = self.instance_scores(detections, people)
        scores = detections.scores
        person_scores = take(scores * (scores > self.person_thresh), people)
        object_scores = scores * (scores > self.object_thresh)
        point_scores = group_points(take(detections.boxes, people), detections.boxes, regions, self.max_distance)
        pairs = (person_scores[:, :, None] * object_scores[:, None])[..., None] * point_scores

        is_unfilled = pairs.amax(2, keepdim=True) == 0
        no_object = actions[:, :, None, self.role_actions] * is_unfilled * NO_OBJECT_WEIGHT
        return PairScores(actions, torch.cat([pairs, no_object], dim=2))
