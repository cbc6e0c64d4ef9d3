"""One process's part of `detect`: it turns photos and frames into detection lines, pictures and printed triplets."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
import orjson

from ..data.detections import detections_line
from ..data.photos import photo_digest, photo_orientation
from ..errors import UserError
from ..outputs import write_picture
from ..progress import print_lines, progress_bar, tell
from ..video.camera import CameraReader
from ..video.reader import Frame, VideoReader
from ..video.writer import video_writer
from ..visualization import draw_interactions
from ..visualization.facts import Row
from ..visualization.text import describe_interactions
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
    """A photo's line for the detections file, the interactions in that line, and how many people were left out."""

    line: bytes
    rows: list[Row]
    left_out: int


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
                        _print_triplets(source.name, describe_interactions(result.rows), result.left_out)
                progress.update()

    def _finish_photo(self, source: Source, attempt: Attempt) -> _PhotoResult | UserError:
        """Write a photo's picture and make its line. The error of an unreadable photo is passed on."""
        if isinstance(attempt, UserError):
            return attempt
        bgr, output = attempt
        rows = output["interactions"].to_records()
        if self._picture_folder is not None:
            _write_jpeg(self._picture_folder / source.picture, draw_interactions(bgr, rows))
        file = cast(Path, source.origin)
        identity = {"digest": photo_digest(file), "orientation": photo_orientation(file)}
        line = detections_line(source.name, rows, **self._circumstances(bgr, output), **identity)
        return _PhotoResult(line, rows, _people_left_out(output))

    def _circumstances(self, bgr: np.ndarray, output: Output) -> dict[str, Any]:
        """The keys of a line that say what its rows refer to, and what they lack."""
        height, width = bgr.shape[:2]
        keys = {"height": height, "width": width, "threshold": self._predictor.model.score_thresh}
        if left_out := _people_left_out(output):
            keys["people_left_out"] = left_out
        return keys

    def _run_video(self, source: Source, finished_lines: Iterator[bytes]) -> None:
        """Annotate a video or a camera stream to its end, and mark it as done."""
        with ExitStack() as stack:
            video = CameraReader(source.origin) if isinstance(source.origin, int) else VideoReader(source.origin)
            stack.enter_context(video)
            progress = stack.enter_context(
                progress_bar(source.name, video.frame_count or None, "frame", visible=self._show_progress)
            )
            write_frame: Callable[[np.ndarray, float], None] | None = None
            if self._picture_folder is not None:
                write_frame = stack.enter_context(video_writer(self._picture_folder / source.picture, video.fps))

            printed_triplets = None
            try:
                for frame, rows in self._frames_with_rows(source, video, finished_lines):
                    if write_frame is not None:
                        write_frame(draw_interactions(frame.bgr, rows), frame.time)
                    if not self._quiet:
                        # The scores change in every frame, so only a change in the triplets is worth printing.
                        triplets = sorted(describe_interactions(rows, scores=False))
                        if triplets != printed_triplets:
                            _print_triplets(f"{source.name} at {frame.time:.2f} s", describe_interactions(rows))
                            printed_triplets = triplets
                    progress.update()
            except KeyboardInterrupt:
                # Ctrl-C is the normal way to end a recording, whose video must then be finished and kept.
                if not isinstance(video, CameraReader):
                    raise
        video.check_complete()
        self._journal.append(source.done_key, b"true")

    def _frames_with_rows(
        self, source: Source, video: VideoReader | CameraReader, finished_lines: Iterator[bytes]
    ) -> Iterator[tuple[Frame, list[Row]]]:
        """Yield each frame with its interactions, and journal those that are new."""
        frames = iter(video)
        # A half-written MP4 cannot be continued, so the finished frames are drawn again from their journalled lines.
        # The lines come first in `zip`, which therefore takes no frame once they have run out.
        for line, frame in zip(finished_lines, frames, strict=False):
            yield frame, orjson.loads(line)["interactions"]

        for frame, output in self._predict_frames(frames, live=isinstance(video, CameraReader)):
            rows = output["interactions"].to_records()
            seconds = round(frame.time, _TIME_DECIMALS)
            circumstances = self._circumstances(frame.bgr, output)
            line = detections_line(source.name, rows, frame=frame.number, time=seconds, **circumstances)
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
        tell(f"error: {error}")


def _print_triplets(title: str, triplets: Sequence[str], left_out: int = 0) -> None:
    """Print what names a photo or a frame, and below it the indented `triplets` and how many people are `left_out`."""
    lines = [*triplets] or ["no interactions"]
    if left_out:
        lines.append(f"{left_out} {'person is' if left_out == 1 else 'people are'} too small or too many to judge")
    print_lines(title, *(f"  {line}" for line in lines))


def _people_left_out(output: Output) -> int:
    instances = output["instances"]
    return int(instances.left_out.sum()) if instances.has("left_out") else 0


def _write_jpeg(path: Path, bgr: np.ndarray) -> None:
    """Write a picture, shrunk if it is too long for the format."""
    height, width = bgr.shape[:2]
    scale = _JPEG_MAX_EDGE / max(height, width)
    if scale < 1:
        bgr = cv2.resize(bgr, (max(1, int(width * scale)), max(1, int(height * scale))))
    write_picture(path, bgr)
