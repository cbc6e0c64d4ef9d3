"""One process's part of `detect`: photos and frames in; lines, pictures and printed triplets out."""

import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO, cast

import cv2
import numpy as np
import orjson
from tqdm import tqdm

from ..data.detections import detections_line
from ..errors import UserError
from ..outputs import write_picture
from ..video.reader import Frame, VideoReader
from ..video.writer import video_writer
from ..visualization import draw_interactions
from ..visualization.facts import Row
from ..visualization.text import describe_interactions
from .journal import JournalWriter, Stretch, read_values
from .overlap import results_in_order
from .predictor import Attempt, Output, Predictor
from .sources import Source

_PICTURE_THREADS = 4
_JPEG_MAX_EDGE = 65_500


@dataclass
class Tally:
    photos: int = 0
    frames: int = 0
    seconds: float = 0.0
    """From the loaded model to the last result."""
    broken: list[str] = field(default_factory=list)
    """The names of the sources that could not be read, wholly or in part."""


def done_key(source: Source) -> str:
    """The journal key that is there once nothing is left to do for the source."""
    return source.key if source.is_photo else f"{source.key} done"


class Annotator:
    """A source's picture is written before its journal entry, so an entry means that all is on disk."""

    def __init__(
        self, predictor: Predictor, journal: JournalWriter, pictures: Path | None, *, quiet: bool, show_progress: bool
    ) -> None:
        self._predictor = predictor
        self._journal = journal
        self._pictures = pictures
        self._quiet = quiet
        self._show_progress = show_progress
        self._tally = Tally()

    def run(self, sources: Sequence[Source], earlier: dict[str, list[Stretch]]) -> Tally:
        """`earlier` holds, by key, the lines of videos that a killed run began."""
        start = time.perf_counter()
        if photos := [source for source in sources if source.is_photo]:
            self._run_photos(photos)
        for source in sources:
            if not source.is_photo:
                try:
                    self._run_video(source, read_values(earlier.get(source.key, [])))
                except UserError as error:
                    self._report_broken(source, error)
        self._tally.seconds = time.perf_counter() - start
        return self._tally

    def _run_photos(self, sources: Sequence[Source]) -> None:
        attempts = self._predictor.attempts(cast(Path, source.origin) for source in sources)
        with ThreadPoolExecutor(_PICTURE_THREADS) as pool, self._progress("photos", len(sources), "photo") as progress:
            if self._pictures is None:
                outcomes: Iterator = map(self._finish_photo, sources, attempts)
            else:
                started = (pool.submit(self._finish_photo, *job) for job in zip(sources, attempts, strict=True))
                outcomes = results_in_order(started, _PICTURE_THREADS)
            for source, outcome in zip(sources, outcomes, strict=True):
                if isinstance(outcome, UserError):
                    self._report_broken(source, outcome)
                else:
                    line, rows = outcome
                    self._journal.append(source.key, line)
                    self._tally.photos += 1
                    if not self._quiet:
                        _print(source.name, describe_interactions(rows))
                progress.update()

    def _finish_photo(self, source: Source, attempt: Attempt) -> tuple[bytes, list[Row]] | UserError:
        if isinstance(attempt, UserError):
            return attempt
        bgr, output = attempt
        rows = output["interactions"].to_records()
        if self._pictures is not None:
            _write_jpeg(self._pictures / source.picture, draw_interactions(bgr, rows))
        return detections_line(source.name, rows, height=bgr.shape[0], width=bgr.shape[1]), rows

    def _run_video(self, source: Source, earlier_lines: Iterator[bytes]) -> None:
        with ExitStack() as stack:
            video = stack.enter_context(VideoReader(source.origin))
            progress = stack.enter_context(self._progress(source.name, video.frame_count or None, "frame"))
            write = self._pictures and stack.enter_context(video_writer(self._pictures / source.picture, video.fps))
            written, last_told = 0, None
            # Ctrl-C is how a recording ends.
            with suppress(*([KeyboardInterrupt] if video.is_camera else [])):
                for frame, rows in self._frame_rows(source, video, earlier_lines):
                    if write:
                        picture = draw_interactions(frame.bgr, rows)
                        # A camera does not wait for the model: frames are held so that the video keeps time.
                        for _ in range(round(frame.time * video.fps) + 1 - written if video.is_camera else 1):
                            write(picture)
                            written += 1
                    if not self._quiet and (told := sorted(describe_interactions(rows, scores=False))) != last_told:
                        _print(f"{source.name} at {frame.time:.2f} s", describe_interactions(rows))
                        last_told = told
                    progress.update()
        video.check_complete()
        self._journal.append(done_key(source), b"true")

    def _frame_rows(
        self, source: Source, video: VideoReader, earlier_lines: Iterator[bytes]
    ) -> Iterator[tuple[Frame, list[Row]]]:
        frames = iter(video)
        # A half-written MP4 cannot be continued, so the frames already done are drawn again from their lines.
        for line, frame in zip(earlier_lines, frames, strict=False):
            yield frame, orjson.loads(line)["interactions"]
        for frame, output in self._predict_frames(frames, live=video.is_camera):
            rows = output["interactions"].to_records()
            height, width = frame.bgr.shape[:2]
            extra = {"frame": frame.number, "time": round(frame.time, 4), "height": height, "width": width}
            self._journal.append(source.key, detections_line(source.name, rows, **extra))
            self._tally.frames += 1
            yield frame, rows

    def _predict_frames(self, frames: Iterator[Frame], *, live: bool) -> Iterator[tuple[Frame, Output]]:
        if live:  # Reading ahead would only add delay.
            yield from ((frame, self._predictor(frame.bgr)) for frame in frames)
            return
        waiting: deque[Frame] = deque()  # itertools.tee would hold frames in blocks of 57.

        def pixels() -> Iterator[np.ndarray]:
            for frame in frames:
                waiting.append(frame)
                yield frame.bgr

        for output in self._predictor.stream(pixels()):
            yield waiting.popleft(), output

    def _progress(self, name: str, total: int | None, unit: str) -> tqdm:
        pace = {} if sys.stderr.isatty() else {"delay": 10, "mininterval": 10}  # A log file wants few lines.
        return tqdm(desc=name, total=total, unit=unit, leave=bool(pace), disable=not self._show_progress, **pace)

    def _report_broken(self, source: Source, error: UserError) -> None:
        self._tally.broken.append(source.name)
        _write_line(f"error: {error}", sys.stderr)


def _print(title: str, lines: Sequence[str]) -> None:
    _write_line("\n  ".join([title, *(lines or ["no interactions"])]), sys.stdout)


def _write_line(text: str, stream: TextIO) -> None:
    """Above the progress bar, and in one write, so that the text of several processes does not interleave."""
    with tqdm.external_write_mode(stream) if stream.isatty() else nullcontext():
        print(f"{text}\n", end="", file=stream, flush=True)


def _write_jpeg(path: Path, bgr: np.ndarray) -> None:
    if (scale := _JPEG_MAX_EDGE / max(bgr.shape)) < 1:
        bgr = cv2.resize(bgr, [max(1, int(edge * scale)) for edge in bgr.shape[1::-1]])
    write_picture(path, bgr)
