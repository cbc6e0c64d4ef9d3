import numpy as np
import pytest
import torch

from uniondet_d2.sports.body.votes import count_votes


def test_votes_go_to_the_denser_position_but_wrists_keep_apart():
    positions = torch.full((17, 30, 2), 50.0)
    weights = torch.full((17, 31), 1e-9)
    positions[:, :3] = torch.tensor([[1.0, 1.0], [8.0, 2.0], [8.0, 2.0]])
    weights[:, :4] = torch.tensor([0.2, 0.3, 0.25, 0.25])
    weights[10, :4] = torch.tensor([0.0, 0.1, 0.45, 0.45])
    points, scores = count_votes(weights.log(), positions)
    nose_and_wrists = torch.column_stack([points, scores])[[0, 9, 10]].numpy()
    assert nose_and_wrists == pytest.approx(np.array([[8, 2, 0.5], [1, 1, 0.3], [8, 2, 0.9]]), abs=1e-4)
