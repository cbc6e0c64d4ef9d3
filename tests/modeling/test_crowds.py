"""Everybody who is detected gets rows, or is named as left out."""

import json

import cv2
import numpy as np
import pytest
import torch
from detectron2.modeling import build_model

from tests.docs import ROOT
from tests.toy import tiny_config
from uniondet_cli import main
from uniondet_d2 import Predictor, get_config
from uniondet_d2.structures.slots import fixed_slots
from uniondet_d2.structures.tensors import Detections

NO_HEAD = {"MODEL__UNIONDET__HEAD__NAME": ""}


def rows_in_a_crowd(people, padding=0, **overrides):
    """The network's output for people in a row, each with a ball, whose scores fall from 0.99 to 0.51."""
    torch.manual_seed(0)
    network = build_model(tiny_config(**NO_HEAD, **overrides)).network.eval()
    count = 2 * people + padding
    boxes = torch.tensor([[10.0 * index, 0, 10 * index + 9, 20] for index in range(count)])
    scores = torch.cat([torch.linspace(0.99, 0.51, 2 * people), torch.zeros(padding)])
    classes = torch.tensor([0, 32] * count)[:count]
    features = torch.zeros(1, count, network.detector.feature_size)
    return network.interact({}, Detections(boxes[None], scores[None], classes[None], features))


def people_with_rows(output):
    return set(output.rows[0, output.scores[0] > 0, 0].tolist())


@pytest.mark.parametrize("people", [1, 24, 60])
def test_everybody_gets_rows(people):
    output = rows_in_a_crowd(people, padding=9)
    assert people_with_rows(output) == set(range(0, 2 * people, 2))
    assert not output.left_out.any()


def test_a_limit_that_the_user_sets_holds_and_marks_whom_it_leaves_out():
    output = rows_in_a_crowd(5, MODEL__UNIONDET__MAX_PEOPLE=3)
    assert people_with_rows(output) == {0, 2, 4}
    assert output.left_out[0].nonzero().flatten().tolist() == [6, 8]


@pytest.mark.parametrize(("people", "overflows"), [(7, False), (40, True)])
def test_fixed_slots_give_the_same_rows_or_say_that_they_are_too_few(people, overflows):
    expected = rows_in_a_crowd(people, padding=50)
    with fixed_slots() as flags:
        found = rows_in_a_crowd(people, padding=50)
    assert any(flags) == overflows
    assert torch.equal(found.scores[found.scores > 0], expected.scores[expected.scores > 0]) != overflows


@pytest.fixture(scope="module")
def crowd():
    return np.tile(cv2.imread(str(ROOT / "demo/cameraman.png"))[40:, :340], (2, 6, 1))


def test_the_default_model_judges_each_of_a_dozen_people(crowd):
    output = Predictor(get_config(None, {"MODEL.UNIONDET.SHORT_EDGE": 448}))(crowd)
    assert len(set(output["interactions"].person_indices.tolist())) >= 12


def test_detect_names_those_who_are_too_small(crowd, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "a.png"), crowd)
    settings = ["MODEL.UNIONDET.SHORT_EDGE", "448", "--opts", "MODEL.UNIONDET.SIGLIP.MIN_SIZE", "400"]
    assert main(["detect", str(tmp_path / "a.png"), "--output", str(tmp_path / "out"), "--opts", *settings]) == 0
    line = json.loads((tmp_path / "out/interactions.jsonl").read_text())
    assert line["interactions"] == [] and line["people_left_out"] >= 12
    assert f"{line['people_left_out']} people are too small" in capsys.readouterr().out
