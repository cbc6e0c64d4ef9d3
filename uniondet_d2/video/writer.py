"""Writing frames to an MP4 file, each at its own time."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from ..outputs import PICTURE_KIND, atomic_path

MAX_WRITTEN_EDGE = 4096
"""The longest side of a written video. Larger frames are scaled down."""

_TICK = Fraction(1, 90_000)  # The usual unit of time in a video, in seconds.
# Without reordered frames, the packet that is written last is that of the last frame, whose length ends the video.
_ENCODER_OPTIONS = {"preset": "veryfast", "bf": "0"}
_MAX_RATE_DENOMINATOR = 1001


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Write a video as H.264, without sound. The file appears once it is whole.

    Args:
        path: the MP4 file.
        fps: the usual frames a second, which gives the length of the last frame.

    Yields:
        A function that adds one (H, W, 3) uint8 BGR frame at a time in seconds. The first frame sets the video's size,
        and any other is resized to that.

    Raises:
        OSError: if the file cannot be written, or no frame was added.
    """
    with atomic_path(path) as partial:
        try:
            with av.open(os.fspath(partial.absolute()), "w", format="mp4") as container:
                encoder = _Encoder(container, fps)
                yield encoder.add
                if not encoder.finish():
                    raise OSError(f"cannot write {path}: there is no frame")
        except av.FFmpegError as error:
            raise OSError(f"cannot write {path}: {error.strerror}") from None


class _Encoder:
    """Encodes frames into an open container."""

    def __init__(self, container: Any, fps: float) -> None:
        container.metadata["comment"] = PICTURE_KIND.decode()
        self._container = container
        rate = Fraction(fps).limit_denominator(_MAX_RATE_DENOMINATOR) or 1
        self._stream = container.add_stream("h264", rate=rate, options=_ENCODER_OPTIONS)
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = _TICK
        self._frame_ticks = max(1, round(1 / (rate * _TICK)))
        self._last_tick = -1

    def add(self, bgr: np.ndarray, seconds: float) -> None:
        if self._last_tick < 0:
            height, width = bgr.shape[:2]
            scale = min(1, MAX_WRITTEN_EDGE / max(width, height))
            self._stream.codec_context.width = _round_to_even(width * scale)
            self._stream.codec_context.height = _round_to_even(height * scale)
        self._last_tick = max(self._last_tick + 1, round(seconds / _TICK))
        frame = av.VideoFrame.from_ndarray(bgr, format="bgr24")
        frame.pts = self._last_tick
        frame.time_base = _TICK
        self._write(frame)

    def finish(self) -> bool:
        """Write what the encoder still holds. Return whether there was any frame."""
        if self._last_tick >= 0:
            self._write(None)
        return self._last_tick >= 0

    def _write(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._frame_ticks
            self._container.mux(packet)


def _round_to_even(length: float) -> int:
    """The codec stores colour for each two pixels."""
    return max(2, round(length / 2) * 2)
