"""The layers that the heads are built from."""

from typing import TypeVar

from torch import nn

Module = TypeVar("Module", bound=nn.Module)

PRIOR_LOGIT = -4.6
"""The logit of RetinaNet's starting probability, 0.01. With it, the background does not swamp the first steps' loss."""

# The standard deviation of an output layer's starting weights, as in RetinaNet.
_OUTPUT_WEIGHT_STD = 0.01


def conv_tower(in_channels: int, width: int, depth: int) -> nn.Sequential:
    """Build a stack of 3 x 3 convolutions, each followed by a ReLU.

    Args:
        in_channels: the channels of its input.
        width: the channels of each convolution's output.
        depth: the number of convolutions. There is always at least one.

    Returns:
        A module that maps (B, in_channels, H, W) to (B, width, H, W).
    """
    layers: list[nn.Module] = []
    for channels in [in_channels] + [width] * (depth - 1):
        convolution = nn.Conv2d(channels, width, 3, padding=1)
        nn.init.kaiming_normal_(convolution.weight)
        nn.init.zeros_(convolution.bias)
        layers += [convolution, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def output_layer(layer: Module, bias: float = 0.0) -> Module:
    """Initialise a head's last layer with small weights, so that its outputs start near one value.

    Args:
        layer: a linear layer or a convolution, which is changed in place.
        bias: that value.

    Returns:
        The same layer.
    """
    nn.init.normal_(layer.weight, std=_OUTPUT_WEIGHT_STD)
    nn.init.constant_(layer.bias, bias)
    return layer
