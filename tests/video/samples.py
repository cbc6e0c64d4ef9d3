"""Small videos whose frames get brighter by a known step."""

import numpy as np

from uniondet_d2.video.reader import VideoReader
from uniondet_d2.video.writer import video_writer

BRIGHTNESS_STEP = 60


def save_video(path, count=3, fps=10, height=32, width=48):
    with video_writer(path, fps) as write:
        for number in range(count):
            write(np.full((height, width, 3), BRIGHTNESS_STEP * number, np.uint8))
    return path


def read_frames(path):
    with VideoReader(path) as reader:
        frames = list(reader)
    reader.check_complete()
    return frames
