"""UnionDet's Eq. 1 against cases worked by hand."""

from pytest import approx
from torch import tensor

from tests.modeling.samples import BALL, PERSON
from uniondet_d2.modeling import (
    IoUMatcher,
    UnionMatcher,
)


def test_eq1_needs_the_object_inside_the_anchor():
    anchors = tensor([[0.0, 0, 100, 100], [0, 0, 90, 100], [0, 0, 96, 100], [0, 0, 95, 100], [0, 0, 200, 100]])
    pair = tensor([[PERSON]]), tensor([[BALL]])
    ours = UnionMatcher(union_iou=0.5, person_inclusion=0.5, object_inclusion=0.5)(anchors, *pair)
    # Second: IoU 0.9 but none of the ball. Fourth and fifth: exactly at a threshold, which is strict.
    assert ours.flatten().tolist() == approx([1, 0, 0.96, 0, 0])
    assert IoUMatcher(union_iou=0.5)(anchors, *pair).flatten().tolist() == approx([1, 0.9, 0.96, 0.95, 0])


def test_eq1_needs_the_person_inside_the_anchor():
    matcher = UnionMatcher(union_iou=0.5, person_inclusion=0.5, object_inclusion=0.5)
    assert matcher(tensor([[0.0, 0, 90, 100]]), tensor([[BALL]]), tensor([[PERSON]])).item() == 0
