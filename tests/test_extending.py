"""The examples of a user's own parts, run as the docs give them. Each has its own process, as registries are global."""

import json
import subprocess
import sys

import pytest
import torch

from tests.docs import ROOT, code_block, commands
from tests.toy import TINY, command_line, write_dataset
from uniondet_cli import main

# The sampler is made to say that it was built, since the weights cannot show that.
SAMPLER_LINE = "    return RepeatFactorTrainingSampler("


def python(folder, *words):
    result = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, cwd=folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder in which the documented command has trained with my_parts.py, on the documented catalog entry."""
    folder = tmp_path_factory.mktemp("parts")
    write_dataset(folder / "photos")
    parts = code_block("docs/extending.md", "python", "MobileNet")
    (folder / "my_parts.py").write_text(parts.replace(SAMPLER_LINE, f"    print('repeats', counts)\n{SAMPLER_LINE}"))
    (folder / "my_data.py").write_text(code_block("docs/data.md", "python", "load_park"))
    (command, *options), _ = commands("docs/extending.md")
    settings = TINY | {"DATASETS.TRAIN": "park", "DATASETS.TEST": "park", "SOLVER.MAX_ITER": 2}
    printed = python(folder, "-m", "uniondet_cli", command, "--import", "my_data", *options, *command_line(settings))
    return folder, printed


def test_training_uses_each_part(trained):
    folder, printed = trained
    weights = torch.load(folder / "run/model_final.pth")["model"]
    first_layer = weights["network.detector.retinanet.backbone.bottom_up.stages.c3.0.0.weight"]
    assert len(first_layer) == 16  # MobileNet's 32 channels at the width of 0.5 that the user's key asks for.
    assert "network.head.action_tower.2.weight" in weights
    assert "repeats [3.0]" in printed
    results = json.loads((folder / "run/inference/park/results.json").read_text())
    assert sorted(results["positives"]) == ["kick ball", "run"]


def test_detect_runs_the_model_with_the_import(trained):
    folder, _ = trained
    _, detect = commands("docs/extending.md")
    # Two steps of training give low scores.
    low = ["--threshold", "0", "--quiet", "--opts", "MODEL.RETINANET.SCORE_THRESH_TEST", "0.001"]
    python(folder, "-m", "uniondet_cli", *detect, *low)
    lines = [json.loads(line) for line in (folder / "found/interactions.jsonl").read_text().splitlines()]
    assert [line["file_name"] for line in lines] == ["0.png", "1.png", "2.png", "3.png"]
    assert {row["action"] for line in lines for row in line["interactions"]} == {"kick", "run"}


def test_without_the_import_one_line_names_the_remedy(trained, monkeypatch, capsys):
    monkeypatch.chdir(trained[0])
    assert main(["detect", "photos", "--config", "run/config.yaml", "--weights", "run/model_final.pth"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "MODEL.MOBILENET_WIDTH" in line and "--import" in line


def test_an_edited_copy_of_train_net_has_its_own_evaluator_and_key(tmp_path):
    script = (ROOT / "train_net.py").read_text()
    trainer = code_block("docs/extending.md", "python", "PeopleCounter")
    script = script.replace("def setup(", f"{trainer}\n\ndef setup(")
    script = script.replace("    merge_config(cfg,", "    cfg.MY_KEY = 1\n    merge_config(cfg,")
    (tmp_path / "my_train.py").write_text(script)
    labels = write_dataset(tmp_path / "photos")
    settings = {"DATASETS.TRAIN": labels, "DATASETS.TEST": labels, "OUTPUT_DIR": "run", "SOLVER.MAX_ITER": 2}
    words = ["--config-file", "Custom/uniondet_R_50_FPN", *command_line(TINY | settings), "MY_KEY", "7"]
    python(tmp_path, "my_train.py", *words)
    metrics = json.loads((tmp_path / "run/metrics.json").read_text().splitlines()[-1])
    assert {"people/most", "hoi/mAP"} <= set(metrics)
    assert "MY_KEY: 7" in (tmp_path / "run/config.yaml").read_text()
