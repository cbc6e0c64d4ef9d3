"""The one way in which any command writes a file.

A command does its work within `claim_outputs`, and writes each file through `atomic_path`. Together they ensure that:

- an input is never replaced;
- anything else is replaced only with --overwrite, or if it is an earlier result of the same kind;
- a file that appears or changes while the command runs is kept;
- a second command that wants the same output is refused;
- a killed process leaves the old content or the new, never a part.
"""

import hashlib
import itertools
import json
import os
import re
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from filelock import FileLock, Timeout

from .errors import UserError, first_few

StrPath = str | os.PathLike[str]

PICTURE_KIND = b"uniondet_d2 picture"
"""The comment in each JPEG and video that a command draws, by which it knows them from a user's own."""

_PARTIAL_PREFIX = ".partial-"
_KIND_BYTES = 4096  # A file's kind is told by this much of its start and of its end.
_JPEG_START = b"\xff\xd8"
_JPEG_COMMENT = b"\xff\xfe"

# For each claimed file, by its absolute path, the `file_version` that may be replaced.
_claimed_versions: dict[str, str] = {}


class OutputFile(NamedTuple):
    """A file to write, which may take the place of an earlier result without being asked to.

    Attributes:
        path: the file.
        kind: a regular expression that the start or the end of such a result matches, and no other file does.
    """

    path: Path
    kind: bytes | None = None


@contextmanager
def claim_outputs(
    outputs: Iterable[Path | OutputFile], inputs: Iterable[StrPath] = (), *, overwrite: bool = False, lock: bool = True
) -> Iterator[None]:
    """Reserve the files that a command is going to write, before it starts its work.

    Args:
        outputs: as for `check_outputs`.
        inputs: as for `check_outputs`.
        overwrite: as for `check_outputs`.
        lock: False for many files that the lock on another one covers, such as the pictures beside a detections file.

    Yields:
        Nothing. Within the block, `atomic_path` replaces these files only if they are still as they were found.

    Raises:
        UserError: as `check_outputs` and `locked` do.

    Example:
        >>> with claim_outputs([Path("counts.json")]):
        ...     _ = Path("counts.json").write_text("someone else's")
        ...     write_json("counts.json", {"people": 2})
        Traceback (most recent call last):
        uniondet_d2.errors.UserError: counts.json was changed meanwhile and is kept; the result is in counts-2.json
    """
    files = _as_files(outputs)
    # The versions come first, so that whatever changes after the check is noticed.
    versions = {os.path.abspath(file.path): file_version(file.path) for file in files}
    check_outputs(files, inputs, overwrite=overwrite)
    with ExitStack() as locks:
        for file in files if lock else ():
            locks.enter_context(locked(file.path))
        _claimed_versions.update(versions)
        try:
            yield
        finally:
            for path in versions:
                _claimed_versions.pop(path, None)


def check_outputs(
    outputs: Iterable[Path | OutputFile], inputs: Iterable[StrPath] = (), *, overwrite: bool = False
) -> None:
    """Refuse outputs that cannot be written, or that would replace something that must be kept.

    Args:
        outputs: the files that the command is going to write.
        inputs: the files that it reads, beside Python's modules. They are recognised under any name, also through a
            link. They are looked at only if an output exists, so a generator spares a search that is not needed.
        overwrite: whether any existing file that is no input may be replaced.

    Raises:
        UserError: naming the file and the remedy.
    """
    files = _as_files(outputs)
    if len({os.path.realpath(file.path) for file in files}) < len(files):
        raise UserError("two outputs have the same name")
    for folder in {file.path.absolute().parent for file in files}:
        nearest = next(parent for parent in (folder, *folder.parents) if parent.exists())
        if not nearest.is_dir():
            raise UserError(f"{nearest} is a file, not a folder, so nothing can be written in it")

    existing = {_identity(file.path): file for file in files if file.path.exists()}
    if not existing:
        return
    for path, _ in existing.values():
        if not path.is_file():
            raise UserError(f"{path} is a {'folder' if path.is_dir() else 'device or a pipe'}; name a file")
    for source in itertools.chain(inputs, _module_files()):
        if os.path.exists(source) and _identity(source) in existing:
            path = existing[_identity(source)].path
            raise UserError(f"{path} is an input and would be overwritten; choose another name")
    taken = [] if overwrite else [path for path, kind in existing.values() if not (kind and is_of_kind(path, kind))]
    if taken:
        raise UserError(f"would replace {first_few(taken, 3)}; choose another output, or pass --overwrite")


def _as_files(outputs: Iterable[Path | OutputFile]) -> list[OutputFile]:
    return [output if isinstance(output, OutputFile) else OutputFile(output) for output in outputs]


def _identity(path: StrPath) -> tuple[int, int]:
    """What all names of one file share: its device and its inode."""
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _module_files() -> Iterator[str]:
    """The files of all imported modules, among which are those that --import names."""
    for module in list(sys.modules.values()):
        # Asking for the attribute would make a lazy module import all its parts.
        if file := getattr(module, "__dict__", {}).get("__file__"):
            yield file


def is_of_kind(path: Path, kind: bytes) -> bool:
    """Say whether the file at `path` is of a `kind`, as `OutputFile` describes it."""
    with path.open("rb") as file:
        start = file.read(_KIND_BYTES)
        file.seek(max(file.tell(), path.stat().st_size - _KIND_BYTES))
        return re.search(kind, start + file.read()) is not None


def file_version(file: StrPath) -> str:
    """Describe the state of a file without reading it.

    Args:
        file: any path.

    Returns:
        Text that changes when the file does: its size and modification time. Empty if there is no such file.
    """
    if not os.path.isfile(file):
        return ""
    status = os.stat(file)
    return f"{status.st_size} {status.st_mtime_ns}"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs from writing a file or into a folder. The system frees the lock if the process is killed.

    Args:
        path: the file, whose folder is made if need be, or an existing folder.

    Yields:
        Nothing.

    Raises:
        UserError: if another run holds the lock, or the folder cannot be written.
    """
    folder, name = (path, b"") if path.is_dir() else (path.parent, os.fsencode(path.name))
    # A digest is short enough for any file system, however long the name is.
    lock_file = folder / f".lock-{hashlib.sha256(name).hexdigest()[:16]}"
    lock = FileLock(lock_file, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"another run is writing {path}; wait for it, or choose another output") from None
    except OSError as error:
        raise UserError(f"nothing can be written in {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file, and there the library deletes it afterwards.
            lock_file.unlink()
        lock.release()


def keep_earlier_result(path: Path, cause: str) -> None:
    """Call this before writing an empty result, which must never take the place of an earlier one.

    Args:
        path: the file to write.
        cause: why the result is empty, for the message.

    Raises:
        UserError: if the file exists.
    """
    if path.exists():
        raise UserError(f"{cause}, so {path} is kept as it was")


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

    Raises:
        UserError: if `path` is claimed and has changed since. The result is then kept under another name.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{_PARTIAL_PREFIX}{uuid.uuid4().hex}{target.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        _publish(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def _publish(partial: Path, target: Path) -> None:
    key = os.path.abspath(target)
    if key in _claimed_versions and target.exists() and file_version(target) != _claimed_versions[key]:
        (other,) = unused_paths(target.with_suffix(""), [target.suffix])
        partial.replace(other)
        raise UserError(f"{target} was changed meanwhile and is kept; the result is in {other}")
    partial.replace(target)
    if key in _claimed_versions:
        _claimed_versions[key] = file_version(target)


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
        path: the file, whose suffix chooses the format. A JPEG is of `PICTURE_KIND`.
        bgr: (H, W, 3) uint8 pixels.
    """
    encoded = cv2.imencode(path.suffix, bgr)[1].tobytes()
    if encoded.startswith(_JPEG_START):
        # Each segment has a marker of two bytes, and then a length that counts its own two. JFIF's must stay first.
        end_of_first = 4 + int.from_bytes(encoded[4:6])
        comment = _JPEG_COMMENT + (2 + len(PICTURE_KIND)).to_bytes(2) + PICTURE_KIND
        encoded = encoded[:end_of_first] + comment + encoded[end_of_first:]
    with atomic_path(path) as partial:
        partial.write_bytes(encoded)


def write_json(path: StrPath, content: Any, *, indent: int | None = None) -> None:
    """Write a JSON file atomically.

    Args:
        path: the file.
        content: plain values, or NumPy's. NaN is refused, since JSON has no way to write it.
        indent: the spaces for each level; None writes one line.
    """
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, indent=indent, default=lambda array: array.tolist())
    with atomic_path(path) as partial:
        # A file name that is not UTF-8 is written with JSON's own escapes, from which Python reads it back.
        partial.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
