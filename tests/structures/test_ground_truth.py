import torch

from uniondet_d2 import Role, Vocabulary
from uniondet_d2.structures.ground_truth import GroundTruth
from uniondet_d2.structures.tensors import Detections

VOCABULARY = Vocabulary(("person", "horse", "dog"), ("ride", "hold"), (Role("ride"), Role("hold", optional=True)))
PERSON = VOCABULARY.person
HORSE = VOCABULARY.object_index("horse")
DOG = VOCABULARY.object_index("dog")
RIDER_BOX = [10.0, 0, 30, 40]
HORSE_BOX = [0.0, 20, 50, 60]
# The rider rides the horse, and probably holds something that has no box.
RIDING = GroundTruth.from_record(
    {
        "annotations": [{"bbox": RIDER_BOX, "category_id": PERSON}, {"bbox": HORSE_BOX, "category_id": HORSE}],
        "interactions": [
            {"person": 0, "object": 1, "action": 0, "role": 0},
            {"person": 0, "object": -1, "action": 1, "role": 1, "score": 0.75},
        ],
    },
    VOCABULARY,
)


def test_padding_is_neither_a_pair_nor_an_unlabelled_person():
    bystander = {"bbox": RIDER_BOX, "category_id": PERSON, "actions_labelled": False}
    unlabelled = GroundTruth.from_record({"annotations": [bystander], "interactions": []}, VOCABULARY)
    truth = GroundTruth.cat([RIDING, unlabelled])
    _, _, real = truth.boxed_pairs()
    assert real.tolist() == [[True, False, False], [False, False, False]]
    assert truth.unlabelled_people(PERSON).tolist() == [[False, False, False], [True, False, False]]


def test_people_match_only_people_and_a_duplicate_is_no_best_match():
    detections = Detections(
        boxes=torch.tensor([[RIDER_BOX, RIDER_BOX, RIDER_BOX, HORSE_BOX, HORSE_BOX]]),
        scores=torch.tensor([[0.9, 0.8, 0.7, 0.6, 0.0]]),
        classes=torch.tensor([[DOG, PERSON, PERSON, DOG, HORSE]]),
        features=torch.zeros(1, 5, 1),
    )
    assert RIDING.match(detections, PERSON).tolist() == [[-1, 0, 0, 1, -1]]
    assert RIDING.best_matches(detections, PERSON).tolist() == [[-1, 0, -1, 1, -1]]


def test_an_unmatched_object_does_not_get_the_labels_of_no_object():
    targets = RIDING.pair_targets(people=torch.tensor([[0]]), objects=torch.tensor([[1, -1]]))
    with_horse, with_unmatched, with_no_object = targets[0, 0].tolist()
    assert with_horse == [1, 0]
    assert with_unmatched == [0, 0]
    assert with_no_object == [0, 0.75]
