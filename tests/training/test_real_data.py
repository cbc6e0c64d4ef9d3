"""The public data sets' configs on real photos."""

import json
import os

import pytest
from detectron2.engine import default_argument_parser

import train_net
from tests.toy import TINY, command_line
from uniondet_d2 import get_config
from uniondet_d2.data import HICO_VOCABULARY, get_records, write_hoi_dataset
from uniondet_d2.data.mapper import map_for_testing
from uniondet_d2.evaluation import HOIEvaluator
from uniondet_d2.inference.loading import load_model


def present(name):
    return [record for record in get_records(name) if os.path.exists(record["file_name"])][:3]


@pytest.mark.parametrize(
    ("config", "settings"),
    [
        ("HICO-DET/uniondet_R_50_FPN", TINY),
        ("HICO-DET/uniondet_detr_R_50", {"INPUT.MIN_SIZE_TRAIN": 256, "MODEL.UNIONDET.SHORT_EDGE": 256, "SEED": 0}),
    ],
)
def test_hico_configs_train_and_evaluate(datasets, tmp_path, monkeypatch, config, settings):
    for split in ("train", "test"):
        write_hoi_dataset(
            tmp_path / f"{split}.json", HICO_VOCABULARY, present(f"hico_det_{split}"), image_root=datasets
        )
    settings = settings | {
        "DATASETS.TRAIN": tmp_path / "train.json",
        "DATASETS.TEST": tmp_path / "test.json",
        "MODEL.UNIONDET.CACHE.DIR": tmp_path / "cache",
        "OUTPUT_DIR": tmp_path,
        "SOLVER.IMS_PER_BATCH": 2,
        "SOLVER.MAX_ITER": 41,
        "SOLVER.WARMUP_ITERS": 5,
    }
    official = classmethod(lambda _, cfg, name: HOIEvaluator(name, tmp_path, protocol="hico"))
    monkeypatch.setattr(train_net.Trainer, "build_evaluator", official)
    train_net.main(default_argument_parser().parse_args(["--config-file", config, *command_line(settings)]))
    first, second, *_ = (
        json.loads(line)["total_loss"] for line in (tmp_path / "metrics.json").read_text().splitlines()[:2]
    )
    assert second < first
    assert "mAP_full" in json.loads((tmp_path / "results.json").read_text())["summary"]
    assert len((tmp_path / "detections.jsonl").read_text().splitlines()) == 3


def test_the_shipped_model_scores_well_on_photos_it_was_trained_on(datasets):
    """A guard against broken weights or plumbing, not a measure of accuracy."""
    records, model = get_records("vcoco_minitrain")[::28], load_model(get_config())
    evaluator = HOIEvaluator("vcoco_minitrain", image_ids=[record["image_id"] for record in records])
    with model.predicting_everything():
        for record in records:
            evaluator.process([record], model([map_for_testing(record)]))
    assert evaluator.evaluate()["hoi"]["AP_role1"] > 50
