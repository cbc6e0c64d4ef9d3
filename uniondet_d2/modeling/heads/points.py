"""Interaction points (section 3.7 of the sports paper): a heat map per role and an unsigned vector."""

from typing import Any, NamedTuple

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn
from torch.nn import functional as F

from ...errors import UserError
from ...structures import Vocabulary
from ...structures.box_pairs import centers, inclusion
from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Regions, take
from ..losses import RunningCount, point_loss
from ..named_rows import by_name
from ..nms import top
from .base import HEAD_REGISTRY, InteractionHead
from .layers import PRIOR_LOGIT, conv_tower, output_layer

VECTOR_UNIT = 32.0
"""Pixels per unit of the vector output, which keeps its targets near 1."""
VECTOR_LOSS_STRIDE = 4
"""The paper weighs the vector's error in cells of this many pixels."""
MIN_VECTOR = 0.5
"""The least length, in pixels, of a decoded vector on each axis, so that every interaction box has an area."""
MIN_POINT_LABEL = 0.5
"""A role with a soft label gets a point if it is at least this likely."""
IGNORED_CELL_INCLUSION = 0.5
"""A cell is no negative if more than this share of it lies on a person whose actions are unknown."""


def interaction_points(people: Tensor, objects: Tensor) -> tuple[Tensor, Tensor]:
    """Compute the interaction point and the interaction vector of pairs.

    Args:
        people: (..., 4) boxes.
        objects: (..., 4) boxes, broadcast against `people`.

    Returns:
        The midpoint of the two centres (..., 2), and the unsigned vector from it to either centre (..., 2).
    """
    person_centers = centers(people)
    object_centers = centers(objects)
    return (person_centers + object_centers) / 2, (person_centers - object_centers).abs() / 2


def heat_maps(cells: Tensor, labels: Tensor, height: int, width: int, sigma: float) -> Tensor:
    """Draw the training targets: a Gaussian at each pair's point, on the map of each of its roles.

    Args:
        cells: (B, M, 2) the column and the row of each pair's point.
        labels: (B, M, R) bool: whether the pair has the role.
        height: H, in cells.
        width: W, in cells.
        sigma: the Gaussians' standard deviation, in cells.

    Returns:
        (B, R, H, W), exactly 1 at each point. Where Gaussians overlap, the larger value counts.
    """
    batch, _, role_count = labels.shape
    photos, pairs, roles = labels.nonzero(as_tuple=True)
    across = _gaussians(cells[photos, pairs, 0], width, sigma)
    down = _gaussians(cells[photos, pairs, 1], height, sigma)
    gaussians = (down[:, :, None] * across[:, None]).flatten(1)  # (K, H * W)
    maps = gaussians.new_zeros(batch * role_count, height * width)
    map_indices = (photos * role_count + roles)[:, None].expand_as(gaussians)
    return maps.scatter_reduce(0, map_indices, gaussians, "amax").reshape(batch, -1, height, width)


def _gaussians(means: Tensor, size: int, sigma: float) -> Tensor:
    """One-dimensional Gaussians (K, size) that are 1 at their `means` (K,)."""
    distances = torch.arange(size, device=means.device) - means[:, None]
    return (-(distances**2) / (2 * sigma**2)).exp()


class PointOutputs(NamedTuple):
    """The maps of `InteractionPointHead`.

    Attributes:
        logits: (B, R, H, W) that a cell holds an interaction point of the role.
        vectors: (B, 2, H, W) the unsigned vector as x and y, in pixels.
        hidden: (B, C, H / block, W / block) the tower's output.
    """

    logits: Tensor
    vectors: Tensor
    hidden: Tensor


@HEAD_REGISTRY.register()
class InteractionPointHead(InteractionHead):
    """Finds the midpoints of interacting pairs as peaks of heat maps.

    It works on one coarse level of the pyramid, each cell of which predicts a square block of the finer output maps.

    Args:
        vocabulary: the roles, each of which gets a heat map.
        input_shape: the pyramid's levels by name. Only the first is used.
        width: the channels of the tower.
        depth: the convolutions in the tower.
        stride: the pixels for each cell of the output maps. It must divide the level's stride.
        sigma: the standard deviation, in pixels, of the Gaussian that marks a point in training.
        vector_weight: the factor on the loss of the vectors.
        flip_test: whether prediction averages the maps of the photo and of its mirror image.
        loss_weight: the factor on both losses.
        score_thresh: peaks up to this score are dropped.
        max_regions: U, how many peaks are kept.
    """

    heavy_modules = ("tower",)

    @configurable
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        input_shape: dict[str, ShapeSpec],
        width: int = 256,
        depth: int = 4,
        stride: int = 8,
        sigma: float = 14.0,
        vector_weight: float = 0.1,
        flip_test: bool = False,
        loss_weight: float = 1.0,
        score_thresh: float = 0.05,
        max_regions: int = 100,
    ) -> None:
        super().__init__()
        self.in_features = list(input_shape)[:1]
        level = input_shape[self.in_features[0]]
        if stride < 1 or level.stride % stride:
            raise UserError(f"MODEL.UNIONDET.POINTS.STRIDE must divide {level.stride}, the stride of the head's level")
        self.person = vocabulary.person
        self.stride = stride
        self.block = level.stride // stride
        self.sigma = sigma
        self.vector_weight = vector_weight
        self.flip_test = flip_test
        self.loss_weight = loss_weight
        self.score_thresh = score_thresh
        self.max_regions = max_regions

        cells_per_block = self.block**2
        self.tower = conv_tower(level.channels, width, depth)
        points = nn.Conv2d(width, cells_per_block * len(vocabulary.roles), 1)
        self.points = by_name(output_layer(points, PRIOR_LOGIT), "roles")
        self.vectors = output_layer(nn.Conv2d(width, cells_per_block * 2, 3, padding=1), bias=1.0)
        self.positives = RunningCount()

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, pyramid: dict[str, ShapeSpec]) -> dict[str, Any]:
        """See `HEAD_REGISTRY`. It reads MODEL.UNIONDET.HEAD and MODEL.UNIONDET.POINTS."""
        head = cfg.MODEL.UNIONDET.HEAD
        points = cfg.MODEL.UNIONDET.POINTS
        return {
            "vocabulary": vocabulary,
            "input_shape": {name: pyramid[name] for name in head.IN_FEATURES},
            "width": head.CONV_DIM,
            "depth": head.NUM_CONVS,
            "stride": points.STRIDE,
            "sigma": points.SIGMA,
            "vector_weight": points.VECTOR_LOSS_WEIGHT,
            "flip_test": points.FLIP_TEST,
            "loss_weight": head.LOSS_WEIGHT,
            "score_thresh": head.SCORE_THRESH,
            "max_regions": head.MAX_REGIONS,
        }

    def forward(self, levels: list[Tensor]) -> PointOutputs:
        """See `InteractionHead.forward`."""
        hidden = self.tower(levels[0]).float()
        logits = self._unfold(self.points(hidden))
        vectors = self._unfold(self.vectors(hidden)) * VECTOR_UNIT
        return PointOutputs(logits, vectors, hidden)

    def _unfold(self, blocks: Tensor) -> Tensor:
        """Spread the channels of coarse cells (B, block * block * K, H, W) over maps (B, K, H * block, W * block)."""
        batch, _, height, width = blocks.shape
        blocks = blocks.float().reshape(batch, self.block, self.block, -1, height, width)
        return blocks.permute(0, 3, 4, 1, 5, 2).reshape(batch, -1, height * self.block, width * self.block)

    def merge_flipped(self, outputs: PointOutputs, flipped: PointOutputs) -> PointOutputs:
        """See `InteractionHead.merge_flipped`. The vectors are unsigned, so a mirror changes only their place."""
        logits = (outputs.logits + flipped.logits.flip(-1)) / 2
        vectors = (outputs.vectors + flipped.vectors.flip(-1)) / 2
        return PointOutputs(logits, vectors, outputs.hidden)

    def regions(self, outputs: PointOutputs) -> Regions:
        """See `InteractionHead.regions`.

        The regions are the best peaks, which are the cells that are highest in their 3 x 3 neighbourhood. A peak at p
        with the vector v gives the interaction box from p - v to p + v, with a score for one role only.
        """
        _, role_count, height, width = outputs.logits.shape
        heat = outputs.logits.sigmoid()
        is_peak = heat == F.max_pool2d(heat, 3, stride=1, padding=1)
        peak_scores, indices = top((heat * is_peak).flatten(1), self.max_regions)
        cells = indices % (height * width)
        roles = indices // (height * width)

        columns_and_rows = torch.stack([cells % width, cells // width], dim=-1)
        points = (columns_and_rows + 0.5) * self.stride  # A point lies in the middle of its cell.
        vectors = _vectors_at(outputs, cells).clamp(min=MIN_VECTOR)
        boxes = torch.cat([points - vectors, points + vectors], dim=-1).detach()

        peak_scores = peak_scores * (peak_scores > self.score_thresh)
        is_role = roles[..., None] == torch.arange(role_count, device=indices.device)
        return Regions(boxes, peak_scores[..., None] * is_role, outputs.hidden, self.stride * self.block)

    def losses(self, outputs: PointOutputs, truth: GroundTruth) -> dict[str, Tensor]:
        """See `InteractionHead.losses`. They are the heat maps' focal loss, and the vectors' L1 error at the points."""
        height, width = outputs.logits.shape[2:]
        people, objects, real = truth.boxed_pairs()
        points, true_vectors = interaction_points(people, objects)
        last_cell = points.new_tensor([width - 1, height - 1]).long()
        cells = (points // self.stride).long().clamp(max=last_cell)

        labels = (truth.roles >= MIN_POINT_LABEL) & real[..., None]
        heat = heat_maps(cells, labels, height, width, self.sigma / self.stride)
        # Cells on a person whose actions are unknown may hold a true point, so they are no negatives.
        counted = ~self._cells_on_unlabelled_people(truth, height, width) | (heat == 1)

        vectors = _vectors_at(outputs, cells[..., 1] * width + cells[..., 0])
        vector_errors = (vectors - true_vectors).abs().mean(-1) * real / VECTOR_LOSS_STRIDE
        losses = {
            "loss_point": point_loss(outputs.logits[counted], heat[counted]) / self.positives(labels.sum()),
            "loss_vector": self.vector_weight * vector_errors.sum() / real.sum().clamp(min=1),
        }
        return {name: loss * self.loss_weight for name, loss in losses.items()}

    def _cells_on_unlabelled_people(self, truth: GroundTruth, height: int, width: int) -> Tensor:
        """The mask (B, 1, H, W) of the cells that lie mostly on a person whose actions are unknown."""
        device = truth.boxes.device
        rows, columns = torch.meshgrid(
            torch.arange(height, device=device), torch.arange(width, device=device), indexing="ij"
        )
        cell_boxes = torch.stack([columns, rows, columns + 1, rows + 1], dim=-1) * float(self.stride)
        unlabelled_boxes = truth.boxes * truth.unlabelled_people(self.person)[..., None]
        inclusions = inclusion(cell_boxes, unlabelled_boxes[:, :, None, None])  # (B, G, H, W)
        return (inclusions > IGNORED_CELL_INCLUSION).any(1, keepdim=True)


def _vectors_at(outputs: PointOutputs, cells: Tensor) -> Tensor:
    """The predicted vectors (B, K, 2) at `cells` (B, K), which are counted row by row."""
    return take(outputs.vectors.flatten(2).transpose(1, 2), cells)
