"""What the default recipe names a sport from: pooled backbone features of the photo and of its main player."""

import cv2
import numpy as np
import torch
from torch import Tensor

from .. import backbone
from ..scene import Scene

PHOTO_PATCHES = 12
"""The photo is seen as about 12 x 12 patches."""
MAX_ASPECT_RATIO = 2
"""A photo that is wider or taller than this is squeezed to it."""
NUM_POOLED_LAYERS = 4
"""The features come from this many of the backbone's last layers."""


def photo_features(scene: Scene) -> np.ndarray:
    """Describe the whole photo. This needs no detector.

    Args:
        scene: of the photo.

    Returns:
        (3072,) pooled tokens of a small copy of it.
    """
    height, width = scene.photo.shape[:2]
    aspect_ratio = np.clip(width / height, 1 / MAX_ASPECT_RATIO, MAX_ASPECT_RATIO)
    # One side grows as much as the other shrinks, so that any photo has about the same number of patches.
    stretch = aspect_ratio**0.5
    columns = round(PHOTO_PATCHES * stretch)
    rows = round(PHOTO_PATCHES * (1 / stretch))
    size = (columns * backbone.PATCH_SIZE, rows * backbone.PATCH_SIZE)
    small = cv2.resize(scene.photo, size, interpolation=cv2.INTER_AREA)
    return _pool(backbone.layer_tokens(small))


def player_features(scene: Scene) -> np.ndarray:
    """Describe the main player.

    Args:
        scene: of the photo. If it has no player, the whole photo stands in.

    Returns:
        (3072,) pooled tokens of the same crop that the body head sees.
    """
    return _pool(scene.tokens(scene.main_box))


def last_class_token(features: np.ndarray) -> np.ndarray:
    """Return the (N, 384) class token of the backbone's last layer, out of (N, 3072) pooled `features`."""
    return features[:, -backbone.TOKEN_WIDTH :]


def _pool(tokens: Tensor) -> np.ndarray:
    """Join the last layers' standard deviations over the patches, and then their class tokens, into one vector."""
    last_layers = tokens[-NUM_POOLED_LAYERS:]
    patch_deviations = last_layers[:, 1:].std(1)
    class_tokens = last_layers[:, 0]
    return torch.cat([patch_deviations, class_tokens]).flatten().numpy()
