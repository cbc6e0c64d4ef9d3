"""Where the commands write: never over an input, and over earlier results only when told to."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..data.photos import PHOTO_SUFFIXES, find_files
from ..errors import UserError
from ..files import atomic_path

DEFAULT_FOLDER = Path("output", "sports")


def require_free(outputs: Sequence[Path], inputs: Sequence[Path] = (), *, overwrite: bool = False) -> None:
    """Called before the work starts. `inputs` are files, and folders of photos."""
    for path in outputs:
        if path.is_dir():
            raise UserError(f"{path} is a folder; name a file")
        if not (parent := next(folder for folder in path.absolute().parents if folder.exists())).is_dir():
            raise UserError(f"{parent} is a file, so {path} cannot be written")
        if not path.exists():
            continue
        if any(path.samefile(file) for source in inputs for file in find_files(source, PHOTO_SUFFIXES)):
            raise UserError(f"{path} is an input and would be overwritten; choose another name")
        if not overwrite:
            raise UserError(f"would replace {path}; choose another output, or pass --overwrite")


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
