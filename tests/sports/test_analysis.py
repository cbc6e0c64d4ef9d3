"""The whole analysis and the commands."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from uniondet_cli import main
from uniondet_d2.sports import SportsAnalyzer, analyze
from uniondet_d2.sports.body.key_points import key_point_accuracy
from uniondet_d2.sports.body.people import read_people
from uniondet_d2.sports.scene import SceneReader


def sports(*words):
    return main(["sports", *map(str, words)])


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_the_command_and_the_call_agree(networks, paint, tmp_path, recipe):
    cv2.imwrite(str(tmp_path / "a.b.png"), paint())
    assert sports("analyze", tmp_path / "a.b.png", "--output", tmp_path, "--recipe", recipe) == 0
    record = json.loads((tmp_path / "a.b.json").read_text())
    assert record.pop("file_name") == str(tmp_path / "a.b.png")
    assert record == analyze(paint(), recipe=recipe).to_record()
    assert record["objects"][0]["outline"]["centroid"] == pytest.approx([107.5, 39.5], abs=1.5)
    pair = {"player": 0, "object": 0, "point": [83.5, 59.5], "vector": [-23.5, 20.5], "distance": 62.37}
    assert (record["co_occurrences"], len(record["players"][0]["key_points"])) == ([pair], 17)
    assert cv2.imread(str(tmp_path / "a.b.sheet.jpg")).shape[1] > 1200


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (200, 150)])
@pytest.mark.parametrize("people", [0, 1])
def test_blank_photos_of_any_shape(networks, detections, recipe, shape, people):
    detections[:] = [("person", 0.9, [0, 0, *shape[::-1]])] * people
    analysis = analyze(np.zeros((*shape, 3), np.uint8), recipe=recipe)
    assert (analysis.sport, len(analysis.players), analysis.co_occurrences) == (None, people, [])
    assert json.loads(json.dumps(analysis.to_record(), allow_nan=False))["height"] == shape[0]
    assert analysis.draw().any()


def test_a_crowd_is_cut_down_to_the_prominent(detections, paint):
    detections += [("person", 0.9, [x, 0, x + 60, 130]) for x in range(20)] + [("person", 0.99, [0, 0, 9, 20])]
    boxes = SceneReader()(paint()).player_boxes
    assert (len(boxes), boxes[0].tolist()) == (6, [25, 10, 95, 150])
    assert len(SceneReader(max_players=50)(paint()).player_boxes) == 21


def test_train_and_evaluate_commands(networks, make_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    folder = make_folder("mine", {sport: (sport, range(4)) for sport in ("squash", "water_polo")})
    assert sports("train", folder, "--output", "model") == 0
    assert sports("evaluate", folder, "--model", "model", "--json", "out/scores.json") == 0
    assert json.loads((tmp_path / "out/scores.json").read_text())["summary"]["accuracy"] == 100
    assert cv2.imread("out/scores.confusion.png") is not None

    photo = folder / "squash" / "image00.png"
    before = photo.read_bytes()
    for words, cause in [
        (["train", folder, "--output", "model"], "--overwrite"),
        (["train", folder, "--output", photo, "--overwrite"], "is an input"),
        (["train", folder, "--output", "out"], "is a folder"),
        (["train", "absent", "--output", "other"], "not a folder"),
        (["evaluate", folder, "--model", "model", "--json", "model", "--overwrite"], "is an input"),
        (["analyze", photo, "--output", "model"], "is a file"),
        (["analyze", "absent.jpg"], "absent.jpg"),
        (["analyze", photo, "--max-players", 0], "at least 1"),
    ]:
        capsys.readouterr()
        assert sports(*words) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    assert photo.read_bytes() == before
    assert sports("train", folder, "--output", "model", "--overwrite") == 0
    assert [sports("analyze", photo, "--model", "model") for _ in range(2)] == [0, 0]
    assert sorted(path.name for path in tmp_path.glob("output/sports/*.json")) == ["image00-2.json", "image00.json"]


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, uniondet_d2.sports; print(sorted({'sklearn', 'skimage', 'transformers'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_shipped_models_on_real_photos(datasets):
    if not ((datasets / "pami09").is_dir() and (datasets / "people").is_dir()):
        pytest.skip("pami09 or people is absent")
    analyzer = SportsAnalyzer(max_players=1)
    assert analyzer(next(datasets.glob("pami09/cricket_bowling/test/image01.*"))).sport == "cricket_bowling"
    truth = cv2.imread(str(datasets / "pami09/tennis_forehand/silh/sil04.png"), 0) > 127
    mask = analyzer(next(datasets.glob("pami09/tennis_forehand/train/image04.*"))).players[0].silhouette(truth.shape)
    assert (mask & truth).sum() / (mask | truth).sum() > 0.75

    people = read_people(datasets / "people/keypoints_val.json", datasets / "people/photos")
    people = [next(people) for _ in range(6)]
    found = [analyzer.reader(person.photo).player(person.box).key_points[:, :2] for person in people]
    assert key_point_accuracy(np.array(found), np.array([person.key_points for person in people])) > 55
    assert analyzer(people[0].photo).sport is None
