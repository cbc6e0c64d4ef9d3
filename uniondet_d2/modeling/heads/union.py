"""UnionDet's Union Branch (section 3.2): a dense detector of the boxes around interacting pairs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling.box_regression import Box2BoxTransform
from torch import Tensor, nn

from ...registries import build_part
from ...structures import Vocabulary
from ...structures.box_pairs import enclosing, inclusion
from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Regions, cells_of, take
from ..anchors import GridAnchorGenerator
from ..losses import RunningCount, target_object_loss, union_action_loss, union_box_loss
from ..matchers import MATCHER_REGISTRY
from ..named_rows import by_name
from ..nms import padded_nms, top
from .base import HEAD_REGISTRY, InteractionHead
from .layers import PRIOR_LOGIT, conv_tower, output_layer

CANDIDATES_PER_REGION = 6
"""NMS looks at this many of the best anchors for each region that it may keep."""
IGNORED_PERSON_INCLUSION = 0.5
"""An anchor is no background if it holds more than this share of a person whose actions are unknown."""


class UnionOutputs(NamedTuple):
    """The predictions of `UnionHead` at the K anchors of all levels.

    Attributes:
        anchors: (K, 4) level by level and cell by cell.
        logits: (B, K, R) that the anchor is the union box of a pair with the role.
        deltas: (B, K, 4) from the anchor to the union box, in `Box2BoxTransform`'s code.
        cell_features: (B, K / anchors per cell, C) the action tower's output on all levels.
        finest_features: (B, C, H, W) the same on the finest level, as a map.
    """

    anchors: Tensor
    logits: Tensor
    deltas: Tensor
    cell_features: Tensor
    finest_features: Tensor


@HEAD_REGISTRY.register()
class UnionHead(InteractionHead):
    """Predicts at each anchor the roles, the union box and, in training only, the class of the target object.

    The classifier of the target object shares the action tower. With a tower of its own over a frozen pyramid, its
    loss could not affect the actions.

    Args:
        vocabulary: the roles and the object classes.
        input_shape: the pyramid's levels by name, the finest first. All have the same channels.
        anchor_generator: gives each cell of each level the same number of anchors.
        matcher: chooses the anchors at which each pair is learnt. `MATCHER_REGISTRY` describes the call.
        width: the channels of both towers.
        depth: the convolutions in each tower.
        foreground_focal: whether foreground anchors learn no negatives (Eq. 4).
        classify_target: whether the class of the target object is learnt (Eq. 3).
        focal_alpha: the focal loss's weight of the positives.
        focal_gamma: the focal loss's exponent.
        smooth_l1_beta: the error at which the loss of the boxes turns from quadratic to linear.
        loss_weight: the factor on all losses.
        score_thresh: anchors whose best role has up to this score are dropped.
        nms_thresh: of two regions whose IoU is above this, only the better is kept.
        max_regions: U, how many regions are kept.
    """

    heavy_modules = ("action_tower", "box_tower")

    @configurable
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        input_shape: dict[str, ShapeSpec],
        anchor_generator: GridAnchorGenerator,
        matcher: Callable[[Tensor, Tensor, Tensor], Tensor],
        width: int = 256,
        depth: int = 4,
        foreground_focal: bool = True,
        classify_target: bool = True,
        focal_alpha: float = 0.25,
        focal_gamma: float = 2.0,
        smooth_l1_beta: float = 0.1,
        loss_weight: float = 1.0,
        score_thresh: float = 0.05,
        nms_thresh: float = 0.5,
        max_regions: int = 50,
    ) -> None:
        super().__init__()
        self.in_features = list(input_shape)
        finest = input_shape[self.in_features[0]]
        self.person = vocabulary.person
        self.stride = finest.stride
        self.anchors_per_cell = anchor_generator.num_anchors[0]
        self.anchor_generator = anchor_generator
        self.matcher = matcher
        self.transform = Box2BoxTransform(weights=(1.0, 1.0, 1.0, 1.0))
        self.action_loss = partial(
            union_action_loss, foreground_focal=foreground_focal, alpha=focal_alpha, gamma=focal_gamma
        )
        self.classify_target = classify_target
        self.smooth_l1_beta = smooth_l1_beta
        self.loss_weight = loss_weight
        self.score_thresh = score_thresh
        self.nms_thresh = nms_thresh
        self.max_regions = max_regions

        def per_anchor(outputs: int, bias: float) -> nn.Linear:
            return output_layer(nn.Linear(width, self.anchors_per_cell * outputs), bias)

        self.action_tower = conv_tower(finest.channels, width, depth)
        self.box_tower = conv_tower(finest.channels, width, depth)
        self.roles = by_name(per_anchor(len(vocabulary.roles), PRIOR_LOGIT), "roles")
        self.deltas = per_anchor(4, bias=0.0)
        self.target = by_name(per_anchor(len(vocabulary.objects), PRIOR_LOGIT), "objects")
        self.target.requires_grad_(classify_target)
        self.positives = RunningCount()

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, pyramid: dict[str, ShapeSpec]) -> dict[str, Any]:
        """See `HEAD_REGISTRY`. The anchors' aspect ratios and the focal loss's settings are RetinaNet's."""
        head = cfg.MODEL.UNIONDET.HEAD
        union = cfg.MODEL.UNIONDET.UNION
        input_shape = {name: pyramid[name] for name in head.IN_FEATURES}
        anchor_generator = GridAnchorGenerator(
            sizes=union.ANCHOR_SIZES,
            aspect_ratios=cfg.MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS,
            strides=[shape.stride for shape in input_shape.values()],
            offset=cfg.MODEL.ANCHOR_GENERATOR.OFFSET,
        )
        return {
            "vocabulary": vocabulary,
            "input_shape": input_shape,
            "anchor_generator": anchor_generator,
            "matcher": build_part(MATCHER_REGISTRY, cfg.MODEL.UNIONDET.MATCHER.NAME, cfg),
            "width": head.CONV_DIM,
            "depth": head.NUM_CONVS,
            "foreground_focal": union.FOREGROUND_FOCAL_LOSS,
            "classify_target": union.TARGET_OBJECT_LOSS,
            "focal_alpha": cfg.MODEL.RETINANET.FOCAL_LOSS_ALPHA,
            "focal_gamma": cfg.MODEL.RETINANET.FOCAL_LOSS_GAMMA,
            "smooth_l1_beta": union.SMOOTH_L1_BETA,
            "loss_weight": head.LOSS_WEIGHT,
            "score_thresh": head.SCORE_THRESH,
            "nms_thresh": union.NMS_THRESH,
            "max_regions": head.MAX_REGIONS,
        }

    def forward(self, levels: list[Tensor]) -> UnionOutputs:
        """See `InteractionHead.forward`."""
        action_maps = [self.action_tower(level) for level in levels]
        action_features = torch.cat([cells_of(level) for level in action_maps], dim=1)
        box_features = torch.cat([cells_of(self.box_tower(level)) for level in levels], dim=1)
        anchors = torch.cat([level.tensor for level in self.anchor_generator(levels)])
        per_anchor = (action_features.shape[0], anchors.shape[0], -1)
        logits = self.roles(action_features).reshape(per_anchor).float()
        deltas = self.deltas(box_features).reshape(per_anchor).float()
        return UnionOutputs(anchors, logits, deltas, action_features, action_maps[0])

    def regions(self, outputs: UnionOutputs) -> Regions:
        """See `InteractionHead.regions`.

        The NMS is action-agnostic (section 3.5): an anchor competes by its best role, and keeps the scores of all.
        """
        anchor_scores = outputs.logits.detach().amax(-1).sigmoid()
        candidate_scores, candidates = top(anchor_scores, CANDIDATES_PER_REGION * self.max_regions)
        deltas = take(outputs.deltas.detach(), candidates)
        boxes = self.transform.apply_deltas(deltas.flatten(0, 1), outputs.anchors[candidates.flatten()])
        boxes = boxes.reshape(deltas.shape)

        candidate_scores = candidate_scores * (candidate_scores > self.score_thresh)
        one_class = torch.zeros_like(candidates)
        kept_scores, kept = padded_nms(boxes, candidate_scores, one_class, self.nms_thresh, self.max_regions)
        kept_anchors = take(candidates, kept)
        role_scores = take(outputs.logits, kept_anchors).sigmoid() * (kept_scores > 0)[..., None]
        return Regions(take(boxes, kept), role_scores, outputs.finest_features, self.stride)

    def losses(self, outputs: UnionOutputs, truth: GroundTruth) -> dict[str, Tensor]:
        """See `InteractionHead.losses`.

        They are the terms of Eq. 4, or of Eq. 2 or 3 if the switches say so. Each is divided by the running count of
        foreground anchors.
        """
        anchors = outputs.anchors
        people, objects, real = truth.boxed_pairs()
        qualities = self.matcher(anchors, people, objects) * real[..., None]  # (B, M, K)
        best_qualities, best_pairs = qualities.max(1)
        foreground = best_qualities > 0
        labels = take(truth.roles, best_pairs) * foreground[..., None]

        # An anchor around a person whose actions are unknown may be a true union box, so it is no background.
        holds_box = inclusion(truth.boxes[:, :, None], anchors) > IGNORED_PERSON_INCLUSION  # (B, G, K)
        holds_unlabelled = (holds_box & truth.unlabelled_people(self.person)[..., None]).any(1)
        counted = foreground | ~holds_unlabelled

        # The box and the target object are learnt at the foreground anchors only.
        photos, anchor_indices = foreground.nonzero(as_tuple=True)
        pairs = best_pairs[photos, anchor_indices]
        union_boxes = enclosing(people, objects)[photos, pairs]
        true_deltas = self.transform.get_deltas(anchors[anchor_indices], union_boxes)
        losses = {
            "loss_union_action": (self.action_loss(outputs.logits, labels, foreground) * counted).sum(),
            "loss_union_box": union_box_loss(outputs.deltas[photos, anchor_indices], true_deltas, self.smooth_l1_beta),
        }
        if self.classify_target:
            target_logits = self._target_logits(outputs, photos, anchor_indices)
            target_classes = truth.classes[photos, truth.pairs[photos, pairs, 1]]
            losses["loss_union_target"] = target_object_loss(target_logits, target_classes)
        scale = self.loss_weight / self.positives(foreground.sum())
        return {name: loss * scale for name, loss in losses.items()}

    def _target_logits(self, outputs: UnionOutputs, photos: Tensor, anchor_indices: Tensor) -> Tensor:
        """The logits (K, objects) of the target object's class at K anchors, each given by its photo and its index."""
        cells = anchor_indices // self.anchors_per_cell
        anchors_in_cell = anchor_indices % self.anchors_per_cell
        logits = self.target(outputs.cell_features[photos, cells]).float()
        logits = logits.unflatten(1, (self.anchors_per_cell, -1))
        return logits[torch.arange(len(cells), device=cells.device), anchors_in_cell]
