"""The paper's detector: detectron2's own RetinaNet, decoded into tensors of fixed size."""

from typing import Any, Self

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import ANCHOR_GENERATOR_REGISTRY, BACKBONE_REGISTRY, RetinaNet
from detectron2.structures import Boxes, Instances
from torch import Tensor

from ...errors import UserError
from ...registries import require_registered
from ...structures import Vocabulary
from ...structures.box_pairs import area, iou
from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Detections, Features, take
from ..losses import RunningCount
from ..named_rows import by_name
from ..nms import padded_nms, top
from .base import DETECTOR_REGISTRY, InstanceDetector, clip_boxes

# An anchor is a positive for the instance actions if its IoU with a true box is above this (section 3.3.3).
_POSITIVE_IOU = 0.5
# An anchor's features are the 3 x 3 cells of the pyramid around it.
_PATCH_CELLS = 9


@DETECTOR_REGISTRY.register()
class RetinaNetDetector(InstanceDetector):
    """Wraps a stock RetinaNet, on any backbone in detectron2's registry. Its pyramid also feeds the interaction head.

    Args:
        retinanet: detectron2's model, with one class for each object of the vocabulary.
        frozen: whether training leaves it as it is.
    """

    heavy_modules = ("retinanet.backbone", "retinanet.head")
    stock_prefix = "retinanet."

    @configurable
    def __init__(self, *, retinanet: RetinaNet, frozen: bool) -> None:
        super().__init__()
        self.retinanet = retinanet
        self.frozen = frozen
        if frozen:
            retinanet.requires_grad_(False).eval()
        by_name(retinanet.head.cls_score, "objects")
        self.size_divisibility = max(1, retinanet.backbone.size_divisibility)  # detectron2 says 0 for "any size".
        self.anchors_per_cell = retinanet.anchor_generator.num_anchors[0]
        channels = self.pyramid_shape()[retinanet.head_in_features[0]].channels
        self.feature_size = _PATCH_CELLS * channels + self.anchors_per_cell
        self.positives = RunningCount()

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary) -> dict[str, Any]:
        """Return the arguments: a RetinaNet from detectron2's own keys in `cfg`, with the classes of `vocabulary`."""
        require_registered(BACKBONE_REGISTRY, cfg.MODEL.BACKBONE.NAME)
        require_registered(ANCHOR_GENERATOR_REGISTRY, cfg.MODEL.ANCHOR_GENERATOR.NAME)
        cfg = cfg.clone()
        cfg.defrost()
        cfg.MODEL.RETINANET.NUM_CLASSES = len(vocabulary.objects)
        try:
            retinanet = RetinaNet(cfg)
        except KeyError as error:
            if error.args[0] not in cfg.MODEL.RETINANET.IN_FEATURES:
                raise
            raise UserError(f"the backbone has no level {error}, which MODEL.RETINANET.IN_FEATURES names") from None
        return {"retinanet": retinanet, "frozen": cfg.MODEL.UNIONDET.DETECTOR.FREEZE}

    def train(self, mode: bool = True) -> Self:
        """See `nn.Module.train`. A frozen RetinaNet stays in evaluation mode, or its batch norms would drift."""
        super().train(mode)
        if self.frozen:
            self.retinanet.eval()
        return self

    def normalize(self, image: Tensor) -> Tensor:
        """See `InstanceDetector.normalize`. It goes by MODEL.PIXEL_MEAN and MODEL.PIXEL_STD."""
        return (image - self.retinanet.pixel_mean) / self.retinanet.pixel_std

    def denormalize(self, images: Tensor) -> Tensor:
        """See `InstanceDetector.denormalize`."""
        return images * self.retinanet.pixel_std + self.retinanet.pixel_mean

    def extract(self, images: Tensor) -> Features:
        """See `InstanceDetector.extract`. It gives the backbone's pyramid."""
        return self.retinanet.backbone(images)

    def pyramid(self, features: Features) -> Features:
        """See `InstanceDetector.pyramid`."""
        return features

    def pyramid_shape(self) -> dict[str, ShapeSpec]:
        """See `InstanceDetector.pyramid_shape`."""
        return self.retinanet.backbone.output_shape()

    def detect(self, features: Features, sizes: Tensor) -> Detections:
        """See `InstanceDetector.detect`. It finds the same boxes as `RetinaNet.inference`."""
        retinanet = self.retinanet
        levels = self._levels(features)
        boxes, scores, classes, anchor_indices = self._candidates(levels)
        scores = scores * (scores > retinanet.test_score_thresh)
        scores, kept = padded_nms(boxes, scores, classes, retinanet.test_nms_thresh, retinanet.max_detections_per_image)
        boxes = clip_boxes(take(boxes, kept), sizes)
        box_features = self._anchor_features(levels, take(anchor_indices, kept))
        return Detections(boxes, scores * (area(boxes) > 0), take(classes, kept), box_features)

    def action_samples(self, features: Features, truth: GroundTruth) -> Detections:
        """See `InstanceDetector.action_samples`. These are the positive anchors, each with a score of 1."""
        levels = self._levels(features)
        anchors = Boxes.cat(self.retinanet.anchor_generator(levels)).tensor
        # One photo at a time, since all pairs of anchors and true boxes in a batch would take much memory.
        matches = [iou(boxes[:, None], anchors).max(0) for boxes in truth.boxes]
        overlaps = torch.stack([match.values for match in matches])
        true_boxes = torch.stack([match.indices for match in matches])

        most_positives = int((overlaps > _POSITIVE_IOU).sum(1).max())
        overlaps, anchor_indices = overlaps.topk(max(1, most_positives), dim=1)
        scores = (overlaps > _POSITIVE_IOU).float()
        classes = take(truth.classes, true_boxes.gather(1, anchor_indices))
        return Detections(anchors[anchor_indices], scores, classes, self._anchor_features(levels, anchor_indices))

    def losses(self, features: Features, truth: GroundTruth) -> dict[str, Tensor]:
        """See `InstanceDetector.losses`. They are RetinaNet's own."""
        retinanet = self.retinanet
        levels = self._levels(features)
        instances = [
            Instances((0, 0), gt_boxes=Boxes(boxes[real]), gt_classes=classes[real])
            for boxes, classes, real in zip(truth.boxes, truth.classes, area(truth.boxes) > 0, strict=True)
        ]
        # RetinaNet keeps its loss normaliser in a plain attribute, which checkpoints would lose. Ours is a buffer.
        retinanet.loss_normalizer = float(self.positives.average)
        losses = retinanet.forward_training(None, levels, retinanet.head(levels), instances)
        self.positives.average.fill_(retinanet.loss_normalizer)
        return losses

    def _levels(self, features: Features) -> list[Tensor]:
        return [features[name] for name in self.retinanet.head_in_features]

    def _candidates(self, levels: list[Tensor]) -> list[Tensor]:
        """The best K candidates of all levels: boxes (B, K, 4), and scores, classes and anchor indices (B, K)."""
        retinanet = self.retinanet
        class_count = retinanet.num_classes
        candidates = []
        first_anchor = 0
        for logits, deltas, anchors in zip(*retinanet.head(levels), retinanet.anchor_generator(levels), strict=True):
            photo_count = logits.shape[0]
            logits = logits.permute(0, 2, 3, 1).reshape(photo_count, -1, class_count)
            deltas = deltas.permute(0, 2, 3, 1).reshape(photo_count, -1, 4)
            # The best (anchor, class) pairs all belong to the best anchors, which are far cheaper to find first.
            _, best_anchors = top(logits.amax(-1), retinanet.test_topk_candidates)
            best_logits, pairs = top(take(logits, best_anchors).flatten(1), retinanet.test_topk_candidates)
            indices = best_anchors.gather(1, pairs // class_count)
            boxes = retinanet.box2box_transform.apply_deltas(
                take(deltas, indices).flatten(0, 1), anchors.tensor[indices.flatten()]
            )
            boxes = boxes.reshape(photo_count, -1, 4)
            candidates.append((boxes, best_logits.float().sigmoid(), pairs % class_count, indices + first_anchor))
            first_anchor = first_anchor + logits.shape[1]
        return [torch.cat(parts, dim=1) for parts in zip(*candidates, strict=True)]

    def _anchor_features(self, levels: list[Tensor], anchor_indices: Tensor) -> Tensor:
        """The features (B, K, D) of the anchors (B, K): the 3 x 3 patch under each, and its shape as a one-hot code.

        A linear layer on these equals a 3 x 3 convolution on the pyramid, but runs only where it is needed.
        """
        cells = anchor_indices // self.anchors_per_cell
        taps = torch.arange(_PATCH_CELLS, device=cells.device)
        patches: Any = 0
        # Each anchor lies on one level, and the other levels add zeros. Choosing by a mask would read values back.
        for level in levels:
            height, width = level.shape[2:]
            rows = cells[..., None] // width + taps // 3 - 1
            columns = cells[..., None] % width + taps % 3 - 1
            on_level = ((cells >= 0) & (cells < height * width))[..., None]
            inside = (on_level & (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)).flatten(1)
            values = take(level.permute(0, 2, 3, 1).flatten(1, 2), (rows * width + columns).flatten(1) * inside)
            patches = patches + values * inside[..., None]
            cells = cells - height * width  # The next level's cells are counted from 0 again.
        patches = patches.reshape(cells.shape[0], cells.shape[1], -1)
        all_shapes = torch.arange(self.anchors_per_cell, device=cells.device)
        shape_codes = (anchor_indices % self.anchors_per_cell)[..., None] == all_shapes
        return torch.cat([patches.float(), shape_codes.float()], dim=-1)
