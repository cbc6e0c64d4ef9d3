"""The shipped model. DETR is downloaded on first use."""

import copy
import shutil

import cv2
import numpy as np
import pytest
import torch
from detectron2.engine import DefaultPredictor
from torchvision.ops import box_iou

from tests.docs import ROOT, code_block
from uniondet_d2 import Role, UnionDet, UserError, Vocabulary, get_config
from uniondet_d2.hub import HubModel
from uniondet_d2.runtime.tuning import tuned_copy

FOOTBALL = cv2.imread(str(ROOT / "demo/football.jpg"))
# Read off the photo.
PLAYER, BALL = [70.0, 60, 458, 336], [336.0, 288, 390, 338]


@pytest.fixture(scope="module")
def predictor():
    return DefaultPredictor(get_config())


def kicks(output):
    return [row for row in output["interactions"].to_records() if row["action"] == "kick" and row["object_box"]]


def test_loaded_detr_equals_transformers():
    from transformers import DetrForObjectDetection

    cfg = get_config(overrides={"MODEL.DEVICE": "cpu"})
    detector = DefaultPredictor(cfg).model.network.detector
    reference = DetrForObjectDetection.from_pretrained(
        cfg.MODEL.UNIONDET.DETR.SOURCE, revision=cfg.MODEL.UNIONDET.DETR.REVISION
    )
    images = detector.batch([torch.from_numpy(cv2.resize(FOOTBALL, (320, 192))).permute(2, 0, 1)])
    with torch.no_grad():
        expected = reference(images)
        for network in (detector, tuned_copy(detector, torch.float32)):
            probabilities, boxes = network.query_heads(network.extract(images)["queries"])
            torch.testing.assert_close(probabilities, expected.logits.softmax(-1), atol=1e-3, rtol=0)
            torch.testing.assert_close(boxes, expected.pred_boxes, atol=1e-3, rtol=0)


@pytest.mark.parametrize("scale", [1, 5])
def test_the_footballer_kicks_the_ball(predictor, scale):
    (kick,) = kicks(predictor(cv2.resize(FOOTBALL, None, fx=scale, fy=scale)))
    assert (kick["role"], kick["object"]) == ("obj", "sports ball")
    overlaps = box_iou(torch.tensor([kick["person_box"], kick["object_box"]]) / scale, torch.tensor([PLAYER, BALL]))
    assert overlaps.diagonal().min() > 0.8


@pytest.mark.parametrize(
    "photo", [FOOTBALL[280:, 330:400], np.zeros((1, 1, 3), np.uint8), np.zeros((3, 9000, 3), np.uint8)]
)
def test_a_photo_without_people_has_no_interactions(predictor, photo):
    output = predictor(photo)
    assert len(output["interactions"]) == 0
    assert output["instances"].image_size == photo.shape[:2]


def test_a_bystanding_object_gets_no_triplet(predictor):
    """A copy of the ball lies far from everybody. It is detected, but only the ball at the foot is in triplets."""
    grass = FOOTBALL[330, 20]
    wide = np.full((len(FOOTBALL), 1300, 3), grass)
    wide[:, :548] = FOOTBALL
    wide[282:, 1200:1270] = FOOTBALL[282:, 328:398]
    output = predictor(wide)

    instances = output["instances"]
    is_ball = instances.pred_classes == predictor.model.vocabulary.object_index("sports ball")
    ball_lefts = instances.pred_boxes.tensor[is_ball & (instances.scores > 0.9), 0]
    assert sorted(ball_lefts.tolist()) == pytest.approx([336, 1208], abs=8)
    pairs = [row for row in output["interactions"].to_records() if row["object_box"]]
    assert sorted(row["action"] for row in pairs) == ["kick", "look"]
    assert [row["object_box"][0] for row in pairs] == pytest.approx([336, 336], abs=8)


def test_bf16_finds_the_same_kick():
    settings = ({"MODEL.UNIONDET.SHORT_EDGE": 256, "MODEL.UNIONDET.PRECISION": name} for name in ("bf16", "fp32"))
    (half,), (full,) = (kicks(DefaultPredictor(get_config(None, each))(FOOTBALL)) for each in settings)
    assert half["score"] == pytest.approx(full["score"], abs=0.03)
    assert half["object_box"] == pytest.approx(full["object_box"], abs=1.5)


def test_the_model_itself_refuses_a_fourth_channel(predictor):
    with pytest.raises(UserError, match="three channels"):
        predictor.model([{"image": torch.zeros(4, 8, 8)}])


def test_the_readme_example(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(code_block("README.md", "python"), {})
    assert "kick sports ball" in capsys.readouterr().out


def test_the_forward_pass_never_reads_a_value(predictor):
    network = tuned_copy(copy.deepcopy(predictor.model.network).to("meta"), torch.bfloat16)
    assert network(torch.empty(2, 3, 128, 192, device="meta"), torch.empty(2, 2, device="meta")).scores.shape == (
        2,
        500 + 32 * 16,
    )


def test_detr_from_a_folder(tmp_path):
    options = get_config().MODEL.UNIONDET.DETR
    cfg = get_config(overrides={"MODEL.UNIONDET.DETR.SOURCE": tmp_path, "MODEL.UNIONDET.SHORT_EDGE": 320})
    with pytest.raises(UserError, match=r"has no model\.safetensors"):
        DefaultPredictor(cfg)
    shutil.copy(HubModel(options.SOURCE, options.REVISION).file("model.safetensors"), tmp_path)
    assert kicks(DefaultPredictor(cfg)(FOOTBALL))


def test_classes_that_detr_lacks_are_named():
    with pytest.raises(UserError, match="not mallet"):
        UnionDet(get_config(), Vocabulary(("person", "Tennis_Racket", "mallet"), ("swing",), (Role("swing"),)))
