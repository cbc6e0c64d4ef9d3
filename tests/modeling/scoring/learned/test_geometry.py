from math import log

from pytest import approx
from torch import tensor

from tests.modeling.samples import detected
from uniondet_d2.modeling.scoring.learned.geometry import GAP, PERSON_ASPECT, competing_claims, pair_geometry


def test_each_feature_of_a_pair():
    # The person is 40 x 90, so its size is 60. The ball is 20 x 10: half in this person, and a quarter in the other.
    detections = detected([[0, 0, 40, 90], [30, 70, 50, 80], [45, 0, 100, 100]], [1, 0.6, 0.8], [0, 1, 0])
    features = pair_geometry(detections, tensor([[0]]), person=0)[0, 0, 1]
    edges = [log(1 + 4 * 30 / 40), log(1 + 4 * 70 / 90), log(1 + 4 * 10 / 40), -log(1 + 4 * 10 / 90)]
    center = [log(1 + 4 * 20 / 40), log(1 + 4 * 30 / 90)]
    gap = [-log(1 + 4 * 10 / 60), -log(1 + 4 * 20 / 60)]
    sizes = [log(20 / 40), log(10 / 90)]
    aspects = [log(40 / 90), log(20 / 10)]
    overlaps = [2 * 100 / 3700, 2 * 100 / 200, 2 * 100 / 3600]
    competition = [2 * 0.25 * 0.8]
    score = [2 * 0.6, log(0.6) / 2]
    assert features.tolist() == approx(edges + center + gap + sizes + aspects + overlaps + competition + score)
    assert features[GAP].tolist() == approx(gap)
    assert features[PERSON_ASPECT].tolist() == approx(aspects[:1])


def test_each_person_competes_with_the_strongest_claim_of_the_others():
    # The ball lies wholly in the first person, half in the second and not at all in the third.
    boxes = [[0, 0, 100, 100], [90, 0, 190, 100], [300, 0, 400, 100], [80, 40, 100, 60]]
    detections = detected(boxes, [0.9, 0.8, 1, 1], [0, 0, 0, 1])
    claims = competing_claims(detections, tensor([[0, 1, 2]]), person=0)
    assert claims[0, :, 3].tolist() == approx([0.5 * 0.8, 0.9, 0.9])


def test_objects_and_padding_claim_nothing_and_nobody_claims_themselves():
    # A person, a distant person, a ball, and around that ball a larger ball and a padding person.
    boxes = [[0, 0, 50, 100], [300, 0, 350, 100], [100, 40, 120, 60], [90, 30, 130, 70], [90, 0, 140, 100]]
    detections = detected(boxes, [1, 1, 1, 1, 0], [0, 0, 1, 1, 0])
    assert not competing_claims(detections, tensor([[0]]), person=0).any()
