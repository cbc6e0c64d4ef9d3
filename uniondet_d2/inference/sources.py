"""The photos, videos or camera that `detect` reads, and the names of each in the results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..data.detections import name_as_text
from ..data.file_search import find_files
from ..data.photos import is_photo
from ..errors import UserError, first_few
from ..outputs import StrPath, file_version
from ..video.reader import is_video, opens_as_video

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
        is_photo: whether this is a still photo, as opposed to a video or a camera.
    """

    origin: Path | int
    name: str
    picture: str
    key: str
    is_photo: bool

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
    return Source(origin=index, name=name, picture=f"{name}.mp4", key=name, is_photo=False)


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
    suffixes = {name: ".mp4" if _is_video(file) else ".jpg" for name, file in files.items()}
    pictures = _picture_names(suffixes)
    return [
        Source(file, name, pictures[name], key=f"{name} {file_version(file)}", is_photo=suffixes[name] == ".jpg")
        for name, file in sorted(files.items())
    ]


def _files_by_name(inputs: Sequence[StrPath]) -> dict[str, Path]:
    """Map each source's name to its path, spelled as in the inputs so that error messages are easy to follow."""
    found: dict[Path, Path] = {}  # By absolute path, so that a file that two inputs lead to counts once.
    by_short_name: dict[str, Path] = {}
    input_folders = []
    for root in map(Path, inputs):
        input_folder = Path(os.path.abspath(root if root.is_dir() else root.parent))
        input_folders.append(input_folder)
        for file in find_files(root, lambda file: is_video(file) or is_photo(file), "photos or videos"):
            absolute = Path(os.path.abspath(file))
            if absolute not in found:
                found[absolute] = file
                by_short_name[name_as_text(absolute.relative_to(input_folder).as_posix())] = file
    if len(by_short_name) == len(found):
        return by_short_name
    common_folder = os.path.commonpath(input_folders)
    return {name_as_text(absolute.relative_to(common_folder).as_posix()): file for absolute, file in found.items()}


def _picture_names(suffixes: dict[str, str]) -> dict[str, str]:
    """Map each source's name to that of its picture: a.png gives a.jpg, or a.png.jpg if a.jpg is taken.

    The names differ by more than case, because some file systems ignore it.
    """
    pictures = {}
    taken = set()
    # A file that has its picture's suffix already chooses first, so that a.jpg keeps its name beside a.bmp.
    for name in sorted(suffixes, key=lambda name: (not name.endswith(suffixes[name]), name)):
        picture = str(PurePosixPath(name).with_suffix(suffixes[name]))
        added_suffixes = 0
        while picture.casefold() in taken:
            added_suffixes += 1
            picture = name + suffixes[name] * added_suffixes
        taken.add(picture.casefold())
        pictures[name] = picture
    return pictures


def _is_video(file: Path) -> bool:
    """A file that was named as an input may be a video under any suffix."""
    return is_video(file) or (not is_photo(file) and opens_as_video(file))
