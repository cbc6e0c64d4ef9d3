"""A run's folder describes its model, and only resuming that run changes it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from detectron2.config import get_cfg
from detectron2.engine import DefaultPredictor

from tests.toy import TINY, command_line, tiny_config, write_dataset
from uniondet_cli import main
from uniondet_d2 import UserError, add_uniondet_config, get_config
from uniondet_d2.inference.loading import load_model
from uniondet_d2.training import HoiTrainer

CONFIG = "Custom/uniondet_R_50_FPN"
SETTINGS = {
    "DATASETS.TRAIN": "photos/labels.json",
    "DATASETS.TEST": "photos/labels.json",
    "MODEL.UNIONDET.SCORE_THRESH": 0.125,
    "SOLVER.MAX_ITER": 2,
    "SOLVER.CHECKPOINT_PERIOD": 1,
}


def train(*flags, config=CONFIG, output="run", **overrides):
    overrides = {key.replace("__", "."): value for key, value in overrides.items()}
    return main(
        ["train", "--config-file", config, *flags, *command_line(TINY | SETTINGS | overrides), "OUTPUT_DIR", output]
    )


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_dataset(Path("photos"))
        assert train(output="first", SEED=1) == 0
        Path("first/model_final.pth").rename("start.pth")
        assert train(MODEL__WEIGHTS="start.pth", MODEL__UNIONDET__VOCABULARY="photos/labels.json") == 0
    return folder


@pytest.fixture(autouse=True)
def copy_of_finished(finished, tmp_path, monkeypatch):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("first"))
    monkeypatch.chdir(tmp_path)


def assert_is_trained(model, checkpoint):
    stored = torch.load(checkpoint)["model"]
    torch.testing.assert_close(model.state_dict(), stored, atol=0, rtol=0)
    assert (model.score_thresh, model.input_size(100, 100)) == (0.125, (128, 128))


@pytest.mark.parametrize("name", ["moved", "moved/config.yaml", "moved/model_final.pth"])
def test_the_folder_its_config_and_its_checkpoint_each_give_the_model(name):
    assert train("--resume", SOLVER__MAX_ITER=3) == 0  # Now it differs from the folder that it was copied from.
    Path("run").rename("moved")
    shutil.rmtree("photos")
    assert_is_trained(load_model(get_config(name)), "moved/model_final.pth")


@pytest.mark.parametrize("name", ["alone.pth", "alone.pkl", "alone.safetensors", "alone"])
def test_a_checkpoint_stands_alone_under_any_name(name):
    shutil.copyfile("run/model_final.pth", name)
    assigned = get_config()
    assigned.MODEL.WEIGHTS = name
    for cfg in (get_config(name), get_config(overrides={"MODEL.WEIGHTS": name}), assigned):
        assert_is_trained(DefaultPredictor(cfg).model, "run/model_final.pth")


def test_a_checkpoint_names_no_folder_or_data_set():
    settings = torch.load("run/model_final.pth")["settings"]
    assert "SHORT_EDGE" in settings and not any(word in settings for word in ("labels.json", "start.pth", ".cache"))


def test_detectron2s_own_merging_gives_the_model_too():
    cfg = get_cfg()
    add_uniondet_config(cfg)
    cfg.merge_from_file(shutil.copyfile("run/config.yaml", "copy.yaml"))
    assert_is_trained(DefaultPredictor(cfg).model, "run/model_final.pth")


def test_an_unfinished_run_gives_its_last_checkpoint_and_an_edited_config_its_own():
    config = Path("run/config.yaml")
    Path("run/model_final.pth").unlink()
    assert Path(get_config("run").MODEL.WEIGHTS).samefile("run/model_0000001.pth")
    config.write_text(config.read_text().replace("model_final", "model_0000000"))
    assert Path(get_config("run").MODEL.WEIGHTS).samefile("run/model_0000000.pth")


def test_training_from_a_runs_config_starts_where_that_run_did():
    assert main(["train", "--config-file", "run/config.yaml", "OUTPUT_DIR", "again"]) == 0
    assert "Loading from start.pth" in Path("again/log.txt").read_text()
    assert main(["train", "--config-file", "run/config.yaml", "OUTPUT_DIR", "on", "MODEL.WEIGHTS", "run"]) == 0
    assert "Loading from run/model_final.pth" in Path("on/log.txt").read_text()


@pytest.mark.parametrize("is_complete", [False, True])
def test_a_users_config_in_the_folder_is_untouched_and_gives_the_model(is_complete):
    text = "# Mine\n" + (tiny_config(CONFIG).dump() if is_complete else f"_BASE_: {CONFIG}\n")
    Path("exp").mkdir()
    Path("exp/config.yaml").write_text(text)
    assert train(config="exp/config.yaml", output="exp") == 0
    assert train("--resume", config="exp/config.yaml", output="exp", SOLVER__MAX_ITER=3) == 0
    assert Path("exp/config.yaml").read_text() == text
    assert_is_trained(load_model(get_config("exp")), "exp/model_final.pth")
    assert Path(get_config("exp/config.yaml").MODEL.WEIGHTS).samefile("exp/model_final.pth")


@pytest.mark.parametrize("name", ["config.yaml", "metrics.json", "merged_config.yaml", "model_final.pth"])
@pytest.mark.parametrize("flags", [(), ("--resume",)])
def test_a_users_file_in_a_new_folder_stops_the_run(name, flags):
    Path("new").mkdir()
    shutil.copyfile("photos/labels.json", f"new/{name}")
    before = contents("new")
    assert train(*flags, output="new") == 1
    assert contents("new") == before


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"DATASETS__TRAIN": "gone.json"}, "gone.json"),
        ({"DATASETS__TRAIN": "other.json"}, "other classes or actions"),
        ({"MODEL__UNIONDET__HEAD__CONV_DIM": 16}, "another model"),
        ({"MODEL__UNIONDET__HEAD__NAME": ""}, "another model"),
        ({"DATASETS__TRAIN": "broken/labels.json"}, "not a readable photo"),
    ],
)
def test_a_failed_resume_changes_nothing(overrides, cause, capsys):
    content = json.loads(Path("photos/labels.json").read_text().replace("wave", "jump"))
    Path("other.json").write_text(json.dumps(content | {"image_root": "photos"}))
    write_dataset(Path("broken")).with_name("0.png").write_text("words")
    before = contents("run")
    assert train("--resume", SOLVER__MAX_ITER=9, **overrides) == 1
    assert cause in capsys.readouterr().err
    assert contents("run") == before


def test_evaluating_leaves_the_run_alone():
    before = contents("run")
    assert train("--eval-only", MODEL__WEIGHTS="start.pth") == 0
    assert main(["train", "--config-file", "run", "--eval-only"]) == 0
    assert contents("run") == before
    detections = Path("output/evaluate-2/inference/labels/detections.jsonl").read_bytes()
    assert detections == before[Path("run/inference/labels/detections.jsonl")]
    assert "Evaluating start.pth" in Path("output/evaluate/log.txt").read_text()


def test_a_folder_that_another_process_trains_in_is_refused(capsys):
    hold = "import sys; from filelock import FileLock; lock = FileLock(sys.argv[1]); lock.acquire(); print(); input()"
    Path("new").mkdir()
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(HoiTrainer, "train", lambda _: seen.extend(Path("new").glob(".lock-*")))
        assert train(output="new") == 0
    with subprocess.Popen([sys.executable, "-c", hold, *seen], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert train(output="new") == train("--resume", output="new") == 1
        other.communicate(b"\n")
    assert capsys.readouterr().err.count("another run is writing new") == 2


def test_a_trainer_made_in_python_replaces_no_run_either():
    trainer = HoiTrainer(tiny_config(CONFIG, DATASETS__TRAIN="photos/labels.json", OUTPUT_DIR="run"))
    trainer.resume_or_load(resume=False)
    before = contents("run")
    with pytest.raises(UserError, match="another run's checkpoints"):
        trainer.train()
    assert contents("run") == before


def test_resuming_in_python_remembers_where_the_run_started():
    trainer = HoiTrainer(get_config("run", {"SOLVER.MAX_ITER": 3}))
    trainer.resume_or_load()
    trainer.checkpointer.save("before")
    trainer.train()
    assert get_config("run").MODEL.UNIONDET.TRAINING_START[:2] == ("MODEL.WEIGHTS", "start.pth")


def test_two_test_sets_of_one_name_keep_their_own_results():
    write_dataset(Path("more"))
    assert train(output="new", DATASETS__TEST=("photos/labels.json", "more/labels.json")) == 0
    assert sorted(folder.name for folder in Path("new/inference").iterdir()) == ["labels", "labels-2"]
