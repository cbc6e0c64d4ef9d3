"""Anchor matchers, which choose the anchors at which `UnionHead` learns each interacting pair.

A matcher is any class in `MATCHER_REGISTRY` that is built with the config and called as `IoUMatcher` is. It runs in
training only.

Example:
    A matcher that takes every anchor around the whole object. MODEL.UNIONDET.MATCHER.NAME "AroundObjectMatcher" would
    select it.

    >>> import torch
    >>> from uniondet_d2 import get_config
    >>> from uniondet_d2.modeling import MATCHER_REGISTRY
    >>> from uniondet_d2.structures.box_pairs import enclosing, inclusion, iou
    >>> @MATCHER_REGISTRY.register()
    ... class AroundObjectMatcher:
    ...     def __init__(self, cfg):
    ...         pass
    ...
    ...     def __call__(self, anchors, people, objects):
    ...         overlaps = iou(enclosing(people, objects)[:, :, None], anchors)
    ...         return overlaps * (inclusion(objects[:, :, None], anchors) == 1)
    >>> matcher = MATCHER_REGISTRY.get("AroundObjectMatcher")(get_config())
    >>> anchors = torch.tensor([[0.0, 0, 80, 100], [50, 0, 100, 100]])
    >>> matcher(anchors, torch.tensor([[[0.0, 0, 80, 100]]]), torch.tensor([[[90.0, 90, 100, 100]]]))
    tensor([[[0.0000, 0.5000]]])
"""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.utils.registry import Registry
from torch import Tensor

from ..structures.box_pairs import enclosing, inclusion, iou

MATCHER_REGISTRY = Registry("ANCHOR_MATCHER")
MATCHER_REGISTRY.__doc__ = """Anchor matchers for MODEL.UNIONDET.MATCHER.NAME, built with (cfg).

`IoUMatcher.__call__` describes how they are called and what they return.
"""


@MATCHER_REGISTRY.register()
class IoUMatcher:
    """The plain rule of object detectors: an anchor matches a pair if it overlaps the pair's union box enough.

    Args:
        union_iou: the anchor's IoU with the union box must be above this.
    """

    @configurable
    def __init__(self, *, union_iou: float) -> None:
        self.union_iou = union_iou

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        """See `MATCHER_REGISTRY`. It reads MODEL.UNIONDET.MATCHER."""
        return {"union_iou": cfg.MODEL.UNIONDET.MATCHER.UNION_IOU}

    def __call__(self, anchors: Tensor, people: Tensor, objects: Tensor) -> Tensor:
        """Rate every anchor for every pair.

        Args:
            anchors: (K, 4), the same for every photo.
            people: (B, M, 4) the person's box of each pair. The head ignores the result for pairs that are padding.
            objects: (B, M, 4) the object's box of each pair.

        Returns:
            (B, M, K) the quality of each match, and 0 for no match. An anchor learns the pair with its best quality,
            and is background if it matches none.
        """
        overlaps = iou(enclosing(people, objects)[:, :, None], anchors)
        return torch.where(overlaps > self.union_iou, overlaps, 0)


@MATCHER_REGISTRY.register()
class UnionMatcher(IoUMatcher):
    """UnionDet's Eq. 1: the anchor must also hold enough of the person and of the object.

    IoU alone would accept an anchor that fits a large person and leaves out a small object.

    Args:
        union_iou: the anchor's IoU with the union box must be above this.
        person_inclusion: the share of the person's box that lies in the anchor must be above this.
        object_inclusion: the same for the object's box.
    """

    @configurable
    def __init__(self, *, union_iou: float, person_inclusion: float, object_inclusion: float) -> None:
        super().__init__(union_iou=union_iou)
        self.person_inclusion = person_inclusion
        self.object_inclusion = object_inclusion

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        """See `IoUMatcher.from_config`."""
        options = cfg.MODEL.UNIONDET.MATCHER
        inclusions = {"person_inclusion": options.PERSON_INCLUSION, "object_inclusion": options.OBJECT_INCLUSION}
        return super().from_config(cfg) | inclusions

    def __call__(self, anchors: Tensor, people: Tensor, objects: Tensor) -> Tensor:
        """See `IoUMatcher.__call__`."""
        holds_person = inclusion(people[:, :, None], anchors) > self.person_inclusion
        holds_object = inclusion(objects[:, :, None], anchors) > self.object_inclusion
        return super().__call__(anchors, people, objects) * (holds_person & holds_object)
