import argparse
import json

import pytest

from tests.toy import SCENES, TINY, command_line, tiny_config, write_dataset
from tools import choose_settings
from uniondet_d2 import UserError, get_config
from uniondet_d2.data import get_records


def test_each_photo_is_held_out_once_and_then_not_trained_on():
    folds = choose_settings.split_folds(range(10), 3)
    assert sorted(photo for _, held_out in folds for photo in held_out) == list(range(10))
    assert [sorted(trained + held_out) for trained, held_out in folds] == [list(range(10))] * 3


def test_gains_are_paired_by_fold():
    baseline = [{"mAP": 10.0}, {"mAP": 50.0}]
    # The gains are 1 and 3, whose standard deviation is the root of 2.
    assert choose_settings.comparison_row([{"mAP": 11.0}, {"mAP": 53.0}], baseline, "mAP") == pytest.approx([32, 2, 1])


def test_each_setting_is_scored_on_photos_that_it_did_not_see(tmp_path, capsys, monkeypatch):
    settings = TINY | {"DATASETS.TRAIN": write_dataset(tmp_path / "photos", SCENES), "SOLVER.MAX_ITER": 1}
    args = argparse.Namespace(
        config_file="Custom/uniondet_R_50_FPN",
        folds=2,
        output=tmp_path / "folds",
        tries=[["SOLVER.BASE_LR", "0.5"]],
        opts=command_line(settings),
        imports=[],
    )
    choose_settings.main(args)
    table = capsys.readouterr().out.splitlines()[-4:]
    assert "mAP" in table[2] and "as it is" in table[2] and "SOLVER.BASE_LR 0.5" in table[3]

    rates = []
    for run in args.output.glob("*/fold-*"):
        cfg = get_config(run / "config.yaml")
        rates.append(cfg.SOLVER.BASE_LR)
        trained = [f"{record['image_id']}.png" for record in get_records(cfg.DATASETS.TRAIN[0])]
        scored = [json.loads(line)["file_name"] for line in (run / "detections.jsonl").read_text().splitlines()]
        assert sorted(trained + scored) == ["0.png", "1.png", "2.png", "3.png"]
    assert sorted(rates) == [0.002, 0.002, 0.5, 0.5]

    monkeypatch.delattr(choose_settings, "FoldTrainer")  # A repeated command needs no training.
    choose_settings.main(args)
    assert capsys.readouterr().out.splitlines() == table


def test_a_second_set_with_the_same_photos_is_refused(tmp_path):
    labels = str(write_dataset(tmp_path))
    with pytest.raises(UserError, match="could not be held out"):
        choose_settings.cross_validate(tiny_config(DATASETS__TRAIN=(labels, labels)), 2, tmp_path)
