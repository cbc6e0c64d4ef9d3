"""Interaction points (section 3.7 of the sports paper): a heat map per role and an unsigned vector."""

from typing import Any, NamedTuple

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn
from torch.nn import functional as F

from ...structures import Vocabulary
from ...structures.box_pairs import centers, inclusion
from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Regions, take
from ..losses import RunningCount, point_loss
from ..named_rows import by_name
from ..nms import top
from .base import HEAD_REGISTRY, PRIOR_LOGIT, InteractionHead, conv_tower, predictor

VECTOR_UNIT = 32.0
"""Pixels per unit of the vector output, which keeps its targets near 1."""
VECTOR_LOSS_STRIDE = 4
"""The paper weighs the vector's error in cells of this many pixels."""


def interaction_points(people: Tensor, objects: Tensor) -> tuple[Tensor, Tensor]:
    """The midpoint of each pair's centres, and the unsigned vector from it to either centre: (..., 2) each."""
    person, target = centers(people), centers(objects)
    return (person + target) / 2, (person - target).abs() / 2


def heat_maps(cells: Tensor, labels: Tensor, height: int, width: int, sigma: float) -> Tensor:
    """Gaussians (B, R, H, W) at the cells (B, M, 2), as x and y, of the labels (B, M, R) that are true."""
    photos, rows, roles = labels.nonzero(as_tuple=True)
    across, down = (
        (-((torch.arange(size, device=cells.device) - cells[photos, rows, axis, None]) ** 2) / (2 * sigma**2)).exp()
        for axis, size in enumerate((width, height))
    )
    bumps = (down[:, :, None] * across[:, None]).flatten(1)
    maps = bumps.new_zeros(labels.shape[0] * labels.shape[2], height * width)
    owners = (photos * labels.shape[2] + roles)[:, None].expand_as(bumps)
    return maps.scatter_reduce(0, owners, bumps, "amax").reshape(labels.shape[0], -1, height, width)


class PointOutputs(NamedTuple):
    logits: Tensor  # (B, R, H, W)
    vectors: Tensor  # (B, 2, H, W), in pixels
    hidden: Tensor


@HEAD_REGISTRY.register()
class InteractionPointHead(InteractionHead):
    """Works on one coarse level, each cell of which predicts a block of the finer output maps."""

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
        self.in_features, self.person = list(input_shape)[:1], vocabulary.person
        level = input_shape[self.in_features[0]]
        self.stride, self.block = stride, level.stride // stride
        self.tower = conv_tower(level.channels, width, depth)
        cells = self.block**2
        self.points = by_name(predictor(nn.Conv2d(width, cells * len(vocabulary.roles), 1), PRIOR_LOGIT), "roles")
        self.vectors = predictor(nn.Conv2d(width, cells * 2, 3, padding=1), 1.0)
        self.positives = RunningCount()
        self.sigma, self.vector_weight, self.loss_weight = sigma, vector_weight, loss_weight
        self.flip_test, self.score_thresh, self.max_regions = flip_test, score_thresh, max_regions

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, pyramid: dict[str, ShapeSpec]) -> dict[str, Any]:
        head, points = cfg.MODEL.UNIONDET.HEAD, cfg.MODEL.UNIONDET.POINTS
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
        hidden = self.tower(levels[0]).float()
        return PointOutputs(self._unfold(self.points(hidden)), self._unfold(self.vectors(hidden)) * VECTOR_UNIT, hidden)

    def _unfold(self, blocks: Tensor) -> Tensor:
        batch, _, height, width = blocks.shape
        blocks = blocks.float().reshape(batch, self.block, self.block, -1, height, width)
        return blocks.permute(0, 3, 4, 1, 5, 2).reshape(batch, -1, height * self.block, width * self.block)

    def merge_flipped(self, outputs: PointOutputs, flipped: PointOutputs) -> PointOutputs:
        """Unsigned vectors are the same in a mirror, so both maps are simply mirrored back and averaged."""
        logits, vectors = ((outputs[part] + flipped[part].flip(-1)) / 2 for part in (0, 1))
        return PointOutputs(logits, vectors, outputs.hidden)

    def regions(self, outputs: PointOutputs) -> Regions:
        """The best 3 x 3 peaks. Each is the interaction box from p - v to p + v, with a score for one role."""
        _, roles, height, width = outputs.logits.shape
        heat = outputs.logits.sigmoid()
        peaks = heat * (heat == F.max_pool2d(heat, 3, stride=1, padding=1))
        scores, indices = top(peaks.flatten(1), self.max_regions)
        cells = indices % (height * width)
        points = (torch.stack([cells % width, cells // width], dim=-1) + 0.5) * self.stride
        vectors = take(outputs.vectors.flatten(2).transpose(1, 2), cells).clamp(min=0.5)
        is_role = (indices // (height * width))[..., None] == torch.arange(roles, device=indices.device)
        scores = (scores * (scores > self.score_thresh))[..., None] * is_role
        boxes = torch.cat([points - vectors, points + vectors], dim=-1).detach()
        return Regions(boxes, scores, outputs.hidden, self.stride * self.block)

    def losses(self, outputs: PointOutputs, truth: GroundTruth) -> dict[str, Tensor]:
        height, width = outputs.logits.shape[2:]
        people, objects, real = truth.boxed_pairs()
        points, vectors = interaction_points(people, objects)
        cells = (points // self.stride).long().clamp(max=points.new_tensor([width - 1, height - 1]).long())
        labels = (truth.roles >= 0.5) & real[..., None]
        heat = heat_maps(cells, labels, height, width, self.sigma / self.stride)
        # Cells on a person whose actions are unknown may hold a true point: they are no negatives.
        rows, columns = torch.meshgrid(*(torch.arange(n, device=heat.device) for n in (height, width)), indexing="ij")
        grid = torch.stack([columns, rows, columns + 1, rows + 1], dim=-1) * float(self.stride)
        unknown = truth.boxes * truth.unlabelled_people(self.person)[..., None]
        ignored = (inclusion(grid, unknown[:, :, None, None]) > 0.5).any(1, keepdim=True) & (heat < 1)
        found = take(outputs.vectors.flatten(2).transpose(1, 2), cells[..., 1] * width + cells[..., 0])
        errors = (found - vectors).abs().mean(-1) * real / VECTOR_LOSS_STRIDE
        losses = {
            "loss_point": point_loss(outputs.logits[~ignored], heat[~ignored]) / self.positives(labels.sum()),
            "loss_vector": self.vector_weight * errors.sum() / real.sum().clamp(min=1),
        }
        return {name: loss * self.loss_weight for name, loss in losses.items()}
