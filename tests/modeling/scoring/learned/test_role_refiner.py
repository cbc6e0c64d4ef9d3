import pytest
import torch
from pytest import approx
from torch import tensor

from tests.modeling.samples import BALL, PERSON, VOCABULARY, detected
from uniondet_d2.modeling.scoring.learned.layout_prior import LayoutPrior
from uniondet_d2.modeling.scoring.learned.role_choice import choice_loss
from uniondet_d2.modeling.scoring.learned.role_refiner import REFINER_WIDTH, RoleRefiner

# The two balls are alike in everything that the prior sees.
SCENE = detected([PERSON, BALL, BALL], [1, 1, 1], [0, 1, 1])
PEOPLE = tensor([[0]])


@pytest.fixture
def prior():
    torch.manual_seed(0)
    return LayoutPrior(VOCABULARY, width=8).requires_grad_(False)


@pytest.fixture
def refiner(prior):
    return RoleRefiner(VOCABULARY, prior.width)


def test_a_new_refiner_chooses_as_the_prior_does(prior, refiner):
    layout = prior(SCENE, PEOPLE)
    refined = refiner(layout, SCENE, PEOPLE, torch.randn(1, 1, 3, REFINER_WIDTH), torch.randn(1, 1, REFINER_WIDTH))
    assert torch.equal(refined, prior.choice(layout.role_logits, SCENE, PEOPLE))


def test_the_corrections_add_up(prior, refiner):
    refiner.requires_grad_(False)
    refiner.trust.fill_(0.5)
    refiner.all_roles.bias.fill_(1)
    refiner.each_role.bias.copy_(tensor([1.0, -1]))
    refiner.no_object.bias.fill_(-2)
    refiner.each_no_object.bias.copy_(tensor([2.0, 0]))
    refiner.choice.forward = lambda logits, detections, people: logits  # This shows them before the competition.
    layout = prior(SCENE, PEOPLE)._replace(role_logits=torch.full((1, 1, 4, 2), 4.0))
    logits = refiner(layout, SCENE, PEOPLE, evidence=tensor([0.0, 0, 5]).view(1, 1, 3, 1))[0, 0]
    assert logits[1].tolist() == approx([2 + 1 + 0.3, 2 + 1 - 0.3])
    assert logits[2].tolist() == approx([2 + 1 + 0.3 + 5, 2 + 1 - 0.3 + 5])
    assert logits[3].tolist() == approx([2 - 2 + 0.6, 2 - 2])


def test_it_learns_from_features_what_the_prior_cannot_see(prior, refiner):
    # Two photos with the same boxes. In the first the second ball is kicked, and in the other no object is in sight.
    scenes = SCENE._make(torch.cat([field, field]) for field in SCENE)
    people = PEOPLE.repeat(2, 1)
    layout = prior(scenes, people)
    pair_features = torch.randn(2, 1, 3, REFINER_WIDTH)
    person_features = torch.randn(2, 1, REFINER_WIDTH)
    targets = torch.zeros(2, 1, 4, 2)
    targets[0, 0, 2, 0] = 1
    targets[1, 0, 3, 0] = 1
    optimizer = torch.optim.Adam(refiner.parameters(), lr=0.02)
    for _ in range(40):
        log_odds = refiner(layout, scenes, people, pair_features, person_features)
        optimizer.zero_grad()
        choice_loss(log_odds, targets, tensor([[[1.0, 0]]] * 2)).sum().backward()
        optimizer.step()
    torch.testing.assert_close(log_odds.sigmoid()[..., 0], targets[..., 0], atol=0.05, rtol=0)


def test_the_features_of_the_person_alone_speak_for_no_object(prior, refiner):
    torch.nn.init.ones_(refiner.no_object.weight)
    layout = prior(SCENE, PEOPLE)
    low = refiner(layout, SCENE, PEOPLE, person_features=torch.full((1, 1, REFINER_WIDTH), -10.0))
    high = refiner(layout, SCENE, PEOPLE, person_features=torch.full((1, 1, REFINER_WIDTH), 10.0))
    assert low[0, 0, -1, 0].sigmoid() < 0.5 < 0.99 < high[0, 0, -1, 0].sigmoid()
