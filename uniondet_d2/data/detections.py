"""The detections file: JSON Lines, gzipped or not, with one line for each photo or frame.

A line has "version", "file_name" and "interactions", whose rows are as `Interactions.to_records` gives them. It may
have more keys, such as a photo's size or a frame's time.
"""

import gzip
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from ..errors import UserError
from ..outputs import StrPath
from .reading import faults_in, require_version

DETECTIONS_VERSION = 1
"""The version of the format that is written, and the only one that is read."""

DETECTIONS_KIND = rb'\A\{"version":1,"file_name":'
"""How a file of `detections_line`s starts."""

MAX_LINE_CHARACTERS = 2**26
"""A line must be shorter than this, so that a file without line ends cannot fill the memory."""

_BYTE_ORDER_MARK = "\ufeff"


def name_as_text(file_name: str) -> str:
    """Turn a `file_name` into text that any JSON reader takes, by writing each byte that is not UTF-8 as an escape."""
    return file_name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def detections_line(file_name: str, rows: Sequence[Mapping[str, Any]], **extra: Any) -> bytes:
    """Encode one line of a detections file.

    Args:
        file_name: the name of the photo or video.
        rows: its interactions, as `Interactions.to_records` gives them.
        **extra: more keys of the line, which docs/detections.md lists.

    Returns:
        UTF-8 JSON that ends in a newline.
    """
    line = {"version": DETECTIONS_VERSION, "file_name": name_as_text(file_name), **extra, "interactions": rows}
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


def read_detections(path: StrPath) -> Iterator[tuple[int, dict[str, Any]]]:
    """Read a detections file, one line at a time. Empty lines are skipped.

    Args:
        path: UTF-8 text, which is gzipped if the name ends in .gz.

    Yields:
        Each line's number, from 1, and its content. The rows within "interactions" are not verified.

    Raises:
        UserError: naming the file, and the line if the fault is in one.
    """
    open_text = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with open_text(path, "rt", encoding="utf-8-sig") as file:
            read_line = partial(file.readline, MAX_LINE_CHARACTERS)
            for number, text in enumerate(iter(read_line, ""), start=1):
                if text.isspace():
                    continue
                with faults_in(f"{path}, line {number}"):
                    line = _parse_line(text)
                yield number, line
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it so, or end its name in .gz if it is gzipped") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file: {error}") from None


def _parse_line(text: str) -> dict[str, Any]:
    """Parse one line, and verify its version and the keys that every line must have."""
    if len(text) >= MAX_LINE_CHARACTERS:
        raise UserError(f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
    try:
        # When files are joined end to end, each one's byte-order mark is left at the start of a line.
        line = orjson.loads(text.removeprefix(_BYTE_ORDER_MARK))
    except orjson.JSONDecodeError as error:
        raise UserError(
            f"not one whole JSON object, as each line must be ({error.msg} at column {error.colno})"
        ) from None
    if not isinstance(line, dict):
        raise UserError("not a JSON object; a detections file has one object a line")
    require_version(line.get("version", 1), DETECTIONS_VERSION)
    if not isinstance(line["file_name"], str) or not isinstance(line["interactions"], list):
        raise UserError('"file_name" must be a string and "interactions" a list')
    return line
