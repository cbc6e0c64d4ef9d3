"""Reading the frames of a video file or a camera."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import NamedTuple, Self

import cv2
import numpy as np

from ..data.photos import check_pixel_count
from ..errors import UserError

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv"}
)
"""The suffixes, in lower case, of the files that are taken for videos."""

# The frame rate that is assumed where a file or a camera gives none.
_DEFAULT_FPS = 30.0
# A header's length is often only an estimate, so a video counts as whole if it reaches this share of that length,
# less these seconds.
_MIN_SHARE_OF_LENGTH = 0.9
_LENGTH_TOLERANCE_SECONDS = 0.5


class Frame(NamedTuple):
    """One picture of a video.

    Attributes:
        number: its position among the frames that were read, from 0.
        time: the seconds since the first frame. It always rises.
        bgr: (H, W, 3) uint8 pixels, upright.
    """

    number: int
    time: float
    bgr: np.ndarray


class VideoReader:
    """Reads the frames of a video file or a camera. Use it in a `with` block, and iterate over it once.

    Args:
        source: a file, or a camera's index.

    Attributes:
        is_camera: whether the source is a camera.
        fps: the frames a second that the source states, or 30 if it states none.
        frame_count: what the header says, which is often an estimate, and 0 if it is unknown.

    Raises:
        UserError: if the source cannot be opened, or its frames have too many pixels.
    """

    def __init__(self, source: Path | int) -> None:
        self.is_camera = isinstance(source, int)
        self._name = f"camera {source}" if self.is_camera else str(source)
        self._capture = _open_camera(source) if isinstance(source, int) else _open_file(source)

        height = int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        width = int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        check_pixel_count(self._name, height, width)

        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps: float = fps if fps > 0 else _DEFAULT_FPS
        self.frame_count = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        self._last_time: float | None = None  # None until a frame has been read.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._capture.release()

    def __iter__(self) -> Iterator[Frame]:
        """Read frames until the source ends.

        Yields:
            Each frame in turn. A file's rotation is applied.

        Raises:
            UserError: if not even one frame can be read.
        """
        for number in itertools.count():
            found, bgr = self._capture.read()
            if not found:
                break
            timestamp = self._timestamp()
            if self._last_time is None:
                first_timestamp = timestamp
                self._last_time = 0.0
            elif timestamp - first_timestamp > self._last_time:
                self._last_time = timestamp - first_timestamp
            else:
                # Some containers have no time stamps for some frames, so go on by the frame rate.
                self._last_time += 1 / self.fps
            yield Frame(number, self._last_time, bgr)
        if self._last_time is None:
            raise UserError(f"{self._name} has no readable frame")

    def _timestamp(self) -> float:
        """The time of the frame just read, in seconds: by the computer's clock for a camera, else by the file's."""
        if self.is_camera:
            return monotonic()
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000

    def check_complete(self) -> None:
        """Refuse a video that ended well before its header says.

        Call it after the last frame. It is needed because OpenCV ends a damaged video as quietly as a whole one.

        Raises:
            UserError: naming the seconds that were read, and those that the header states.
        """
        read_seconds = (self._last_time or 0) + 1 / self.fps
        stated_seconds = self.frame_count / self.fps
        if read_seconds < _MIN_SHARE_OF_LENGTH * stated_seconds - _LENGTH_TOLERANCE_SECONDS:
            raise UserError(
                f"{self._name} is cut short or damaged: it ends at {read_seconds:.1f} s of {stated_seconds:.1f} s"
            )


def _open_camera(index: int) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(index)
    # With no queue of old frames, a reader that is slower than the camera still gets fresh ones.
    capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
    if not capture.isOpened():
        raise UserError(f"camera {index} cannot be opened")
    return capture


def _open_file(path: Path) -> cv2.VideoCapture:
    # The path is made absolute so that FFmpeg cannot take a name with a colon for a network address.
    capture = cv2.VideoCapture(os.fsencode(path.absolute()), cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    if not capture.isOpened():
        raise UserError(f"{path} is not a readable video")
    return capture
