"""What every reader of a user's file needs: size limits, JSON, and faults told in one line."""

import json
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import UserError

MAX_FILE_BYTES = 2**30
"""For files that are parsed whole. COCO's largest annotation file is under half of it."""

SHAPE_FAULTS = (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError)
"""What Python raises on parsed data of the wrong shape. `UserError` is a `ValueError`."""


class _Placed(UserError):
    """An error that already names its file."""


def require_file(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    if not path.is_file():
        raise _Placed(f"{path} is {'a folder, not a file' if path.is_dir() else 'missing'}")
    if not (size := path.stat().st_size):
        raise _Placed(f"{path} is empty")
    if size > limit:
        raise _Placed(f"{path} has {size / 2**30:.1f} GiB, over the limit of {limit / 2**30:g} GiB; split it")


def read_json(path: Path) -> Any:
    require_file(path)
    try:
        return json.loads(path.read_bytes())
    except UnicodeDecodeError:
        raise _Placed(f"{path} is not Unicode text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise _Placed(f"{path} is not valid JSON: {error}") from None


def read_mat(path: Path, *variables: str) -> list[Any]:
    from scipy.io import loadmat  # Slow to import, and few users need it.
    from scipy.io.matlab import MatReadError

    require_file(path)
    try:
        content = loadmat(path, variable_names=variables)
    except NotImplementedError:
        raise _Placed(f"{path} is a version 7.3 MAT-file; save it with -v7") from None
    except (MatReadError, OSError, zlib.error, *SHAPE_FAULTS) as error:
        raise _Placed(f"{path} is not a readable MAT-file: {error}") from None
    with faults_in(path):
        return [content[name] for name in variables]


def describe_fault(error: BaseException) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return f"not laid out as expected ({error})"


@contextmanager
def faults_in(place: object) -> Iterator[None]:
    """Turn a fault in parsed data into a `UserError` that starts with `place`."""
    try:
        yield
    except SHAPE_FAULTS as error:
        if isinstance(error, _Placed):
            raise
        raise _Placed(f"{place}: {describe_fault(error)}") from error


def require_version(version: object, supported: int) -> None:
    if str(version) not in (str(supported), f"{supported}.0"):
        raise UserError(f"format version {version!r} is not the supported {supported}; upgrade uniondet_d2")


def four_numbers(box: Any) -> list[float]:
    try:
        numbers = [] if isinstance(box, str) else [float(value) for value in box]
    except SHAPE_FAULTS:
        numbers = []
    if len(numbers) != 4 or not math.isfinite(sum(numbers)):
        raise UserError(f"a box must be four finite numbers, not {box!r:.80}")
    return numbers
