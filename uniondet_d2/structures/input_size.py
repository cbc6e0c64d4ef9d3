"""How a photo is resized for the network, the same way in training and in prediction."""

from dataclasses import dataclass

import torch
from detectron2.config import CfgNode
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class InputSize:
    """The rule of detectron2's `ResizeShortestEdge`, with both sides rounded to a multiple of a step.

    Attributes:
        short_edge: the pixels to which the shorter side is scaled.
        long_edge: the most pixels that the longer side may reach. A photo that would exceed it is scaled less.
        step: both sides are then stretched to the nearest multiple of this, so that few sizes occur and none needs
            padding.
    """

    short_edge: int
    long_edge: int
    step: int = 1

    @classmethod
    def for_testing(cls, cfg: CfgNode) -> "InputSize":
        """Read the rule for prediction from a config.

        Args:
            cfg: its `INPUT.MIN_SIZE_TEST` is the short edge, or `MODEL.UNIONDET.SHORT_EDGE` where that is 0.

        Returns:
            The rule, with `INPUT.MAX_SIZE_TEST` as the long edge and `MODEL.UNIONDET.SIZE_STEP` as the step.
        """
        short_edge = cfg.INPUT.MIN_SIZE_TEST or cfg.MODEL.UNIONDET.SHORT_EDGE
        return cls(short_edge, cfg.INPUT.MAX_SIZE_TEST, cfg.MODEL.UNIONDET.SIZE_STEP)

    def __call__(self, height: int, width: int) -> tuple[int, int]:
        """Choose the size at which the network sees a photo.

        Args:
            height: the photo's own, in pixels.
            width: likewise.

        Returns:
            The new height and width, each at least one step.
        """
        scale = min(self.short_edge / min(height, width), self.long_edge / max(height, width))
        return self._round_to_step(height * scale), self._round_to_step(width * scale)

    def _round_to_step(self, length: float) -> int:
        steps = int(length / self.step + 0.5)
        return max(1, steps) * self.step

    def of_tensor(self, size: Tensor) -> Tensor:
        """Choose the same size with tensor operations, for an exported graph that learns it only when it runs.

        Args:
            size: (2,) the photo's own height and width.

        Returns:
            (2,) int64, the new height and width.
        """
        size = size.double()  # As precise as Python's floats, so that both round the same way.
        scale = torch.minimum(self.short_edge / size.min(), self.long_edge / size.max())
        steps = (size * scale / self.step + 0.5).long()
        return steps.clamp(min=1) * self.step


def resize_image(image: Tensor, size: tuple[int, int]) -> Tensor:
    """Resize an image with the filter of detectron2's resize, which is Pillow's antialiased bilinear one.

    Args:
        image: (3, H, W) with whole values from 0 to 255, on any device.
        size: the new height and width.

    Returns:
        (3, height, width) with whole values: uint8 on the CPU and float32 elsewhere. An image that already has the
        size comes back as it is.
    """
    if image.shape[1:] == size:
        return image
    # The CPU's fast kernel is for bytes in channels-last order. CUDA has no kernel for bytes.
    dtype = torch.uint8 if image.is_cpu else torch.float32
    channels_last = image.permute(1, 2, 0)[None].to(dtype)
    resized = F.interpolate(channels_last.permute(0, 3, 1, 2), size, mode="bilinear", antialias=True)[0]
    return resized if image.is_cpu else resized.round()
