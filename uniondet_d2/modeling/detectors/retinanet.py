"""The paper's detector: detectron2's own RetinaNet, decoded into tensors of fixed size."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import RetinaNet
from detectron2.structures import Boxes, Instances
from torch import Tensor

from ...structures import Vocabulary
from ...structures.box_pairs import area, iou
from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Detections, take
from ..losses import RunningCount
from ..named_rows import by_name
from ..nms import padded_nms, top
from .base import DETECTOR_REGISTRY, Features, InstanceDetector, clip_boxes


@DETECTOR_REGISTRY.register()
class RetinaNetDetector(InstanceDetector):
    heavy_modules = ("retinanet.backbone", "retinanet.head")
    stock_prefix = "retinanet."

    @configurable
    def __init__(self, *, retinanet: RetinaNet, frozen: bool) -> None:
        super().__init__()
        self.retinanet, self.frozen = retinanet, frozen
        if frozen:
            retinanet.requires_grad_(False)
        by_name(retinanet.head.cls_score, "objects")
        self.size_divisibility = retinanet.backbone.size_divisibility
        self.anchors_per_cell = retinanet.anchor_generator.num_anchors[0]
        self.feature_size = 9 * self.pyramid_shape()[retinanet.head_in_features[0]].channels + self.anchors_per_cell
        self.positives = RunningCount()

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary) -> dict[str, Any]:
        cfg = cfg.clone()
        cfg.defrost()
        cfg.MODEL.RETINANET.NUM_CLASSES = len(vocabulary.objects)
        return {"retinanet": RetinaNet(cfg), "frozen": cfg.MODEL.UNIONDET.DETECTOR.FREEZE}

    def normalize(self, image: Tensor) -> Tensor:
        return (image - self.retinanet.pixel_mean) / self.retinanet.pixel_std

    def extract(self, images: Tensor) -> Features:
        return self.retinanet.backbone(images)

    def pyramid(self, features: Features) -> Features:
        return features

    def pyramid_shape(self) -> dict[str, ShapeSpec]:
        return self.retinanet.backbone.output_shape()

    def detect(self, features: Features, sizes: Tensor) -> Detections:
        stock, levels = self.retinanet, self._levels(features)
        candidates, start = [], 0
        for logits, deltas, anchors in zip(*self._predict(levels), stock.anchor_generator(levels), strict=True):
            # The best (anchor, class) pairs all belong to the best anchors, which are far cheaper to find.
            _, indices = top(logits.amax(-1), stock.test_topk_candidates)
            best, flat = top(take(logits, indices).flatten(1), stock.test_topk_candidates)
            indices = indices.gather(1, flat // stock.num_classes)
            boxes = stock.box2box_transform.apply_deltas(
                take(deltas, indices).flatten(0, 1), anchors.tensor[indices.flatten()]
            ).reshape(indices.shape[0], -1, 4)
            candidates.append((boxes, best.float().sigmoid(), flat % stock.num_classes, indices + start))
            start = start + logits.shape[1]
        boxes, scores, classes, indices = (torch.cat(parts, dim=1) for parts in zip(*candidates, strict=True))
        scores = scores * (scores > stock.test_score_thresh)
        scores, kept = padded_nms(boxes, scores, classes, stock.test_nms_thresh, stock.max_detections_per_image)
        boxes = clip_boxes(take(boxes, kept), sizes)
        described = self._describe(levels, take(indices, kept))
        return Detections(boxes, scores * (area(boxes) > 0), take(classes, kept), described)

    def action_samples(self, features: Features, truth: GroundTruth) -> Detections:
        """The positive anchors of section 3.3.3: those with an IoU above 0.5 with a true box."""
        levels = self._levels(features)
        anchors = Boxes.cat(self.retinanet.anchor_generator(levels)).tensor
        matches = [iou(boxes[:, None], anchors).max(0) for boxes in truth.boxes]
        overlaps, owners = (torch.stack(parts) for parts in zip(*matches, strict=True))
        overlaps, indices = overlaps.topk(max(1, int((overlaps > 0.5).sum(1).max())), dim=1)
        classes = take(truth.classes, owners.gather(1, indices))
        return Detections(anchors[indices], (overlaps > 0.5).float(), classes, self._describe(levels, indices))

    def losses(self, features: Features, truth: GroundTruth) -> dict[str, Tensor]:
        stock, levels = self.retinanet, self._levels(features)
        instances = [
            Instances((0, 0), gt_boxes=Boxes(boxes[real]), gt_classes=classes[real])
            for boxes, classes, real in zip(truth.boxes, truth.classes, area(truth.boxes) > 0, strict=True)
        ]
        # RetinaNet keeps its normaliser in a plain attribute, which checkpoints would lose.
        stock.loss_normalizer = float(self.positives.average)
        losses = stock.forward_training(None, levels, stock.head(levels), instances)
        self.positives.average.fill_(stock.loss_normalizer)
        return losses

    def _levels(self, features: Features) -> list[Tensor]:
        return [features[name] for name in self.retinanet.head_in_features]

    def _predict(self, levels: list[Tensor]) -> list[list[Tensor]]:
        logits, deltas = self.retinanet.head(levels)
        return [
            [level.permute(0, 2, 3, 1).reshape(level.shape[0], -1, width) for level in predictions]
            for predictions, width in ((logits, self.retinanet.num_classes), (deltas, 4))
        ]

    def _describe(self, levels: list[Tensor], anchor_indices: Tensor) -> Tensor:
        """The 3 x 3 patch under each anchor and the anchor's shape: a convolution's input at these anchors only."""
        cells = anchor_indices // self.anchors_per_cell
        taps = torch.arange(9, device=cells.device)
        patches: Any = 0
        for level in levels:
            height, width = level.shape[2:]
            rows, columns = cells[..., None] // width + taps // 3 - 1, cells[..., None] % width + taps % 3 - 1
            on_level = ((cells >= 0) & (cells < height * width))[..., None]
            inside = (on_level & (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)).flatten(1)
            values = take(level.permute(0, 2, 3, 1).flatten(1, 2), (rows * width + columns).flatten(1) * inside)
            patches = patches + values * inside[..., None]
            cells = cells - height * width
        shapes = (anchor_indices % self.anchors_per_cell)[..., None] == torch.arange(
            self.anchors_per_cell, device=cells.device
        )
        return torch.cat([patches.reshape(cells.shape[0], cells.shape[1], -1).float(), shapes.float()], dim=-1)
