import pytest

from tests.modeling.samples import VOCABULARY
from uniondet_d2.errors import UserError
from uniondet_d2.training.layout_rows import LayoutRows

# Its centre is (120, 245), and the square root of its area is 60.
PERSON = {"bbox": [100, 200, 140, 290], "category_id": 0}


def ball(distance):
    """A ball whose centre is `distance` person units to the right of the person's."""
    x = 120 + 60 * distance
    return {"bbox": [x - 15, 230, x + 15, 260], "category_id": 1}


def label(person, target, role):
    return {"person": person, "object": target, "action": role, "role": role}


def test_a_row_starts_with_its_person_in_person_units_and_ends_with_padding():
    record = {"annotations": [ball(1), PERSON], "interactions": [label(1, 0, role=1), label(1, -1, role=0)]}
    rows = LayoutRows.from_records([record], VOCABULARY)
    assert rows.boxes[0, 0].tolist() == pytest.approx([-1 / 3, -0.75, 1 / 3, 0.75])
    assert rows.boxes[0, 1].tolist() == [0.75, -0.25, 1.25, 0.25]
    assert rows.boxes[0, 2:, :2].tolist() == rows.boxes[0, 2:, 2:].tolist()
    assert rows.classes[0, :2].tolist() == [0, 1]
    assert rows.actions.tolist() == [[1, 1]]
    assert rows.roles[0].nonzero().tolist() == [[1, 1], [6, 0]]  # It holds the ball, and kicks no visible object.


def test_a_crowded_row_keeps_the_used_object_and_then_the_nearest():
    balls = [ball(distance) for distance in (5, 2, 30, -1, 4, -3, 6)]
    rows = LayoutRows.from_records([{"annotations": [*balls, PERSON], "interactions": [label(7, 2, 0)]}], VOCABULARY)
    assert rows.boxes[0, :, ::2].mean(1).tolist() == [0, 30, -1, 2, -3, 4]
    assert rows.roles[0].nonzero().tolist() == [[1, 0]]


def test_each_person_has_only_its_own_labels():
    other = {"bbox": [300, 200, 340, 290], "category_id": 0}
    record = {"annotations": [PERSON, other, ball(1)], "interactions": [label(1, 2, role=0)]}
    rows = LayoutRows.from_records([record], VOCABULARY)
    assert rows.actions.tolist() == [[0, 0], [1, 0]]
    assert rows.roles.nonzero().tolist() == [[1, 1, 0]]


def test_unlabelled_and_empty_people_give_no_row():
    annotations = [PERSON | {"actions_labelled": False}, PERSON | {"bbox": [5, 5, 5, 9]}, ball(1)]
    with pytest.raises(UserError, match="no labelled people"):
        LayoutRows.from_records([{"annotations": annotations, "interactions": []}], VOCABULARY)
