"""Reading videos and cameras, and writing videos."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import NamedTuple, Self

import cv2
import numpy as np

from ..data.photos import check_pixel_count
from ..errors import UserError
from ..outputs import atomic_path

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv"}
)
MAX_WRITTEN_EDGE = 4096

_USUAL_FPS = 30.0
# MPEG-4 stores the rate as a fraction of 16-bit numbers, which holds two decimals up to here.
_MAX_FPS = 655.0


class Frame(NamedTuple):
    number: int
    """From 0."""
    time: float
    """Seconds from the first frame."""
    bgr: np.ndarray


class VideoReader:
    """The upright frames of a video file, or of the camera with this index."""

    def __init__(self, source: Path | int) -> None:
        self.is_camera = isinstance(source, int)
        self._name = f"camera {source}" if self.is_camera else str(source)
        if isinstance(source, int):
            self._capture = cv2.VideoCapture(source)
            self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # A slow reader should get fresh frames.
        else:
            # Absolute, so that FFmpeg cannot take a name with a colon for a network address.
            self._capture = cv2.VideoCapture(os.fsencode(source.absolute()), cv2.CAP_FFMPEG)
            self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        if not self._capture.isOpened():
            raise UserError(f"{self._name} {'cannot be opened' if self.is_camera else 'is not a readable video'}")
        size = (int(self._capture.get(edge)) for edge in (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH))
        check_pixel_count(self._name, *size)
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps: float = fps if fps > 0 else _USUAL_FPS
        self.frame_count = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        """What the header says: often an estimate, and 0 if unknown."""
        self._last_time: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._capture.release()

    def __iter__(self) -> Iterator[Frame]:
        for number in itertools.count():
            found, bgr = self._capture.read()
            if not found:
                break
            clock = monotonic() if self.is_camera else self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if self._last_time is None:
                start, self._last_time = clock, 0.0
            elif clock - start > self._last_time:
                self._last_time = clock - start
            else:  # Some containers have no time stamps for some frames.
                self._last_time += 1 / self.fps
            yield Frame(number, self._last_time, bgr)
        if self._last_time is None:
            raise UserError(f"{self._name} has no readable frame")

    def check_complete(self) -> None:
        """After the last frame: OpenCV ends a damaged video as quietly as a whole one."""
        reached, promised = (self._last_time or 0) + 1 / self.fps, self.frame_count / self.fps
        if reached < 0.9 * promised - 0.5:
            raise UserError(f"{self._name} is cut short or damaged: it ends at {reached:.1f} s of {promised:.1f} s")


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds a BGR frame. The MP4 file appears once it is whole."""
    writer = cv2.VideoWriter()
    size, count = (0, 0), 0

    def write(bgr: np.ndarray) -> None:
        nonlocal size, count
        if not count:
            scale = min(1, MAX_WRITTEN_EDGE / max(bgr.shape))
            # The codec needs even edges.
            size = (max(2, round(bgr.shape[1] * scale / 2) * 2), max(2, round(bgr.shape[0] * scale / 2) * 2))
            codec, rate = cv2.VideoWriter.fourcc(*"mp4v"), min(max(round(fps, 2), 0.01), _MAX_FPS)
            if not writer.open(os.fsencode(partial.absolute()), cv2.CAP_FFMPEG, codec, rate, size):
                raise OSError(f"cannot write {path}")
        writer.write(bgr if bgr.shape[1::-1] == size else cv2.resize(bgr, size))
        count += 1

    with atomic_path(path) as partial:
        try:
            yield write
        finally:
            writer.release()
        if _stored_frames(partial) < max(count, 1):  # OpenCV does not report a failed write.
            raise OSError(f"could not write all of {path}; is the disk full?")


def _stored_frames(path: Path) -> int:
    try:
        with VideoReader(path) as video:
            return video.frame_count
    except UserError:
        return 0
