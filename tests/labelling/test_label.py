import json
import shutil
import subprocess
import sys
import time

import cv2
import pytest

from tests.docs import ROOT, commands
from uniondet_cli import main
from uniondet_d2.data import get_records, get_vocabulary


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A folder with photos/, and the config keys that keep runs small and the cache inside it."""
    folder = tmp_path_factory.mktemp("own")
    shutil.copytree(ROOT / "demo", folder / "photos")
    small = {
        "MODEL.UNIONDET.SHORT_EDGE": 320,
        "INPUT.MIN_SIZE_TRAIN": 320,
        "MODEL.UNIONDET.CACHE.DIR": folder / "cache",
    }
    return folder, [str(word) for pair in small.items() for word in pair]


@pytest.fixture(scope="module")
def walked(workspace):
    """The walk-through of the docs, with a short schedule."""
    folder, small = workspace
    extras = {"label": ["--opts", *small], "train": [*small, "SOLVER.MAX_ITER", "100", "SOLVER.IMS_PER_BATCH", "2"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for words in commands("docs/own-data.md"):
            # The shipped model knows "kick" already. Under a new name, only training can make the model find it.
            words = [word.replace("kick:", "strike:") for word in words]
            assert main([*words, *extras.get(words[0], [])]) == 0, words
    return folder


def test_the_teacher_needs_no_labelled_photo(walked):
    vocabulary, (_, football) = get_vocabulary(walked / "labels.json"), get_records(walked / "labels.json")
    assert football["model_labelled"]
    best = max((row for row in football["interactions"] if row["role"] >= 0), key=lambda row: row["score"])
    target = vocabulary.objects[football["annotations"][best["object"]]["category_id"]]
    assert (vocabulary.actions[best["action"]], target) == ("strike", "sports ball")
    assert 0.5 < best["score"] < 1


def test_the_walk_through_ends_in_a_model_that_finds_the_action(walked):
    lines = [json.loads(line) for line in (walked / "found/interactions.jsonl").read_text().splitlines()]
    found = {line["file_name"]: [(row["action"], row.get("object")) for row in line["interactions"]] for line in lines}
    assert found == {"cameraman.png": [], "football.jpg": [("strike", "sports ball")]}


def test_labelled_photos_fit_a_probe_and_mix_in_training(walked, workspace, tmp_path):
    content, small = json.loads((walked / "labels.json").read_text()), workspace[1]
    content["image_root"] = str(walked / "photos")
    content["interactions"] = [row | {"score": 1} for row in content["interactions"] if row["score"] > 0.5]
    content["images"] = [image | {"model_labelled": False} for image in content["images"]]
    mine, taught = tmp_path / "mine.json", tmp_path / "taught.json"
    mine.write_text(json.dumps(content))
    assert (
        main(["label", str(walked / "photos"), "--labelled", str(mine), "--output", str(taught), "--opts", *small]) == 0
    )
    cameraman, football = (
        max([0, *(row["score"] for row in record["interactions"])]) for record in get_records(taught)
    )
    assert cameraman < 0.5 < football
    settings = ["DATASETS.TRAIN", repr((str(mine), str(taught))), "OUTPUT_DIR", str(tmp_path), "SOLVER.MAX_ITER", "2"]
    assert main(["train", "--config-file", "Custom/uniondet_detr_R_50", *settings, *small]) == 0


def test_without_the_cache_nothing_is_written_or_deleted_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.safetensors").write_bytes(b"weights")
    settings = {"CACHE.ENABLED": False, "SHORT_EDGE": 256}
    options = [str(word) for key, value in settings.items() for word in (f"MODEL.UNIONDET.{key}", value)]
    photo = str(ROOT / "demo/football.jpg")
    assert main(["label", photo, "--actions", "kick: sports ball", "--output", "labels.json", "--opts", *options]) == 0
    assert [file.name for file in tmp_path.glob("*.safetensors")] == ["mine.safetensors"]
    assert get_records(tmp_path / "labels.json")[0]["interactions"]


def test_a_killed_run_resumes_and_a_broken_photo_is_skipped(workspace, tmp_path, capsys):
    photo, output = cv2.imread(str(ROOT / "demo/football.jpg")), tmp_path / "labels.json"
    for number in range(4):
        cv2.imwrite(str(tmp_path / f"{number}.png"), photo[:, 10 * number :])
    (tmp_path / "broken.jpg").write_text("no photo")
    words = ["label", str(tmp_path), "--actions", "kick: sports ball", "--output", str(output), "--opts", *workspace[1]]
    process = subprocess.Popen([sys.executable, "-m", "uniondet_cli", *words], cwd=ROOT)
    try:
        while not any(file.stat().st_size for file in tmp_path.glob(".labels.json.journal/*.jsonl")):
            assert process.poll() is None
            time.sleep(0.01)
    finally:
        process.kill()
        process.wait()
    assert not output.exists()
    assert main(words) == 1
    errors = capsys.readouterr().err
    assert "broken.jpg" in errors and " 0/5" not in errors
    assert [record["width"] for record in get_records(output)] == [photo.shape[1] - 10 * n for n in range(4)]
    assert main(words) == 1
    assert "another run's results" in capsys.readouterr().err
