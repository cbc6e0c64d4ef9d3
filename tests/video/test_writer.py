import numpy as np
import pytest

from tests.video.samples import read_frames, save_video
from uniondet_d2.video.writer import video_writer


def test_the_file_appears_only_when_it_is_whole(tmp_path):
    path = tmp_path / "a.mp4"
    with video_writer(path, 10) as write:
        write(np.zeros((32, 48, 3), np.uint8), 0)
        assert not path.exists()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("given", "stored"), [((1, 1), (2, 2)), ((31, 47), (32, 48)), ((16, 8192), (8, 4096))])
def test_any_frame_size_can_be_written(tmp_path, given, stored):
    height, width = given
    (frame,) = read_frames(save_video(tmp_path / "a.mp4", count=1, height=height, width=width))
    assert frame.bgr.shape[:2] == stored


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), video_writer(tmp_path / "a.mp4", 10) as write:
        write(np.zeros((32, 48, 3), np.uint8), 0)
        raise KeyboardInterrupt
    assert not any(tmp_path.iterdir())


def test_a_frame_of_another_size_is_resized(tmp_path):
    with video_writer(tmp_path / "a.mp4", 10) as write:
        write(np.zeros((32, 48, 3), np.uint8), 0)
        write(np.zeros((64, 20, 3), np.uint8), 0.1)
    assert [frame.bgr.shape for frame in read_frames(tmp_path / "a.mp4")] == [(32, 48, 3)] * 2
