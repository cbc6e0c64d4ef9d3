"""Which anchors learn which union boxes."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.utils.registry import Registry
from torch import Tensor

from ..structures.box_pairs import enclosing, inclusion, iou

MATCHER_REGISTRY = Registry("ANCHOR_MATCHER")
MATCHER_REGISTRY.__doc__ = """Built with (cfg); called with anchors (K, 4) and person and object boxes (B, M, 4).

Gives each pair's quality at each anchor (B, M, K), 0 where they do not match. The best pair gets the anchor.
"""


@MATCHER_REGISTRY.register()
class IoUMatcher:
    """The plain rule of object detectors: IoU with the union box."""

    @configurable
    def __init__(self, *, union_iou: float) -> None:
        self.union_iou = union_iou

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {"union_iou": cfg.MODEL.UNIONDET.MATCHER.UNION_IOU}

    def __call__(self, anchors: Tensor, people: Tensor, objects: Tensor) -> Tensor:
        overlaps = iou(enclosing(people, objects)[:, :, None], anchors)
        return torch.where(overlaps > self.union_iou, overlaps, 0)


@MATCHER_REGISTRY.register()
class UnionMatcher(IoUMatcher):
    """Eq. 1: the anchor must also hold enough of the person and of the object."""

    @configurable
    def __init__(self, *, union_iou: float, person_inclusion: float, object_inclusion: float) -> None:
        super().__init__(union_iou=union_iou)
        self.person_inclusion, self.object_inclusion = person_inclusion, object_inclusion

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options = cfg.MODEL.UNIONDET.MATCHER
        inclusions = {"person_inclusion": options.PERSON_INCLUSION, "object_inclusion": options.OBJECT_INCLUSION}
        return super().from_config(cfg) | inclusions

    def __call__(self, anchors: Tensor, people: Tensor, objects: Tensor) -> Tensor:
        holds_person = inclusion(people[:, :, None], anchors) > self.person_inclusion
        holds_object = inclusion(objects[:, :, None], anchors) > self.object_inclusion
        return super().__call__(anchors, people, objects) * (holds_person & holds_object)
