"""What the first release stored still opens whole.

stored.tar.xz was made with commit f914464, and must never be made anew. It holds the drawn photos of tests/toy.py and:

- labels.json, from `write_hoi_dataset`;
- run/, a tiny RetinaNet model after 300 steps on those photos, and model.onnx, its export;
- all/ and cut/, its detections with `--threshold 0` and with the default threshold, and results.json, the former's AP;
- sports.safetensors, from `sports train --recipe paper` on crops of the two demo photos.
"""

import json
import tarfile
from pathlib import Path

import pytest
import safetensors.numpy
import torch
import yaml
from detectron2.engine import DefaultPredictor

from tests.docs import ROOT
from tests.toy import SCENES
from uniondet_cli import main
from uniondet_d2 import Predictor, get_config
from uniondet_d2.config.defaults import flatten
from uniondet_d2.data import load_dataset
from uniondet_d2.data.photos import read_photo
from uniondet_d2.evaluation import score_file
from uniondet_d2.sports import analyze
from uniondet_d2.sports.naming.classifier import SportClassifier


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("stored.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def assert_finds_what_it_found(predictor):
    for line in map(json.loads, Path("cut/interactions.jsonl").read_text().splitlines()):
        rows = predictor(read_photo(f"photos/{line['file_name']}"))["interactions"].to_records()
        assert [row["score"] for row in rows] == pytest.approx([row["score"] for row in line["interactions"]], abs=2e-3)
        for row, expected in zip(rows[:1], line["interactions"], strict=False):
            assert (row["action"], row.get("object")) == (expected["action"], expected.get("object"))
            assert row["person_box"] == pytest.approx(expected["person_box"], abs=0.1)


@pytest.mark.parametrize("name", ["moved", "moved/config.yaml", "moved/model_final.pth"])
def test_a_moved_run_gives_its_trained_model(name):
    Path("run").rename("moved")
    predictor = DefaultPredictor(get_config(name))
    assert_finds_what_it_found(predictor)
    stored = torch.load("moved/model_final.pth")["model"]
    del stored["format_version"]
    assert all(torch.equal(predictor.model.state_dict()[key], value) for key, value in stored.items())


def test_a_run_config_keeps_every_value():
    Path("run/config.yaml").rename("alone.yaml")
    loaded = dict(flatten(yaml.safe_load(get_config("alone.yaml").dump())))
    stored = dict(flatten(yaml.safe_load(Path("alone.yaml").read_text())))
    assert {key: loaded[key] for key in stored} == stored


def test_a_moved_run_resumes():
    Path("run").rename("moved")
    assert main(["train", "--config-file", "moved/config.yaml", "--resume", "SOLVER.MAX_ITER", "302"]) == 0
    trainer = torch.load("moved/model_final.pth")["trainer"]
    assert trainer["_trainer"]["optimizer"]["state"][0]["step"] == 302
    assert not Path("run").exists()


def test_an_export():
    assert_finds_what_it_found(Predictor(get_config("model.onnx")))


def test_a_data_set():
    dataset = load_dataset("labels.json")
    for record, (boxes, [(person, action, target)]) in zip(dataset.records, SCENES, strict=True):
        found = [(dataset.vocabulary.objects[box["category_id"]], tuple(box["bbox"])) for box in record["annotations"]]
        (row,) = record["interactions"]
        assert found == boxes
        assert (row["person"], dataset.vocabulary.actions[row["action"]], row["object"]) == (
            person,
            action,
            target or -1,
        )


def test_detections_score_as_they_did_unless_they_were_cut():
    dataset = load_dataset("labels.json")
    assert (
        score_file("all/interactions.jsonl", dataset).summary == json.loads(Path("results.json").read_text())["summary"]
    )
    assert set(score_file("cut/interactions.jsonl", dataset).summary) == {"precision", "recall"}
    assert main(["evaluate", "all/interactions.jsonl", "--dataset", "labels.json", "--json", "results.json"]) == 0


def test_a_sports_model():
    arrays = SportClassifier.load("sports.safetensors").arrays
    stored = safetensors.numpy.load_file("sports.safetensors")
    assert arrays.keys() == stored.keys() and all((arrays[name] == stored[name]).all() for name in stored)
    assert analyze(ROOT / "demo/football.jpg", "sports.safetensors").headline.startswith("football")
