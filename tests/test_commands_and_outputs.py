"""Every command against the rules of outputs.py. `train` writes a folder, and has tests/training/test_run_folder.py."""

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
import torch

from tests.data.samples import row, save_fredzzhang_hico, save_lines, save_photo, save_vcoco, vcoco_name
from tests.inference.fake_model import FakeModel
from tests.toy import noise_photo, tiny_config, write_dataset
from uniondet_cli import COMMANDS, main
from uniondet_d2 import outputs, sports
from uniondet_d2.benchmark import suites
from uniondet_d2.benchmark.random_weights import lifelike_model
from uniondet_d2.inference import predictor
from uniondet_d2.labelling import label
from uniondet_d2.runtime import export


class Command(NamedTuple):
    words: str
    output: str
    reads: tuple[str, ...]
    replaces_its_own: bool = False


MODEL = ("my.yaml", "base.yaml", "tiny.pth")
SCORED = ("found.jsonl", "settings.json", "in/labels.json", "in/0.png")
EVALUATE = "evaluate found.jsonl --dataset settings.json"
TABLE = {
    "detect": Command("detect in --config my.yaml --output out", "out/interactions.jsonl", ("in/1.png", *MODEL)),
    "detect's picture": Command("detect in --config my.yaml --output out", "out/0.jpg", ("in/1.png", *MODEL)),
    "label": Command("label in --vocabulary settings.json --output out/a.json", "out/a.json", SCORED[1:]),
    "label typed": Command("label in --actions typed.txt --output out/a.json", "out/a.json", ("typed.txt",)),
    "evaluate --json": Command(f"{EVALUATE} --json out/a.json", "out/a.json", SCORED, True),
    "evaluate --report": Command(f"{EVALUATE} --report out/a.html", "out/a.html", SCORED, True),
    "evaluate a model": Command(
        "evaluate --config my.yaml --dataset in/labels.json --json out/a", "out/a", MODEL, True
    ),
    "evaluate --export for HICO-DET": Command(
        "evaluate hico.jsonl --dataset hico.json --export out", "out/detections_01.mat", ("hico.json",), True
    ),
    "evaluate --export for V-COCO": Command(
        "evaluate vcoco.jsonl --dataset v-coco/data/vcoco/vcoco_few.json --export out/a.pkl",
        "out/a.pkl",
        ("vcoco.jsonl",),
        True,
    ),
    "check": Command("check settings.json --samples 1 --output out", "out/01_0.jpg", SCORED[1:], True),
    "export": Command("export --config my.yaml --int8 in --output out/a.onnx", "out/a.onnx", ("in/0.png", *MODEL)),
    "benchmark": Command("benchmark in --only paper --onnx tiny.pth --json out/a", "out/a", ("in/0.png", "tiny.pth")),
    "sports train": Command("sports train in --output out/a", "out/a", ("in/0.png",)),
    "sports evaluate": Command("sports evaluate in --model tiny.pth --json out/a", "out/a", ("in/0.png", "tiny.pth")),
    "sports analyze": Command("sports analyze in/0.png --output out", "out/0.json", ("in/0.png",)),
}
each_command = pytest.mark.parametrize("command", TABLE.values(), ids=TABLE)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_dataset(folder / "in")
    (folder / "settings.json").write_text('{"annotation_file": "in/labels.json"}')
    (folder / "typed.txt").write_text("kick: ball")
    kick = row("kick", 0.9, [8, 40, 40, 104], [42, 72, 74, 104], "ball")
    save_lines(folder / "found.jsonl", {f"{number}.png": [kick] for number in range(4)})
    save_fredzzhang_hico(folder / "hico.json", {"a.jpg": [(19, [1, 1, 9, 9], [1, 1, 9, 9])]})
    save_lines(folder / "hico.jsonl", {"a.jpg": []})
    save_vcoco(folder, "few", {1: [(1, 1, [0, 0, 9, 9])]}, {1: {"walk": []}})
    save_lines(folder / "vcoco.jsonl", {vcoco_name(1): []})
    model = lifelike_model(tiny_config(DATASETS__TRAIN=folder / "in/labels.json"), noise_photo())
    torch.save(model.state_dict(), folder / "tiny.pth")
    (folder / "base.yaml").write_text(tiny_config(MODEL__WEIGHTS="tiny.pth").dump())
    (folder / "my.yaml").write_text("_BASE_: base.yaml")
    return folder


@pytest.fixture(autouse=True)
def workspace(inputs, tmp_path, monkeypatch):
    """The inputs, and stand-ins for the slow work between a command's checks and its writing."""
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()

    def write(path):
        outputs.write_json(path, [])

    analysis = SimpleNamespace(headline="", players=[], interactions=[], to_record=dict)
    analysis.draw = lambda: np.zeros((8, 8, 3), np.uint8)
    walks = {"person": 0, "object": -1, "action": 0, "role": -1}
    monkeypatch.setattr(predictor, "load_model", FakeModel().load)
    monkeypatch.setattr(label, "LabelTranslator", lambda *_: lambda _: ([{"bbox": [0] * 4, "category_id": 0}], [walks]))
    monkeypatch.setattr(export, "export_onnx", lambda _, path, __: write(path))
    monkeypatch.setitem(suites.SUITES, "paper", lambda _: [])
    monkeypatch.setattr("uniondet_d2.benchmark.timing.format_timings", str)
    monkeypatch.setattr(sports, "train", lambda *_, **__: SimpleNamespace(save=write, sports=[], trained_on=[]))
    monkeypatch.setattr(sports, "evaluate", lambda *_: SimpleNamespace(format=str, save_picture=write, to_record=dict))
    monkeypatch.setattr(sports, "SportsAnalyzer", lambda *_, **__: lambda _: analysis)


def run(command, *more):
    return main([*command.words.split(), *more])


def test_the_table_has_every_command():
    assert {command.words.split()[0] for command in TABLE.values()} == set(COMMANDS) - {"train"}


@each_command
def test_no_input_is_replaced_even_with_overwrite(command, capsys):
    for source in command.reads:
        os.link(source, command.output)
        assert run(command, "--overwrite") == 1
        assert "is an input" in capsys.readouterr().err, source
        assert Path(command.output).samefile(source)
        Path(command.output).unlink()


@each_command
def test_a_users_file_is_replaced_only_when_asked(command, capsys):
    mine = save_photo(Path("mine.jpg")) if command.output.endswith(".jpg") else Path("in/labels.json")
    shutil.copyfile(mine, command.output)
    assert run(command) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert Path(command.output).read_bytes() == mine.read_bytes()

    assert run(command, "--overwrite") == 0
    assert Path(command.output).read_bytes() != mine.read_bytes()
    assert run(command) == (0 if command.replaces_its_own else 1)
    assert {file.name for file in Path("out").glob(".*")} <= {".uniondet-output"}


@each_command
def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_result(command, monkeypatch, capsys):
    publish = outputs._publish

    def publish_second(partial, target):
        if target == Path(command.output):
            target.write_text("someone else's")
        publish(partial, target)

    monkeypatch.setattr(outputs, "_publish", publish_second)
    assert run(command, "--overwrite") == 1
    assert Path(command.output).read_text() == "someone else's"
    assert Path(capsys.readouterr().err.split("the result is in ")[1].strip()).stat().st_size


@each_command
def test_a_second_run_is_kept_out(command, capsys):
    locked_file = "out/interactions.jsonl" if command.words.startswith("detect") else command.output
    with outputs.locked(Path(locked_file)):
        assert run(command, "--overwrite") == 1
    assert "another run is writing" in capsys.readouterr().err
    assert not Path(command.output).exists()


@pytest.mark.parametrize("name", ["detect", "detect's picture", "label typed"])
def test_resuming_does_not_replace_what_was_put_there_since(name, monkeypatch, capsys):
    command = TABLE[name]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("uniondet_d2.inference.journal.Journal.values", interrupt)
        assert run(command) == 130
    shutil.copyfile("in/1.png", "in/0.png")  # An edited photo is done again.
    Path(command.output).write_text("mine")
    assert run(command) == 1
    assert "--overwrite" in capsys.readouterr().err and Path(command.output).read_text() == "mine"


@pytest.mark.parametrize("name", ["detect", "label typed"])
def test_a_good_result_is_not_traded_for_an_empty_one(name):
    command = TABLE[name]
    assert run(command) == 0
    good = Path(command.output).read_bytes()
    for photo in Path("in").glob("*.png"):
        photo.write_text("unreadable")
    assert run(command, "--overwrite") == 1
    assert Path(command.output).read_bytes() == good


def test_labels_are_not_traded_for_photos_of_nobody(monkeypatch, capsys):
    assert run(TABLE["label typed"]) == 0
    monkeypatch.setattr(label, "LabelTranslator", lambda *_: lambda _: ([], []))
    assert run(TABLE["label typed"], "--overwrite") == 1
    assert "is kept" in capsys.readouterr().err and json.loads(Path("out/a.json").read_text())["interactions"]


@pytest.mark.parametrize(
    "words",
    [
        "detect in --output out",
        "label in --actions typed.txt --output out/a.json",
        "check in/labels.json --output out",
        f"{EVALUATE} --per-class --ignore-unknown",
        EVALUATE,
    ],
)
def test_names_reach_the_terminal_as_text(words, capsys):
    name = "x\x1b[2J\n\x9b\u202ey"
    Path(f"in/{name}.png").write_text("unreadable")
    Path(f"in/{name}.raw").touch()
    shutil.copyfile("in/0.png", f"in/{name}.jpg")
    labels = Path("in/labels.json")
    labels.write_text(labels.read_text().replace("kick", json.dumps(name)[1:-1]))
    save_lines(
        Path("found.jsonl"), {f"{n}.png": [row(f"{name}z", 1, [0] * 4), row("wave", 1, [0] * 4)] for n in range(4)}
    )
    main(words.split())
    printed = "".join(capsys.readouterr())
    assert r"x\x1b[2j" in printed.lower()
    assert not {"\x1b", "\x9b", "\u202e"} & set(printed) and "[2J\n" not in printed


def test_a_latin_1_name_is_labelled_detected_and_scored():
    Path("in/0.png").rename(os.fsdecode(b"in/caf\xe9.png"))
    assert run(TABLE["label typed"]) == 0
    files = [image["file_name"] for image in json.loads(Path("out/a.json").read_text())["images"]]
    assert all(Path("in", name).is_file() for name in files) and len(files) == 4
    labels = Path("in/labels.json")
    labels.write_text(labels.read_text().replace("0.png", r"caf\udce9.png"))
    assert main(["detect", "in", "--threshold", "0", "--output", "found"]) == 0
    assert main(["evaluate", "found/interactions.jsonl", "--dataset", "in/labels.json"]) == 0
