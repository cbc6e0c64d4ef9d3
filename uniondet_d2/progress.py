"""Lines and progress bars that suit a terminal or a log file, whichever the output is."""

import sys
from contextlib import nullcontext
from typing import Any, TextIO

from tqdm import tqdm

from .errors import printable

_LOG_INTERVAL_SECONDS = 10
"""The time between two reports of progress when standard error is not a terminal."""


def print_lines(*lines: object, stream: TextIO | None = None) -> None:
    """Print above any progress bar, and in a single call, so that the text of several processes does not mix.

    Args:
        *lines: each is made `printable`, so it may hold users' names.
        stream: by default standard output.
    """
    stream = stream or sys.stdout
    text = "".join(f"{printable(line)}\n" for line in lines)
    with tqdm.external_write_mode(stream) if stream.isatty() else nullcontext():
        print(text, end="", file=stream, flush=True)


def tell(remark: object) -> None:
    """Print a `remark` as one line on standard error."""
    print_lines(remark, stream=sys.stderr)


def progress_options() -> dict[str, Any]:
    """Return the arguments for `tqdm` that suit standard error."""
    if sys.stderr.isatty():
        return {"leave": False}
    # A log file keeps every redrawing of the bar, so it is redrawn rarely, and never for a short job.
    return {"leave": True, "delay": _LOG_INTERVAL_SECONDS, "mininterval": _LOG_INTERVAL_SECONDS}


def progress_bar(title: str, total: int | None, unit: str, *, visible: bool = True) -> tqdm:
    """Make a progress bar.

    Args:
        title: the text in front of the bar.
        total: the number of steps, or None if it is unknown.
        unit: what one step is, such as "photo".
        visible: False gives a bar that shows nothing.

    Returns:
        The bar, to be used as a context manager.
    """
    return tqdm(desc=printable(title), total=total, unit=unit, disable=not visible, **progress_options())
