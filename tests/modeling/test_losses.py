"""The losses of both papers against cases worked by hand."""

from math import log

import pytest
import torch
from pytest import approx
from torch import tensor

from tests.modeling.samples import NEGATIVE, POSITIVE
from uniondet_d2.modeling.losses import point_loss, target_object_loss, union_action_loss, union_box_loss


@pytest.mark.parametrize(("foreground_focal", "expected"), [(False, POSITIVE + NEGATIVE), (True, POSITIVE)])
def test_eq2_and_eq4_action_terms(foreground_focal, expected):
    labels, foreground = tensor([[1.0, 0], [0, 0]]), tensor([True, False])
    losses = union_action_loss(
        torch.zeros(2, 2), labels, foreground, foreground_focal=foreground_focal, alpha=0.25, gamma=2
    )
    assert losses.tolist() == approx([expected, 2 * NEGATIVE])


def test_eq2_box_term():
    assert union_box_loss(tensor([[0.05, 1, 0, 0]]), torch.zeros(1, 4), 0.1).item() == approx(0.0125 + 0.95)


def test_eq3_target_term():
    assert target_object_loss(tensor([[log(3), log(4)]]), tensor([0])).item() == approx(-log(0.75) - log(0.2))


def test_point_loss():
    loss = point_loss(tensor([0.8, 0.4]).logit(), tensor([1.0, 0.5]))
    assert loss.item() == approx(-(0.2**2) * log(0.8) - 0.5**4 * 0.4**2 * log(0.6))
