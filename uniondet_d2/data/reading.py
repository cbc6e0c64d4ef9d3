"""What every reader of a user's file needs: size limits, JSON, MAT-files, and one-line errors that name the file.

A reader does not test the type of each parsed value. It uses the data as the format describes it, within `faults_in`,
which turns whatever Python then raises into a `UserError`.
"""

import json
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import UserError

_GIB = 2**30

MAX_FILE_BYTES = _GIB
"""The limit for files that are parsed whole. COCO's largest annotation file is under half of it."""

# Nobody edits a larger file by hand, and looking for repeated keys doubles the time of parsing.
_EDITED_BYTES = 2**22

SHAPE_FAULTS = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError)
"""What Python raises on parsed data of the wrong shape. They include `UserError`, which is a `ValueError`."""


class _ErrorInFile(UserError):
    """An error that already names its file, so that `faults_in` does not name one again."""


def require_file(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse a file that cannot be parsed whole.

    Args:
        path: the file, which is not opened.
        limit: the most bytes that it may have.

    Raises:
        UserError: if it is a folder, missing, empty or too large.
    """
    if path.is_dir():
        raise _ErrorInFile(f"{path} is a folder, not a file")
    if not path.is_file():
        raise _ErrorInFile(f"{path} is missing")
    size = path.stat().st_size
    if size == 0:
        raise _ErrorInFile(f"{path} is empty")
    if size > limit:
        raise _ErrorInFile(f"{path} has {size / _GIB:.1f} GiB, over the limit of {limit / _GIB:g} GiB; split it")


def read_json(path: Path) -> Any:
    """Parse a JSON file.

    Args:
        path: UTF-8, UTF-16 or UTF-32 text, with or without a byte-order mark.

    Returns:
        Its content, whatever that is.

    Raises:
        UserError: if `require_file` refuses the file, it is not JSON, or it gives one key two values.
    """
    require_file(path)
    content = path.read_bytes()
    try:
        return json.loads(content, object_pairs_hook=_without_repeats if len(content) < _EDITED_BYTES else None)
    except UnicodeDecodeError:
        raise _ErrorInFile(f"{path} is not Unicode text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise _ErrorInFile(f"{path} is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Python would keep only the last of two sections with one name."""
    content = dict(pairs)
    if len(content) < len(pairs):
        for key, value in pairs:
            if content[key] != value:
                raise ValueError(f'"{key}" occurs twice in one object; join the two')
    return content


def read_json_lines(path: Path) -> list[Any]:
    """Parse the UTF-8 file at `path`, which has a JSON value on each line that is not empty."""
    require_file(path)
    values = []
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        if line.strip():
            try:
                values.append(json.loads(line))
            except (ValueError, RecursionError) as error:
                raise _ErrorInFile(f"{path}, line {number} is not valid JSON in UTF-8: {error}") from None
    return values


def read_mat(path: Path, *variables: str) -> list[Any]:
    """Read variables from a MATLAB file.

    Args:
        path: a MAT-file older than version 7.3.
        *variables: the names of those to read.

    Returns:
        Their values, in the same order, as `scipy.io.loadmat` gives them: arrays of at least two dimensions.

    Raises:
        UserError: if `require_file` refuses the file, it cannot be parsed, or it lacks a variable.
    """
    # SciPy is slow to import, and few users need it.
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    require_file(path)
    try:
        content = loadmat(path, variable_names=variables)
    except NotImplementedError:
        raise _ErrorInFile(f"{path} is a version 7.3 MAT-file; save it with -v7") from None
    except (MatReadError, OSError, zlib.error, *SHAPE_FAULTS) as error:
        raise _ErrorInFile(f"{path} is not a readable MAT-file: {error}") from None
    with faults_in(path):
        return [content[name] for name in variables]


def describe_fault(error: BaseException) -> str:
    """Say what is wrong with parsed data, in words for the user.

    Args:
        error: one of `SHAPE_FAULTS`, raised while the data was used.

    Returns:
        The cause, such as "'bbox' is missing", without the file's name.
    """
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return f"not structured as expected ({error})"


@contextmanager
def faults_in(place: object) -> Iterator[None]:
    """Turn any of `SHAPE_FAULTS` that the block raises into an error that says where the data came from.

    Args:
        place: what the message starts with, such as a path or "found.jsonl, line 3". Where blocks are nested, only
            the innermost place is named.

    Yields:
        Nothing; it is used in a `with` statement.

    Raises:
        UserError: "PLACE: CAUSE", with the cause from `describe_fault`.
    """
    try:
        yield
    except _ErrorInFile:
        raise
    except SHAPE_FAULTS as error:
        raise _ErrorInFile(f"{place}: {describe_fault(error)}") from error


def require_version(version: object, supported: int) -> None:
    """Refuse a file in another version of its format.

    Args:
        version: what the file states. 1, 1.0 and "1" are the same.
        supported: the version that the reader knows.

    Raises:
        UserError: if they differ.
    """
    if str(version) not in (str(supported), f"{supported}.0"):
        raise UserError(f"format version {version!r} is not the supported {supported}; upgrade uniondet_d2")


def four_numbers(box: Any) -> list[float]:
    """Verify the numbers of a box, in whatever convention it is.

    Args:
        box: as parsed from a file. Each number may be given as text.

    Returns:
        The four numbers as floats.

    Raises:
        UserError: if it is anything but four finite numbers.
    """
    try:
        # A string such as "1234" would otherwise pass for four numbers.
        numbers = [] if isinstance(box, str) else [float(value) for value in box]
    except SHAPE_FAULTS:
        numbers = []
    # One NaN or infinity makes the sum one too.
    if len(numbers) != 4 or not math.isfinite(sum(numbers)):
        raise UserError(f"a box must be four finite numbers, not {box!r:.80}")
    return numbers
