"""What `detect` shows while it runs: triplets on standard output; errors and progress on standard error."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TextIO

from tqdm import tqdm

from ..errors import UserError


def print_triplets(title: str, triplets: Sequence[str]) -> None:
    """Print a title, and below it the indented triplets or "no interactions".

    Args:
        title: what names the photo or frame.
        triplets: lines of text, as `describe_interactions` gives them.
    """
    lines = triplets or ["no interactions"]
    _write_line("\n  ".join([title, *lines]), sys.stdout)


def print_error(error: UserError) -> None:
    """Print why an input is skipped.

    Args:
        error: what reading the input raised. Its message names the file.
    """
    _write_line(f"error: {error}", sys.stderr)


def _write_line(text: str, stream: TextIO) -> None:
    """Write above the progress bar, and in a single call, so that the text of several processes does not mix."""
    with tqdm.external_write_mode(stream) if stream.isatty() else nullcontext():
        print(f"{text}\n", end="", file=stream, flush=True)
