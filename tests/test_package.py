"""The package as its users meet it: imported and installed."""

import os
import shutil
import subprocess
import sys

import pytest
from detectron2.engine import DefaultPredictor

from tests.docs import ROOT
from tests.toy import TINY, command_line, write_dataset
from uniondet_cli import COMMANDS, main
from uniondet_d2 import get_config


def python(*words, **options):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **{"cwd": ROOT} | options)


def test_importing_is_silent_and_changes_nothing(tmp_path):
    script = """
import logging, sys, warnings, cv2, torch, detectron2.engine
def settings():
    return (torch.get_num_threads(), torch.is_grad_enabled(), torch.get_default_dtype(), torch.backends.cudnn.benchmark,
            torch.get_rng_state().tolist(), logging.root.level, list(logging.root.handlers), cv2.getNumThreads())
before, touched = settings(), []
sys.addaudithook(lambda event, args: touched.append(args) if event == "socket.connect"
                 or event == "open" and str(args[0]).startswith(sys.argv[1]) else None)
import uniondet_d2
assert settings() == before and not touched and "transformers" not in sys.modules
"""
    (tmp_path / "v-coco/data/vcoco").mkdir(parents=True)
    (tmp_path / "v-coco/data/vcoco/vcoco_mine.json").write_text("[]")
    known = "ignore:`torch.jit.script` is deprecated"  # detectron2 calls it.
    result = python("-W", known, "-c", script, tmp_path, env=os.environ | {"DETECTRON2_DATASETS": str(tmp_path)})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_does_not_load_torch(command):
    result = python("-X", "importtime", "-m", "uniondet_cli", command, "--help")
    assert result.returncode == 0 and "torch" not in result.stderr


def test_a_missing_detectron2_is_one_line_with_the_remedy():
    result = python("-S", "-m", "uniondet_cli", "detect", "demo")  # Without site-packages.
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and "conda install" in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train", "--config-file", "gone.yaml"], "no such config"),
        (["train", "MODEL.WEIGHT", "x"], "did you mean MODEL.WEIGHTS"),
        (["detect", "gone.jpg"], "gone.jpg"),
        (["export", "--weights", "gone.pth"], "no such weights file"),
        (["label", str(ROOT / "demo"), "--config", "V-COCO/uniondet_detr_R_50"], "needs a model with SigLIP"),
        (["detect", str(ROOT / "demo"), "--actions", "gone.txt"], "cannot read the actions in gone.txt"),
        (["detect", str(ROOT / "demo"), "--actions", "wave", "--config", "V-COCO/uniondet_detr_R_50"], "leave it out"),
        (["train", "--config-file", "HICO-DET/uniondet_detr_R_50_siglip"], "--eval-only"),
    ],
)
def test_mistakes_get_one_line(words, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_an_installed_wheel_detects_offline_and_trains(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "output", "build", "datasets", "*.egg-info"))
    pip = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "--target", site, source]
    assert python(*pip).returncode == 0
    shutil.rmtree(source)
    DefaultPredictor(get_config())  # The one download.
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site), "HF_HUB_OFFLINE": "1"}}
    script = (
        "import sys, uniondet_cli, uniondet_d2; print(uniondet_d2.config.CONFIG_DIR); sys.exit(uniondet_cli.main())"
    )
    found = python("-c", script, "detect", site / "uniondet_d2/demo/football.jpg", **outside)
    assert found.returncode == 0, found.stderr
    assert found.stdout.startswith(str(site)) and "kick" in found.stdout
    (tmp_path / "train_net.py").write_text("raise SystemExit('a file of the user that has nothing to do with it')")
    settings = {"DATASETS.TRAIN": write_dataset(tmp_path / "photos"), "OUTPUT_DIR": "run", "SOLVER.MAX_ITER": 2}
    words = ["train", "--config-file", "Custom/uniondet_R_50_FPN", *command_line(TINY | settings)]
    trained = python("-c", script, *words, **outside)
    assert trained.returncode == 0, trained.stderr
    assert (tmp_path / "run/model_final.pth").exists()
