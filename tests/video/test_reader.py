import os
import shutil
import subprocess
import sys

import pytest

from tests.video.samples import BRIGHTNESS_STEP, encode, read_frames, save_video
from uniondet_d2.errors import UserError

FFMPEG = shutil.which("ffmpeg", path=os.path.dirname(sys.executable))


@pytest.mark.parametrize(("name", "fps"), [("a.mp4", 10), ("视频 50%d:x.mp4", 30000 / 1001), ("%03d/a.mp4", 119.883)])
def test_frames_come_back_with_their_times(tmp_path, name, fps):
    frames = read_frames(save_video(tmp_path / name, fps=fps))
    assert [frame.number for frame in frames] == [0, 1, 2]
    assert [frame.time for frame in frames] == pytest.approx([0, 1 / fps, 2 / fps], abs=1e-4)
    assert [frame.bgr.mean() for frame in frames] == pytest.approx([0, BRIGHTNESS_STEP, 2 * BRIGHTNESS_STEP], abs=5)


def test_a_name_that_is_not_utf8(tmp_path):
    path = save_video(tmp_path / os.fsdecode(b"\xe9") / "a.mp4")
    assert len(read_frames(path)) == 3


def test_a_file_that_is_no_video(tmp_path):
    (tmp_path / "a.mp4").write_text("words")
    with pytest.raises(UserError, match="not a readable video"):
        read_frames(tmp_path / "a.mp4")


@pytest.mark.skipif(FFMPEG is None, reason="needs ffmpeg")
def test_a_phones_rotation_is_applied(tmp_path):
    source = save_video(tmp_path / "a.mp4")
    turned = tmp_path / "b.mov"
    subprocess.run([FFMPEG, "-v", "error", "-display_rotation", "90", "-i", source, "-c", "copy", turned], check=True)
    assert read_frames(turned)[0].bgr.shape == (48, 32, 3)


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".avi", ".ts", ".gif"])
@pytest.mark.parametrize("damage", ["hole", "cut", "zeroed tail"])
def test_damage_is_named(tmp_path, suffix, damage):
    options = {"movflags": "faststart"} if suffix == ".mp4" else {}
    path = encode(tmp_path / f"a{suffix}", [number / 25 for number in range(40)], **options)
    assert len(read_frames(path)) == 40
    whole = path.read_bytes()
    tenth = len(whole) // 10 - 333  # A bare stream that ends exactly between two frames is a whole, shorter one.
    damaged = {
        "hole": whole[: 4 * tenth] + bytes(2 * tenth) + whole[6 * tenth :],
        "cut": whole[: 9 * tenth],
        "zeroed tail": whole[: 8 * tenth] + bytes(len(whole) - 8 * tenth),
    }
    path.write_bytes(damaged[damage])
    for _ in range(2):  # FFmpeg's log leaves out a message that repeats the last one.
        with pytest.raises(UserError, match="cut short or damaged"):
            read_frames(path)


def test_sound_may_outlast_the_picture(tmp_path):
    assert len(read_frames(encode(tmp_path / "a.mkv", [0, 0.04, 0.08], sound_seconds=9))) == 3


@pytest.mark.skipif(FFMPEG is None, reason="needs ffmpeg")
def test_a_trimmed_copy_with_a_latin_1_title_is_whole(tmp_path):
    source = encode(tmp_path / "a.mp4", [number / 25 for number in range(15)])
    words = [
        "-v",
        "error",
        "-ss",
        "0.32",
        "-i",
        source,
        "-c",
        "copy",
        "-metadata",
        b"title=caf\xe9",
        tmp_path / "b.mp4",
    ]
    subprocess.run([FFMPEG, *words], check=True)
    assert [frame.time for frame in read_frames(tmp_path / "b.mp4")] == pytest.approx([n / 25 for n in range(7)])
