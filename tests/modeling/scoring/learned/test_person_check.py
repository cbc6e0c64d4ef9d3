from math import e, log

import pytest
from pytest import approx
from torch import tensor

from tests.modeling.samples import BALL, PERSON, detected, truth
from uniondet_d2.modeling.scoring.learned.person_check import PersonCheck

# A person, a duplicate with an IoU of 0.75, a distant person of a quarter of the area, a ball as large as the first
# person, and padding.
SCENE = detected([PERSON, [0, 0, 60, 100], [300, 0, 340, 50], PERSON, PERSON], [0.8, 0.5, 0.6, 0.9, 0], [0, 0, 0, 1, 0])


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ([1.0, 0, 0, 0], [log(4), 0, log(1.5)]),
        ([0.0, 1, 0, 0], [0, 8 * 0.75, 0]),
        ([0.0, 0, 1, 0], [0, log(0.75 / 0.8), log(0.25 / 0.8)]),
        ([0.0, 0, 0, 1], [2, 2, 2]),
    ],
    ids=["score", "duplicate", "area", "constant"],
)
def test_each_input_in_the_order_of_the_stored_weights(weights, expected):
    check = PersonCheck(person=0).requires_grad_(False)
    check.weigh.weight.copy_(tensor([weights]))
    check.weigh.bias.zero_()
    assert check(SCENE)[0, :3].tolist() == approx(expected, abs=1e-6)


@pytest.mark.parametrize("model_labelled", [False, True])
def test_only_people_on_a_person_whom_a_human_labelled_are_judged(model_labelled):
    labels = truth([PERSON, BALL], [0, 1], [])._replace(model_labelled=tensor([model_labelled]))
    loss = PersonCheck(person=0).loss(SCENE, labels.best_matches(SCENE, 0), labels)
    # The starting bias of -1 divides the detector's odds, 4 for the right box and 1 for its duplicate, by e.
    expected = log(1 + e / 4) + log(1 + 1 / e)
    assert loss.item() == approx(0 if model_labelled else expected)
