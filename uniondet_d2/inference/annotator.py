"""One process's part of `detect`: it turns photos and frames into detection lines, pictures and printed triplets."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np
import orjson

from ..data.detections import detections_line
from ..errors import UserError
from ..outputs import write_picture
from ..progress import progress_bar
from ..video.reader import Frame, VideoReader
from ..video.writer import video_writer
from ..visualization import draw_interactions
from ..visualization.facts import Row
from ..visualization.text import describe_interactions
from .console import print_error, print_triplets
from .journal import JournalSpan, JournalWriter, read_values
from .overlap import results_in_order
from .predictor import Attempt, Output, Predictor
from .sources import Source

_PICTURE_THREADS = 4
"""The threads that draw and encode pictures while the model runs on the next photos."""
_JPEG_MAX_EDGE = 65_500
"""The longest edge, in pixels, that libjpeg can write."""
_TIME_DECIMALS = 4
"""A frame's time is written to a tenth of a millisecond."""


@dataclass
class WorkSummary:
    """What one process has done.

    Attributes:
        photos: the number of photos that the model ran on.
        frames: the number of frames that it ran on, without those that a killed run had finished.
        seconds: the time from the loaded model to the last result.
        broken: the names of the sources that could not be read, wholly or in part.
    """

    photos: int = 0
    frames: int = 0
    seconds: float = 0.0
    broken: list[str] = field(default_factory=list)


class _PhotoResult(NamedTuple):
    """A photo's line for the detections file, and the interactions in that line."""

    line: bytes
    rows: list[Row]


class Annotator:
    """Runs the model on photos and videos, and records each result as soon as it is there.

    A source's picture is written before the journal entry that marks the source as done. So a resumed run can
    rely on that entry: everything that belongs to the source is on disk.

    Args:
        predictor: the loaded model.
        journal: this process's writer, already entered.
        picture_folder: where the annotated photos and videos go; None writes none.
        quiet: whether to leave out the printed triplets.
        show_progress: whether to draw progress bars. Of several processes, only one should.
    """

    def __init__(
        self,
        predictor: Predictor,
        journal: JournalWriter,
        picture_folder: Path | None,
        *,
        quiet: bool,
        show_progress: bool,
    ) -> None:
        self._predictor = predictor
        self._journal = journal
        self._picture_folder = picture_folder
        self._quiet = quiet
        self._show_progress = show_progress
        self._summary = WorkSummary()

    def run(self, sources: Sequence[Source], finished_frames: dict[str, list[JournalSpan]]) -> WorkSummary:
        """Annotate the photos, and then the videos. A source that cannot be read is reported and skipped.

        Args:
            sources: this process's share of the inputs.
            finished_frames: for each video that a killed run began, by `Source.key`, where the journal holds the
                lines of its first frames. The model does not run on those frames again.

        Returns:
            The counts, the time taken and the names of the broken sources.
        """
        start = time.perf_counter()
        photos = [source for source in sources if source.is_photo]
        videos = [source for source in sources if not source.is_photo]
        if photos:
            self._run_photos(photos)
        for source in videos:
            finished_lines = read_values(finished_frames.get(source.key, []))
            try:
                self._run_video(source, finished_lines)
            except UserError as error:
                self._report_broken(source, error)
        self._summary.seconds = time.perf_counter() - start
        return self._summary

    def _run_photos(self, sources: Sequence[Source]) -> None:
        """Stream the photos through the model, and journal their results in order."""
        attempts = self._predictor.attempts(cast(Path, source.origin) for source in sources)
        with (
            ThreadPoolExecutor(_PICTURE_THREADS) as pool,
            progress_bar("photos", len(sources), "photo", visible=self._show_progress) as progress,
        ):
            results: Iterator[_PhotoResult | UserError]
            if self._picture_folder is None:
                results = map(self._finish_photo, sources, attempts)
            else:
                futures = (
                    pool.submit(self._finish_photo, source, attempt)
                    for source, attempt in zip(sources, attempts, strict=True)
                )
                results = results_in_order(futures, _PICTURE_THREADS)

            for source, result in zip(sources, results, strict=True):
                if isinstance(result, UserError):
                    self._report_broken(source, result)
                else:
                    self._journal.append(source.key, result.line)
                    self._summary.photos += 1
                    if not self._quiet:
                        print_triplets(source.name, describe_interactions(result.rows))
                progress.update()

    def _finish_photo(self, source: Source, attempt: Attempt) -> _PhotoResult | UserError:
        """Write a photo's picture and make its line. The error of an unreadable photo is passed on."""
        if isinstance(attempt, UserError):
            return attempt
        bgr, output = attempt
        rows = output["interactions"].to_records()
        if self._picture_folder is not None:
            _write_jpeg(self._picture_folder / source.picture, draw_interactions(bgr, rows))
        height, width = bgr.shape[:2]
        return _PhotoResult(detections_line(source.name, rows, height=height, width=width), rows)

    def _run_video(self, source: Source, finished_lines: Iterator[bytes]) -> None:
        """Annotate a video or a camera stream to its end, and mark it as done."""
        with ExitStack() as stack:
            video = stack.enter_context(VideoReader(source.origin))
            progress = stack.enter_context(
                progress_bar(source.name, video.frame_count or None, "frame", visible=self._show_progress)
            )
            write_frame: Callable[[np.ndarray], None] | None = None
            if self._picture_folder is not None:
                write_frame = stack.enter_context(video_writer(self._picture_folder / source.picture, video.fps))

            frames_written = 0
            printed_triplets = None
            try:
                for frame, rows in self._frames_with_rows(source, video, finished_lines):
                    if write_frame is not None:
                        picture = draw_interactions(frame.bgr, rows)
                        for _ in range(_copies_to_write(frame, video, frames_written)):
                            write_frame(picture)
                            frames_written += 1
                    if not self._quiet:
                        # The scores change in every frame, so only a change in the triplets is worth printing.
                        triplets = sorted(describe_interactions(rows, scores=False))
                        if triplets != printed_triplets:
                            print_triplets(f"{source.name} at {frame.time:.2f} s", describe_interactions(rows))
                            printed_triplets = triplets
                    progress.update()
            except KeyboardInterrupt:
                # Ctrl-C is the normal way to end a recording, whose video must then be finished and kept.
                if not video.is_camera:
                    raise
        video.check_complete()
        self._journal.append(source.done_key, b"true")

    def _frames_with_rows(
        self, source: Source, video: VideoReader, finished_lines: Iterator[bytes]
    ) -> Iterator[tuple[Frame, list[Row]]]:
        """Yield each frame with its interactions, and journal those that are new."""
        frames = iter(video)
        # A half-written MP4 cannot be continued, so the finished frames are drawn again from their journalled lines.
        # The lines come first in `zip`, which therefore takes no frame once they have run out.
        for line, frame in zip(finished_lines, frames, strict=False):
            yield frame, orjson.loads(line)["interactions"]

        for frame, output in self._predict_frames(frames, live=video.is_camera):
            rows = output["interactions"].to_records()
            height, width = frame.bgr.shape[:2]
            seconds = round(frame.time, _TIME_DECIMALS)
            line = detections_line(source.name, rows, frame=frame.number, time=seconds, height=height, width=width)
            self._journal.append(source.key, line)
            self._summary.frames += 1
            yield frame, rows

    def _predict_frames(self, frames: Iterator[Frame], *, live: bool) -> Iterator[tuple[Frame, Output]]:
        """Yield each frame with the model's output."""
        if live:
            # Reading ahead of a camera would only add delay.
            for frame in frames:
                yield frame, self._predictor(frame.bgr)
            return

        # The predictor reads a few frames ahead, and they wait here for their outputs. `itertools.tee` would do
        # the same, but it frees its items only in blocks of 57, which is a lot of memory for large frames.
        waiting: deque[Frame] = deque()

        def pixels() -> Iterator[np.ndarray]:
            for frame in frames:
                waiting.append(frame)
                yield frame.bgr

        for output in self._predictor.stream(pixels()):
            yield waiting.popleft(), output

    def _report_broken(self, source: Source, error: UserError) -> None:
        self._summary.broken.append(source.name)
        print_error(error)


def _copies_to_write(frame: Frame, video: VideoReader, frames_written: int) -> int:
    """How many times a frame goes into the annotated video.

    A camera does not wait for the model, so frames are missed. Repeating the others keeps the video in real time.
    """
    if not video.is_camera:
        return 1
    frames_due = round(frame.time * video.fps) + 1
    return frames_due - frames_written


def _write_jpeg(path: Path, bgr: np.ndarray) -> None:
    """Write a picture, shrunk if it is too long for the format."""
    height, width = bgr.shape[:2]
    scale = _JPEG_MAX_EDGE / max(height, width)
    if scale < 1:
        bgr = cv2.resize(bgr, (max(1, int(width * scale)), max(1, int(height * scale))))
    write_picture(path, bgr)
