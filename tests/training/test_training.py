"""`train_net.py` from end to end, on drawn photos."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest
import torch
from detectron2.engine import DefaultPredictor, SimpleTrainer
from detectron2.utils.events import EventStorage
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torchvision.ops import box_iou

from tests.toy import SCENES, TINY, command_line, tiny_config, write_dataset
from uniondet_cli import main
from uniondet_d2 import Predictor, get_config
from uniondet_d2.training import HoiTrainer

ROOT = Path(__file__).parents[2]
CONFIG = "Custom/uniondet_R_50_FPN"


def arguments(folder, *flags, config=CONFIG, **overrides):
    labels = folder / "photos/labels.json"
    if not labels.exists():
        write_dataset(labels.parent)
    settings = {"DATASETS.TRAIN": labels, "DATASETS.TEST": labels, "OUTPUT_DIR": folder / "run", "SOLVER.MAX_ITER": 3}
    settings |= {key.replace("__", "."): value for key, value in overrides.items()}
    return ["--config-file", config, *flags, *command_line(TINY | settings)]


def summary(run):
    return json.loads((run / "inference/labels/results.json").read_text())["summary"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overfit")
    settings = {"SOLVER__MAX_ITER": 250, "SOLVER__LR_SCHEDULER_NAME": "WarmupCosineLR", "INPUT__RANDOM_FLIP": "none"}
    assert main(["train", *arguments(folder, VIS_PERIOD=100, SOLVER__BASE_LR=0.003, **settings)]) == 0
    return folder


def test_the_paper_model_overfits_and_recovers_its_triplets(trained):
    cfg = tiny_config(CONFIG, MODEL__WEIGHTS=trained / "run/model_final.pth", MODEL__UNIONDET__SCORE_THRESH=0)
    predictor = DefaultPredictor(cfg)
    for number, (boxes, [(person, action, target)]) in enumerate(SCENES):
        best = predictor(cv2.imread(str(trained / f"photos/{number}.png")))["interactions"].to_records()[0]
        assert (best["action"], best.get("object")) == (action, target and boxes[target][0])
        pairs = [(best["person_box"], boxes[person][1])] + ([(best["object_box"], boxes[target][1])] if target else [])
        assert all(box_iou(torch.tensor([found]), torch.tensor([true])) > 0.5 for found, true in pairs)
        assert target is None or best["score"] > 2  # Eq. 6 passes 2 only through the union branch.
    assert summary(trained / "run")["mAP"] == pytest.approx(100)


def test_tensorboard_has_losses_and_pictures(trained):
    tags = EventAccumulator(str(trained / "run")).Reload().Tags()
    assert {"loss_union_action", "loss_union_box", "loss_union_target", "loss_instance_action"} <= set(tags["scalars"])
    assert "predictions/0" in tags["images"]


def test_another_runs_checkpoints_are_not_replaced(trained, capsys):
    assert main(["train", *arguments(trained)]) == 1
    assert "pass --resume" in capsys.readouterr().err


def torchrun(words):
    command = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", "--nproc-per-node=2"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        command.append(f"--master-port={free.getsockname()[1]}")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*command, ROOT / "train_net.py", *words], check=True, timeout=240, env=environment)


def test_two_processes_score_like_one(trained, tmp_path):
    # Photos that the model has not seen, so that the score is not simply perfect.
    moved = [([(name, (b[0], b[1] - 7, b[2], b[3] - 7)) for name, b in boxes], facts) for boxes, facts in SCENES]
    write_dataset(tmp_path / "photos", [*moved, (SCENES[0][0], [(2, "kick", 1)])])
    weights = {"MODEL__WEIGHTS": trained / "run/model_final.pth"}
    assert main(["train", *arguments(tmp_path, "--eval-only", OUTPUT_DIR=tmp_path / "one", **weights)]) == 0
    torchrun(arguments(tmp_path, "--eval-only", **weights))
    assert 0 < summary(tmp_path / "one")["mAP"] < 100
    assert summary(tmp_path / "run") == pytest.approx(summary(tmp_path / "one"))
    assert len((tmp_path / "run/inference/labels/detections.jsonl").read_text().splitlines()) == 5


def test_two_processes_train_without_positives_on_a_scaled_schedule(tmp_path):
    write_dataset(tmp_path / "photos", [SCENES[0], *[([("ball", (8, 8, 40, 40))], [])] * 3])
    torchrun(arguments(tmp_path, SOLVER__IMS_PER_BATCH=1, SOLVER__MAX_ITER=12, DATASETS__TEST="()"))
    assert torch.load(tmp_path / "run/model_final.pth")["iteration"] == 5


@pytest.mark.parametrize(
    "overrides",
    [
        {"MODEL__UNIONDET__HEAD__NAME": ""},
        {"MODEL__UNIONDET__UNION__TARGET_OBJECT_LOSS": False},
        {"MODEL__UNIONDET__MATCHER__NAME": "IoUMatcher", "MODEL__UNIONDET__DETECTOR__FREEZE": True},
        {"MODEL__UNIONDET__SCORER__NAME": "LearnedScorer"},
        {"name": "V-COCO/points_R_50_FPN", "DATASETS__TEST": ()},
    ],
)
def test_every_weight_gets_a_gradient_without_positives(tmp_path, overrides):
    """Otherwise a distributed worker would wait for ever."""
    labels = write_dataset(tmp_path, [([("ball", (8, 8, 40, 40))], [])])
    trainer = HoiTrainer(tiny_config(**{"name": CONFIG} | overrides, DATASETS__TRAIN=labels, OUTPUT_DIR=tmp_path))
    with EventStorage():
        trainer.run_step()
    trained = {name: weight for name, weight in trainer.model.named_parameters() if weight.requires_grad}
    assert [name for name, weight in trained.items() if weight.grad is None or not weight.grad.isfinite().all()] == []


def test_a_run_killed_during_a_save_resumes_whole(tmp_path):
    settings = {"SOLVER__CHECKPOINT_PERIOD": 1, "SOLVER__WARMUP_ITERS": 1000, "DATASETS__TEST": "()"}
    run = tmp_path / "run"
    process = subprocess.Popen(
        [sys.executable, ROOT / "train_net.py", *arguments(tmp_path, SOLVER__MAX_ITER=9999, **settings)]
    )
    try:
        while True:  # Freeze it until it is caught with a checkpoint half written.
            assert process.poll() is None
            if (run / "model_0000002.pth").exists() and any(run.glob(".partial-*.pth")):
                process.send_signal(signal.SIGSTOP)
                os.waitpid(process.pid, os.WUNTRACED)
                if any(run.glob(".partial-*.pth")):
                    break
                process.send_signal(signal.SIGCONT)
            time.sleep(0.002)
    finally:
        process.kill()
        process.wait()
    last = torch.load(run / (run / "last_checkpoint").read_text())
    done = last["iteration"] + 1
    assert main(["train", *arguments(tmp_path, "--resume", SOLVER__MAX_ITER=done + 1, **settings)]) == 0
    final = torch.load(run / "model_final.pth")
    assert final["trainer"]["_trainer"]["optimizer"]["state"][0]["step"] == done + 1
    assert final["trainer"]["hooks"]["LRScheduler"]["last_epoch"] == done + 1
    trainer = HoiTrainer(tiny_config(CONFIG, DATASETS__TRAIN=tmp_path / "photos/labels.json", OUTPUT_DIR=run))
    trainer.resume_or_load()
    for part in ("head", "detector"):
        key = f"network.{part}.positives.average"
        assert trainer.model.state_dict()[key] == final["model"][key] != 100


def test_a_diverging_run_stops_with_its_cause_and_keeps_a_good_checkpoint(tmp_path, capsys):
    settings = {"SOLVER__BASE_LR": 1e4, "SOLVER__MAX_ITER": 50, "SOLVER__CHECKPOINT_PERIOD": 1}
    assert main(["train", *arguments(tmp_path, **settings)]) == 1
    output = capsys.readouterr()
    assert "infinite or NaN" in output.err and "Traceback" not in output.err + output.out
    kept = torch.load(output.err.split("checkpoint: ")[-1].strip())["model"]
    assert all(weight.isfinite().all() for weight in kept.values())


def test_the_traceback_that_later_detectron2s_log_for_a_diverging_run_is_kept_back(tmp_path, capsys, monkeypatch):
    def write_metrics(*_):
        try:
            raise FloatingPointError("Loss became infinite or NaN")
        except FloatingPointError:
            logging.getLogger("detectron2.engine.train_loop").exception("Exception in writing metrics: ")
            raise

    monkeypatch.setattr(SimpleTrainer, "_write_metrics", write_metrics)
    assert main(["train", *arguments(tmp_path)]) == 1
    output = capsys.readouterr()
    assert "infinite or NaN" in output.err and "Traceback" not in output.err + output.out


def test_under_amp_gradients_are_clipped_after_their_scaling_is_undone():
    clipping = {"ENABLED": True, "CLIP_TYPE": "norm", "CLIP_VALUE": 1.0}
    cfg = tiny_config(SOLVER__AMP__ENABLED=True, **{f"SOLVER.CLIP_GRADIENTS.{key}": clipping[key] for key in clipping})
    layer = torch.nn.Linear(1, 1, bias=False)
    optimizer = HoiTrainer.build_optimizer(cfg, layer)
    scaler = torch.amp.GradScaler("cpu")
    scaler.scale(5 * layer.weight.sum()).backward()
    scaler.step(optimizer)
    # Adam's first average is a tenth of the gradient, which is 5 clipped to 1.
    assert optimizer.state[layer.weight]["exp_avg"].item() == pytest.approx(0.1, rel=1e-4)


@pytest.mark.parametrize("config", ["Custom/uniondet_detr_R_50", "V-COCO/uniondet_detr_R_50_siglip", CONFIG])
def test_objectless_actions_an_unused_class_and_mixed_sizes_train(tmp_path, config):
    labels = write_dataset(tmp_path / "photos", [SCENES[3], SCENES[3]])
    cv2.imwrite(str(tmp_path / "photos/1.png"), cv2.imread(str(ROOT / "demo/football.jpg")))
    content = json.loads(labels.read_text())
    del content["actions"], content["images"][1]["width"], content["images"][1]["height"]
    content["categories"].insert(0, {"id": 9, "name": "yard-things"})
    content["annotations"][1]["bbox"] = [70, 60, 388, 276]
    labels.write_text(json.dumps(content))
    small = {"MODEL.UNIONDET.SHORT_EDGE": 192, "INPUT.MIN_SIZE_TRAIN": 192, "MODEL.UNIONDET.CACHE.ENABLED": False}
    settings = {"DATASETS.TRAIN": labels, "DATASETS.TEST": labels, "OUTPUT_DIR": tmp_path / "run", "SOLVER.MAX_ITER": 2}
    settings |= (TINY if config == CONFIG else small) | {"SOLVER.IMS_PER_BATCH": 2}
    assert main(["check", str(labels), "--samples", "0"]) == 0
    assert main(["train", "--config-file", config, *command_line(settings)]) == 0
    assert "mAP" in summary(tmp_path / "run")
    if config == "Custom/uniondet_detr_R_50":
        assert main(["export", "--config", str(tmp_path / "run"), "--output", str(tmp_path / "a.onnx")]) == 0
        for name in ("run", "a.onnx"):
            predictor = Predictor(get_config(tmp_path / name, {"MODEL.UNIONDET.SCORE_THRESH": 0}))
            assert {row["action"] for row in predictor(ROOT / "demo/football.jpg")["interactions"].to_records()} == {
                "wave"
            }
