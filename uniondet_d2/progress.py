"""Progress bars on standard error that suit a terminal or a log file, whichever that is."""

import sys
from typing import Any

from tqdm import tqdm

_LOG_INTERVAL_SECONDS = 10
"""The time between two reports of progress when standard error is not a terminal."""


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
    return tqdm(desc=title, total=total, unit=unit, disable=not visible, **progress_options())
