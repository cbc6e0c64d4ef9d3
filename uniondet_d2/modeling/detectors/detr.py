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
from ...hub import HubModel
from ...structures import Vocabulary, name_key
from ...structures.box_pairs import area
from ...structures.coco import COCO_IDS
from ...structures.tensors import Detections, Features, pool_boxes, take
from ..nms import padded_nms
from .base import DETECTOR_REGISTRY, InstanceDetector, clip_boxes
from .detr_network import RES5_WIDTH, WIDTH, load_detr

# The pixels for each cell of the ResNet's last stage, and so of the encoder's output.
_STRIDE = 32
_NO_CLASS_ID = 0  # COCO's ids start at 1.
# DETR was trained on RGB values from 0 to 1, normalised with ImageNet's statistics.
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


class _EncoderOutput(Backbone):
    """Presents the output of DETR's encoder, its "memory", as a backbone for detectron2's FPN.

    The ResNet's last stage would give the same accuracy, but has eight times as many channels.
    """

    def forward(self, features: Features) -> Features:
        return {"memory": features["memory"].float()}

    def output_shape(self) -> dict[str, ShapeSpec]:
        return {"memory": ShapeSpec(channels=WIDTH, stride=_STRIDE)}


@DETECTOR_REGISTRY.register()
class DetrDetector(InstanceDetector):
    """DETR R50 with its COCO weights. Only the small FPN on top of it is trained.

    A detection's features are its decoder query and the ResNet's last stage, pooled over its box.

    Args:
        vocabulary: the objects that its actions take must be among COCO's 80 classes.
        weights_file: the model.safetensors of facebook/detr-resnet-50.
        fpn_channels: the channels of the pyramid, whose levels are p5 and p6. None builds no pyramid.
        score_thresh: detections up to this score are dropped.
        nms_thresh: the IoU above which the worse of two detections of one class is dropped.
        max_detections: N, the number of detections for each photo, padding included.

    Raises:
        UserError: for such an object that COCO lacks. Any other class that it lacks is never detected.
    """

    size_divisibility = _STRIDE
    feature_size = WIDTH + RES5_WIDTH
    frozen = True
    takes_padding = False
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
        max_detections: int = 100,
    ) -> None:
        super().__init__()
        ids_by_key = {name_key(name): coco_id for name, coco_id in COCO_IDS.items()}
        unknown = [name for name in vocabulary.interacting_objects if name_key(name) not in ids_by_key]
        if unknown:
            raise UserError(
                f"DETR knows COCO's 80 classes only, not {first_few(unknown)}; "
                "train new classes with Custom/uniondet_R_50_FPN.yaml"
            )
        self.detr, self.query_heads = load_detr(weights_file)
        self.fpn = None
        if fpn_channels:
            self.fpn = FPN(_EncoderOutput(), ["memory"], fpn_channels, top_block=LastLevelMaxPool())
        self.score_thresh = score_thresh
        self.nms_thresh = nms_thresh
        self.max_detections = max_detections
        coco_ids = torch.tensor([ids_by_key.get(key, _NO_CLASS_ID) for key in vocabulary.keys["objects"]])
        self.register_buffer("coco_ids", coco_ids, persistent=False)
        self.register_buffer("pixel_mean", 255 * torch.tensor(_IMAGENET_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("pixel_std", 255 * torch.tensor(_IMAGENET_STD).view(3, 1, 1), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary) -> dict[str, Any]:
        """Return the arguments for `vocabulary` from MODEL.UNIONDET.DETR in `cfg`. It may download the weights."""
        options = cfg.MODEL.UNIONDET
        if not options.DETECTOR.FREEZE:
            raise UserError("DETR is always frozen here; a RetinaNet config can fine-tune its detector")
        if options.SIZE_STEP % cls.size_divisibility:
            raise UserError("DETR takes no padding, so MODEL.UNIONDET.SIZE_STEP must be a multiple of 32")
        return {
            "vocabulary": vocabulary,
            "weights_file": HubModel(options.DETR.SOURCE, options.DETR.REVISION).file("model.safetensors"),
            "fpn_channels": cfg.MODEL.FPN.OUT_CHANNELS if options.HEAD.NAME else None,
            "score_thresh": options.DETR.SCORE_THRESH,
            "nms_thresh": options.DETR.NMS_THRESH,
            "max_detections": cfg.TEST.DETECTIONS_PER_IMAGE,
        }

    def normalize(self, image: Tensor) -> Tensor:
        """See `InstanceDetector.normalize`. DETR takes RGB."""
        return (image.flip(1) - self.pixel_mean) / self.pixel_std

    def denormalize(self, images: Tensor) -> Tensor:
        """See `InstanceDetector.denormalize`."""
        return (images * self.pixel_std + self.pixel_mean).flip(1)

    def extract(self, images: Tensor) -> Features:
        """See `InstanceDetector.extract`. It gives the maps "res5" and "memory", and the decoder's "queries"."""
        return self.detr(images)

    def pyramid(self, features: Features) -> Features:
        """See `InstanceDetector.pyramid`."""
        assert self.fpn is not None
        return self.fpn(features)

    def pyramid_shape(self) -> dict[str, ShapeSpec]:
        """See `InstanceDetector.pyramid_shape`."""
        assert self.fpn is not None
        return self.fpn.output_shape()

    def detect(self, features: Features, sizes: Tensor) -> Detections:
        """See `InstanceDetector.detect`. Each query gives one candidate, of its best class in the vocabulary."""
        queries = features["queries"].float()
        probabilities, relative_boxes = self.query_heads(queries)
        scores, classes = (probabilities[..., self.coco_ids] * (self.coco_ids != _NO_CLASS_ID)).max(-1)
        centers = relative_boxes[..., :2] * sizes[:, None]
        half_sizes = relative_boxes[..., 2:] * sizes[:, None] / 2
        boxes = clip_boxes(torch.cat([centers - half_sizes, centers + half_sizes], dim=-1), sizes)

        scores = scores * ((scores > self.score_thresh) & (area(boxes) > 0))
        scores, kept = padded_nms(boxes, scores, classes, self.nms_thresh, self.max_detections)
        boxes = take(boxes, kept)

        # A few of the ResNet's activations are far larger than the rest. The square root evens them out.
        appearance = F.layer_norm(pool_boxes(features["res5"], _STRIDE, boxes).sqrt(), (RES5_WIDTH,))
        box_features = torch.cat([F.layer_norm(take(queries, kept), (WIDTH,)), appearance], dim=-1)
        return Detections(boxes, scores, take(classes, kept), box_features)
