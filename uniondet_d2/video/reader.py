"""Reading the frames of a video file, and noticing when some are lost."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import numpy as np

from ..data.photos import check_animation, check_pixel_count, is_animation
from ..errors import UserError

_SUFFIXES = """
.264 .265 .3g2 .3gp .asf .avi .dav .divx .dv .f4v .flv .h264 .h265 .hevc .ivf .m2t .m2ts .m2v .m4v .mjpeg .mjpg .mkv
.mov .mp4 .mpeg .mpg .mts .mxf .ogv .qt .rm .rmvb .ts .vob .webm .wmv .y4m
"""
VIDEO_SUFFIXES = frozenset(_SUFFIXES.split())
"""The suffixes, in lower case, of the files in a folder that are taken for videos."""
DEFAULT_FPS = 30.0
"""The frame rate that is assumed where a file or a camera gives none."""

_ANIMATION_SUFFIXES = (".gif", ".png", ".apng")
# FFmpeg also makes a "video" of a single photo, and even of a text file.
_NOT_VIDEO_FORMATS = ("tty", "image2", "_pipe")
# A recording in these formats may be cut out of a broadcast anywhere, and then starts with parts of earlier frames.
_BROADCAST_FORMATS = ("mpegts", "mpeg", "mpegvideo", "h264", "hevc")
# Before version 19, PyAV refuses a file whose title is not UTF-8 unless it is told otherwise.
_OPEN_OPTIONS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
_LOG_LOCK = threading.Lock()  # PyAV's settings for logging are global.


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


def is_video(path: Path) -> bool:
    """Say whether the file at `path` has a video's suffix, or is an animated GIF or PNG."""
    suffix = path.suffix.lower()
    return suffix in VIDEO_SUFFIXES or (suffix in _ANIMATION_SUFFIXES and is_animation(path))


def opens_as_video(path: Path) -> bool:
    """Say whether the file at `path` holds a video, whatever its suffix."""
    try:
        with VideoReader(path):
            return True
    except UserError:
        return False


class VideoReader:
    """Reads the frames of a video file. Use it in a `with` block, and iterate over it once.

    Args:
        path: the file.

    Attributes:
        fps: the mean frames a second that the file states, or 30 if it states none.
        frame_count: what the header says, for a progress bar; 0 if it is unknown.

    Raises:
        UserError: if the file cannot be opened, or its frames have too many pixels.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._last_time: float | None = None  # None until a frame has been read.
        self._first_damage: float | None = None  # The time of the last frame before it.
        unreadable = UserError(f"{path} is not a readable video")
        if not path.is_file():
            raise unreadable
        try:
            # FFmpeg takes a name with a colon for a network address, and follows the addresses in a playlist.
            with _logged_errors() as errors:
                self._container = av.open(
                    os.fspath(path.absolute()), container_options={"protocol_whitelist": "file"}, **_OPEN_OPTIONS
                )
        except av.FFmpegError:
            raise unreadable from None
        self._format = self._container.format.name
        self._stream = self._container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None or self._format.endswith(_NOT_VIDEO_FORMATS):
            self._container.close()
            raise unreadable
        self._note_errors(errors)  # Opening has read the first packets already.
        check_pixel_count(path, self._stream.codec_context.height, self._stream.codec_context.width)
        self.fps = float(self._stream.guessed_rate or self._stream.average_rate or DEFAULT_FPS)
        self.frame_count: int = self._stream.frames

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[Frame]:
        """Read frames until the file ends, going on after any damage.

        Yields:
            Each frame in turn. The file's rotation is applied.

        Raises:
            UserError: if not even one frame can be read.
        """
        start = 0.0  # The time stamp that counts as 0.
        for number, frame in enumerate(self._decoded_frames()):
            expected = 0.0 if self._last_time is None else self._last_time + 1 / self.fps
            if frame.pts is None:  # A bare stream has no time stamps.
                self._last_time = expected
            else:
                stamp = float(frame.pts * self._stream.time_base)
                if self._last_time is None or stamp - start <= self._last_time:
                    start = stamp - expected  # Where recordings were joined, the stamps start again.
                self._last_time = stamp - start
            if frame.is_corrupt:
                self._note_damage()
            check_pixel_count(self._path, frame.height, frame.width)
            quarter_turns = round(frame.rotation / 90)
            bgr = np.rot90(frame.to_ndarray(format="bgr24"), quarter_turns)
            yield Frame(number, self._last_time, np.ascontiguousarray(bgr))
        if self._last_time is None:
            raise UserError(f"{self._path} has no readable frame")

    def _decoded_frames(self) -> Iterator[av.VideoFrame]:
        for packet in self._packets():
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                self._note_damage()

    def _packets(self) -> Iterator[av.Packet | None]:
        """The video's packets, and then None, which makes the decoder give up the frames that it still holds."""
        packets = self._container.demux(self._stream)
        while True:
            try:
                with _logged_errors() as errors:
                    packet = next(packets, None)
            except av.FFmpegError:
                self._note_damage()
                break
            self._note_errors(errors)
            if packet is None:
                break
            if packet.is_corrupt:
                self._note_damage()
            if packet.size:
                yield packet
        yield None

    def _note_errors(self, errors: list[tuple[int, str, str]]) -> None:
        """A container's reader skips a broken stretch or ends early without failing. Only its log tells of that."""
        if any(source == self._format for _, source, _ in errors):
            self._note_damage()

    def _note_damage(self) -> None:
        is_ragged_start = self._last_time is None and self._format in _BROADCAST_FORMATS
        if self._first_damage is None and not is_ragged_start:
            self._first_damage = self._last_time or 0.0

    def check_complete(self) -> None:
        """Refuse a video of which a part could not be read. Call it after the last frame.

        Raises:
            UserError: naming the time up to which the video is whole.
        """
        if self._format in ("gif", "apng"):
            check_animation(self._path)  # FFmpeg ends a damaged one as quietly as a whole one.
        if self._first_damage is not None:
            raise UserError(f"{self._path} is cut short or damaged, somewhere after {self._first_damage:.1f} s")


@contextmanager
def _logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    """Collect the errors that FFmpeg logs within the block, each as its level, its source and its text."""
    with _LOG_LOCK:
        level = av.logging.get_level()
        skips_repeats = av.logging.get_skip_repeated()
        with av.logging.Capture() as errors:
            av.logging.set_level(av.logging.ERROR)
            av.logging.set_skip_repeated(False)
            try:
                yield errors
            finally:
                av.logging.set_level(level)
                av.logging.set_skip_repeated(skips_repeats)
