"""What the layout prior must and must not depend on, whatever its weights. tests/training fits it."""

import pytest
import torch
from torch import tensor
from torch.testing import assert_close

from tests.modeling.samples import BALL, PERSON, VOCABULARY, detected
from uniondet_d2.modeling import Detections
from uniondet_d2.modeling.scoring.learned.layout_prior import LayoutPrior

BOXES = [PERSON, BALL, [60, 10, 130, 120], [20, 30, 45, 50]]
SCORES = [0.9, 0.8, 0.7, 0.6]
CLASSES = [0, 1, 0, 1]
SCENE = detected(BOXES, SCORES, CLASSES)
PEOPLE = tensor([[0, 2]])


@pytest.fixture
def prior():
    torch.manual_seed(0)
    return LayoutPrior(VOCABULARY, width=32).requires_grad_(False)


def predict(prior, detections, people=PEOPLE):
    """The logits of the actions and of the choices."""
    layout = prior(detections, people)
    return layout.action_logits, prior.choice(layout.role_logits, detections, people)


@pytest.mark.parametrize(("scale", "shift"), [(1, [300, -70]), (7.5, [0, 0]), (0.25, [11, 40])])
def test_shifting_and_scaling_the_scene_changes_nothing(prior, scale, shift):
    moved = SCENE._replace(boxes=SCENE.boxes * scale + tensor(shift * 2))
    assert_close(predict(prior, moved), predict(prior, SCENE))


def test_the_order_of_the_detections_changes_only_the_order_of_the_choices(prior):
    order = [3, 2, 0, 1]
    shuffled = Detections(*(field[:, order] for field in SCENE))
    actions, choices = predict(prior, SCENE)
    assert_close(predict(prior, shuffled, tensor([[2, 1]])), (actions, choices[:, :, [*order, 4]]))


def test_padding_changes_nothing_whatever_its_box_and_class(prior):
    padded = detected([*BOXES, [0, 0, 0, 0], [0, 0, 200, 200], BALL], [*SCORES, 0, 0, 0], [*CLASSES, 0, 0, 1])
    actions, choices = predict(prior, padded)
    assert_close((actions, choices[:, :, [0, 1, 2, 3, -1]]), predict(prior, SCENE))
    assert choices[:, :, 4:-1].sigmoid().max() < 1e-9


def test_other_photos_and_other_scored_people_change_nothing(prior):
    other = detected(BOXES[::-1], SCORES, [1, 1, 0, 0])
    batch = Detections(*(torch.cat(fields) for fields in zip(other, SCENE, strict=True)))
    actions, choices = predict(prior, batch, tensor([[2, 3], [0, 2]]))
    assert_close((actions[1:, 1:], choices[1:, 1:]), predict(prior, SCENE, tensor([[2]])))


@pytest.mark.parametrize(
    "changed",
    [
        detected([PERSON, [90, 0, 100, 10], *BOXES[2:]], SCORES, CLASSES),
        detected(BOXES, [0.9, 0.1, 0.7, 0.6], CLASSES),
        detected(BOXES, SCORES, [0, 1, 0, 0]),
    ],
    ids=["box", "score", "class"],
)
def test_each_property_of_another_detection_reaches_the_actions(prior, changed):
    difference = prior(changed, PEOPLE).action_logits - prior(SCENE, PEOPLE).action_logits
    assert difference.abs().max() > 1e-3


def test_a_person_is_not_part_of_its_own_scene(prior):
    alone = detected([PERSON, BALL], [0.9, 0], [0, 1])
    fainter = detected([PERSON, BALL], [0.2, 0], [0, 1])
    assert_close(prior(alone, tensor([[0]])).action_logits, prior(fainter, tensor([[0]])).action_logits)


def test_dropout_follows_the_argument_and_not_the_mode(prior):
    plain = prior.eval()(SCENE, PEOPLE).action_logits
    assert not torch.equal(prior(SCENE, PEOPLE, dropout=0.5).action_logits, plain)
    assert torch.equal(prior.train()(SCENE, PEOPLE).action_logits, plain)


def test_dropout_drops_the_same_units_in_all_pairs_of_a_person(prior):
    twins = detected([PERSON, BALL, BALL], [1, 1, 1], [0, 1, 1])
    role_logits = prior(twins, tensor([[0]]), dropout=0.5).role_logits[0, 0]
    assert_close(role_logits[1], role_logits[2])


def test_the_rest_of_the_scene_reaches_a_pair_before_any_competition(prior):
    without_second_ball = detected(BOXES, [*SCORES[:3], 0], CLASSES)
    difference = prior(without_second_ball, PEOPLE).role_logits - prior(SCENE, PEOPLE).role_logits
    assert difference[0, 0, 1].abs().max() > 1e-3
