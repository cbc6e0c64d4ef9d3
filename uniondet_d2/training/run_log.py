"""A run's log.txt and its event files. They begin with its first step, so that a failed resume changes nothing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import MemoryHandler
from pathlib import Path

from detectron2.utils import comm
from detectron2.utils.events import EventWriter, get_event_storage

_LOGGERS = ("detectron2", "fvcore", "uniondet_d2")
# It is that of detectron2's own log.txt.
_FORMAT = logging.Formatter("[%(asctime)s] %(name)s %(levelname)s: %(message)s", datefmt="%m/%d %H:%M:%S")


class _WaitingLog(MemoryHandler):
    """Keeps the records in memory until `start_log` gives it its file, and from then on passes each on at once."""

    def __init__(self, file: Path) -> None:
        super().__init__(capacity=1)
        self.file_handler = logging.FileHandler(file, encoding="utf-8", errors="backslashreplace", delay=True)
        self.file_handler.setFormatter(_FORMAT)


@contextmanager
def logging_into(folder: Path) -> Iterator[None]:
    """Within this context, collect what is logged for the log.txt in `folder`. `start_log` lets it be written."""
    rank = comm.get_rank()
    handler = _WaitingLog(folder / (f"log.txt.rank{rank}" if rank else "log.txt"))
    for name in _LOGGERS:
        logging.getLogger(name).addHandler(handler)
    try:
        yield
    finally:
        for name in _LOGGERS:
            logging.getLogger(name).removeHandler(handler)
        handler.close()
        handler.file_handler.close()


def start_log() -> None:
    """Write what `logging_into` has collected, and all that follows."""
    for handler in logging.getLogger(_LOGGERS[0]).handlers:
        if isinstance(handler, _WaitingLog) and handler.target is None:
            handler.setTarget(handler.file_handler)
            handler.flush()


class WaitingWriters(EventWriter):
    """Stands for the event writers that `build` returns. It makes them, and so their files, once there is an event."""

    def __init__(self, build: Callable[[], list[EventWriter]]) -> None:
        self._build = build
        self._writers: list[EventWriter] = []

    def write(self) -> None:
        """Write the latest events."""
        if not self._writers and get_event_storage().latest():
            self._writers = self._build()
        for writer in self._writers:
            writer.write()

    def close(self) -> None:
        """Close the writers' files."""
        for writer in self._writers:
            writer.close()
