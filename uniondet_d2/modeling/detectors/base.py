"""The seam for the instance detector."""

import torch
from detectron2.layers import ShapeSpec
from detectron2.utils.registry import Registry
from torch import Tensor, nn

from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Detections, Features

DETECTOR_REGISTRY = Registry("INSTANCE_DETECTOR")
DETECTOR_REGISTRY.__doc__ = "`InstanceDetector`s, called with (cfg, vocabulary)."


def clip_boxes(boxes: Tensor, sizes: Tensor) -> Tensor:
    """Boxes (B, K, 4) cut to photos of the given widths and heights (B, 2)."""
    return torch.minimum(boxes.clamp(min=0), torch.cat([sizes, sizes], dim=1)[:, None])


class InstanceDetector(nn.Module):
    """Finds people and objects, and lends its features to the interaction parts."""

    size_divisibility: int
    """Batches are padded to a multiple of this."""
    feature_size: int
    """D of `Detections.features`."""
    frozen: bool
    """Whether `extract` and the boxes stay the same in training."""
    pretrained_prefixes: tuple[str, ...] = ()
    """Submodules that load their own weights, which checkpoints therefore leave out."""
    stock_prefix: str = ""
    """Where the keys of the plain detector's checkpoints belong."""
    heavy_modules: tuple[str, ...] = ()
    """Submodules that the tuned path may fold, fuse and run in 16 bits."""

    def normalize(self, image: Tensor) -> Tensor:
        """The network's input for (B, 3, H, W) float BGR pixels in [0, 255]."""
        raise NotImplementedError

    def padded_size(self, height: int, width: int) -> tuple[int, int]:
        step = self.size_divisibility
        return (height + step - 1) // step * step, (width + step - 1) // step * step

    def batch(self, images: list[Tensor]) -> Tensor:
        """Resized (3, H, W) images as one normalised batch, padded at the bottom and right."""
        device = next(self.parameters()).device
        height, width = self.padded_size(*(max(image.shape[axis] for image in images) for axis in (1, 2)))
        batch = torch.zeros(len(images), height, width, 3, device=device).permute(0, 3, 1, 2)
        for target, image in zip(batch, images, strict=True):
            target[:, : image.shape[1], : image.shape[2]] = self.normalize(image.to(device).float()[None])[0]
        return batch

    def extract(self, images: Tensor) -> Features:
        """The costly part of the forward pass. Training caches it when the detector is frozen."""
        raise NotImplementedError

    def pyramid(self, features: Features) -> Features:
        """The feature pyramid for the interaction head, by level name."""
        raise NotImplementedError

    def pyramid_shape(self) -> dict[str, ShapeSpec]:
        raise NotImplementedError

    def detect(self, features: Features, sizes: Tensor) -> Detections:
        """`sizes` (B, 2) holds each photo's width and height without padding."""
        raise NotImplementedError

    def action_samples(self, features: Features, truth: GroundTruth) -> Detections | None:
        """Where to train the instance actions, if not at the detections."""
        return None

    def losses(self, features: Features, truth: GroundTruth) -> dict[str, Tensor]:
        """The detector's own losses; not called when it is frozen."""
        raise NotImplementedError
