"""The default recipe's silhouette and key points: a small head on frozen features of a player's crop."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional as F

from ...config.package_files import WEIGHTS_DIR
from ...outputs import StrPath
from .. import backbone
from ..shapes.window import Window, centre_and_extent
from ..storage import load_model, save_model
from .key_points import NUM_KEY_POINTS
from .votes import count_votes

# The crop of a player is a grid of this many of the backbone's patches.
COLUMNS = 12
ROWS = 18
CROP_SIZE = (COLUMNS * backbone.PATCH_SIZE, ROWS * backbone.PATCH_SIZE)
CROP_GROWTH = 1.15
"""The crop shows at least this many times the box's width and height."""
MAX_STRETCH = 1.4
"""How much a player may be stretched to fill the crop."""

BACKBONE_LAYERS = [4, 7, 9, 11]
"""The layers that the head reads: a middle one for edges, later ones for body parts."""
HEAD_WIDTH = 96
"""The channels of a token inside the head."""
MASK_CELLS = 7
"""The mask logits along each side of a patch."""

SHIPPED_BODY_HEAD = WEIGHTS_DIR / "sports_body.safetensors"
_KIND = "body head"


def body_window(box: ArrayLike) -> Window:
    """Choose the crop in which the head sees a person.

    Args:
        box: the person's XYXY box in the photo.

    Returns:
        A window of `CROP_SIZE` on the box and a margin, stretched by at most `MAX_STRETCH` toward the crop's shape.
    """
    centre, extent = centre_and_extent(box)
    scale = extent * CROP_GROWTH / CROP_SIZE
    scale = np.maximum(scale, scale.max() / MAX_STRETCH)
    return Window.centred(centre, scale * CROP_SIZE, CROP_SIZE)


def body_features(tokens: Tensor) -> Tensor:
    """Select the head's input from the backbone's output.

    Args:
        tokens: (12, 1 + patches, 384) the `layer_tokens` of a `body_window`.

    Returns:
        (1 + patches, 4 * 384): the `BACKBONE_LAYERS` of each token, side by side.
    """
    return tokens[BACKBONE_LAYERS].transpose(0, 1).flatten(1)


def patch_centres() -> Tensor:
    """Return the (patches, 2) x and y of the crop's patches, row by row, in units of a patch."""
    return torch.cartesian_prod(torch.arange(ROWS), torch.arange(COLUMNS)).flip(1) + 0.5


class MixingBlock(nn.Module):
    """A depthwise convolution and a transformer layer.

    The convolution mixes neighbouring patches. Attention then mixes the whole body, which tells left from right.
    """

    def __init__(self) -> None:
        super().__init__()
        self.local = nn.Conv2d(HEAD_WIDTH, HEAD_WIDTH, 3, padding=1, groups=HEAD_WIDTH)
        self.layer = nn.TransformerEncoderLayer(
            HEAD_WIDTH, nhead=2, dim_feedforward=2 * HEAD_WIDTH, dropout=0, batch_first=True, norm_first=True
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """Mix the tokens of each crop.

        Args:
            tokens: (B, 1 + patches, `HEAD_WIDTH`), the class token first.

        Returns:
            Tokens of the same shape.
        """
        grid = tokens[:, 1:].unflatten(1, (ROWS, COLUMNS)).permute(0, 3, 1, 2)
        from_neighbours = self.local(grid).permute(0, 2, 3, 1).flatten(1, 2)
        # The class token has no neighbours, so it gets a row of zeros.
        from_neighbours = F.pad(from_neighbours, (0, 0, 1, 0))
        return self.layer(tokens + from_neighbours)


class BodyHead(nn.Module):
    """Predicts a person's silhouette and key points from the backbone's tokens of their crop.

    Args:
        in_features: the channels of each input token. Training uses fewer, on whitened features.
    """

    def __init__(self, in_features: int = len(BACKBONE_LAYERS) * backbone.TOKEN_WIDTH) -> None:
        super().__init__()
        self.embed = nn.Linear(in_features, HEAD_WIDTH)
        self.positions = nn.Parameter(torch.zeros(1 + ROWS * COLUMNS, HEAD_WIDTH))
        self.blocks = nn.Sequential(MixingBlock(), MixingBlock(), nn.LayerNorm(HEAD_WIDTH))
        self.mask = nn.Linear(HEAD_WIDTH, MASK_CELLS**2)
        self.votes = nn.Linear(HEAD_WIDTH, 3 * NUM_KEY_POINTS)  # A logit, and an offset in x and y.

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Compute a mask, and each patch's vote for where each key point is.

        Args:
            features: (B, 1 + patches, in_features), from `body_features`.

        Returns:
            The mask's logits, (B, ROWS * MASK_CELLS, COLUMNS * MASK_CELLS). The votes' logits, (B, 17, 1 + patches),
            of which the first stands for "out of sight". The positions voted for, (B, 17, patches, 2), in patches.
        """
        tokens = self.blocks(self.embed(features) + self.positions)

        cells = self.mask(tokens[:, 1:]).mT.unflatten(2, (ROWS, COLUMNS))
        mask_logits = F.pixel_shuffle(cells, MASK_CELLS)[:, 0]

        votes = self.votes(tokens).unflatten(2, (NUM_KEY_POINTS, 3)).transpose(1, 2)
        vote_logits = votes[..., 0]
        offsets = votes[:, :, 1:, 1:]
        return mask_logits, vote_logits, offsets + patch_centres()

    @torch.no_grad()
    def predict(self, tokens: Tensor, window: Window) -> tuple[np.ndarray, np.ndarray, Window]:
        """Find one person's silhouette and key points.

        Args:
            tokens: (12, 1 + patches, 384) the backbone's `layer_tokens` of the window's picture.
            window: the `body_window` of the person's box.

        Returns:
            A map of the probability that each pixel shows the person; the (17, 3) x, y and score of the key points,
            in the photo's pixels; and the window that the map is a picture of.
        """
        mask_logits, vote_logits, vote_positions = self(body_features(tokens)[None])
        points, scores = count_votes(vote_logits[0], vote_positions[0])
        points_in_photo = window.to_photo(points.numpy() * backbone.PATCH_SIZE)
        key_points = np.column_stack([points_in_photo, scores.numpy()])
        probabilities = mask_logits[0].sigmoid().numpy()
        height, width = probabilities.shape
        return probabilities, key_points, Window(window.box, (width, height))

    def save(self, path: StrPath) -> None:
        """Write the weights to the safetensors file `path`, in 16 bits."""
        arrays = {name: value.half().numpy() for name, value in self.state_dict().items()}
        save_model(path, _KIND, arrays)

    @classmethod
    def load(cls, path: StrPath = SHIPPED_BODY_HEAD) -> "BodyHead":
        """Read a head that `save` wrote.

        Args:
            path: its file; by default the shipped one.

        Returns:
            The head, in evaluation mode.

        Raises:
            UserError: if the file is missing or damaged, or holds another kind of model or another format version.
        """
        head = cls()
        arrays, _ = load_model(path, _KIND)
        head.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        return head.eval()
