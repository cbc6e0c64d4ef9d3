"""Small scenes for the tests of the heads and the scorers."""

from math import log

import torch
from torch import tensor

from uniondet_d2 import Role, Vocabulary
from uniondet_d2.modeling import Detections, GroundTruth, Regions
from uniondet_d2.modeling.heads.instance_actions import InstanceActions

VOCABULARY = Vocabulary(("person", "ball"), ("kick", "hold"), (Role("kick", optional=True), Role("hold")))
PERSON = [0.0, 0, 80, 100]
BALL = [90.0, 90, 100, 100]
# The focal loss of a positive and of a negative at p = 0.5: alpha * (1 - p)^2 * ln 2.
POSITIVE = 0.25 * 0.25 * log(2)
NEGATIVE = 0.75 * 0.25 * log(2)
FEATURE_SIZE = 3


def truth(boxes, classes, rows, unlabelled=()):
    """One photo's labels. Each of `rows` is (person, object, role)."""
    annotations = [
        {"bbox": box, "category_id": category, "actions_labelled": index not in unlabelled}
        for index, (box, category) in enumerate(zip(boxes, classes, strict=True))
    ]
    interactions = [{"person": person, "object": target, "action": role, "role": role} for person, target, role in rows]
    return GroundTruth.from_record({"annotations": annotations, "interactions": interactions}, VOCABULARY)


def regions(boxes, scores):
    return Regions(tensor([boxes]), tensor([scores]), torch.zeros(1, 1, 1, 1), 1)


def constant_instance_actions(subject, target):
    branch = InstanceActions(VOCABULARY, 1, 1, 0.0).requires_grad_(False)
    for layer, scores in ((branch.as_subject, subject), (branch.as_object, target)):
        layer.weight.zero_()
        layer.bias.copy_(tensor(scores).logit())
    return branch


def detected(boxes, scores, classes):
    """One photo's detections, whose features are all 1."""
    features = torch.ones(1, len(boxes), FEATURE_SIZE)
    return Detections(tensor([boxes]).float(), tensor([scores]).float(), tensor([classes]), features)
