"""UnionDet's Eqs. 5 and 6 against cases worked by hand."""

from math import sqrt

import pytest
import torch
from pytest import approx
from torch import tensor

from tests.modeling.samples import BALL, PERSON, VOCABULARY, constant_instance_actions, regions
from uniondet_d2.modeling import (
    Detections,
    UnionScorer,
)
from uniondet_d2.modeling.scoring.union import hoi_score, union_instance_matching, union_support


def test_eq5():
    matching = union_instance_matching(tensor(PERSON), tensor(BALL), tensor([20.0, 0, 95, 100]))
    assert matching.item() == approx(0.75 / 2 + sqrt(0.75 * 0.5) / 2)


def test_eq5_and_iou_choose_different_regions():
    found = regions([[0.0, 0, 90, 100], [0, 0, 125, 100]], [[0.5, 0.0], [0.0, 0.5]])
    supports = (union_support(tensor([[PERSON, BALL]]), tensor([[0]]), found, eq5)[0, 0, 1] for eq5 in (True, False))
    assert [support.tolist() for support in supports] == [approx([0, 0.9 * 0.5]), approx([0.9 * 0.5, 0])]


def test_eq6():
    assert hoi_score(tensor(0.9 * 0.8), tensor(0.5 * 0.6), tensor(0.9 * 0.5)).item() == approx(1.02 * 1.45)


@pytest.mark.parametrize(
    ("found", "boost"),
    [(regions([[0.0, 0, 125, 100]], [[0.5, 0]]), 1.45), (regions([PERSON], [[0.0, 0]]), 1), (None, 1)],
)
def test_eq6_and_its_fallbacks_in_the_scorer(found, boost):
    branch = constant_instance_actions([0.8, 0.1], [0.6, 0.1])
    scorer = UnionScorer(vocabulary=VOCABULARY, instance_actions=branch, matching_score=True)
    detections = Detections(tensor([[PERSON, BALL]]), tensor([[0.9, 0.5]]), tensor([[0, 1]]), torch.zeros(1, 2, 1))
    scores = scorer(detections, tensor([[0]]), found)
    assert scores.actions[0, 0, 0].item() == approx(0.72)
    assert scores.roles[0, 0, 1:, 0].tolist() == approx([1.02 * boost, 0.72])
