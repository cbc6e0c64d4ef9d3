import json

import pytest

from tests.data.samples import PLAYER, RACKET, row, save, save_lines, tennis, tennis_detections
from uniondet_d2.evaluation import scoring


@pytest.fixture
def dataset(tmp_path):
    return save(tmp_path / "set.json", tennis())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"action": "fly"}, "line 1: unknown action 'fly'"),
        ({"action": 3}, "go by name"),
        ({"object": "bat"}, "unknown object 'bat'"),
        ({"object": None}, 'but no "object"'),
        ({"score": None}, '"score" must be a finite number'),
        ({"score": "high"}, '"score" must be a finite number'),
        ({"person_box": [1, 2, 3]}, "four finite numbers"),
        ({"object_box": [40, 20, 20, 20]}, "inverted box [40.0, 20.0, 20.0, 20.0]; boxes are x1, y1, x2, y2"),
    ],
)
def test_a_faulty_detection_is_an_error_not_a_low_score(tmp_path, dataset, evaluate, change, cause):
    rows = tennis_detections()
    rows["a.jpg"][0].update(change)
    assert cause in evaluate(save_lines(tmp_path / "found.jsonl", rows), dataset)


def test_a_model_with_a_wider_vocabulary(tmp_path, dataset, evaluate):
    rows = tennis_detections()
    rows["a.jpg"][0]["role"] = "instr"
    rows["a.jpg"] += [row("fly", 1, PLAYER), row("swing", 1, PLAYER, RACKET, "bat")]
    results = evaluate(save_lines(tmp_path / "found.jsonl", rows), dataset, "--ignore-unknown")
    assert results["summary"] == {"mAP": 100} and "lacks them: bat, fly" in results["notes"][0]


def test_photos_that_the_file_lacks(tmp_path, dataset, evaluate):
    detections = save_lines(tmp_path / "found.json", {"b.jpg": tennis_detections()["b.jpg"]})
    assert "lacks 1 of the 2 photos (a.jpg)" in evaluate(detections, dataset)
    assert evaluate(detections, dataset, "--missing", "empty")["summary"] == {"mAP": 50}
    assert evaluate(detections, dataset, "--missing", "skip")["summary"] == {"mAP": 100}
    assert "holds no photos" in evaluate(save_lines(tmp_path / "none.jsonl", {}), dataset, "--missing", "empty")


def test_detections_on_a_resized_photo_are_refused(tmp_path, dataset, evaluate):
    detections = save(tmp_path / "found.jsonl", {"file_name": "a.jpg", "width": 50, "height": 40, "interactions": []})
    assert "50 x 40 here but 100 x 80" in evaluate(detections, dataset)


def test_options_that_do_not_fit(tmp_path, dataset, evaluate, monkeypatch):
    detections = save_lines(tmp_path / "found.jsonl", tennis_detections())
    for output in (detections, dataset):
        assert "is an input" in evaluate(detections, dataset, "--report", output)
    assert json.loads((tmp_path / "set.json").read_text()) == tennis()
    assert "same name" in evaluate(detections, dataset, "--report", tmp_path / "scores.json")
    assert "other data sets have none" in evaluate(detections, dataset, "--export", tmp_path / "a.pkl")
    assert "needs the classes of its public data set" in evaluate(detections, dataset, "--protocol", "hico")
    assert "are for PPDM-style" in evaluate(detections, dataset, "--pixel-base", 0)
    assert "is missing" in evaluate(tmp_path / "no.jsonl", dataset)
    monkeypatch.setattr(scoring, "MAX_DETECTIONS", 1)
    assert "more detections than the limit" in evaluate(detections, dataset)
