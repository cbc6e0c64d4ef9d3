from math import e, log

import pytest
import torch
from pytest import approx
from torch import tensor

from tests.modeling.samples import BALL, FEATURE_SIZE, PERSON, VOCABULARY, detected, regions, truth
from uniondet_d2.modeling import LearnedScorer
from uniondet_d2.modeling.scoring.learned.scorer import labelled_people, soft_label_loss
from uniondet_d2.modeling.scoring.learned.union_evidence import UnionEvidence

SCENE = detected([PERSON, BALL], [0.8, 0.7], [0, 1])
PEOPLE = tensor([[0]])
# The union box of the person and the ball, with a score of 0.5 for kicking.
KICK = regions([[0.0, 0, 100, 100]], [[0.5, 0]])


@pytest.fixture
def scorer():
    """A new scorer, whose prior gives odds of 3 for kicking, and of 1 for everything else."""
    torch.manual_seed(0)
    union = UnionEvidence(VOCABULARY, channels=1, matching_score=True)
    scorer = LearnedScorer(vocabulary=VOCABULARY, feature_size=FEATURE_SIZE, union=union, temperature=2.0)
    with torch.no_grad():
        for weight in scorer.prior.parameters():
            weight.zero_()
        scorer.prior.actions.bias[0] = log(3)
        (competition,) = scorer.refiner.choice.parameters()
        competition.fill_(30)
    return scorer


def test_the_score_is_the_product_of_its_three_factors(scorer):
    scores = scorer(SCENE, PEOPLE, None)
    person = 4 / (4 + e)
    assert scores.actions[0, 0].tolist() == approx([person * 3 / 4, person / 2])
    # For kicking, the ball competes with "no object" and "not detected". Holding has no "no object".
    assert scores.roles[0, 0, 1].tolist() == approx([person * 3 / 4 / 3, person / 2 / 2])


def test_a_matching_region_raises_the_object_and_its_action(scorer):
    actions, choices = scorer.logits(SCENE, PEOPLE, KICK)
    # The support of 0.5 has a weight of 2, so the ball's odds become nearly e.
    ball = e / (e + 2)
    assert choices[0, 0, 1].sigmoid().tolist() == approx([ball, 1 / 2], abs=1e-3)
    assert actions[0, 0].tolist() == approx([log(3) + 2 * ball * 0.5, 0], abs=1e-3)


def test_the_losses_of_a_kick(scorer):
    losses = scorer.losses(SCENE, None, truth([BALL, PERSON], [1, 0], [(1, 0, 0)]))
    expected = {"loss_action": -log(3 / 4 * 1 / 2), "loss_choice": -log(1 / 3 * 2 / 3), "loss_person": log(1 + e / 4)}
    assert {name: loss.item() for name, loss in losses.items()} == approx(expected, abs=1e-4)


def test_the_actions_of_a_model_labelled_photo_are_softened(scorer):
    labels = truth([PERSON], [0], [])._replace(actions=tensor([[[0.5, 0.5], [0, 0]]]), model_labelled=tensor([True]))
    kick = 3**0.5 / (1 + 3**0.5)
    expected = 2 * (-log(kick * (1 - kick)) / 2 + log(2))
    assert scorer.losses(SCENE, None, labels)["loss_action"].item() == approx(expected)


def test_a_batch_without_people_still_reaches_every_trained_weight(scorer):
    sum(scorer.losses(SCENE, KICK, truth([], [], [])).values()).backward()
    gradients = [weight.grad for weight in scorer.parameters() if weight.requires_grad]
    assert all(gradient is not None and not gradient.any() for gradient in gradients)


def test_the_first_people_set_the_mean_features_and_later_ones_move_it(scorer):
    labels = truth([PERSON], [0], [])
    scorer.losses(SCENE, None, labels)
    scorer.losses(SCENE, None, truth([], [], []))
    assert scorer.mean_person.tolist() == [1] * FEATURE_SIZE
    scorer.losses(SCENE._replace(features=SCENE.features * 11), None, labels)
    assert scorer.mean_person.tolist() == approx([1 + 0.02 * 10] * FEATURE_SIZE)


def test_only_detections_of_labelled_people_are_trained_on():
    labels = truth([PERSON, BALL, PERSON, PERSON], [0, 1, 0, 0], [], unlabelled=[2])
    people, real = labelled_people(labels, tensor([[1, 3, -1, 2, 0]]), person=0)
    assert sorted(people[0].tolist()) == [1, 4]
    assert real.tolist() == [[1, 1]]


def test_soft_labels_are_matched_at_any_temperature():
    logits = tensor([0.001, 0.7]).logit().requires_grad_()
    soft_label_loss(logits, tensor([0.001, 0.7]), tensor(3.0)).sum().backward()
    assert logits.grad.abs().max() < 1e-6
    assert soft_label_loss(tensor(0.0), tensor(1.0), tensor(1.0)).item() == approx(log(2))
