"""Where and how the sports commands write."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..files import atomic_path

DEFAULT_FOLDER = Path("output", "sports")


def unused_paths(stem: str, endings: Sequence[str]) -> list[Path]:
    """Files in the default folder, named by the first of STEM, STEM-2, ... that is free."""
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    choices = ([DEFAULT_FOLDER / (name + ending) for ending in endings] for name in names)
    return next(paths for paths in choices if not any(path.exists() for path in paths))


def write_picture(path: Path, bgr: np.ndarray) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(cv2.imencode(path.suffix, bgr)[1].tobytes())


def write_json(path: Path, record: dict[str, Any]) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(record, allow_nan=False) + "\n")
