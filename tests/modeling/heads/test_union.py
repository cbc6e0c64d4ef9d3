"""The Union Branch against cases worked by hand."""

from math import exp, log

import pytest
import torch
from detectron2.layers import ShapeSpec
from pytest import approx
from torch import tensor

from tests.modeling.samples import BALL, NEGATIVE, PERSON, POSITIVE, VOCABULARY, truth
from tests.toy import tiny_config
from uniondet_d2.modeling import (
    UnionHead,
)
from uniondet_d2.modeling.heads.union import UnionOutputs


def union_head(**overrides):
    pyramid = {"p4": ShapeSpec(channels=4, stride=16), "p5": ShapeSpec(channels=4, stride=32)}
    return UnionHead(tiny_config(**overrides), VOCABULARY, pyramid)


def flat_outputs(anchors, logits=None):
    logits = torch.zeros(1, len(anchors), 2) if logits is None else tensor([logits])
    return UnionOutputs(tensor(anchors), logits, torch.zeros(1, len(anchors), 4), torch.zeros(1, 1, 32), None)


@pytest.mark.parametrize("classify", [True, False])
def test_eq4_whole(classify):
    head = union_head(MODEL__UNIONDET__UNION__TARGET_OBJECT_LOSS=classify)
    torch.nn.init.zeros_(head.target.bias)
    # Foreground; background; around a person whose actions are unknown.
    outputs = flat_outputs([[0.0, 0, 100, 100], [200, 0, 300, 100], [400, 0, 500, 100]])
    # Both pairs match the first anchor. The ball's union has the larger IoU, so only its label counts.
    boxes = [PERSON, BALL, [420.0, 0, 460, 100], [70.0, 50, 85, 60]]
    losses = head.losses(outputs, truth(boxes, [0, 1, 0, 1], [(0, 3, 0), (0, 3, 1), (0, 1, 0)], unlabelled=[2]))
    normalizer = 0.9 * 100 + 0.1 * 1
    expected = {"loss_union_action": POSITIVE + 2 * NEGATIVE, "loss_union_box": 0}
    expected |= {"loss_union_target": 2 * log(2)} if classify else {}
    assert {name: loss.item() * normalizer for name, loss in losses.items()} == approx(expected, abs=1e-5)


def test_union_nms_ignores_the_action():
    outputs = flat_outputs([[0.0, 0, 100, 100], [0, 0, 100, 90], [200, 0, 300, 100]], [[2.0, 0], [-9, 1], [-9, -9]])
    found = union_head().regions(outputs)
    assert found.boxes[0, 0].tolist() == [0, 0, 100, 100]
    assert found.scores[0].tolist() == [approx([1 / (1 + exp(-2)), 0.5]), [0, 0], [0, 0]]
