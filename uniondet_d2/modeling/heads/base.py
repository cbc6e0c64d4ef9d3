"""The base class and the registry of interaction heads. structures/tensors.py explains the letters in shapes."""

from typing import Any

from detectron2.utils.registry import Registry
from torch import Tensor, nn

from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Regions

HEAD_REGISTRY = Registry("INTERACTION_HEAD")
HEAD_REGISTRY.__doc__ = """`InteractionHead`s for MODEL.UNIONDET.HEAD.NAME, built with (cfg, vocabulary, pyramid).

`pyramid` holds the `ShapeSpec` of each level of the detector's feature pyramid, by its name, such as "p5".
"""


class InteractionHead(nn.Module):
    """Finds interactions on the feature pyramid, without knowing the detections.

    A subclass sets `in_features` and implements `forward`, `regions` and `losses`. The result of `forward` may have
    any type, since the model only hands it back to the other methods.

    All methods but `losses` are captured in CUDA graphs and exported to ONNX, so they must not read a tensor's value
    or index by a mask.

    Attributes:
        in_features: the names of the pyramid's levels that `forward` gets.
        heavy_modules: the submodules that the tuned path may fold, fuse and run in 16 bits.
        flip_test: whether prediction runs on the mirrored photo too. That needs `merge_flipped`.

    Example:
        A head whose only region is the whole photo. MODEL.UNIONDET.HEAD.NAME "WholePhotoHead" would select it.

        >>> import torch
        >>> from detectron2.layers import ShapeSpec
        >>> from torch import nn
        >>> from torch.nn import functional as F
        >>> from uniondet_d2 import get_config
        >>> from uniondet_d2.data import VCOCO_VOCABULARY
        >>> from uniondet_d2.modeling import HEAD_REGISTRY, InteractionHead, Regions
        >>> @HEAD_REGISTRY.register()
        ... class WholePhotoHead(InteractionHead):
        ...     def __init__(self, cfg, vocabulary, pyramid):
        ...         super().__init__()
        ...         width = cfg.MODEL.UNIONDET.HEAD.CONV_DIM
        ...         self.in_features = ["p5"]
        ...         self.stride = pyramid["p5"].stride
        ...         self.hidden = nn.Conv2d(pyramid["p5"].channels, width, 1)
        ...         self.roles = nn.Linear(width, len(vocabulary.roles))
        ...
        ...     def forward(self, levels):
        ...         hidden = self.hidden(levels[0]).relu()
        ...         return hidden, self.roles(hidden.mean((2, 3)))
        ...
        ...     def regions(self, outputs):
        ...         hidden, logits = outputs
        ...         batch, _, height, width = hidden.shape
        ...         size = hidden.new_ones(batch, 1, 1) * self.stride
        ...         boxes = torch.cat([0 * size, 0 * size, width * size, height * size], dim=-1)
        ...         return Regions(boxes, logits.sigmoid()[:, None], hidden, self.stride)
        ...
        ...     def losses(self, outputs, truth):
        ...         _, logits = outputs
        ...         return {"loss_photo": F.binary_cross_entropy_with_logits(logits, truth.roles.amax(1))}
        >>> pyramid = {"p5": ShapeSpec(channels=8, stride=32)}
        >>> head = HEAD_REGISTRY.get("WholePhotoHead")(get_config(), VCOCO_VOCABULARY, pyramid)
        >>> head.regions(head([torch.zeros(1, 8, 2, 3)])).boxes
        tensor([[[ 0.,  0., 96., 64.]]])
    """

    in_features: list[str]
    heavy_modules: tuple[str, ...] = ()
    flip_test: bool = False

    def forward(self, levels: list[Tensor]) -> Any:
        """Run the head's layers.

        Args:
            levels: a float32 map (B, C, H, W) for each name in `in_features`, in that order.

        Returns:
            Whatever `regions` and `losses` need.
        """
        raise NotImplementedError

    def merge_flipped(self, outputs: Any, flipped: Any) -> Any:
        """Combine the outputs for the photos and for their mirror images. It is called only if `flip_test` is set.

        Args:
            outputs: the result of `forward`.
            flipped: the same for the photos mirrored from left to right. It has not been mirrored back.

        Returns:
            What `regions` gets in place of `outputs`.
        """
        raise NotImplementedError

    def regions(self, outputs: Any) -> Regions:
        """Decode the outputs into scored boxes for the scorer.

        Args:
            outputs: the result of `forward`.

        Returns:
            The same number of regions for each photo, with all-zero scores for padding. `LearnedScorer` expects their
            `features` to have MODEL.UNIONDET.HEAD.CONV_DIM channels.
        """
        raise NotImplementedError

    def losses(self, outputs: Any, truth: GroundTruth) -> dict[str, Tensor]:
        """Compute the head's losses.

        They must depend on every trained parameter even in a batch without interactions, or distributed training
        would hang.

        Args:
            outputs: the result of `forward`.
            truth: the batch's labels.

        Returns:
            Scalar losses, by names that neither the detector nor the scorer uses.
        """
        raise NotImplementedError
