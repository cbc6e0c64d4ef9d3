import torch
from detectron2.structures import Boxes, Instances

from uniondet_d2 import Interactions, Role, Vocabulary
from uniondet_d2.data import VCOCO_VOCABULARY
from uniondet_d2.labelling.annotations import LabelTranslator, detectable_vocabulary
from uniondet_d2.structures.typed_actions import typed_vocabulary

TYPED = typed_vocabulary(["ride: bike, unicycle", "play: guitar", "hold: any", "wave"])
# Two people, a faint bicycle, a faint cup and a sure dog.
INSTANCES = Instances(
    (99, 99),
    pred_boxes=Boxes(torch.tensor([[index, 0, 50, 50.0] for index in range(5)])),
    scores=torch.tensor([0.9, 0.9, 0.2, 0.2, 0.9]),
    pred_classes=torch.tensor([0, 0, 1, 41, 16]),
)


def translate(source, target, rows):
    """Each row is person 0's action, role, object's index, object's name and score."""
    actions, roles, objects, names, scores = zip(*rows, strict=True)
    found = Interactions(
        INSTANCES,
        source,
        torch.zeros(len(rows), dtype=torch.long),
        torch.tensor(objects),
        torch.tensor([*map(source.action_index, actions)]),
        torch.tensor([*map(source.role_index, actions, roles)]),
        torch.tensor(scores),
        torch.tensor([source.object_index(name) if name else -1 for name in names]),
    )
    annotations, interactions = LabelTranslator(source, target)(found)
    boxes = [(target.objects[box["category_id"]], box["actions_labelled"]) for box in annotations]
    return boxes, [
        (target.actions[row["action"]], row["role"] >= 0, row["object"], row["score"]) for row in interactions
    ]


def test_a_data_set_keeps_only_objects_that_can_have_a_box():
    assert detectable_vocabulary(TYPED).roles == (Role("ride", objects=("bicycle",)), Role("hold"))


def test_typed_rows_become_labels():
    rows = [
        ("play", None, -1, "guitar", 0.9),
        ("ride", None, 2, "bike", 0.8),
        ("ride", None, -1, "unicycle", 0.3),
        ("hold", None, 3, "cup", 0.001),
    ]
    boxes, labels = translate(TYPED, detectable_vocabulary(TYPED), rows)
    assert boxes == [("person", True), ("person", False), ("bicycle", True), ("dog", True)]
    assert labels == [
        ("play", False, -1, 0.9),
        ("ride", False, -1, 0.8),
        ("ride", True, 2, 0.8),
        ("hold", False, -1, 0.001),
    ]


def test_an_object_out_of_sight_stays_a_role():
    rows = [("look", "agent", -1, None, 0.9), ("look", "obj", -1, None, 0.7)]
    assert translate(VCOCO_VOCABULARY, VCOCO_VOCABULARY, rows)[1] == [("look", False, -1, 0.9), ("look", True, -1, 0.7)]


def test_a_data_sets_own_classes_are_found_by_their_meaning():
    target = Vocabulary(("Bike", "person"), TYPED.actions[::-1], (Role("ride", objects=("Bike",)),))
    boxes, labels = translate(TYPED, target, [("ride", None, 2, "bike", 0.8), ("hold", None, 4, "dog", 0.6)])
    assert boxes == [("person", True), ("person", False), ("Bike", True)]
    assert labels == [("ride", False, -1, 0.8), ("ride", True, 2, 0.8), ("hold", False, -1, 0.6)]
