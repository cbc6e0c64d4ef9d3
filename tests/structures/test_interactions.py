import pytest
import torch
from detectron2.structures import Boxes, Instances

from uniondet_d2 import Interactions, Role, Vocabulary


@pytest.fixture
def found():
    vocabulary = Vocabulary(("person", "horse"), ("ride", "smile"), (Role("ride", "instr", optional=True),))
    boxes = Boxes(torch.tensor([[10.0, 0, 30, 40], [0, 20, 50, 60]]))
    instances = Instances((60, 50), pred_boxes=boxes, pred_classes=torch.tensor([0, 1]))
    return Interactions(
        instances,
        vocabulary,
        person_indices=torch.tensor([0, 0, 0]),
        object_indices=torch.tensor([1, -1, -1]),
        actions=torch.tensor([0, 1, 0]),
        roles=torch.tensor([0, -1, 0]),
        scores=torch.tensor([0.75, 0.5, 0.25]),
    )


def test_records(found):
    person = {"person_box": [10, 0, 30, 40]}
    assert found.to_records() == [
        {"action": "ride", "role": "instr", "object": "horse", "score": 0.75, **person, "object_box": [0, 20, 50, 60]},
        {"action": "smile", "role": "agent", "score": 0.5, **person, "object_box": None},
        {"action": "ride", "role": "instr", "score": 0.25, **person, "object_box": None},
    ]


def test_boxes(found):
    assert found.union_boxes.tensor.tolist() == [[0, 0, 50, 60], [10, 0, 30, 40], [10, 0, 30, 40]]
    assert found.object_boxes.tensor[1].tolist() == [0, 0, 0, 0]
    assert found.object_classes.tolist() == [1, -1, -1]


def test_indexing(found):
    assert found[found.scores > 0.4].actions.tolist() == [0, 1]
    assert found[-1].scores.tolist() == [0.25]
    assert found[:0].to_records() == []
    assert len(list(found)) == 3


def test_repr_shows_at_most_five_rows(found):
    assert repr(found[:0]) == "Interactions(0 rows)"
    assert repr(found[torch.tensor([1] * 6)]) == f"Interactions(6 rows: {'smile - 0.50, ' * 5}...)"
