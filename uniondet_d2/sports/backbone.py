"""Frozen DINOv2-small (Oquab et al., 2023): the features behind the default recipe."""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..hub import HubModel

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
PATCH_SIZE = 14
"""The side, in pixels, of the square that one token stands for."""
TOKEN_WIDTH = 384
"""The channels of a token."""
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


@torch.no_grad()
def layer_tokens(bgr: np.ndarray) -> Tensor:
    """Run the backbone on one picture. The first call loads it, and downloads it if need be.

    Args:
        bgr: (H, W, 3) uint8, whose sides are multiples of `PATCH_SIZE`.

    Returns:
        (12, 1 + patches, 384) on the CPU: the output of each layer, with each token standardised. The class token
        comes first, and then the patches row by row.
    """
    network = _load_network()
    states = network(_normalise(bgr)[None].to(network.device), output_hidden_states=True).hidden_states
    # The first state is the input of the first layer.
    return F.layer_norm(torch.cat(states[1:]), [TOKEN_WIDTH]).cpu()


def _normalise(bgr: np.ndarray) -> Tensor:
    """Convert (H, W, 3) uint8 BGR to (3, H, W) RGB with ImageNet's normalisation."""
    rgb = torch.from_numpy(bgr[..., ::-1].copy()) / 255
    normalised = (rgb - torch.tensor(_IMAGENET_MEAN)) / torch.tensor(_IMAGENET_STD)
    return normalised.movedim(-1, -3)


@cache
def _load_network() -> torch.nn.Module:
    # This import takes seconds, which the paper recipe need not spend.
    from transformers import Dinov2Model
    from transformers.utils import logging

    folder = HubModel(REPOSITORY, REVISION).folder("config.json", "model.safetensors")
    shows_progress = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # Loading takes a moment, and is not worth a bar.
    try:
        network = Dinov2Model.from_pretrained(folder)
    finally:
        if shows_progress:
            logging.enable_progress_bar()
    return network.eval().to("cuda" if torch.cuda.is_available() else "cpu")
