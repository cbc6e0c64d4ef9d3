"""The rates here are written out, and not imported, so that a changed constant fails a test."""

import pytest
import torch
from pytest import approx
from torch import tensor

from uniondet_d2.structures.box_pairs import area, centers, iou
from uniondet_d2.training.layout_noise import NoisyLayoutSampler, assign_roles, imitate_detector, mirror_and_stretch
from uniondet_d2.training.layout_rows import LayoutRows

DRAWS = 40_000
OBJECT_COUNT = 10
PERSON = [-0.25, -1, 0.25, 1]
LARGE = [1.0, 0, 2, 0.5]  # Its smallness is 0.
SMALL = [-2.0, 0, -1.92, 0.08]  # Its smallness is 1 - 2.5 * 0.08 = 0.8.
PADDING = [0.0, 0, 0, 0]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def mean(values):
    return values.float().mean().item()


@pytest.fixture
def found():
    """Detections of one row. Columns 4 and 5 are the duplicates of columns 1 and 2."""
    boxes = tensor([PERSON, LARGE, SMALL, PADDING])
    return imitate_detector(boxes.repeat(DRAWS, 1, 1), tensor([0, 1, 2, 0]).repeat(DRAWS, 1))


def test_the_person_is_always_found_and_padding_never(found):
    assert (found.scores[:, 0] == 1).all()
    assert (found.scores[:, 3] == 0).all()
    assert (found.classes == tensor([0, 1, 2, 0, 1, 2])).all()


@pytest.mark.parametrize(("column", "missed", "unsure"), [(1, 0.02, 0.15), (2, 0.10, 0.39)], ids=["large", "small"])
def test_the_rates_of_misses_low_scores_and_duplicates(found, column, missed, unsure):
    scores = found.scores[:, column]
    duplicates = found.scores[:, column + 3]
    is_found = scores > 0
    assert mean(~is_found) == approx(missed, rel=0.1)
    # Sure scores are above 0.9, with a mean of 1 - 0.1 / 4. Unsure ones are uniform.
    assert mean(scores[is_found] < 0.9) == approx(0.9 * unsure, abs=0.01)
    assert mean(scores[is_found]) == approx(0.5 * unsure + 0.975 * (1 - unsure), abs=0.004)
    assert mean(duplicates[is_found] > 0) == approx(0.25 + 0.5 * unsure, abs=0.01)
    assert (duplicates <= scores).all()
    assert mean((duplicates / scores)[duplicates > 0]) == approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("column", "box", "lowest_score", "highest_score", "jitter"),
    [(1, LARGE, 0.999, 1, 0.03), (2, SMALL, 0.999, 1, 0.07), (1, LARGE, 0.4, 0.6, 0.08), (4, LARGE, 0, 1, 0.22)],
    ids=["large", "small", "unsure", "duplicate"],
)
def test_the_jitter_is_a_share_of_each_side(found, column, box, lowest_score, highest_score, jitter):
    scores = found.scores[:, column]
    box = tensor(box)
    errors = (found.boxes[:, column] - box) / (box[2:] - box[:2]).repeat(2)
    errors = errors[(scores > lowest_score) & (scores <= highest_score)]
    assert errors.std(0).tolist() == approx([jitter] * 4, rel=0.08)


def test_labels_go_to_the_best_scoring_detection_that_overlaps_well():
    # The person has one role with an object in its own place, one with a large object, and one without an object.
    true_boxes = tensor([[PERSON, PERSON, LARGE, SMALL]])
    true_roles = tensor([[[0.0, 0, 0], [1, 0, 0], [0, 0.7, 0], [1, 0, 0], [0, 0, 1]]])
    scored_boxes = [
        (PERSON, 1.0),
        (PERSON, 0.3),
        (LARGE, 0.5),  # The exact box loses to the next.
        ([1.0, 0, 1.6, 0.5], 0.6),  # An IoU of 0.6.
        ([1.0, 0, 1.5, 0.5], 0.9),  # An IoU of 0.5 is too little.
        (SMALL, 0.0),  # It was missed, so its label is dropped.
    ]
    boxes, scores = zip(*scored_boxes, strict=True)
    expected = torch.zeros(1, 7, 3)
    expected[0, 1, 0] = 1
    expected[0, 3, 1] = 0.7
    expected[0, 6, 2] = 1
    assert torch.equal(assign_roles(true_boxes, true_roles, tensor([boxes]), tensor([scores])), expected)


def test_half_of_the_scenes_are_mirrored_and_all_are_stretched_as_a_whole():
    boxes = mirror_and_stretch(tensor([PERSON, LARGE]).repeat(DRAWS, 1, 1))
    stretch = boxes[:, 0, 2:] / tensor(PERSON[2:])
    assert stretch.log().std(0).tolist() == approx([0.04, 0.04], rel=0.03)
    unstretched = boxes[:, 1] / stretch.repeat(1, 2)
    is_mirrored = unstretched[:, :1] < 0
    assert mean(is_mirrored) == approx(0.5, abs=0.01)
    torch.testing.assert_close(unstretched, torch.where(is_mirrored, tensor([-2.0, 0, -1, 0.5]), tensor(LARGE)))


def sampler_of(*rows):
    """Each row is the boxes and the classes of two objects. The person of row i does action i with the first."""
    boxes = tensor([[PERSON, *object_boxes, PADDING] for object_boxes, _ in rows])
    classes = tensor([[0, *object_classes, 0] for _, object_classes in rows])
    actions = torch.eye(len(rows))
    roles = torch.zeros(len(rows), 5, len(rows))
    roles[:, 1] = actions
    return NoisyLayoutSampler(LayoutRows(boxes, classes, actions, roles), OBJECT_COUNT)


def test_the_rates_scores_places_and_sizes_of_distractors():
    sampler = sampler_of(([LARGE, PADDING], [1, 0]))
    boxes, scores, classes = sampler.draw_distractors(tensor([[0, 1, 0, 0]]).repeat(DRAWS, 1))
    assert scores.shape == (DRAWS, 8)
    assert mean(classes != 1) == approx(0.2 * 0.9, abs=0.005)
    # 55% are faint: 0.02 + 0.7 u^3, with a mean of 0.195. The others are sqrt(u), with a mean of 2 / 3.
    assert mean(scores) == approx(0.55 * 0.195 + 0.45 * 2 / 3, abs=0.003)
    is_confident = scores > 0.72
    assert mean(is_confident) == approx(0.45 * (1 - 0.72**2), abs=0.005)
    shifts = centers(boxes) - centers(tensor(LARGE))
    assert mean(shifts[is_confident] ** 2) == approx(0.9**2, rel=0.02)
    assert mean(shifts**2) == approx(0.55 * 0.25**2 + 0.45 * 0.9**2, rel=0.015)
    log_scales = (area(boxes) / area(tensor(LARGE))).log() / 2
    assert (mean(log_scales), log_scales.std().item()) == approx((-0.2, 0.4), abs=0.005)


def test_distractors_come_from_scenes_that_share_a_class():
    sampler = sampler_of(([LARGE, LARGE], [1, 2]), ([LARGE, LARGE], [3, 4]))
    classes = sampler.draw_distractors(tensor([[0, 3, 4, 0]]).repeat(DRAWS, 1)).classes
    shares = classes.flatten().bincount() / classes.numel()
    # The unrelated first row is the donor only if the shared class is "person" (1 in 3), and then half of the time.
    donated = [0, 1 / 12, 1 / 12, 5 / 12, 5 / 12, 0, 0, 0, 0, 0]
    assert shares.tolist() == approx([0.8 * share + 0.2 / OBJECT_COUNT for share in donated], abs=0.005)


def test_a_donor_with_only_a_person_gives_padding():
    sampler = sampler_of(([PADDING, PADDING], [0, 0]))
    assert not sampler.draw_distractors(torch.zeros(100, 4, dtype=torch.long)).scores.any()


def test_sampled_labels_stay_with_their_person_and_on_their_object():
    # Action 0 is done with an object above the person, and action 1 with one below. The second object is unused.
    above = [-0.5, -3, 0.5, -2]
    below = [-0.5, 2, 0.5, 3]
    detections, actions, roles = sampler_of(([above, below], [1, 2]), ([below, above], [3, 4])).sample(4000)
    assert mean(actions[:, 0, 0]) == approx(0.5, abs=0.03)
    assert area(detections.boxes[:, 0]).sqrt().mean().item() == approx(200, rel=0.01)
    assert not roles[:, :, -1].any()
    assert (roles.sum(2) <= actions).all()

    scenes, columns, labelled_roles = roles[:, 0].nonzero(as_tuple=True)
    # 2% of the objects are missed. They lose their label, unless a distractor happens to lie in their place.
    assert 0.98 < len(scenes) / 4000 < 1
    assert (detections.scores[scenes, columns] > 0).all()
    assert mean(detections.classes[scenes, columns] == tensor([1, 3])[labelled_roles]) > 0.95
    overlaps = iou(detections.boxes[scenes, columns], 200 * tensor([above, below])[labelled_roles])
    assert mean(overlaps > 0.5) > 0.95
    assert overlaps.min() > 0.1
