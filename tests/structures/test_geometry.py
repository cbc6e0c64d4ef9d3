import numpy as np
import pytest
import torch
import torchvision
from detectron2.data import transforms as T

from uniondet_d2.structures.box_pairs import enclosing, inclusion, iou
from uniondet_d2.structures.input_size import InputSize, resize_image
from uniondet_d2.structures.tensors import pool_boxes


def test_hand_worked_pair():
    first, second = torch.tensor([0.0, 0, 4, 4]), torch.tensor([2.0, 2, 6, 8])
    assert iou(first, second) == pytest.approx(4 / 36)
    assert inclusion(first, second) == 0.25
    assert enclosing(first, second).tolist() == [0, 0, 6, 8]


def test_iou_agrees_with_torchvision():
    boxes = torch.rand(40, 2, 2, generator=torch.Generator().manual_seed(0)).cumsum(1).flatten(1)
    torch.testing.assert_close(iou(boxes[:, None], boxes), torchvision.ops.box_iou(boxes, boxes))


def test_pooling_weighs_cells_by_their_covered_area():
    features = torch.tensor([[[[1.0, 2.0], [3.0, 4.0]]]])
    pooled = pool_boxes(features, 10, torch.tensor([[[5.0, 0, 20, 10], [0, 0, 20, 20], [0, 0, 0, 0]]]))
    assert pooled.flatten().tolist() == pytest.approx([(0.5 * 1 + 2) / 1.5, 2.5, 0])


def test_resizing_agrees_with_detectron2():
    rng = np.random.default_rng(0)
    for height, width in rng.integers(20, 300, (20, 2)).tolist():
        photo = rng.integers(0, 256, (height, width, 3), dtype=np.uint8)
        stock = T.ResizeShortestEdge(96, 160).get_transform(photo).apply_image(photo)
        ours = resize_image(torch.from_numpy(photo).permute(2, 0, 1), InputSize(96, 160)(height, width))
        assert np.abs(ours.permute(1, 2, 0).numpy().astype(int) - stock).max() <= 2


def test_sizes_fall_into_few_buckets_in_python_and_in_tensors():
    size, sides = InputSize(512, 896, 64), np.random.default_rng(0).integers(1, 9000, (500, 2)).tolist()
    assert size(480, 640) == (512, 704)
    assert size(1, 5000) == (64, 896)
    assert len({size(*pair) for pair in sides}) <= 27
    assert all(size(*pair) == tuple(size.of_tensor(torch.tensor(pair)).tolist()) for pair in sides)
