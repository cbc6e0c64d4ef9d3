"""The photos, videos or camera that `detect` reads, and the names of each in the results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from ..data.photos import PHOTO_SUFFIXES, find_files
from ..errors import UserError, first_few
from ..outputs import StrPath
from ..video.reader import VIDEO_SUFFIXES
from .output_folder import is_output_folder

_MAX_CAMERA_DIGITS = 4
"""A longer number, such as a date, is taken for the name of a missing file."""


@dataclass(frozen=True, slots=True)
class Source:
    """A photo, a video or a camera.

    Attributes:
        origin: the file, or the camera's index.
        name: its "file_name" in the detections file.
        picture: the path of the annotated photo or video, relative to the output folder.
        key: the journal key of its results. A file that changes gets another key, and so is done again.
    """

    origin: Path | int
    name: str
    picture: str
    key: str

    @property
    def is_photo(self) -> bool:
        """Whether this is a still photo, as opposed to a video or a camera."""
        return isinstance(self.origin, Path) and not _is_video(self.origin)

    @property
    def done_key(self) -> str:
        """The key that is in the journal once nothing is left to do. A video's `key` is there from its first frame."""
        return self.key if self.is_photo else f"{self.key} done"


def camera_index(inputs: Sequence[StrPath]) -> int | None:
    """Find out whether the user asks for a camera: a whole number that is not the name of a file or folder.

    Args:
        inputs: the inputs as they were typed.

    Returns:
        The camera's index, or None if the inputs are files and folders.

    Raises:
        UserError: if a camera is given together with other inputs.
    """
    for word in map(str, inputs):
        if word.isdecimal() and len(word) <= _MAX_CAMERA_DIGITS and not Path(word).exists():
            if len(inputs) > 1:
                raise UserError(f"{int(word)} is no file or folder, and a camera must be the only input")
            return int(word)
    return None


def camera_source(index: int, recording: int) -> Source:
    """Name one recording from a camera.

    Args:
        index: the camera, as OpenCV numbers them.
        recording: counts from 1. A run that resumes a killed recording makes the next one.

    Returns:
        A source named like camera0, camera0-2, camera0-3, ...
    """
    name = f"camera{index}" if recording == 1 else f"camera{index}-{recording}"
    return Source(origin=index, name=name, picture=f"{name}.mp4", key=name)


def find_sources(inputs: Sequence[StrPath]) -> list[Source]:
    """List the photos and videos among the inputs, and give each a name of its own.

    A name is the path below the input folder, or the plain name of an input file. If two names would be equal,
    all are paths below the inputs' common folder instead.

    Args:
        inputs: files, and folders to search recursively. The output folders of earlier runs are left out.

    Returns:
        Each file once, sorted by name.

    Raises:
        UserError: if an input does not exist, or there is no photo or video at all.
    """
    files = _files_by_name(inputs)
    if not files:
        raise UserError(f"no photos or videos in {first_few(inputs)}")
    pictures = _picture_names(files)
    return [
        Source(origin=file, name=name, picture=pictures[name], key=f"{name} {file_version(file)}")
        for name, file in sorted(files.items())
    ]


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


def _files_by_name(inputs: Sequence[StrPath]) -> dict[str, Path]:
    """Map each source's name to its path, spelled as in the inputs so that error messages are easy to follow."""
    found: dict[Path, Path] = {}  # By absolute path, so that a file that two inputs lead to counts once.
    by_short_name: dict[str, Path] = {}
    input_folders = []
    for root in map(Path, inputs):
        input_folder = Path(os.path.abspath(root if root.is_dir() else root.parent))
        input_folders.append(input_folder)
        for file in _input_files(root):
            absolute = Path(os.path.abspath(file))
            if absolute not in found:
                found[absolute] = file
                by_short_name[_as_text(absolute.relative_to(input_folder))] = file
    if len(by_short_name) == len(found):
        return by_short_name
    common_folder = os.path.commonpath(input_folders)
    return {_as_text(absolute.relative_to(common_folder)): file for absolute, file in found.items()}


def _input_files(root: Path) -> list[Path]:
    """The photos and videos of one input, without those in the output folders below it."""

    @cache
    def lies_in_output(folder: Path) -> bool:
        # The input itself is never skipped, since the user has asked for it by name.
        return folder != root and (is_output_folder(folder) or lies_in_output(folder.parent))

    files = find_files(root, PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    return [file for file in files if file == root or not lies_in_output(file.parent)]


def _picture_names(files: dict[str, Path]) -> dict[str, str]:
    """Map each source's name to that of its picture: a.png gives a.jpg, or a.png.jpg if a.jpg is taken.

    The names differ by more than case, because some file systems ignore it.
    """
    suffixes = {name: ".mp4" if _is_video(file) else ".jpg" for name, file in files.items()}
    pictures = {}
    taken = set()
    # A file that has its picture's suffix already chooses first, so that a.jpg keeps its name beside a.bmp.
    for name in sorted(files, key=lambda name: (not name.endswith(suffixes[name]), name)):
        picture = str(PurePosixPath(name).with_suffix(suffixes[name]))
        added_suffixes = 0
        while picture.casefold() in taken:
            added_suffixes += 1
            picture = name + suffixes[name] * added_suffixes
        taken.add(picture.casefold())
        pictures[name] = picture
    return pictures


def _is_video(file: Path) -> bool:
    return file.suffix.lower() in VIDEO_SUFFIXES


def _as_text(name: Path) -> str:
    """Turn a path into text that JSON can hold, by writing any byte that is not UTF-8 as an escape."""
    return os.fsencode(name.as_posix()).decode(errors="backslashreplace")
