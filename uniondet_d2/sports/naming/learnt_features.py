"""What the default recipe names a sport from: pooled backbone features of the photo and of its main player."""

import cv2
import numpy as np
import torch
from torch import Tensor

from .. import backbone
from ..scene import Scene

PHOTO_PATCHES = 12
"""The photo is seen as about 12 x 12 patches."""


def pooled(tokens: Tensor) -> np.ndarray:
    """The class token and the spread of the patches in the last four blocks; the last class token ends the row."""
    return torch.cat([tokens[-4:, 1:].std(1), tokens[-4:, 0]]).flatten().numpy()


def photo_features(scene: Scene) -> np.ndarray:
    height, width = scene.photo.shape[:2]
    stretch = np.clip(width / height, 0.5, 2) ** 0.5
    size = [round(PHOTO_PATCHES * factor) * backbone.PATCH for factor in (stretch, 1 / stretch)]
    return pooled(backbone.block_tokens(cv2.resize(scene.photo, size, interpolation=cv2.INTER_AREA)))


def player_features(scene: Scene) -> np.ndarray:
    return pooled(scene.tokens(scene.main_box))
