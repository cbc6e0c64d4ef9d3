"""The shipped model as a detectron2 user runs it."""

import cv2
import numpy as np
import pytest
from detectron2.engine import DefaultPredictor

from tests.docs import ROOT, code_block
from tests.toy import noise_photo, tiny_config
from uniondet_d2 import UserError, get_config
from uniondet_d2.benchmark.random_weights import stock_config
from uniondet_d2.config.defaults import INSTANCE_THRESHOLD_KEYS

FOOTBALL = cv2.imread(str(ROOT / "demo/football.jpg"))
SMALL = {"MODEL.UNIONDET.SHORT_EDGE": 320, "MODEL.UNIONDET.SCORE_THRESH": 0.1}


@pytest.fixture(scope="module")
def predictor():
    return DefaultPredictor(get_config(None, SMALL))


def test_the_documented_route_of_detectron2s_demo(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(code_block("docs/detect.md", "python", "add_uniondet_config"), names)
    rows = names["output"]["interactions"].to_records()
    assert ("kick", "sports ball") in [(row["action"], row.get("object")) for row in rows]
    assert names["output"]["instances"].scores.min() > 0.7


@pytest.mark.parametrize("key", INSTANCE_THRESHOLD_KEYS)
def test_detectron2s_thresholds_filter_instances_and_change_no_score(predictor, key):
    everything = predictor(FOOTBALL)
    found = DefaultPredictor(get_config(None, SMALL | {key: 0.9}))(FOOTBALL)

    is_sure = everything["instances"].scores > 0.9
    assert 0 < is_sure.sum() < len(is_sure)
    assert found["instances"].pred_boxes.tensor.tolist() == everything["instances"][is_sure].pred_boxes.tensor.tolist()
    rows = everything["interactions"]
    stays = is_sure[rows.person_indices] & (is_sure[rows.object_indices] | (rows.object_indices < 0))
    assert 0 < stays.sum() < len(stays)
    # Rows with equal scores may come in either order.
    assert sorted(found["interactions"].to_records(), key=str) == sorted(rows[stays].to_records(), key=str)


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (FOOTBALL / 255, "float64"),
        (FOOTBALL.astype(np.float32), "float32"),
        (FOOTBALL.astype(np.uint16) * 257, "uint16"),
        (FOOTBALL[..., 0], r"\(342, 548\)"),
        (cv2.cvtColor(FOOTBALL, cv2.COLOR_BGR2BGRA), r"548, 4\)"),
        (FOOTBALL.transpose(2, 0, 1), r"\(3, 342"),
        (FOOTBALL[:0], r"\(0, 548"),
        (None, "cv2.imread"),
        ("demo/football.jpg", "not str"),
    ],
    ids=["unit", "float", "16 bits", "grey", "alpha", "channels first", "empty", "None", "path"],
)
def test_a_photo_that_is_not_8_bit_bgr_is_refused(predictor, photo, cause):
    with pytest.raises(UserError, match=f"uint8 BGR array.*{cause}"):
        predictor(photo)


@pytest.mark.filterwarnings("ignore:torch.meshgrid")
def test_other_models_still_take_floats():
    stock = DefaultPredictor(stock_config(tiny_config()))
    assert stock(noise_photo().astype(np.float32))["instances"].image_size == (100, 140)
