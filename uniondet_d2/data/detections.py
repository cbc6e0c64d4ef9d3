"""The detections file: JSON Lines, gzipped or not, with one line for each photo or frame."""

import gzip
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from ..errors import UserError
from ..outputs import StrPath
from .reading import faults_in, require_version

DETECTIONS_VERSION = 1
MAX_LINE_CHARACTERS = 2**26


def detections_line(file_name: str, rows: Sequence[Mapping[str, Any]], **extra: Any) -> bytes:
    """One line, with its newline. `rows` are as `Interactions.to_records` gives them."""
    line = {"version": DETECTIONS_VERSION, "file_name": file_name, **extra, "interactions": rows}
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


def read_detections(path: StrPath) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and content, one at a time. Empty lines are skipped."""
    open_text = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with open_text(path, "rt", encoding="utf-8-sig") as file:
            for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), start=1):
                if not text.isspace():
                    with faults_in(f"{path}, line {number}"):
                        line = _parse(text)
                    yield number, line
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it so, or end its name in .gz if it is gzipped") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    if len(text) >= MAX_LINE_CHARACTERS:
        raise UserError(f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
    try:
        line = orjson.loads(text.removeprefix("\ufeff"))  # Joining files leaves their marks inside.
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
