"""Typed actions and the HICO-DET model on real photos, through each interface."""

import json
import logging

import cv2
import pytest
import torch
import yaml
from detectron2.engine import DefaultPredictor

from tests.docs import ROOT, code_block
from uniondet_cli import main
from uniondet_d2 import Predictor, UserError, get_config

FOOTBALL = cv2.imread(str(ROOT / "demo/football.jpg"))
CAMERAMAN = cv2.imread(str(ROOT / "demo/cameraman.png"))
ACTIONS = ["Kick: Ball", "use: Camera", "swim", "play: guitar"]


def claims(output):
    rows = output["interactions"].to_records()
    return [(row["action"], row.get("object"), row["object_box"] is not None) for row in rows]


def test_the_stock_predictor_takes_typed_actions_without_a_warning(caplog, recwarn):
    with caplog.at_level(logging.WARNING):
        predictor = DefaultPredictor(get_config(actions=ACTIONS))
        output = predictor(FOOTBALL)
    assert claims(output) == [("Kick", "Ball", True)]
    assert claims(predictor(CAMERAMAN)) == [("use", "Camera", False)]
    assert not caplog.records
    assert not [warning for warning in recwarn if "untrained" in str(warning.message)]
    # The instances keep COCO's classes, and selecting or moving rows keeps their names.
    found = output["interactions"][0].to("cpu")
    assert output["instances"].pred_classes[found.object_indices].tolist() == [32]
    assert found.vocabulary.objects[int(found.object_classes)] == "Ball"


def test_detect_takes_a_file_of_actions_and_prints_an_object_without_a_box(tmp_path, capsys):
    (tmp_path / "actions.txt").write_text("\r\n".join(ACTIONS), encoding="utf-8-sig")
    words = [
        "detect",
        str(ROOT / "demo"),
        "--actions",
        str(tmp_path / "actions.txt"),
        "--output",
        str(tmp_path / "out"),
    ]
    assert main(words) == 0
    cameraman, _ = map(json.loads, (tmp_path / "out/interactions.jsonl").read_text().splitlines())
    assert [(row["object"], row["object_box"]) for row in cameraman["interactions"]] == [("Camera", None)]
    assert "Camera" in capsys.readouterr().out


def test_a_list_may_have_no_object():
    output = Predictor(get_config(actions=["play football", "sleep"]))(FOOTBALL)
    assert set(claims(output)) == {("play football", None, False)}


def test_the_documented_example(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(code_block("docs/typed-actions.md", "python"), {})
    assert "use camera None" in capsys.readouterr().out


def test_a_dumped_config_and_an_override_give_the_same_model(tmp_path):
    cfg = get_config(actions=ACTIONS)
    (tmp_path / "config.yaml").write_text(cfg.dump())
    assert yaml.safe_load(get_config(tmp_path / "config.yaml").dump()) == yaml.safe_load(cfg.dump())
    assert get_config("V-COCO/uniondet_detr_R_50_siglip", ["MODEL.UNIONDET.ACTIONS", repr(ACTIONS)]) == cfg
    assert get_config(None, {"MODEL.UNIONDET.SCORE_THRESH": 0.9}, actions=ACTIONS).MODEL.UNIONDET.SCORE_THRESH == 0.9


def test_actions_that_would_be_ignored_are_refused():
    cfg = get_config()
    cfg.MODEL.UNIONDET.ACTIONS = ("smoke",)
    with pytest.raises(UserError, match=r"get_config\(actions="):
        Predictor(cfg)
    with pytest.raises(UserError, match="need the pairing prior"):
        Predictor(get_config(None, {"MODEL.WEIGHTS": get_config().MODEL.WEIGHTS}, actions="smoke"))


def test_the_hico_model_finds_the_kick():
    found = claims(DefaultPredictor(get_config("HICO-DET/uniondet_detr_R_50_siglip"))(FOOTBALL))
    assert ("kick", "sports_ball", True) in found
    assert {name for _, name, _ in found} == {"sports_ball"}


def test_a_one_pass_checkpoint_under_the_default_config_runs_as_what_it_is():
    one_pass = get_config("V-COCO/uniondet_detr_R_50", {"MODEL.UNIONDET.SHORT_EDGE": 320})
    cfg = get_config(None, {"MODEL.UNIONDET.SHORT_EDGE": 320, "INPUT.MAX_SIZE_TEST": one_pass.INPUT.MAX_SIZE_TEST})
    cfg.MODEL.WEIGHTS = one_pass.MODEL.WEIGHTS
    found, expected = (Predictor(each)(FOOTBALL)["interactions"].to_records() for each in (cfg, one_pass))
    assert found == expected != []


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("config", [None, "HICO-DET/uniondet_detr_R_50_siglip"])
def test_cuda_graphs_give_the_cpus_kick(config):
    settings = [{"MODEL.DEVICE": "cuda"}, {"MODEL.DEVICE": "cpu", "MODEL.UNIONDET.PRECISION": "fp32"}]
    scores = []
    for overrides in settings:
        outputs = Predictor(get_config(config, overrides)).batch([FOOTBALL, CAMERAMAN, FOOTBALL[:, ::-1], FOOTBALL])
        rows = outputs[-1]["interactions"].to_records()
        scores.append(max(row["score"] for row in rows if row["action"] == "kick" and row["object_box"]))
    assert scores[0] == pytest.approx(scores[1], abs=0.05)
