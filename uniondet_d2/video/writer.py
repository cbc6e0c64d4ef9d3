"""Writing frames to an MP4 file, whole or not at all."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from ..errors import UserError
from ..outputs import atomic_path
from .reader import VideoReader

MAX_WRITTEN_EDGE = 4096
"""The most pixels along the longer side of a written video. Larger frames are scaled down."""

# MPEG-4 stores the frame rate as a fraction of 16-bit numbers, which holds two decimals within this range.
_MIN_FPS = 0.01
_MAX_FPS = 655.0


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Write a video as MPEG-4 Part 2, without sound. The file appears once it is whole.

    Args:
        path: the MP4 file.
        fps: the constant frames a second. It is rounded to two decimals, and limited to what the format holds.

    Yields:
        A function that adds one (H, W, 3) uint8 BGR frame. The first frame sets the video's size, and any other is
        resized to that.

    Raises:
        OSError: if the file cannot be opened, or if it ends up with no frame or with fewer than were added.
    """
    writer = cv2.VideoWriter()
    size = (0, 0)  # Width first, as OpenCV takes it.
    frame_count = 0

    with atomic_path(path) as partial:

        def write(bgr: np.ndarray) -> None:
            nonlocal size, frame_count
            height, width = bgr.shape[:2]
            if frame_count == 0:
                size = _writable_size(width, height)
                codec = cv2.VideoWriter.fourcc(*"mp4v")
                if not writer.open(os.fsencode(partial.absolute()), cv2.CAP_FFMPEG, codec, _writable_fps(fps), size):
                    raise OSError(f"cannot write {path}")
            if (width, height) != size:
                bgr = cv2.resize(bgr, size)
            writer.write(bgr)
            frame_count += 1

        try:
            yield write
        finally:
            writer.release()
        # OpenCV does not report a failed write, so the only way to know is to open the file again.
        if _stored_frames(partial) < max(frame_count, 1):
            raise OSError(f"could not write all of {path}; is the disk full?")


def _writable_size(width: int, height: int) -> tuple[int, int]:
    """The nearest width and height that are within `MAX_WRITTEN_EDGE` and even, as the codec needs them."""
    scale = min(1, MAX_WRITTEN_EDGE / max(width, height))
    return _round_to_even(width * scale), _round_to_even(height * scale)


def _round_to_even(length: float) -> int:
    return max(2, round(length / 2) * 2)


def _writable_fps(fps: float) -> float:
    """The nearest frame rate that MPEG-4 can store."""
    return min(max(round(fps, 2), _MIN_FPS), _MAX_FPS)


def _stored_frames(path: Path) -> int:
    """The frames that a video's header counts; 0 if the file is not a readable video."""
    try:
        with VideoReader(path) as video:
            return video.frame_count
    except UserError:
        return 0
