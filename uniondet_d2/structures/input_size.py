"""How a photo is resized for the network, the same way in training and prediction."""

from dataclasses import dataclass

import torch
from detectron2.config import CfgNode
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class InputSize:
    short_edge: int
    long_edge: int
    """The most that the longer side may reach."""
    step: int = 1
    """Both sides are stretched to the nearest multiple, so that few sizes occur and none needs padding."""

    @classmethod
    def for_testing(cls, cfg: CfgNode) -> "InputSize":
        short_edge = cfg.INPUT.MIN_SIZE_TEST or cfg.MODEL.UNIONDET.SHORT_EDGE
        return cls(short_edge, cfg.INPUT.MAX_SIZE_TEST, cfg.MODEL.UNIONDET.SIZE_STEP)

    def __call__(self, height: int, width: int) -> tuple[int, int]:
        scale = min(self.short_edge / min(height, width), self.long_edge / max(height, width))
        rows, columns = (max(1, int(side * scale / self.step + 0.5)) * self.step for side in (height, width))
        return rows, columns

    def of_tensor(self, size: Tensor) -> Tensor:
        """The same for a height and width (2,) that an exported graph learns only when it runs."""
        size = size.double()
        scale = torch.minimum(self.short_edge / size.min(), self.long_edge / size.max())
        return (size * scale / self.step + 0.5).long().clamp(min=1) * self.step


def resize_image(image: Tensor, size: tuple[int, int]) -> Tensor:
    """A (3, H, W) image of values 0 to 255 at `size`, filtered like detectron2's resize through Pillow."""
    if image.shape[1:] == size:
        return image
    # The CPU's fast kernel is for bytes in channels-last order; CUDA has none for bytes.
    pixels = image.permute(1, 2, 0)[None].to(torch.uint8 if image.is_cpu else torch.float32).permute(0, 3, 1, 2)
    resized = F.interpolate(pixels, size, mode="bilinear", antialias=True)[0]
    return resized if image.is_cpu else resized.round()
