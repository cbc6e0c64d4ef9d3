"""`uniondet detect`, as a user calls it."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import cv2
import pytest

from tests.inference import fake_model
from tests.inference.fake_model import FakeModel, plain, save_photo, save_video
from tests.video.samples import encode
from uniondet_cli import main
from uniondet_d2.data.photos import photo_size, read_photo
from uniondet_d2.inference import predictor
from uniondet_d2.inference.journal import Journal
from uniondet_d2.video import reader as video

ARGUMENTS = ["detect", "--opts", "MODEL.DEVICE", "cpu", "--threshold", "0", "--output", "out"]


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    model = FakeModel()
    monkeypatch.setattr(predictor, "load_model", model.load)
    monkeypatch.chdir(tmp_path)
    return model


def detect(*words):
    return main([*ARGUMENTS, *words])


def lines(folder="out"):
    return [json.loads(line) for line in Path(folder, "interactions.jsonl").read_bytes().splitlines()]


def shades():
    return [round(line["interactions"][0]["score"] * 255) for line in lines()]


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file() and file.name != ".uniondet-output")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def save_photos(count):
    return [save_photo(Path(f"in/{shade:02}.png"), shade) for shade in range(count)]


def frames_of(path):
    with video.VideoReader(Path(path)) as reader:
        return [frame.bgr for frame in reader]


def test_photos_give_lines_pictures_and_printed_triplets(capsys):
    save_photo(Path("in/été/球.PNG"), 204, 200, 300)
    save_photo(Path("dot.png"), 51, 1, 1)
    assert detect("in", "dot.png", "--threshold", "0.5") == 0
    dot, photo = lines()
    assert (dot["file_name"], dot["interactions"]) == ("dot.png", [])
    assert (photo["file_name"], photo["height"], photo["width"]) == ("été/球.PNG", 200, 300)
    assert photo["interactions"][0] == {
        "action": "kick",
        "role": "obj",
        "object": "sports ball",
        "score": pytest.approx(0.8),
        "person_box": [0, 0, 150, 200],
        "object_box": [150, 0, 300, 200],
    }
    assert set(contents("out")) == {"interactions.jsonl", "dot.jpg", "été/球.jpg"}
    assert read_photo("out/été/球.jpg").std() > 10
    printed = capsys.readouterr()
    assert printed.out == "dot.png\n  no interactions\nété/球.PNG\n  person 1 -> kick -> sports ball  0.80\n"
    assert "2 photos in" in printed.err


def test_quiet_and_no_pictures(capsys):
    save_photos(2)
    assert detect("in", "--quiet", "--no-pictures") == 0
    assert set(contents("out")) == {"interactions.jsonl"} and shades() == [0, 1]
    assert capsys.readouterr().out == ""


def test_a_panorama_too_wide_for_jpeg_gets_a_smaller_picture():
    save_photo(Path("wide.png"), 9, 4, 131_000)
    assert detect("wide.png") == 0
    assert lines()[0]["width"] == 131_000 and photo_size("out/wide.jpg") == (2, 65_500)


def test_broken_files_are_named_and_skipped(capfd):
    save_photos(3)
    Path("in/01.png").write_bytes(Path("in/01.png").read_bytes()[:60])
    Path("in/empty.mp4").touch()
    Path("in/gone.jpg").symlink_to("nowhere")
    assert detect("in") == 1
    assert shades() == [0, 2]
    errors = capfd.readouterr().err
    for name in ("01.png", "empty.mp4", "gone.jpg"):
        assert f"error: in/{name} is not a readable" in errors
    assert "3 of 5 inputs are broken" in errors


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.jpg"], "no such file"),
        (["empty"], "no photos or videos"),
        (["notes.txt"], "not a readable photo"),
        (["in", "--threshold", "nan"], "--threshold"),
        (["in", "--num-gpus", "0"], "--num-gpus"),
        (["in", "--opts", "MODEL.NO_SUCH", "1"], "NO_SUCH"),
        (["in", "--output", "notes.txt"], "not a folder"),
        (["in/sub/a.jpg", "--output", "in/sub", "--overwrite"], "is an input and would be overwritten"),
        (["in/sub/a.jpg", "--output", "link", "--overwrite"], "is an input and would be overwritten"),
        (["in", "--output", "in/sub", "--overwrite"], "is an input and would be overwritten"),
        (["png", "--output", "png", "--overwrite"], "mix with the inputs"),
        (["png", "--output", "in"], "would replace in/a.jpg"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(words, message, capsys):
    for name in ("in/a.jpg", "in/sub/a.jpg", "png/a.png"):
        save_photo(Path(name), 5)
    Path("empty").mkdir()
    Path("notes.txt").write_text("words")
    Path("link").symlink_to("in/sub")
    before = contents(".")
    assert detect(*words) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error and contents(".") == before


def test_another_runs_results_need_overwrite(capsys):
    save_photos(2)
    assert detect("in") == 0
    before = contents("out")
    assert detect("in/01.png") == 1
    assert "--overwrite" in capsys.readouterr().err and contents("out") == before
    assert detect("in/01.png", "--overwrite") == 0
    assert shades() == [1]


def test_a_run_is_not_resumed_with_retrained_weights(capsys, monkeypatch):
    save_photos(2)
    Path("model.pth").write_text("first")
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "publish", Mock(side_effect=KeyboardInterrupt))
        assert detect("in", "--weights", "model.pth") == 130
    Path("model.pth").write_text("retrained")
    assert detect("in", "--weights", "model.pth") == 1
    assert "unfinished run that differs in: weights;" in capsys.readouterr().err


def test_the_default_output_is_new_each_time_and_never_an_input():
    save_photos(1)
    assert main(["detect", "."]) == main(["detect", "."]) == 0
    for folder in ("output/detect", "output/detect-2"):
        assert [line["file_name"] for line in lines(folder)] == ["in/00.png"]


def test_a_video_gives_a_line_a_frame_and_prints_only_changes(capsys):
    save_video(Path("clip.avi"), [0, 0, 200, 200, 200], fps=4)
    assert detect("clip.avi", "--threshold", "0.5") == 0
    found = [(line["file_name"], line["frame"], line["time"], len(line["interactions"])) for line in lines()]
    assert found == [("clip.avi", number, number / 4, 2 * (number >= 2)) for number in range(5)]
    assert [frame.std() > 10 for frame in frames_of("out/clip.mp4")] == [False, False, True, True, True]
    printed = capsys.readouterr()
    assert [line for line in printed.out.splitlines() if line[0] != " "] == ["clip.avi at 0.00 s", "clip.avi at 0.50 s"]
    assert "5 frames in" in printed.err


def test_ctrl_c_in_a_video_file_leaves_the_run_unfinished(model, monkeypatch):
    save_video(Path("clip.avi"), [0, 100, 200])
    monkeypatch.setattr(model, "_predict", Mock(side_effect=KeyboardInterrupt))
    assert detect("clip.avi", "--no-pictures") == 130
    assert not Path("out/interactions.jsonl").exists()


def test_a_cut_video_keeps_its_frames_and_is_reported(capsys):
    clip = encode(Path("clip.avi"), range(200))
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    assert detect("clip.avi", "--no-pictures") == 1
    assert 0 < len(lines()) < 200 and "clip.avi is cut short" in capsys.readouterr().err


class SlowlyReadCamera:
    """At 10 frames a second, of which every third is read; the user presses Ctrl-C after three."""

    clock = 100.0

    def __init__(self, ending=KeyboardInterrupt):
        self._shades = [10, 20, 30]
        self._ending = ending

    def read(self):
        if not self._shades:
            raise self._ending
        self.clock += 0.3
        return True, plain(self._shades.pop(0))

    def get(self, setting):
        return 10 if setting == cv2.CAP_PROP_FPS else -1

    def isOpened(self, *_):
        return True

    set = release = isOpened


def plug_in(camera, monkeypatch):
    open_file = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda source, *more: camera if source == 0 else open_file(source, *more))
    monkeypatch.setattr("uniondet_d2.video.camera.monotonic", lambda: camera.clock)


def test_a_camera_records_in_real_time_until_ctrl_c(monkeypatch):
    plug_in(SlowlyReadCamera(), monkeypatch)
    assert detect("0") == 0
    assert [(line["file_name"], line["time"]) for line in lines()] == [("camera0", at) for at in (0, 0.3, 0.6)]
    with video.VideoReader(Path("out/camera0.mp4")) as recording:
        assert [frame.time for frame in recording] == pytest.approx([0, 0.3, 0.6])


def test_a_failed_recording_keeps_its_lines(monkeypatch):
    plug_in(SlowlyReadCamera(ending=OSError), monkeypatch)
    assert detect("0") == 1
    plug_in(SlowlyReadCamera(), monkeypatch)
    assert detect("0") == 0
    assert [line["file_name"] for line in lines()] == ["camera0"] * 3 + ["camera0-2"] * 3


def start(*words, launcher=(), **variables):
    Path("seen").mkdir(exist_ok=True)
    root = str(Path(__file__).parents[2])
    fixed = {"PYTHONPATH": root, "SEEN": "seen", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    command = [sys.executable, *launcher, fake_model.__file__, *ARGUMENTS, *words]
    return subprocess.Popen(command, env=os.environ | fixed | variables, stderr=subprocess.PIPE, text=True)


def test_a_killed_run_resumes_without_repeating_work(model, capsys):
    photos = save_photos(4)
    save_video(Path("in/clip.mp4"), range(100, 200, 5))
    with start("in", STALL_AFTER="14") as process:
        try:
            deadline = time.monotonic() + 300
            while sum(file.read_bytes().count(b"\n") for file in Path("out").glob(".*/*.jsonl")) < 14:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            assert detect("in") == 1 and "another run is writing" in capsys.readouterr().err
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not Path("out/interactions.jsonl").exists() and not Path("out/clip.mp4").exists()
    assert detect("in", "--threshold", "0.3") == 1 and "threshold" in capsys.readouterr().err

    save_photo(photos[2], 77)
    assert detect("in") == 0
    assert model.seen[0] == 77 and len(model.seen) == 1 + 10
    assert detect("in", "--output", "unbroken") == 0
    assert len(lines()) == 4 + 20
    assert contents("out") == contents("unbroken")


@pytest.mark.parametrize("through_torchrun", [False, True])
def test_two_processes_do_each_photo_once(through_torchrun):
    save_photos(7)[3].write_text("broken")
    if through_torchrun:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
        process = start("in", launcher=["-m", "torch.distributed.run", *options])
    else:
        process = start("in", "--num-gpus", "2")
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 1 and errors.count("03.png is not a readable photo") == 1, errors
    assert sorted(file.read_text() for file in Path("seen").iterdir()) == ["0 2 4 6", "1 5"]
    assert detect("in", "--output", "alone") == 1
    assert contents("out") == contents("alone")


def test_files_are_read_by_what_they_are_and_the_rest_is_named(capsys):
    save_photos(1)[0].rename("in/photo.jpg_large")
    for name in ("door.ts", "gate.h264", "three.gif"):
        encode(Path("in", name), range(3))
    encode(Path("clip.mkv"), range(2)).rename("recording.part")
    for name in ("in/raw.dng", "in/notes.txt", "in/paper.pdf"):
        Path(name).write_text("words")
    assert detect("in", "recording.part") == 0
    counts = Counter(line["file_name"] for line in lines())
    assert counts == {"photo.jpg_large": 1, "door.ts": 3, "gate.h264": 3, "three.gif": 3, "recording.part": 2}
    assert "not readable photos or videos: in/paper.pdf, in/raw.dng\n" in capsys.readouterr().err


def test_the_annotated_video_keeps_a_variable_rate():
    times = [0, 0.04, 0.08, 2, 5]
    encode(Path("clip.mkv"), [60 + time for time in times])
    assert detect("clip.mkv") == 0
    assert [line["time"] for line in lines()] == times
    with video.VideoReader(Path("out/clip.mp4")) as annotated:
        assert [frame.time for frame in annotated] == pytest.approx(times)
