"""A detections file says how it was made, so that `evaluate` prints no misleading AP."""

import json
from pathlib import Path

import numpy as np
import pytest
from detectron2.engine import DefaultPredictor
from PIL import ExifTags, Image

from tests.data.samples import row, save, save_lines
from tests.docs import ROOT
from tests.inference.fake_model import FakeModel, plain, save_photo
from uniondet_cli import main
from uniondet_d2 import UserError, get_config
from uniondet_d2.data import load_dataset
from uniondet_d2.data.photos import read_photo
from uniondet_d2.evaluation import HOIEvaluator, score_file
from uniondet_d2.inference import predictor

LEFT_HALF = [0, 0, 32, 48]
RIGHT_HALF = [32, 0, 32, 48]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(predictor, "load_model", FakeModel().load)


def kicks(boxes_by_name, root=".", **image_keys):
    """A data set with one kick in each photo, between the XYWH boxes of a person and a ball."""
    content = {"image_root": root, "images": [], "annotations": [], "interactions": []}
    for name, boxes in boxes_by_name.items():
        content["images"].append({"id": name, "file_name": name, **image_keys})
        for category, box in zip(("person", "sports ball"), boxes, strict=True):
            content["annotations"].append({"id": name + category, "image_id": name, "category": category, "bbox": box})
        content["interactions"].append({"person": f"{name}person", "action": "kick", "object": f"{name}sports ball"})
    return load_dataset(save(Path("set.json"), content))


def detect(*words):
    assert main(["detect", *words, "--output", "out", "--no-pictures", "--overwrite"]) == 0
    return "out/interactions.jsonl"


def test_a_cut_file_gets_precision_and_recall_and_no_ap(capsys):
    # Two of the four photos reach the threshold, and in one of those the label lies elsewhere.
    for name, shade in {"a.png": 250, "b.png": 200, "c.png": 100, "d.png": 50}.items():
        save_photo(Path("in", name), shade)
    right = (LEFT_HALF, RIGHT_HALF)
    dataset = kicks({"a.png": right, "b.png": right[::-1], "c.png": right, "d.png": right}, "in")
    assert score_file(detect("in", "--threshold", "0"), dataset).summary == {"mAP": pytest.approx(100 * 2.5 / 4)}

    found = detect("in")
    capsys.readouterr()
    assert (
        main(["evaluate", found, "--dataset", "set.json", "--per-class", "--json", "a.json", "--report", "a.html"]) == 0
    )
    results = json.loads(Path("a.json").read_text())
    assert (results["summary"], results["threshold"]) == ({"precision": 50, "recall": 25}, 0.6)
    assert (results["precision"], results["recall"]) == ({"kick sports ball": 50}, {"kick sports ball": 25})
    printed = capsys.readouterr().out
    assert "mAP" not in printed and "--threshold 0" in printed and "evaluate --config" in printed
    assert "<button>AP" not in Path("a.html").read_text()


def test_a_photo_of_the_same_name_and_size_is_another_photo():
    save_photo(Path("train/a.bmp"), 200)
    save_photo(Path("val/a.bmp"), 201)
    dataset = kicks({"a.bmp": (LEFT_HALF, RIGHT_HALF)}, "val")
    with pytest.raises(UserError, match="another photo than the data set's val/a"):
        score_file(detect("train", "--threshold", "0"), dataset)
    found = detect("val", "--threshold", "0")
    Path("val").rename("moved")
    assert score_file(found, kicks({"a.bmp": (LEFT_HALF, RIGHT_HALF)}, "moved")).summary == {"mAP": 100}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_on_the_upright_photo_are_turned_back_to_the_labelled_pixels(orientation):
    stored = plain(0)
    stored[5:25, 4:14, 0] = 255
    stored[30:40, 20:60, 1] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save("a.png", exif=exif)
    line = json.loads(Path(detect("a.png", "--threshold", "0")).read_text())

    def box_of(channel):
        rows, columns = np.nonzero(read_photo("a.png")[..., channel])
        return [int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1]

    line["interactions"] = [row("kick", 0.9, box_of(2), box_of(1), "sports ball")]
    dataset = kicks({"a.png": ([4, 5, 10, 20], [20, 30, 40, 10])}, width=64, height=48, ignore_exif=True)
    detections = score_file(save(Path("found.jsonl"), line), dataset).detections
    assert (detections.person_boxes.tolist(), detections.object_boxes.tolist()) == (
        [[4, 5, 14, 25]],
        [[20, 30, 60, 40]],
    )
    if orientation >= 5:  # Without the key, a quarter turn still shows in the size.
        del line["orientation"]
        assert score_file(save(Path("found.jsonl"), line), dataset).summary == {"mAP": 100}


def test_every_route_to_a_models_ap_gives_the_same():
    dataset = kicks({"football.jpg": ([70, 60, 388, 276], [335, 285, 55, 52])}, str(ROOT / "demo"))
    # No row reaches this threshold, and AP must not depend on it.
    settings = ["MODEL.UNIONDET.SHORT_EDGE", "320", "MODEL.UNIONDET.SCORE_THRESH", "0.999"]
    config = "V-COCO/uniondet_detr_R_50"
    assert main(["evaluate", "--config", config, "--dataset", "set.json", "--json", "a.json", "--opts", *settings]) == 0
    assert main(["train", "--config-file", config, "--eval-only", *settings, "DATASETS.TEST", "set.json"]) == 0
    (trainers,) = Path("output").rglob("results.json")
    evaluator = HOIEvaluator("set.json")
    output = DefaultPredictor(get_config(config, settings))(read_photo(dataset.records[0]["file_name"]))
    evaluator.process(dataset.records, [output])
    assert len(output["interactions"]) == 0 and evaluator.evaluate() == {"hoi": {"mAP": 100}}
    assert (
        Path("a.json").read_text() == trainers.read_text() and json.loads(trainers.read_text())["summary"]["mAP"] == 100
    )


@pytest.mark.parametrize("words", [["found.jsonl", "--config", "run"], ["--missing", "skip"]])
def test_an_option_that_would_have_no_effect_is_refused(words, capsys):
    save_lines(Path("found.jsonl"), {})
    assert main(["evaluate", *words, "--dataset", "set.json"]) == 1
    assert "a detections file" in capsys.readouterr().err
