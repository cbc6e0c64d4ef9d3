"""The interaction points against cases worked by hand."""

from math import exp

import pytest
import torch
from detectron2.layers import ShapeSpec
from detectron2.modeling import build_model
from pytest import approx
from torch import tensor

from tests.modeling.samples import BALL, PERSON, VOCABULARY, truth
from tests.toy import tiny_config
from uniondet_d2 import UserError
from uniondet_d2.modeling import InteractionPointHead
from uniondet_d2.modeling.heads.points import PointOutputs, heat_maps, interaction_points


def test_interaction_point_and_vector():
    point, vector = interaction_points(tensor(PERSON), tensor(BALL))
    assert (point.tolist(), vector.tolist()) == ([67.5, 72.5], [27.5, 22.5])


def test_heat_maps_take_the_larger_gaussian():
    maps = heat_maps(tensor([[[0, 0], [3, 0]]]), tensor([[[True, False], [True, False]]]), 2, 4, 1.0)
    assert maps[0, 0, 0].tolist() == approx([1, exp(-0.5), exp(-0.5), 1])
    assert maps[0, 0, 1, 1].item() == approx(exp(-1))
    assert not maps[0, 1].any()


def test_point_head_decodes_peaks_and_weighs_vectors():
    head = InteractionPointHead(vocabulary=VOCABULARY, input_shape={"p5": ShapeSpec(channels=4, stride=32)}, stride=8)
    logits, vectors = torch.full((1, 2, 16, 16), -9.0), tensor([20.0, 10]).view(1, 2, 1, 1).expand(1, 2, 16, 16)
    logits[0, 1, 9, 8], logits[0, 1, 9, 7] = 0, -1
    outputs = PointOutputs(logits, vectors, None)
    found = head.regions(outputs)
    assert found.boxes[0, 0].tolist() == [48, 66, 88, 86]
    assert found.scores[0, :2].tolist() == [[0, 0.5], [0, 0]]
    loss = head.losses(outputs, truth([PERSON, BALL], [0, 1], [(0, 1, 1)]))["loss_vector"]
    assert loss.item() == approx(0.1 * (7.5 + 12.5) / 2 / 4)
    mirrored = PointOutputs(logits.flip(-1) + 2, vectors, None)
    assert head.merge_flipped(outputs, mirrored).logits[0, 1, 9, 8] == 1


def test_cells_on_an_unlabelled_person_are_no_negatives_but_a_point_there_counts():
    head = InteractionPointHead(vocabulary=VOCABULARY, input_shape={"p5": ShapeSpec(channels=4, stride=32)}, stride=8)
    logits = torch.zeros(1, 2, 16, 16, requires_grad=True)
    # The pair's point, (67.5, 72.5), is in column 8 and row 9. The third box covers columns 8 to 11 and rows 8 to 11.
    labels = truth([PERSON, BALL, [64.0, 64, 96, 96]], [0, 1, 0], [(0, 1, 1)], unlabelled=[2])
    head.losses(PointOutputs(logits, torch.zeros(1, 2, 16, 16), None), labels)["loss_point"].backward()
    expected = -torch.ones(2, 16, 16)
    expected[:, 8:12, 8:12] = 0
    expected[1, 9, 8] = 1
    assert torch.equal(-logits.grad[0].sign(), expected)


@pytest.mark.parametrize("stride", [0, 12, 64])
def test_a_stride_that_does_not_divide_the_levels_is_refused(stride):
    with pytest.raises(UserError, match="must divide 16"):
        build_model(tiny_config("V-COCO/points_R_50_FPN", MODEL__UNIONDET__POINTS__STRIDE=stride))
