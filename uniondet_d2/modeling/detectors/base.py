"""The base class and the registry of instance detectors. structures/tensors.py explains the letters in shapes."""

import torch
from detectron2.layers import ShapeSpec
from detectron2.utils.registry import Registry
from torch import Tensor, nn

from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Detections, Features

DETECTOR_REGISTRY = Registry("INSTANCE_DETECTOR")
DETECTOR_REGISTRY.__doc__ = "`InstanceDetector`s for MODEL.UNIONDET.DETECTOR.NAME, built with (cfg, vocabulary)."


def clip_boxes(boxes: Tensor, sizes: Tensor) -> Tensor:
    """Cut boxes to their photos.

    Args:
        boxes: (B, K, 4) continuous XYXY.
        sizes: (B, 2) each photo's width and height.

    Returns:
        (B, K, 4) boxes, of which those wholly outside have no area.
    """
    return torch.minimum(boxes.clamp(min=0), torch.cat([sizes, sizes], dim=1)[:, None])


class InstanceDetector(nn.Module):
    """Finds people and objects, and lends its features to the interaction head and the scorer.

    The model calls `batch`, then `extract`, and then `pyramid` and `detect` on the result. The last three are
    captured in CUDA graphs and exported to ONNX, so they must not read a tensor's value or index by a mask.

    Attributes:
        size_divisibility: batches are padded to a multiple of this.
        takes_padding: whether padding leaves its results as they are. If not, training extracts each size by itself.
        feature_size: the length of each detection's features.
        frozen: whether training leaves `extract` and the detections as they are.
        pretrained_prefixes: the submodules, such as "detr.", that load their own weights. Checkpoints leave them out.
        stock_prefix: what the keys of the plain detector's checkpoints need before them to be this module's keys.
        heavy_modules: the submodules that the tuned path may fold, fuse and run in 16 bits. They must hold every
            weight that `extract` uses, since the feature cache recognises the detector by them.
    """

    size_divisibility: int
    feature_size: int
    frozen: bool
    takes_padding: bool = True
    pretrained_prefixes: tuple[str, ...] = ()
    stock_prefix: str = ""
    heavy_modules: tuple[str, ...] = ()

    def normalize(self, image: Tensor) -> Tensor:
        """Turn pixels into the network's input.

        Args:
            image: (B, 3, H, W) float BGR values from 0 to 255.

        Returns:
            (B, 3, H, W) in the channel order and the range that the network was trained on.
        """
        raise NotImplementedError

    def denormalize(self, images: Tensor) -> Tensor:
        """Undo `normalize` on `images` (B, 3, H, W). Only a scorer that looks at the pixels needs this."""
        raise NotImplementedError(f"{type(self).__name__} needs a `denormalize` method to work with SigLIP")

    def padded_size(self, height: int, width: int) -> tuple[int, int]:
        """Return the `height` and `width` of a resized photo, rounded up to multiples of `size_divisibility`."""
        step = self.size_divisibility
        return (height + step - 1) // step * step, (width + step - 1) // step * step

    def batch(self, images: list[Tensor]) -> Tensor:
        """Normalise photos and put them into one batch.

        Args:
            images: resized photos, each (3, H, W) BGR of values from 0 to 255.

        Returns:
            (B, 3, H, W) on the detector's device, in channels-last order, padded with zeros at the bottom and right.
        """
        device = next(self.parameters()).device
        tallest = max(image.shape[1] for image in images)
        widest = max(image.shape[2] for image in images)
        height, width = self.padded_size(tallest, widest)
        batch = torch.zeros(len(images), height, width, 3, device=device).permute(0, 3, 1, 2)
        for slot, image in zip(batch, images, strict=True):
            slot[:, : image.shape[1], : image.shape[2]] = self.normalize(image.to(device).float()[None])[0]
        return batch

    def extract(self, images: Tensor) -> Features:
        """Run the costly part of the forward pass. Training caches its result if the detector is frozen.

        Args:
            images: (B, 3, H, W) from `batch`.

        Returns:
            Whatever `pyramid` and `detect` need, as tensors whose first dimension is B.
        """
        raise NotImplementedError

    def pyramid(self, features: Features) -> Features:
        """Make the feature pyramid for the interaction head.

        Args:
            features: the result of `extract`.

        Returns:
            A map (B, C, H, W) for each level that `pyramid_shape` names.
        """
        raise NotImplementedError

    def pyramid_shape(self) -> dict[str, ShapeSpec]:
        """Return the channels and the stride of each level of the pyramid, by its name, such as "p5"."""
        raise NotImplementedError

    def detect(self, features: Features, sizes: Tensor) -> Detections:
        """Find people and objects.

        Args:
            features: the result of `extract`.
            sizes: (B, 2) each photo's width and height without the padding.

        Returns:
            The same number of detections for each photo, best first. Classes index the vocabulary's objects.
        """
        raise NotImplementedError

    def action_samples(self, features: Features, truth: GroundTruth) -> Detections | None:
        """Choose the boxes at which the papers' scorers learn the instance actions.

        Args:
            features: the result of `extract`.
            truth: the batch's labels.

        Returns:
            Those boxes with their features, or None to learn at the detections.
        """
        return None

    def losses(self, features: Features, truth: GroundTruth) -> dict[str, Tensor]:
        """Compute the detector's own losses. It is not called on a frozen detector.

        Args:
            features: the result of `extract`.
            truth: the batch's labels.

        Returns:
            Scalar losses by name.
        """
        raise NotImplementedError
