"""Reading the frames of a camera."""

import itertools
from collections.abc import Iterator
from time import monotonic
from typing import Self

import cv2

from ..errors import UserError
from .reader import DEFAULT_FPS, Frame


class CameraReader:
    """Reads a camera, as `VideoReader` reads a file. Frames that pass while the caller is busy are skipped.

    Args:
        index: the camera, as OpenCV numbers them.

    Attributes:
        fps: the frames a second that the camera states, or 30 if it states none.
        frame_count: 0, for unknown.

    Raises:
        UserError: if the camera cannot be opened.
    """

    frame_count = 0

    def __init__(self, index: int) -> None:
        self._index = index
        self._capture = cv2.VideoCapture(index)
        # With no queue of old frames, a reader that is slower than the camera still gets fresh ones.
        self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        if not self._capture.isOpened():
            raise UserError(f"camera {index} cannot be opened")
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps: float = fps if fps > 0 else DEFAULT_FPS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._capture.release()

    def __iter__(self) -> Iterator[Frame]:
        """Yield frames, timed by the computer's clock, until the camera gives no more."""
        found, bgr = self._capture.read()
        if not found:
            raise UserError(f"camera {self._index} has no readable frame")
        start = monotonic()
        yield Frame(0, 0.0, bgr)
        for number in itertools.count(1):
            found, bgr = self._capture.read()
            if not found:
                return
            yield Frame(number, monotonic() - start, bgr)

    def check_complete(self) -> None:
        """Do nothing, since a recording is whole however it ends."""
