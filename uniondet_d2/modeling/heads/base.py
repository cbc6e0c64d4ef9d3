"""The seam for the interaction head."""

from typing import Any

from detectron2.utils.registry import Registry
from torch import Tensor, nn

from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Regions

HEAD_REGISTRY = Registry("INTERACTION_HEAD")
HEAD_REGISTRY.__doc__ = "`InteractionHead`s, called with (cfg, vocabulary, the pyramid's ShapeSpecs by level)."

PRIOR_LOGIT = -4.6
"""RetinaNet's starting probability of 0.01."""


class InteractionHead(nn.Module):
    """Finds interactions on the feature pyramid, without knowing the detections.

    `forward` takes the maps of `in_features`; its result goes to `regions` and `losses` as it is.
    """

    in_features: list[str]
    heavy_modules: tuple[str, ...] = ()
    """Submodules that the tuned path may fold, fuse and run in 16 bits."""
    flip_test: bool = False
    """Whether to predict from the mirrored photo too, through `merge_flipped`."""

    def merge_flipped(self, outputs: Any, flipped: Any) -> Any:
        raise NotImplementedError

    def regions(self, outputs: Any) -> Regions:
        raise NotImplementedError

    def losses(self, outputs: Any, truth: GroundTruth) -> dict[str, Tensor]:
        """Must reach every parameter even without positives, or distributed training would hang."""
        raise NotImplementedError


def conv_tower(in_channels: int, width: int, depth: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in [in_channels] + [width] * (depth - 1):
        layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)]
        nn.init.kaiming_normal_(layers[-2].weight)
        nn.init.zeros_(layers[-2].bias)
    return nn.Sequential(*layers)


def predictor[M: nn.Module](layer: M, bias: float = 0.0) -> M:
    """`layer`, set to start out near `bias` whatever its input."""
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.constant_(layer.bias, bias)
    return layer
