"""Each equation of both papers against a case worked by hand."""

from math import exp, log, sqrt

import pytest
import torch
from detectron2.layers import ShapeSpec
from pytest import approx
from torch import tensor

from tests.toy import tiny_config
from uniondet_d2 import Role, Vocabulary
from uniondet_d2.modeling import (
    Detections,
    GroundTruth,
    InteractionPointHead,
    IoUMatcher,
    Regions,
    UnionHead,
    UnionMatcher,
    UnionScorer,
)
from uniondet_d2.modeling.heads.instance_actions import InstanceActions
from uniondet_d2.modeling.heads.points import PointOutputs, heat_maps, interaction_points
from uniondet_d2.modeling.heads.union import UnionOutputs
from uniondet_d2.modeling.losses import point_loss, target_object_loss, union_action_loss, union_box_loss
from uniondet_d2.modeling.scoring.grouping import group_points
from uniondet_d2.modeling.scoring.learned.role_choice import RoleChoice
from uniondet_d2.modeling.scoring.learned.scorer import soft_label_loss
from uniondet_d2.modeling.scoring.union import hoi_score, union_instance_matching, union_support

VOCABULARY = Vocabulary(("person", "ball"), ("kick", "hold"), (Role("kick", optional=True), Role("hold")))
PERSON, BALL = [0.0, 0, 80, 100], [90.0, 90, 100, 100]
# Focal loss at p = 0.5: alpha * (1 - p)^2 * ln 2.
POSITIVE, NEGATIVE = 0.25 * 0.25 * log(2), 0.75 * 0.25 * log(2)


def truth(boxes, classes, rows, unlabelled=()):
    annotations = [
        {"bbox": box, "category_id": category, "actions_labelled": index not in unlabelled}
        for index, (box, category) in enumerate(zip(boxes, classes, strict=True))
    ]
    interactions = [{"person": person, "object": target, "action": role, "role": role} for person, target, role in rows]
    return GroundTruth.from_record({"annotations": annotations, "interactions": interactions}, VOCABULARY)


def regions(boxes, scores):
    return Regions(tensor([boxes]), tensor([scores]), torch.zeros(1, 1, 1, 1), 1)


def test_eq1_needs_the_object_inside_the_anchor():
    anchors = tensor([[0.0, 0, 100, 100], [0, 0, 90, 100], [0, 0, 96, 100], [0, 0, 95, 100], [0, 0, 200, 100]])
    pair = tensor([[PERSON]]), tensor([[BALL]])
    ours = UnionMatcher(union_iou=0.5, person_inclusion=0.5, object_inclusion=0.5)(anchors, *pair)
    # Second: IoU 0.9 but none of the ball. Fourth and fifth: exactly at a threshold, which is strict.
    assert ours.flatten().tolist() == approx([1, 0, 0.96, 0, 0])
    assert IoUMatcher(union_iou=0.5)(anchors, *pair).flatten().tolist() == approx([1, 0.9, 0.96, 0.95, 0])


def test_eq1_needs_the_person_inside_the_anchor():
    matcher = UnionMatcher(union_iou=0.5, person_inclusion=0.5, object_inclusion=0.5)
    assert matcher(tensor([[0.0, 0, 90, 100]]), tensor([[BALL]]), tensor([[PERSON]])).item() == 0


@pytest.mark.parametrize(("foreground_focal", "expected"), [(False, POSITIVE + NEGATIVE), (True, POSITIVE)])
def test_eq2_and_eq4_action_terms(foreground_focal, expected):
    labels, foreground = tensor([[1.0, 0], [0, 0]]), tensor([True, False])
    losses = union_action_loss(
        torch.zeros(2, 2), labels, foreground, foreground_focal=foreground_focal, alpha=0.25, gamma=2
    )
    assert losses.tolist() == approx([expected, 2 * NEGATIVE])


def test_eq2_box_term():
    assert union_box_loss(tensor([[0.05, 1, 0, 0]]), torch.zeros(1, 4), 0.1).item() == approx(0.0125 + 0.95)


def test_eq3_target_term():
    assert target_object_loss(tensor([[log(3), log(4)]]), tensor([0])).item() == approx(-log(0.75) - log(0.2))


def union_head(**overrides):
    pyramid = {"p4": ShapeSpec(channels=4, stride=16), "p5": ShapeSpec(channels=4, stride=32)}
    return UnionHead(tiny_config(**overrides), VOCABULARY, pyramid)


def flat_outputs(anchors, logits=None):
    logits = torch.zeros(1, len(anchors), 2) if logits is None else tensor([logits])
    return UnionOutputs(tensor(anchors), logits, torch.zeros(1, len(anchors), 4), torch.zeros(1, 1, 32), None)


@pytest.mark.parametrize("classify", [True, False])
def test_eq4_whole(classify):
    head = union_head(MODEL__UNIONDET__UNION__TARGET_OBJECT_LOSS=classify)
    torch.nn.init.zeros_(head.target.bias)
    # Foreground; background; around a person whose actions are unknown.
    outputs = flat_outputs([[0.0, 0, 100, 100], [200, 0, 300, 100], [400, 0, 500, 100]])
    # Both pairs match the first anchor. The ball's union has the larger IoU, so only its label counts.
    boxes = [PERSON, BALL, [420.0, 0, 460, 100], [70.0, 50, 85, 60]]
    losses = head.losses(outputs, truth(boxes, [0, 1, 0, 1], [(0, 3, 0), (0, 3, 1), (0, 1, 0)], unlabelled=[2]))
    normalizer = 0.9 * 100 + 0.1 * 1
    expected = {"loss_union_action": POSITIVE + 2 * NEGATIVE, "loss_union_box": 0}
    expected |= {"loss_union_target": 2 * log(2)} if classify else {}
    assert {name: loss.item() * normalizer for name, loss in losses.items()} == approx(expected, abs=1e-5)


def test_union_nms_ignores_the_action():
    outputs = flat_outputs([[0.0, 0, 100, 100], [0, 0, 100, 90], [200, 0, 300, 100]], [[2.0, 0], [-9, 1], [-9, -9]])
    found = union_head().regions(outputs)
    assert found.boxes[0, 0].tolist() == [0, 0, 100, 100]
    assert found.scores[0].tolist() == [approx([1 / (1 + exp(-2)), 0.5]), [0, 0], [0, 0]]


def constant_instance_actions(subject, target):
    branch = InstanceActions(VOCABULARY, 1, 1, 0.0).requires_grad_(False)
    for layer, scores in ((branch.as_subject, subject), (branch.as_object, target)):
        layer.weight.zero_()
        layer.bias.copy_(tensor(scores).logit())
    return branch


def test_instance_actions_count_only_on_labelled_true_boxes():
    boxes = [PERSON, BALL, [300.0, 0, 400, 100], [600.0, 0, 700, 100]]
    samples = Detections(tensor([boxes]), torch.ones(1, 4), tensor([[0, 1, 0, 0]]), torch.zeros(1, 4, 1))
    labels = truth(boxes[:3], [0, 1, 0], [(0, 1, 0)], unlabelled=[2])
    loss = constant_instance_actions([0.8, 0.5], [0.6, 0.5]).loss(samples, labels)
    person, ball = -log(0.8 * 0.5 * 0.4 * 0.5), -log(0.2 * 0.5 * 0.6 * 0.5)
    assert loss.item() == approx((person + ball) / 3)


def test_eq5():
    matching = union_instance_matching(tensor(PERSON), tensor(BALL), tensor([20.0, 0, 95, 100]))
    assert matching.item() == approx(0.75 / 2 + sqrt(0.75 * 0.5) / 2)


def test_eq5_and_iou_choose_different_regions():
    found = regions([[0.0, 0, 90, 100], [0, 0, 125, 100]], [[0.5, 0.0], [0.0, 0.5]])
    supports = (union_support(tensor([[PERSON, BALL]]), tensor([[0]]), found, eq5)[0, 0, 1] for eq5 in (True, False))
    assert [support.tolist() for support in supports] == [approx([0, 0.9 * 0.5]), approx([0.9 * 0.5, 0])]


def test_eq6():
    assert hoi_score(tensor(0.9 * 0.8), tensor(0.5 * 0.6), tensor(0.9 * 0.5)).item() == approx(1.02 * 1.45)


@pytest.mark.parametrize(
    ("found", "boost"),
    [(regions([[0.0, 0, 125, 100]], [[0.5, 0]]), 1.45), (regions([PERSON], [[0.0, 0]]), 1), (None, 1)],
)
def test_eq6_and_its_fallbacks_in_the_scorer(found, boost):
    branch = constant_instance_actions([0.8, 0.1], [0.6, 0.1])
    scorer = UnionScorer(vocabulary=VOCABULARY, instance_actions=branch, matching_score=True)
    detections = Detections(tensor([[PERSON, BALL]]), tensor([[0.9, 0.5]]), tensor([[0, 1]]), torch.zeros(1, 2, 1))
    scores = scorer(detections, tensor([[0]]), found)
    assert scores.actions[0, 0, 0].item() == approx(0.72)
    assert scores.roles[0, 0, 1:, 0].tolist() == approx([1.02 * boost, 0.72])


def test_interaction_point_and_vector():
    point, vector = interaction_points(tensor(PERSON), tensor(BALL))
    assert (point.tolist(), vector.tolist()) == ([67.5, 72.5], [27.5, 22.5])


def test_heat_maps_take_the_larger_gaussian():
    maps = heat_maps(tensor([[[0, 0], [3, 0]]]), tensor([[[True, False], [True, False]]]), 2, 4, 1.0)
    assert maps[0, 0, 0].tolist() == approx([1, exp(-0.5), exp(-0.5), 1])
    assert maps[0, 0, 1, 1].item() == approx(exp(-1))
    assert not maps[0, 1].any()


def test_point_loss():
    loss = point_loss(tensor([0.8, 0.4]).logit(), tensor([1.0, 0.5]))
    assert loss.item() == approx(-(0.2**2) * log(0.8) - 0.5**4 * 0.4**2 * log(0.6))


def test_point_head_decodes_peaks_and_weighs_vectors():
    head = InteractionPointHead(vocabulary=VOCABULARY, input_shape={"p5": ShapeSpec(channels=4, stride=32)}, stride=8)
    logits, vectors = torch.full((1, 2, 16, 16), -9.0), tensor([20.0, 10]).view(1, 2, 1, 1).expand(1, 2, 16, 16)
    logits[0, 1, 9, 8], logits[0, 1, 9, 7] = 0, -1
    outputs = PointOutputs(logits, vectors, None)
    found = head.regions(outputs)
    assert found.boxes[0, 0].tolist() == [48, 66, 88, 86]
    assert found.scores[0, :2].tolist() == [[0, 0.5], [0, 0]]
    loss = head.losses(outputs, truth([PERSON, BALL], [0, 1], [(0, 1, 1)]))["loss_vector"]
    assert loss.item() == approx(0.1 * (7.5 + 12.5) / 2 / 4)
    mirrored = PointOutputs(logits.flip(-1) + 2, vectors, None)
    assert head.merge_flipped(outputs, mirrored).logits[0, 1, 9, 8] == 1


def test_grouping_agrees_with_algorithm_2_in_loops():
    generator = torch.Generator().manual_seed(0)
    people, objects, boxes = (
        torch.rand(1, n, 2, 2, generator=generator).cumsum(2).flatten(2) * 150 for n in (4, 6, 30)
    )
    scores = torch.rand(1, 30, 1, generator=generator) * torch.eye(2).repeat(15, 1)
    expected = torch.zeros(4, 6, 2)
    for p, person in enumerate(people[0].tolist()):
        for o, target in enumerate(objects[0].tolist()):
            xs, ys = (sorted((box[a] + box[a + 2]) / 2 for box in (person, target)) for a in (0, 1))
            for box, score in zip(boxes[0].tolist(), scores[0], strict=True):
                touches = all(min(box[a + 2], b[a + 2]) > max(box[a], b[a]) for b in (person, target) for a in (0, 1))
                far = max(
                    sqrt((box[2 * i] - xs[i]) ** 2 + (box[2 * j + 1] - ys[j]) ** 2) for i in (0, 1) for j in (0, 1)
                )
                if touches and far < 80:
                    expected[p, o] = torch.maximum(expected[p, o], score)
    assert 0 < expected.count_nonzero() < expected.numel()
    torch.testing.assert_close(group_points(people, objects, Regions(boxes, scores, None, 1), 80)[0], expected)


@pytest.mark.parametrize(("rivalry", "expected"), [(30.0, [2 / 7, 3 / 7, 1 / 7]), (-30.0, [2 / 3, 3 / 4, 1 / 2])])
def test_role_choice_lies_between_softmax_and_sigmoid(rivalry, expected):
    choice = RoleChoice(VOCABULARY).requires_grad_(False)
    choice.rivalry.fill_(rivalry)
    detections = Detections(torch.zeros(1, 3, 4), torch.ones(1, 3), tensor([[0, 1, 1]]), None)
    logits = tensor([9.0, 2, 3, 1]).log().view(1, 1, 4, 1).expand(1, 1, 4, 2)
    chances = choice(logits, detections, tensor([[0]])).sigmoid()[0, 0]
    assert chances[:, 0].tolist() == approx([0, *expected], abs=2e-3)
    assert chances[3, 1] < 1e-9  # Holding needs an object.


def test_soft_labels_are_matched_at_any_temperature():
    logits = tensor([0.001, 0.7]).logit().requires_grad_()
    soft_label_loss(logits, tensor([0.001, 0.7]), tensor(3.0)).sum().backward()
    assert logits.grad.abs().max() < 1e-6
    assert soft_label_loss(tensor(0.0), tensor(1.0), tensor(1.0)).item() == approx(log(2))
