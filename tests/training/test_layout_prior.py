import os
import random

import pytest
import torch
from torch import tensor

from tests.modeling.samples import detected
from uniondet_d2 import Role, Vocabulary
from uniondet_d2.modeling.scoring.learned.layout_prior import LayoutPrior
from uniondet_d2.training.layout_prior import fit_layout_prior, unseen_layouts

# Any class may fill any role, so the vocabulary gives no answer away.
ACTIONS = ("kick", "head", "fly")
VOCABULARY = Vocabulary(("person", "ball", "kite"), ACTIONS, tuple(Role(action) for action in ACTIONS))
KICK, HEAD, FLY = range(3)
PERSON, BALL, KITE = range(3)

# Kicking and heading differ only in the ball's place, and heading and flying only in the object's class.
PERSON_BOX = [0, 0, 100, 200]
AT_FEET = [80, 160, 130, 210]
OVERHEAD = [25, -55, 75, -5]
FAR_AWAY = [500, 160, 550, 210]
# A second person, in whose box the ball at the first one's feet lies, and one on the other side.
AROUND_THE_BALL = [60, 20, 160, 220]
ASIDE = [-60, 20, 40, 220]


def drawn_records(count):
    """Photos of any scale in which the first person does one action, or none. Nobody else is labelled."""
    generator = random.Random(0)
    cases = [
        (KICK, [(AT_FEET, BALL)]),
        (KICK, [(AT_FEET, BALL), (ASIDE, PERSON)]),
        (HEAD, [(OVERHEAD, BALL)]),
        (FLY, [(OVERHEAD, KITE)]),
        (None, [(FAR_AWAY, BALL)]),
        (None, [(AT_FEET, BALL), (AROUND_THE_BALL, PERSON)]),
    ]
    records = []
    for number in range(count):
        action, others = cases[number % len(cases)]
        scale = generator.uniform(0.5, 2)
        annotations = []
        for box, category in [(PERSON_BOX, PERSON), *others]:
            edges = [(edge + generator.uniform(-5, 5)) * scale for edge in box]
            annotations.append({"bbox": edges, "category_id": category, "actions_labelled": box is PERSON_BOX})
        interactions = [] if action is None else [{"person": 0, "object": 1, "action": action, "role": action}]
        records.append({"annotations": annotations, "interactions": interactions})
    return records


def new_prior(steps, seed=0):
    torch.manual_seed(seed)
    prior = LayoutPrior(VOCABULARY, width=64)
    if steps:
        fit_layout_prior(prior, drawn_records(60), VOCABULARY, steps)
    return prior


@pytest.fixture(scope="module")
def fitted():
    return new_prior(steps=400)


def predict(prior, *others):
    """The probabilities of the person's actions (A,), and of each of the `others` given each action (others, A)."""
    boxes, classes = zip((PERSON_BOX, PERSON), *others, strict=True)
    detections = detected(boxes, [0.99] * len(boxes), classes)
    people = tensor([[0]])
    layout = prior(detections, people)
    choices = prior.choice(layout.role_logits, detections, people)
    return layout.action_logits[0, 0].sigmoid(), choices[0, 0, 1:-1].sigmoid()


@pytest.mark.parametrize(
    ("action", "box", "category"), [(KICK, AT_FEET, BALL), (HEAD, OVERHEAD, BALL), (FLY, OVERHEAD, KITE)], ids=ACTIONS
)
def test_fitting_learns_the_action_and_its_object_from_place_and_class(fitted, action, box, category):
    def is_right(prior):
        actions, choices = predict(prior, (FAR_AWAY, BALL), (box, category))
        action_is_right = (actions - torch.eye(3)[action]).abs().max() < 0.3
        object_is_right = choices[1, action] > 0.8 and choices[0, action] < 0.1
        return bool(action_is_right), bool(object_is_right)

    assert is_right(fitted) == (True, True)
    assert is_right(new_prior(steps=0)) == (False, False)


def test_a_distant_object_gives_no_action(fitted):
    actions, _ = predict(fitted, (FAR_AWAY, BALL))
    assert actions.max() < 0.2


def test_a_ball_within_another_person_is_left_to_that_person(fitted):
    free, _ = predict(fitted, (AT_FEET, BALL), (ASIDE, PERSON))
    taken, _ = predict(fitted, (AT_FEET, BALL), (AROUND_THE_BALL, PERSON))
    assert free[KICK] > 0.7
    assert taken[KICK] < 0.3


def test_the_mirror_image_is_learnt_too(fitted):
    actions, _ = predict(fitted, ([-30, 160, 20, 210], BALL))
    assert actions[KICK] > 0.7


def test_fitting_trains_every_weight_of_a_frozen_prior_and_freezes_it_again():
    prior = new_prior(steps=0).requires_grad_(False)
    with torch.no_grad():
        fit_layout_prior(prior, drawn_records(6), VOCABULARY, steps=2)
    for weight, initial in zip(prior.parameters(), new_prior(steps=0).parameters(), strict=True):
        assert not torch.equal(weight, initial)
        assert not weight.requires_grad and weight.grad is None


def test_a_seed_decides_the_fit():
    torch.testing.assert_close(new_prior(steps=3).state_dict(), new_prior(steps=3).state_dict(), rtol=0, atol=0)


def photos(names):
    return [{"file_name": os.fspath(name)} for name in names]


@pytest.mark.parametrize(
    ("trained", "tested", "expected"),
    [
        ("", "", "abcde"),
        ("a", "e", "bcd"),
        ("ab", "", "cde"),
        ("ab", "e", "abcd"),  # Just half of the allowed layouts would remain, so those of the training photos stay.
        ("abcde", "de", "abc"),
        ("", "abcde", ""),
        ("x", "y", "abcde"),
    ],
)
def test_test_photos_are_always_left_out_and_training_photos_while_most_remain(trained, tested, expected):
    assert unseen_layouts(photos("abcde"), photos(trained), photos(tested)) == photos(expected)


@pytest.mark.parametrize("alias", ["photos/a.jpg", "./photos/../photos/a.jpg", "linked_folder/a.jpg", "link.jpg"])
@pytest.mark.parametrize("exists", [True, False])
def test_another_path_to_the_same_photo_is_caught(alias, exists, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photo = tmp_path / "photos/a.jpg"
    photo.parent.mkdir()
    if exists:
        photo.touch()
    (tmp_path / "linked_folder").symlink_to(photo.parent)
    (tmp_path / "link.jpg").symlink_to(photo)
    others = photos(["elsewhere/a.jpg", "photos/b.jpg"])
    assert unseen_layouts(photos([photo]) + others, [], photos([alias])) == others
    assert unseen_layouts(photos([alias]) + others, [], photos([photo])) == others
    assert unseen_layouts(photos([photo]) + others, photos([alias]), []) == others
