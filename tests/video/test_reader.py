import os
import shutil
import subprocess
import sys

import pytest

from tests.video.samples import BRIGHTNESS_STEP, read_frames, save_video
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
