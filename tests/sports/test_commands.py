"""`uniondet sports`, from the command line to the files that it writes."""

import json

import cv2
import pytest

from uniondet_cli import main
from uniondet_d2.sports import analyze


def run_sports(*words):
    return main(["sports", *map(str, words)])


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_the_command_and_the_call_agree(networks, paint, tmp_path, recipe):
    cv2.imwrite(str(tmp_path / "a.b.png"), paint())
    assert run_sports("analyze", tmp_path / "a.b.png", "--output", tmp_path, "--recipe", recipe) == 0
    record = json.loads((tmp_path / "a.b.json").read_text())
    assert record.pop("file_name") == str(tmp_path / "a.b.png")
    assert record == analyze(paint(), recipe=recipe).to_record()
    assert record["objects"][0]["outline"]["centroid"] == pytest.approx([107.5, 39.5], abs=1.5)
    pair = {"player": 0, "object": 0, "point": [83.5, 59.5], "vector": [-23.5, 20.5], "distance": 62.37}
    assert (record["co_occurrences"], len(record["players"][0]["key_points"])) == ([pair], 17)
    assert cv2.imread(str(tmp_path / "a.b.sheet.jpg")).shape[1] > 1200


def test_train_and_evaluate_commands(networks, make_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    folder = make_folder("mine", {sport: (sport, range(4)) for sport in ("squash", "water_polo")})
    assert run_sports("train", folder, "--output", "model") == 0
    assert run_sports("evaluate", folder, "--model", "model", "--json", "out/scores.json") == 0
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
        assert run_sports(*words) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    assert photo.read_bytes() == before
    assert run_sports("train", folder, "--output", "model", "--overwrite") == 0
    assert [run_sports("analyze", photo, "--model", "model") for _ in range(2)] == [0, 0]
    assert sorted(path.name for path in tmp_path.glob("output/sports/*.json")) == ["image00-2.json", "image00.json"]
