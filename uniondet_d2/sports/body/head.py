"""The default recipe's silhouette and key points: a small head on frozen features of a player's crop."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional as F

from ...outputs import StrPath
from .. import backbone
from ..shapes.window import Window, centre_and_extent
from ..storage import SHIPPED, load_model, save_model
from .key_points import KEY_POINT_NAMES

COLUMNS, ROWS = 12, 18
CROP = (COLUMNS * backbone.PATCH, ROWS * backbone.PATCH)
BLOCKS = [4, 7, 9, 11]
"""The backbone blocks that the head reads: a middle one for edges, later ones for body parts."""
MASK_CELLS = 7
"""Mask logits along each side of a patch."""
WIDTH = 96
SAME_PLACE_DOUBT = 0.8
_LIMB_PAIRS = [(7, 8), (9, 10), (13, 14), (15, 16)]
"""Elbows, wrists, knees and ankles."""
SHIPPED_BODY_HEAD = SHIPPED / "sports_body.safetensors"
_KIND = "body head"


def body_window(box: ArrayLike) -> Window:
    """The box with a margin, stretched by at most 1.4 toward the crop's shape."""
    centre, extent = centre_and_extent(box)
    pixel = extent * 1.15 / CROP
    return Window.centred(centre, np.maximum(pixel, pixel.max() / 1.4) * CROP, CROP)


def body_features(tokens: Tensor) -> Tensor:
    """(1 + patches, features) from the backbone's `block_tokens`."""
    return tokens[BLOCKS].transpose(0, 1).flatten(1)


def patch_centres() -> Tensor:
    """(patches, 2) x and y, in patches."""
    return torch.cartesian_prod(torch.arange(ROWS), torch.arange(COLUMNS)).flip(1) + 0.5


class MixingBlock(nn.Module):
    """Neighbouring patches, then the whole body (which tells left from right), then each patch alone."""

    def __init__(self) -> None:
        super().__init__()
        self.local = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH)
        self.layer = nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, dropout=0, batch_first=True, norm_first=True)

    def forward(self, tokens: Tensor) -> Tensor:
        grid = tokens[:, 1:].unflatten(1, (ROWS, COLUMNS)).permute(0, 3, 1, 2)
        return self.layer(tokens + F.pad(self.local(grid).permute(0, 2, 3, 1).flatten(1, 2), (0, 0, 1, 0)))


class BodyHead(nn.Module):
    def __init__(self, features: int = len(BLOCKS) * backbone.WIDTH) -> None:
        super().__init__()
        self.embed = nn.Linear(features, WIDTH)
        self.positions = nn.Parameter(torch.zeros(1 + ROWS * COLUMNS, WIDTH))
        self.blocks = nn.Sequential(MixingBlock(), MixingBlock(), nn.LayerNorm(WIDTH))
        self.mask = nn.Linear(WIDTH, MASK_CELLS**2)
        self.votes = nn.Linear(WIDTH, 3 * len(KEY_POINT_NAMES))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Mask logits (B, H, W), and each patch's vote for each key point.

        A vote is a logit (B, 17, 1 + patches), the first standing for "out of sight", and a place
        (B, 17, patches, 2), in patches.
        """
        tokens = self.blocks(self.embed(features) + self.positions)
        mask = F.pixel_shuffle(self.mask(tokens[:, 1:]).mT.unflatten(2, (ROWS, COLUMNS)), MASK_CELLS)[:, 0]
        votes = self.votes(tokens).unflatten(2, (-1, 3)).transpose(1, 2)
        return mask, votes[..., 0], votes[:, :, 1:, 1:] + patch_centres()

    def save(self, path: StrPath) -> None:
        save_model(path, _KIND, {name: value.half().numpy() for name, value in self.state_dict().items()})

    @classmethod
    def load(cls, path: StrPath = SHIPPED_BODY_HEAD) -> "BodyHead":
        head = cls()
        head.load_state_dict({name: torch.from_numpy(array) for name, array in load_model(path, _KIND)[0].items()})
        return head.eval()

    @torch.no_grad()
    def predict(self, tokens: Tensor, window: Window) -> tuple[np.ndarray, np.ndarray, Window]:
        """The chance of each pixel being the player, (17, 3) key points in the photo, and the chances' window."""
        mask, logits, places = self(body_features(tokens)[None])
        points, scores = count_votes(logits[0], places[0])
        key_points = np.column_stack([window.to_photo(points.numpy() * backbone.PATCH), scores.numpy()])
        return mask[0].sigmoid().numpy(), key_points, Window(window.box, (mask.shape[2], mask.shape[1]))


def count_votes(logits: Tensor, places: Tensor, radius: float = 0.8) -> tuple[Tensor, Tensor]:
    """Where the votes are densest (17, 2), and the share of them that is near there (17,).

    A plain mean would land between the two wrists whenever the head is unsure which is the left one.
    """
    weights, best = logits.softmax(-1)[:, 1:].topk(24)
    places = places.take_along_dim(best[..., None], dim=1)
    support = weights[:, None] * _nearness(places, places, radius)
    density = support.sum(-1)
    winners = density.argmax(-1)
    # Left and right are chosen together, or both would settle on the limb that is easier to see.
    for left, right in _LIMB_PAIRS:
        apart = 1 - SAME_PLACE_DOUBT * _nearness(places[left], places[right], radius)
        both = density[left, :, None] * density[right] * apart
        winners[left], winners[right] = divmod(int(both.argmax()), len(both))
    agreeing = support[torch.arange(len(support)), winners]
    scores = agreeing.sum(-1)
    return (agreeing[..., None] * places).sum(1) / scores[:, None].clamp(min=1e-30), scores


def _nearness(first: Tensor, second: Tensor, radius: float) -> Tensor:
    return torch.exp(-(torch.cdist(first, second) ** 2) / (2 * radius**2))
