import pytest
import torch
import torchvision

from uniondet_d2.structures.box_pairs import enclosing, inclusion, iou


def test_hand_worked_pair():
    first = torch.tensor([0.0, 0, 4, 4])
    second = torch.tensor([2.0, 2, 6, 8])
    assert iou(first, second) == pytest.approx(4 / 36)
    assert inclusion(first, second) == 0.25
    assert enclosing(first, second).tolist() == [0, 0, 6, 8]


def test_iou_agrees_with_torchvision():
    corners_and_sizes = torch.rand(40, 2, 2, generator=torch.Generator().manual_seed(0))
    boxes = corners_and_sizes.cumsum(1).flatten(1)
    torch.testing.assert_close(iou(boxes[:, None], boxes), torchvision.ops.box_iou(boxes, boxes))
