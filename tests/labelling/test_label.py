import json
import shutil
import subprocess
import sys
import time

import cv2
import pytest

from tests.docs import ROOT, commands
from tests.toy import write_dataset
from uniondet_cli import main
from uniondet_d2.data import VCOCO_VOCABULARY, get_records, get_vocabulary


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


def best_pair(labels):
    """The action, the object and the score of the footballer's best pair."""
    vocabulary, (_, football) = get_vocabulary(labels), get_records(labels)
    assert football["model_labelled"]
    best = max((row for row in football["interactions"] if row["object"] >= 0), key=lambda row: row["score"])
    target = vocabulary.objects[football["annotations"][best["object"]]["category_id"]]
    return vocabulary.actions[best["action"]], target, best["score"]


def test_labelling_needs_no_labelled_photo(walked):
    action, target, score = best_pair(walked / "labels.json")
    assert (action, target) == ("strike", "sports ball")
    assert 0.5 < score < 1


def test_the_walk_through_ends_in_a_model_that_finds_the_action(walked):
    lines = [json.loads(line) for line in (walked / "found/interactions.jsonl").read_text().splitlines()]
    found = {line["file_name"]: [(row["action"], row.get("object")) for row in line["interactions"]] for line in lines}
    assert found == {"cameraman.png": [], "football.jpg": [("strike", "sports ball")]}


def test_the_models_own_actions_are_labelled_and_train(workspace, tmp_path):
    folder, small = workspace
    labels = tmp_path / "labels.json"
    assert main(["label", str(folder / "photos"), "--output", str(labels), "--opts", *small]) == 0
    assert get_vocabulary(labels) == VCOCO_VOCABULARY
    assert best_pair(labels)[:2] in [("kick", "sports ball"), ("look", "sports ball")]
    settings = ["DATASETS.TRAIN", str(labels), "OUTPUT_DIR", str(tmp_path), "SOLVER.MAX_ITER", "2"]
    assert main(["train", "--config-file", "Custom/uniondet_detr_R_50", *settings, *small]) == 0


def test_a_data_sets_actions_are_labelled_so_that_both_train_together(workspace, tmp_path):
    folder, small = workspace
    mine = write_dataset(tmp_path / "mine")
    labels = tmp_path / "labels.json"
    words = ["label", str(folder / "photos"), "--vocabulary", str(mine), "--output", str(labels), "--opts", *small]
    assert main(words) == 0
    assert get_vocabulary(labels) == get_vocabulary(mine)
    assert best_pair(labels)[:2] == ("kick", "ball")


def test_without_the_cache_nothing_is_written_or_deleted_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.safetensors").write_bytes(b"weights")
    settings = {"CACHE.ENABLED": False, "SHORT_EDGE": 256}
    options = [str(word) for key, value in settings.items() for word in (f"MODEL.UNIONDET.{key}", value)]
    photo = str(ROOT / "demo/football.jpg")
    assert main(["label", photo, "--actions", "kick: sports ball", "--output", "labels.json", "--opts", *options]) == 0
    assert [file.name for file in tmp_path.glob("*.safetensors")] == ["mine.safetensors"]
    assert get_records(tmp_path / "labels.json")[0]["interactions"]


def test_a_killed_run_resumes_and_a_broken_photo_is_skipped(workspace, tmp_path, capsys, monkeypatch):
    # A log gets no progress from so short a run, and the count that it starts from is what shows the resuming.
    monkeypatch.setattr("uniondet_d2.progress._LOG_INTERVAL_SECONDS", 0)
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
    assert "5/5" in errors
    assert [record["width"] for record in get_records(output)] == [photo.shape[1] - 10 * n for n in range(4)]
    assert main(words) == 1
    assert "would replace" in capsys.readouterr().err
