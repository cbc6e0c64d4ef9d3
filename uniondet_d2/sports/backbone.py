"""Frozen DINOv2-small (Oquab et al., 2023): the features behind the default recipe."""

from functools import cache

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from ..hub import model_file

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
PATCH = 14
WIDTH = 384
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def normalised_pixels(bgr: np.ndarray) -> Tensor:
    """(..., H, W, 3) uint8 BGR as (..., 3, H, W) RGB with ImageNet's normalisation."""
    rgb = torch.from_numpy(bgr[..., ::-1].copy()) / 255
    return ((rgb - torch.tensor(_MEAN)) / torch.tensor(_STD)).movedim(-1, -3)


@torch.no_grad()
def block_tokens(bgr: np.ndarray) -> Tensor:
    """The standardised output of each of the 12 blocks, (12, 1 + patches, 384), the class token first."""
    network = _network()
    tokens = network.embeddings(normalised_pixels(bgr)[None].to(network.device))
    outputs = []
    for block in network.encoder.layer:
        tokens = block(tokens)
        outputs.append(tokens)
    return F.layer_norm(torch.cat(outputs), [WIDTH]).cpu()


@cache
def _network() -> torch.nn.Module:
    from transformers import Dinov2Config, Dinov2Model  # Seconds of start-up that the paper recipe does not need.

    config, weights = (model_file(REPOSITORY, REVISION, name) for name in ("config.json", "model.safetensors"))
    with torch.device("meta"):
        network = Dinov2Model(Dinov2Config.from_json_file(config))
    network.load_state_dict(load_file(weights), assign=True)
    return network.eval().to("cuda" if torch.cuda.is_available() else "cpu")
