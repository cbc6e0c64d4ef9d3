"""The instance actions' loss against cases worked by hand."""

from math import log

import torch
from pytest import approx
from torch import tensor

from tests.modeling.samples import BALL, PERSON, constant_instance_actions, truth
from uniondet_d2.modeling import (
    Detections,
)


def test_instance_actions_count_only_on_labelled_true_boxes():
    boxes = [PERSON, BALL, [300.0, 0, 400, 100], [600.0, 0, 700, 100]]
    samples = Detections(tensor([boxes]), torch.ones(1, 4), tensor([[0, 1, 0, 0]]), torch.zeros(1, 4, 1))
    labels = truth(boxes[:3], [0, 1, 0], [(0, 1, 0)], unlabelled=[2])
    loss = constant_instance_actions([0.8, 0.5], [0.6, 0.5]).loss(samples, labels)
    person, ball = -log(0.8 * 0.5 * 0.4 * 0.5), -log(0.2 * 0.5 * 0.6 * 0.5)
    assert loss.item() == approx((person + ball) / 3)
