"""The Union Branch (section 3.2): a dense detector of the boxes around interacting pairs."""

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
from .base import HEAD_REGISTRY, PRIOR_LOGIT, InteractionHead, conv_tower, predictor


class UnionOutputs(NamedTuple):
    anchors: Tensor  # (K, 4)
    logits: Tensor  # (B, K, R)
    deltas: Tensor  # (B, K, 4)
    cells: Tensor  # (B, K / anchors per cell, C): the action tower's output
    finest: Tensor  # (B, C, H, W): the same on the finest level


@HEAD_REGISTRY.register()
class UnionHead(InteractionHead):
    """Three sub-branches: actions, union boxes and, in training only, the target object's class.

    The last shares the action tower. It could not otherwise steer the actions over a frozen pyramid.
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
        self.in_features, self.person = list(input_shape), vocabulary.person
        finest = input_shape[self.in_features[0]]
        self.stride, self.anchors_per_cell = finest.stride, anchor_generator.num_anchors[0]
        self.anchor_generator, self.matcher = anchor_generator, matcher
        self.transform = Box2BoxTransform(weights=(1.0, 1.0, 1.0, 1.0))
        self.action_tower = conv_tower(finest.channels, width, depth)
        self.box_tower = conv_tower(finest.channels, width, depth)

        def per_anchor(outputs: int, bias: float) -> nn.Linear:
            return predictor(nn.Linear(width, self.anchors_per_cell * outputs), bias)

        self.roles = by_name(per_anchor(len(vocabulary.roles), PRIOR_LOGIT), "roles")
        self.deltas = per_anchor(4, 0.0)
        self.target = by_name(per_anchor(len(vocabulary.objects), PRIOR_LOGIT), "objects")
        self.target.requires_grad_(classify_target)
        self.positives = RunningCount()
        self.action_loss = partial(
            union_action_loss, foreground_focal=foreground_focal, alpha=focal_alpha, gamma=focal_gamma
        )
        self.classify_target, self.smooth_l1_beta, self.loss_weight = classify_target, smooth_l1_beta, loss_weight
        self.score_thresh, self.nms_thresh, self.max_regions = score_thresh, nms_thresh, max_regions

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, pyramid: dict[str, ShapeSpec]) -> dict[str, Any]:
        head, union = cfg.MODEL.UNIONDET.HEAD, cfg.MODEL.UNIONDET.UNION
        input_shape = {name: pyramid[name] for name in head.IN_FEATURES}
        anchors = GridAnchorGenerator(
            sizes=union.ANCHOR_SIZES,
            aspect_ratios=cfg.MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS,
            strides=[shape.stride for shape in input_shape.values()],
            offset=cfg.MODEL.ANCHOR_GENERATOR.OFFSET,
        )
        return {
            "vocabulary": vocabulary,
            "input_shape": input_shape,
            "anchor_generator": anchors,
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
        hidden = [self.action_tower(level) for level in levels]
        cells = torch.cat([cells_of(level) for level in hidden], dim=1)
        box_cells = torch.cat([cells_of(self.box_tower(level)) for level in levels], dim=1)
        anchors = torch.cat([level.tensor for level in self.anchor_generator(levels)])
        logits, deltas = (
            values.reshape(cells.shape[0], anchors.shape[0], -1).float()
            for values in (self.roles(cells), self.deltas(box_cells))
        )
        return UnionOutputs(anchors, logits, deltas, cells, hidden[0])

    def regions(self, outputs: UnionOutputs) -> Regions:
        """Action-agnostic NMS (section 3.5): an anchor competes by its best action and keeps them all."""
        best, indices = top(outputs.logits.detach().amax(-1).sigmoid(), 6 * self.max_regions)
        deltas = take(outputs.deltas.detach(), indices)
        boxes = self.transform.apply_deltas(deltas.flatten(0, 1), outputs.anchors[indices.flatten()])
        boxes = boxes.reshape(deltas.shape)
        best = best * (best > self.score_thresh)
        best, kept = padded_nms(boxes, best, torch.zeros_like(indices), self.nms_thresh, self.max_regions)
        scores = take(outputs.logits, take(indices, kept)).sigmoid() * (best > 0)[..., None]
        return Regions(take(boxes, kept), scores, outputs.finest, self.stride)

    def losses(self, outputs: UnionOutputs, truth: GroundTruth) -> dict[str, Tensor]:
        """Eq. 4, or Eqs. 2 and 3 by the switches, over the running count of foreground anchors."""
        anchors = outputs.anchors
        people, objects, real = truth.boxed_pairs()
        quality, owners = (self.matcher(anchors, people, objects) * real[..., None]).max(1)
        foreground = quality > 0
        # An anchor around a person whose actions are unknown may be a true union: it is no background.
        unknown = inclusion(truth.boxes[:, :, None], anchors) > 0.5
        counted = foreground | ~(unknown & truth.unlabelled_people(self.person)[..., None]).any(1)
        labels = take(truth.roles, owners) * foreground[..., None]
        photos, places = foreground.nonzero(as_tuple=True)
        rows = owners[photos, places]
        targets = self.transform.get_deltas(anchors[places], enclosing(people, objects)[photos, rows])
        losses = {
            "loss_union_action": (self.action_loss(outputs.logits, labels, foreground) * counted).sum(),
            "loss_union_box": union_box_loss(outputs.deltas[photos, places], targets, self.smooth_l1_beta),
        }
        if self.classify_target:
            logits = self.target(outputs.cells[photos, places // self.anchors_per_cell]).float()
            logits = logits.unflatten(1, (self.anchors_per_cell, -1))
            logits = logits[torch.arange(len(places), device=places.device), places % self.anchors_per_cell]
            classes = truth.classes[photos, truth.pairs[photos, rows, 1]]
            losses["loss_union_target"] = target_object_loss(logits, classes)
        scale = self.loss_weight / self.positives(foreground.sum())
        return {name: loss * scale for name, loss in losses.items()}
