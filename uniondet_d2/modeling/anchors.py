"""detectron2's anchors, without the deprecation warning that its `meshgrid` call prints."""

import torch
from detectron2.modeling import ANCHOR_GENERATOR_REGISTRY
from detectron2.modeling.anchor_generator import DefaultAnchorGenerator
from torch import Tensor


@ANCHOR_GENERATOR_REGISTRY.register()
class GridAnchorGenerator(DefaultAnchorGenerator):
    def _grid_anchors(self, grid_sizes: list[list[int]]) -> list[Tensor]:
        anchors = []
        for size, stride, shapes in zip(grid_sizes, self.strides, self.cell_anchors, strict=True):
            steps = [(torch.arange(cells, device=shapes.device) + self.offset) * stride for cells in size]
            y, x = torch.meshgrid(*steps, indexing="ij")
            anchors.append((torch.stack([x, y, x, y], dim=-1).reshape(-1, 1, 4) + shapes).reshape(-1, 4))
        return anchors
