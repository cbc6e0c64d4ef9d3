"""Choosing the people whom SigLIP looks at, and embedding a crop of each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import roi_align

from ...errors import UserError
from ...structures.box_pairs import area, centers
from ...structures.slots import has_fixed_slots, slot_count
from ...structures.tensors import take
from ..detectors.base import clip_boxes
from ..nms import top
from .siglip import ImageEncoder, load_image_encoder, siglip_files

CONTEXT_SCALE = 1.3
"""A crop is this many times as wide and as high as its box, so that it shows what the hands hold."""
MIN_CROP_ASPECT = 0.75
"""The least ratio of a crop's shorter side to its longer one. SigLIP's input is square, which distorts a thin crop."""
MIN_CONFIDENCE = 0.3
"""A box that is less likely than this to be a person of its own can give no row that is worth showing."""

# A CUDA graph embeds this many crops of every photo.
_USUAL_CROPS = 8
# Otherwise they go through the encoder in batches of this many, which bounds the memory that a crowd takes.
_CROPS_AT_ONCE = 32
# Each pixel of a crop is the mean of this many points along each axis, which keeps a large crop from aliasing.
_SAMPLES_PER_PIXEL = 2


class Appearance(NamedTuple):
    """What SigLIP saw.

    Attributes:
        embeddings: (B, P, E) unit vectors; zeros for a person who was not looked at.
        seen: (B, P) whether the person was looked at.
    """

    embeddings: Tensor
    seen: Tensor


Look = Callable[[Tensor, Tensor], Appearance]
"""A `PersonEncoder` that has been given its photos, and still takes the boxes and the confidences."""


def passed_over(confidences: Tensor, seen: Tensor) -> Tensor:
    """Mark (B, P) the people who are likely to be real, by their `confidences` (B, P), and were not `seen` (B, P)."""
    return (confidences >= 0.5) & ~seen


def context_boxes(boxes: Tensor, sizes: Tensor) -> Tensor:
    """Choose the crops that show people with some of their surroundings.

    Args:
        boxes: (B, K, 4).
        sizes: (B, 2) each photo's width and height.

    Returns:
        (B, K, 4) each box, enlarged about its centre by `CONTEXT_SCALE`, widened to `MIN_CROP_ASPECT` and cut to its
        photo.
    """
    sides = (boxes[..., 2:] - boxes[..., :2]) * CONTEXT_SCALE
    sides = torch.maximum(sides, MIN_CROP_ASPECT * sides.amax(-1, keepdim=True))
    return clip_boxes(torch.cat([centers(boxes) - sides / 2, centers(boxes) + sides / 2], dim=-1), sizes)


class PersonEncoder(nn.Module):
    """Runs SigLIP on the people of each photo who are large enough to judge.

    Args:
        siglip: the frozen image encoder.
        max_people: the most people of a photo who are looked at, the most prominent first; 0 for all.
        min_size: the least length in pixels of the longer side of their boxes.
    """

    heavy_modules = ("siglip",)
    pretrained_prefixes = ("siglip.",)

    @configurable
    def __init__(self, *, siglip: ImageEncoder, max_people: int, min_size: int) -> None:
        super().__init__()
        self.siglip = siglip
        self.max_people = max_people
        self.min_size = min_size

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        """Return the arguments from MODEL.UNIONDET.SIGLIP in `cfg`. It may download the weights."""
        options = cfg.MODEL.UNIONDET.SIGLIP
        if options.MAX_PEOPLE < 0:
            raise UserError("MODEL.UNIONDET.SIGLIP.MAX_PEOPLE cannot be negative; 0 means everybody")
        siglip = load_image_encoder(siglip_files(cfg))
        return {"siglip": siglip, "max_people": options.MAX_PEOPLE, "min_size": options.MIN_SIZE}

    def forward(
        self,
        pixels: Tensor,
        sizes: Tensor,
        boxes: Tensor,
        confidences: Tensor,
        embed: Callable[[Tensor], Tensor] | None = None,
    ) -> Appearance:
        """Look at the people of a batch.

        Args:
            pixels: (B, 3, H, W) BGR with values from 0 to 255.
            sizes: (B, 2) each photo's width and height without the padding.
            boxes: (B, P, 4) the people.
            confidences: (B, P) the probability that each is a person; 0 for padding.
            embed: what to call in place of the image encoder, such as a cache around it.

        Returns:
            Their embeddings, and who was looked at.
        """
        longer_sides = (boxes[..., 2:] - boxes[..., :2]).amax(-1)
        can_be_judged = (longer_sides >= self.min_size) & (confidences >= MIN_CONFIDENCE)
        count = self.max_people or slot_count(can_be_judged, _USUAL_CROPS)
        prominence, chosen = top(area(boxes) * confidences * can_be_judged, count)
        is_real = prominence > 0

        # From here on, the chosen people of all photos form one list.
        photo_indices = torch.arange(boxes.shape[0], device=boxes.device)[:, None, None].expand(-1, chosen.shape[1], 1)
        regions = torch.cat([photo_indices.float(), context_boxes(take(boxes, chosen), sizes)], dim=-1).flatten(0, 1)
        embeddings = self._embed_regions(pixels, regions, is_real.flatten(), embed or self.siglip)

        # A product with this (B, P, chosen) matrix returns each embedding to its person's place.
        places = F.one_hot(chosen, boxes.shape[1]).transpose(1, 2).float() * is_real[:, None]
        return Appearance(places @ embeddings.reshape(*chosen.shape, -1), places.sum(-1) > 0)

    def _embed_regions(
        self, pixels: Tensor, regions: Tensor, is_real: Tensor, embed: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """The embeddings (K, E) of `regions` (K, 5), as `roi_align` takes them. Only the real ones mean anything."""
        side = self.siglip.sizes.image_size

        def embed_some(some_regions: Tensor) -> Tensor:
            return embed(roi_align(pixels, some_regions, side, sampling_ratio=_SAMPLES_PER_PIXEL, aligned=True).round())

        if has_fixed_slots(pixels):
            return embed_some(regions)  # A CUDA graph does the same work for every photo.
        if torch.jit.is_tracing():
            # An ONNX file cannot skip the encoder, and its layers do not take an empty batch.
            is_real = is_real | (torch.arange(is_real.shape[0]) == 0)
        real = is_real.nonzero()[:, 0]
        embeddings = pixels.new_zeros(regions.shape[0], self.siglip.sizes.hidden_size)
        if torch.jit.is_tracing():
            return embeddings.index_put((real,), embed_some(regions[real]))
        for some in real.split(_CROPS_AT_ONCE) if len(real) else ():
            embeddings[some] = embed_some(regions[some]).to(embeddings)
        return embeddings
