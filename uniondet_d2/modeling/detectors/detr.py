"""Frozen DETR as the instance detector."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import FPN, Backbone
from detectron2.modeling.backbone.fpn import LastLevelMaxPool
from torch import Tensor
from torch.nn import functional as F

from ...errors import UserError, first_few
from ...hub import model_file
from ...structures import Vocabulary, name_key
from ...structures.box_pairs import area
from ...structures.coco import COCO_IDS
from ...structures.tensors import Detections, pool_boxes, take
from ..nms import padded_nms
from .base import DETECTOR_REGISTRY, Features, InstanceDetector, clip_boxes
from .detr_network import RES5_WIDTH, WIDTH, load_detr


class _Memory(Backbone):
    """Hands the FPN the encoder's output. The ResNet's last stage scores the same, at eight times the width."""

    def forward(self, features: Features) -> Features:
        return {"memory": features["memory"].float()}

    def output_shape(self) -> dict[str, ShapeSpec]:
        return {"memory": ShapeSpec(channels=WIDTH, stride=32)}


@DETECTOR_REGISTRY.register()
class DetrDetector(InstanceDetector):
    size_divisibility = 32
    feature_size = WIDTH + RES5_WIDTH
    frozen = True
    pretrained_prefixes = ("detr.", "query_heads.")
    heavy_modules = ("detr",)

    @configurable
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        weights_file: str,
        fpn_channels: int | None,
        score_thresh: float = 0.02,
        nms_thresh: float = 0.7,
        max_detections: int = 50,
    ) -> None:
        super().__init__()
        ids = {name_key(name): category for name, category in COCO_IDS.items()}
        if unknown := [name for name in vocabulary.objects if name_key(name) not in ids]:
            raise UserError(
                f"DETR knows COCO's 80 classes only, not {first_few(unknown)}; "
                "train new classes with Custom/uniondet_R_50_FPN.yaml"
            )
        self.detr, self.query_heads = load_detr(weights_file)
        self.fpn = FPN(_Memory(), ["memory"], fpn_channels, top_block=LastLevelMaxPool()) if fpn_channels else None
        self.score_thresh, self.nms_thresh, self.max_detections = score_thresh, nms_thresh, max_detections
        constants = {
            "coco_ids": torch.tensor([ids[key] for key in vocabulary.keys["objects"]]),
            "pixel_mean": 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1),
            "pixel_std": 255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1),
        }
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary) -> dict[str, Any]:
        options = cfg.MODEL.UNIONDET
        if not options.DETECTOR.FREEZE:
            raise UserError("DETR is always frozen here; a RetinaNet config can fine-tune its detector")
        if options.SIZE_STEP % cls.size_divisibility:
            raise UserError("DETR takes no padding, so MODEL.UNIONDET.SIZE_STEP must be a multiple of 32")
        return {
            "vocabulary": vocabulary,
            "weights_file": model_file(options.DETR.SOURCE, options.DETR.REVISION, "model.safetensors"),
            "fpn_channels": cfg.MODEL.FPN.OUT_CHANNELS if options.HEAD.NAME else None,
            "score_thresh": options.DETR.SCORE_THRESH,
            "nms_thresh": options.DETR.NMS_THRESH,
            "max_detections": cfg.TEST.DETECTIONS_PER_IMAGE,
        }

    def normalize(self, image: Tensor) -> Tensor:
        return (image.flip(1) - self.pixel_mean) / self.pixel_std

    def extract(self, images: Tensor) -> Features:
        return self.detr(images)

    def pyramid(self, features: Features) -> Features:
        assert self.fpn is not None
        return self.fpn(features)

    def pyramid_shape(self) -> dict[str, ShapeSpec]:
        assert self.fpn is not None
        return self.fpn.output_shape()

    def detect(self, features: Features, sizes: Tensor) -> Detections:
        queries = features["queries"].float()
        probabilities, boxes = self.query_heads(queries)
        scores, classes = probabilities[..., self.coco_ids].max(-1)
        middle, half = boxes[..., :2] * sizes[:, None], boxes[..., 2:] * sizes[:, None] / 2
        boxes = clip_boxes(torch.cat([middle - half, middle + half], dim=-1), sizes)
        scores = scores * ((scores > self.score_thresh) & (area(boxes) > 0))
        scores, kept = padded_nms(boxes, scores, classes, self.nms_thresh, self.max_detections)
        boxes = take(boxes, kept)
        # The root evens out the ResNet's heavy-tailed activations.
        looks = F.layer_norm(pool_boxes(features["res5"], 32, boxes).sqrt(), (RES5_WIDTH,))
        described = torch.cat([F.layer_norm(take(queries, kept), (WIDTH,)), looks], dim=-1)
        return Detections(boxes, scores, take(classes, kept), described)
