import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from uniondet_d2.errors import UserError
from uniondet_d2.video import reader as video
from uniondet_d2.video.reader import VideoReader, video_writer


def save(path, count=3, fps=10, height=32, width=48):
    with video_writer(path, fps) as write:
        for number in range(count):
            write(np.full((height, width, 3), 60 * number, np.uint8))
            assert not path.exists()
    return path


def read(path):
    with VideoReader(path) as reader:
        frames = list(reader)
    reader.check_complete()
    return frames


@pytest.mark.parametrize(("name", "fps"), [("a.mp4", 10), ("视频 50%d:x.mp4", 30000 / 1001), ("%03d/a.mp4", 119.883)])
def test_frames_come_back_with_their_times(tmp_path, name, fps):
    frames = read(save(tmp_path / name, fps=fps))
    assert [frame.number for frame in frames] == [0, 1, 2]
    assert [frame.time for frame in frames] == pytest.approx([0, 1 / fps, 2 / fps], abs=1e-4)
    assert [frame.bgr.mean() for frame in frames] == pytest.approx([0, 60, 120], abs=5)


def test_a_name_that_is_not_utf8(tmp_path):
    assert len(read(save(tmp_path / os.fsdecode(b"\xe9") / "a.mp4"))) == 3


@pytest.mark.parametrize(("given", "stored"), [((1, 1), (2, 2)), ((31, 47), (32, 48)), ((16, 8192), (8, 4096))])
def test_any_frame_size_can_be_written(tmp_path, given, stored):
    assert read(save(tmp_path / "a.mp4", 1, 10, *given))[0].bgr.shape[:2] == stored


def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "_stored_frames", lambda path: 2)
    with pytest.raises(OSError, match="could not write all"):
        save(tmp_path / "a.mp4")
    assert not any(tmp_path.iterdir())


def test_a_file_that_is_no_video(tmp_path):
    (tmp_path / "a.mp4").write_text("words")
    with pytest.raises(UserError, match="not a readable video"):
        read(tmp_path / "a.mp4")


@pytest.mark.skipif(not (FFMPEG := shutil.which("ffmpeg", path=os.path.dirname(sys.executable))), reason="needs ffmpeg")
def test_a_phones_rotation_is_applied(tmp_path):
    source, turned = save(tmp_path / "a.mp4"), tmp_path / "b.mov"
    subprocess.run([FFMPEG, "-v", "error", "-display_rotation", "90", "-i", source, "-c", "copy", turned], check=True)
    assert read(turned)[0].bgr.shape == (48, 32, 3)
