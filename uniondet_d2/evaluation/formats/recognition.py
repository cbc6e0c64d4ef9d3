"""Recognising the format of a file of detections."""

import re
from enum import StrEnum
from pathlib import Path

from ...errors import UserError

PICKLE_SUFFIXES = (".pkl", ".pickle")
MAT_SUFFIX = ".mat"
MATLAB_CACHE_PATTERN = "detections*.mat"
"""Matches the files of a MATLAB cache in its folder."""

# A .json file holds a list if, near its start, a square bracket comes before any curly one. CDN's holds a string.
_JSON_LIST_START = re.compile(rb'[^{]*["\[]')
_BYTES_TO_INSPECT = 4096


class DetectionsFormat(StrEnum):
    """The formats that can be read. Each value is what error messages call it."""

    JSON_LINES = "JSON Lines"
    PPDM = "PPDM"
    VCOCO_PICKLE = "V-COCO pickle"
    MATLAB_CACHE = "MATLAB cache"


def recognise_format(path: Path) -> DetectionsFormat:
    """Tell the format from a file's name, and for a .json file from its first bytes.

    Args:
        path: the file, or the folder of a MATLAB cache.

    Returns:
        The format. Whatever is none of the others is taken for JSON Lines.

    Raises:
        UserError: if `path` does not exist, or is a folder without a MATLAB cache.
    """
    if not path.exists():
        raise UserError(f"{path} is missing")
    if path.is_dir():
        if not any(path.glob(MATLAB_CACHE_PATTERN)):
            raise UserError(f"{path} is a folder without a MATLAB cache; name the detections file")
        return DetectionsFormat.MATLAB_CACHE

    suffix = path.suffix.lower()
    if suffix == MAT_SUFFIX:
        return DetectionsFormat.MATLAB_CACHE
    if suffix in PICKLE_SUFFIXES:
        return DetectionsFormat.VCOCO_PICKLE
    if suffix == ".json":
        with path.open("rb") as file:
            if _JSON_LIST_START.match(file.read(_BYTES_TO_INSPECT)):
                return DetectionsFormat.PPDM
    return DetectionsFormat.JSON_LINES
