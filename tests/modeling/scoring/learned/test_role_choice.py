from math import log

import pytest
from pytest import approx
from torch import tensor

from tests.modeling.samples import BALL, PERSON, VOCABULARY, detected
from uniondet_d2.modeling.scoring.learned.role_choice import IMPOSSIBLE, RoleChoice, choice_loss

TWO_BALLS = detected([PERSON, BALL, BALL], [1, 1, 1], [0, 1, 1])


def choose(logits, competition_logits):
    """The log-odds (4, 2) of the person, the two balls and "no object", given the same `logits` for both roles."""
    choice = RoleChoice(VOCABULARY).requires_grad_(False)
    (competition,) = choice.parameters()
    competition.copy_(tensor(competition_logits))
    return choice(logits.view(1, 1, 4, 1).expand(1, 1, 4, 2), TWO_BALLS, tensor([[0]]))[0, 0]


@pytest.mark.parametrize(
    ("competition_logit", "expected"),
    [(30.0, [2 / 7, 3 / 7, 1 / 7]), (0.0, [2 / 5, 3 / 5.5, 1 / 4.5]), (-30.0, [2 / 3, 3 / 4, 1 / 2])],
    ids=["softmax", "halfway", "sigmoid"],
)
def test_role_choice_lies_between_softmax_and_sigmoid(competition_logit, expected):
    probabilities = choose(tensor([9.0, 2, 3, 1]).log(), [competition_logit] * 2).sigmoid()
    assert probabilities[:, 0].tolist() == approx([0, *expected], abs=2e-3)
    assert probabilities[3, 1] < 1e-9  # Holding needs an object.


def test_each_role_has_its_own_competition_in_which_impossible_choices_take_no_part():
    probabilities = choose(tensor([9.0, 2, 3, 1]).log(), [-30.0, 30.0]).sigmoid()
    assert probabilities[1:3].T.tolist() == [approx([2 / 3, 3 / 4], abs=2e-3), approx([2 / 6, 3 / 6], abs=2e-3)]


def test_huge_logits_stay_finite_and_possible():
    log_odds = choose(tensor([0.0, 1e4, -1e4, -1e4]), [30.0, 30.0])
    assert log_odds[1:, 0].tolist() == approx([12, -24, -24], abs=0.05)
    assert log_odds[0, 0] <= IMPOSSIBLE


def loss_of(probabilities, targets, action_label):
    """The loss of one person with one role."""
    log_odds = tensor(probabilities).logit().clamp(min=IMPOSSIBLE)
    return choice_loss(log_odds.view(1, 1, -1, 1), tensor(targets).view(1, 1, -1, 1), tensor([[[action_label]]])).item()


def test_the_loss_is_the_cross_entropy_of_each_choice():
    assert loss_of([0.8, 0.4, 0.1], [1.0, 0, 0], action_label=1.0) == approx(-log(0.8 * 0.6 * 0.9))


def test_an_action_that_does_not_hold_teaches_no_choice():
    assert loss_of([0.8, 0.4], [0.0, 0], action_label=0.0) == 0


def test_an_impossible_choice_costs_nothing_even_if_it_is_labelled():
    assert loss_of([0.0, 0.4], [1.0, 0], action_label=1.0) == approx(-log(0.6))


def test_a_soft_label_is_divided_by_its_action_and_weighted_by_it():
    # Given the action, the first target is 0.2 / 0.5. The second would be above 1, and is cut to 1.
    expected = -0.5 * (0.4 * log(0.8) + 0.6 * log(0.2) + log(0.4))
    assert loss_of([0.8, 0.4], [0.2, 0.7], action_label=0.5) == approx(expected)
