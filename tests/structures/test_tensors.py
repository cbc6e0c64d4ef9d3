import pytest
import torch

from uniondet_d2.structures.tensors import pool_boxes


def test_pooling_weighs_cells_by_their_covered_area():
    features = torch.tensor([[[[1.0, 2.0], [3.0, 4.0]]]])
    pooled = pool_boxes(features, 10, torch.tensor([[[5.0, 0, 20, 10], [0, 0, 20, 20], [0, 0, 0, 0]]]))
    assert pooled.flatten().tolist() == pytest.approx([(0.5 * 1 + 2) / 1.5, 2.5, 0])
