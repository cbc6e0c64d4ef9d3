"""The one way in which any command writes a file.

A command calls `check_outputs` before it starts its work, and then writes each file through `atomic_path`. So an
input is never replaced, and a killed process leaves the old content or the new, never a part.
"""

import itertools
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .errors import UserError, first_few

StrPath = str | os.PathLike[str]

_PARTIAL_PREFIX = ".partial-"


def check_outputs(outputs: Sequence[Path], inputs: Iterable[StrPath] = (), *, overwrite: bool = False) -> None:
    """Refuse outputs that cannot be written, or that would replace something that must be kept.

    Args:
        outputs: the files that the command is going to write.
        inputs: the files that it reads. They are recognised under any name, also through a link. They are
            looked at only if an output exists, so a generator spares a search that is not needed.
        overwrite: whether an existing file that is no input may be replaced.

    Raises:
        UserError: naming the file and the remedy.
    """
    if len({os.path.realpath(path) for path in outputs}) < len(outputs):
        raise UserError("two outputs have the same name")
    for folder in {path.absolute().parent for path in outputs}:
        nearest = next(parent for parent in (folder, *folder.parents) if parent.exists())
        if not nearest.is_dir():
            raise UserError(f"{nearest} is a file, not a folder, so nothing can be written in it")

    existing = {_identity(path): path for path in outputs if path.exists()}
    if not existing:
        return
    for path in existing.values():
        if path.is_dir():
            raise UserError(f"{path} is a folder; name a file")
    for source in inputs:
        if os.path.exists(source) and _identity(source) in existing:
            raise UserError(f"{existing[_identity(source)]} is an input and would be overwritten; choose another name")
    if not overwrite:
        taken = first_few(list(existing.values()), 3)
        raise UserError(f"would replace {taken}; choose another output, or pass --overwrite")


def _identity(path: StrPath) -> tuple[int, int]:
    """What all names of one file share: its device and its inode."""
    status = os.stat(path)
    return status.st_dev, status.st_ino


def unused_paths(stem: Path, endings: Sequence[str]) -> list[Path]:
    """Name default outputs that replace nothing.

    Args:
        stem: the start of each path, such as output/sports/serve.
        endings: what follows it in each path, such as ".json".

    Returns:
        One path for each ending, from the first of STEM, STEM-2, STEM-3, ... for which none of them exists.
    """
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    choices = ([Path(name + ending) for ending in endings] for name in itertools.chain([str(stem)], numbered))
    return next(paths for paths in choices if not any(path.exists() for path in paths))


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Write a file whole or not at all.

    Args:
        path: the file to write. Its folder is made if need be.

    Yields:
        A hidden file beside it, with the same suffix, to write to. It replaces `path` if the block succeeds.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{_PARTIAL_PREFIX}{uuid.uuid4().hex}{target.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folders: Iterable[Path]) -> None:
    """Delete the half-written files that `atomic_path` leaves behind when its process is killed.

    Args:
        folders: the folders that the killed run wrote to. Their subfolders are not searched.
    """
    for folder in folders:
        for file in folder.glob(f"{_PARTIAL_PREFIX}*"):
            file.unlink()


def write_picture(path: Path, bgr: np.ndarray) -> None:
    """Write a picture atomically.

    Args:
        path: the file, whose suffix chooses the format.
        bgr: (H, W, 3) uint8 pixels.
    """
    _, encoded = cv2.imencode(path.suffix, bgr)
    with atomic_path(path) as partial:
        partial.write_bytes(encoded)


def write_json(path: StrPath, content: Any, *, indent: int | None = None) -> None:
    """Write a JSON file atomically.

    Args:
        path: the file.
        content: plain values. NaN is refused, since JSON has no way to write it.
        indent: the spaces for each level; None writes one line.
    """
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(content, allow_nan=False, indent=indent) + "\n")
