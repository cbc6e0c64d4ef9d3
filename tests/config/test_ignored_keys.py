import pytest
import yaml
from detectron2.config import get_cfg
from detectron2.modeling import build_model

from tests.toy import tiny_config
from uniondet_d2 import UserError, add_uniondet_config, get_config, get_config_file
from uniondet_d2.training import HoiTrainer

DETR = "V-COCO/uniondet_detr_R_50"
PAPER = "V-COCO/uniondet_R_50_FPN"
POINTS = "V-COCO/points_R_50_FPN"


@pytest.mark.parametrize(
    ("key", "value", "ignored_by", "read_by"),
    [
        ("MODEL.RESNETS.DEPTH", 101, DETR, PAPER),
        ("MODEL.BACKBONE.NAME", "build_resnet_fpn_backbone", DETR, PAPER),
        ("MODEL.PIXEL_MEAN", [0.0, 0.0, 0.0], DETR, PAPER),
        ("MODEL.RETINANET.NMS_THRESH_TEST", 0.3, DETR, PAPER),
        ("MODEL.UNIONDET.DETR.NMS_THRESH", 0.3, PAPER, DETR),
        ("MODEL.UNIONDET.POINTS.FLIP_TEST", True, PAPER, POINTS),
        ("MODEL.UNIONDET.UNION.NMS_THRESH", 0.3, POINTS, PAPER),
        ("MODEL.UNIONDET.SCORER.WIDTH", 7, DETR, PAPER),
        ("MODEL.UNIONDET.SCORER.TEMPERATURE", 2.0, PAPER, DETR),
        ("DATASETS.LAYOUT", ("vcoco_train",), PAPER, DETR),
        ("MODEL.UNIONDET.CACHE.ENABLED", True, "Custom/uniondet_R_50_FPN", PAPER),
        ("MODEL.UNIONDET.SHORT_EDGE", 300, "model.onnx", DETR),
    ],
)
def test_a_key_is_refused_only_by_the_models_that_would_ignore_it(key, value, ignored_by, read_by):
    with pytest.raises(UserError, match=f"^{key} would have no effect, since"):
        get_config(ignored_by, {key: value})
    get_config(read_by, {key: value})


@pytest.mark.parametrize(
    "overrides",
    [
        {"MODEL.MASK_ON": True},
        {"MODEL.RETINANET.NUM_CLASSES": 3},
        {"TEST.AUG.ENABLED": True},
        {"MODEL.UNIONDET.TUNED": False, "MODEL.UNIONDET.PRECISION": "bf16"},
        {"MODEL.UNIONDET.MATCHER.NAME": "IoUMatcher", "MODEL.UNIONDET.MATCHER.PERSON_INCLUSION": 0.9},
    ],
)
def test_keys_that_nothing_would_read(overrides):
    with pytest.raises(UserError, match=f"^{list(overrides)[-1]} would have no effect"):
        get_config(PAPER, overrides)


def test_building_the_model_checks_a_config_that_was_made_by_hand():
    cfg = get_cfg()
    add_uniondet_config(cfg)
    cfg.merge_from_file(get_config_file(DETR))
    cfg.MODEL.ROI_HEADS.NMS_THRESH_TEST = 0.3
    with pytest.raises(UserError, match=r"ROI_HEADS\.NMS_THRESH_TEST would have no effect"):
        build_model(cfg)


def test_swapping_a_part_does_not_blame_the_user_for_the_shipped_configs_keys():
    cfg = get_config(DETR, {"MODEL.UNIONDET.SCORER.NAME": "UnionScorer"})
    assert cfg.DATASETS.LAYOUT == ("vcoco_trainval",)


def test_the_optimizer_refuses_the_keys_of_sgd():
    cfg = tiny_config(SOLVER__MOMENTUM=0.5)
    with pytest.raises(UserError, match=r"SOLVER\.MOMENTUM would have no effect"):
        HoiTrainer.build_optimizer(cfg, build_model(cfg))


def test_a_run_config_of_format_1_opens_despite_ignored_keys(tmp_path):
    content = yaml.safe_load(get_config(DETR, {"MODEL.UNIONDET.MAX_PEOPLE": 7}).dump())
    content["MODEL"]["RESNETS"]["DEPTH"] = 101
    content["SOLVER"]["MOMENTUM"] = 0.5
    (tmp_path / "new.yaml").write_text(yaml.safe_dump(content))
    with pytest.raises(UserError, match="DEPTH"):
        get_config(tmp_path / "new.yaml")

    del content["MODEL"]["UNIONDET"]["CONFIG_VERSION"]
    (tmp_path / "old.yaml").write_text(yaml.safe_dump(content))
    cfg = get_config(tmp_path / "old.yaml")
    assert (cfg.MODEL.UNIONDET.MAX_PEOPLE, cfg.MODEL.RESNETS.DEPTH, cfg.SOLVER.MOMENTUM) == (7, 50, 0.9)


def test_a_newer_run_config_is_refused(tmp_path):
    (tmp_path / "newer.yaml").write_text("MODEL: {UNIONDET: {CONFIG_VERSION: 3, NEW_KEY: 1}}")
    with pytest.raises(UserError, match="upgrade"):
        get_config(tmp_path / "newer.yaml")
