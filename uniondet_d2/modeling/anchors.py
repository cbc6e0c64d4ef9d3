"""detectron2's anchors, without the deprecation warning that its `meshgrid` call prints."""

import torch
from detectron2.modeling import ANCHOR_GENERATOR_REGISTRY
from detectron2.modeling.anchor_generator import DefaultAnchorGenerator
from torch import Tensor


@ANCHOR_GENERATOR_REGISTRY.register()
class GridAnchorGenerator(DefaultAnchorGenerator):
    """Takes the arguments of detectron2's `DefaultAnchorGenerator`, and gives the same anchors."""

    def _grid_anchors(self, grid_sizes: list[list[int]]) -> list[Tensor]:
        """The anchors (H * W * anchors per cell, 4) of each level, given its height and width in cells."""
        anchors = []
        for (height, width), stride, cell_anchors in zip(grid_sizes, self.strides, self.cell_anchors, strict=True):
            rows = (torch.arange(height, device=cell_anchors.device) + self.offset) * stride
            columns = (torch.arange(width, device=cell_anchors.device) + self.offset) * stride
            y, x = torch.meshgrid(rows, columns, indexing="ij")
            shifts = torch.stack([x, y, x, y], dim=-1).reshape(-1, 1, 4)
            anchors.append((shifts + cell_anchors).reshape(-1, 4))
        return anchors
