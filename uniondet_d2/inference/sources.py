"""What `detect` reads, what each source is called, and where its picture may safely go."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from ..data.photos import PHOTO_SUFFIXES, find_files
from ..errors import UserError, first_few
from ..outputs import StrPath
from ..video.reader import VIDEO_SUFFIXES

_OUTPUT_MARK = ".uniondet-output"


@dataclass(frozen=True, slots=True)
class Source:
    """A photo, a video or a camera."""

    origin: Path | int
    name: str
    """Its "file_name" in the detections file."""
    picture: str
    """The annotated photo or video, relative to the output folder."""
    key: str
    """What its results are journalled under. A file that changes gets another key."""

    @property
    def is_photo(self) -> bool:
        return isinstance(self.origin, Path) and not _is_video(self.origin)


def camera_index(inputs: Sequence[StrPath]) -> int | None:
    """A whole number is a camera, unless a file or folder has that name."""
    numbers = [int(word) for word in map(str, inputs) if word.isdecimal() and len(word) < 5 and not Path(word).exists()]
    if numbers and len(inputs) > 1:
        raise UserError(f"{numbers[0]} is no file or folder, and a camera must be the only input")
    return numbers[0] if numbers else None


def camera_source(index: int, take: int) -> Source:
    name = f"camera{index}" if take == 1 else f"camera{index}-{take}"
    return Source(index, name, f"{name}.mp4", name)


def find_sources(inputs: Sequence[StrPath]) -> list[Source]:
    """The photos and videos, each once, sorted by name.

    A name is the path below the input folder, or the plain name of an input file. If two would be equal,
    all are paths below the inputs' common folder instead.
    """
    files: dict[Path, tuple[Path, Path]] = {}
    bases = []
    for root in map(Path, inputs):
        bases.append(Path(os.path.abspath(root if root.is_dir() else root.parent)))
        for file in _input_files(root):
            absolute = Path(os.path.abspath(file))
            files.setdefault(absolute, (file, absolute.relative_to(bases[-1])))
    if not files:
        raise UserError(f"no photos or videos in {first_few(inputs)}")
    named = {_as_text(name): file for file, name in files.values()}
    if len(named) < len(files):
        common = os.path.commonpath(bases)
        named = {_as_text(absolute.relative_to(common)): file for absolute, (file, _) in files.items()}
    pictures = _picture_names(named)
    return [Source(file, name, pictures[name], _key(name, file)) for name, file in sorted(named.items())]


def set_apart(output: Path, inputs: Sequence[StrPath]) -> None:
    """See to it that no later search of the inputs takes the pictures in `output` for photos."""
    is_new = not output.exists() or all(entry.name.startswith(".") for entry in output.iterdir())
    is_apart = is_new or (output / _OUTPUT_MARK).exists()
    for folder in (Path(root).resolve() for root in inputs):
        if output.resolve() == folder or (folder in output.resolve().parents and not is_apart):
            raise UserError(f"pictures in {output} would mix with the inputs; choose a new folder as --output")
    if is_new:
        output.mkdir(parents=True, exist_ok=True)
        (output / _OUTPUT_MARK).touch()


def _input_files(root: Path) -> list[Path]:
    @cache
    def is_output(folder: Path) -> bool:
        return folder != root and ((folder / _OUTPUT_MARK).exists() or is_output(folder.parent))

    files = find_files(root, PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    return [file for file in files if file == root or not is_output(file.parent)]


def _picture_names(named: dict[str, Path]) -> dict[str, str]:
    """a.png gives a.jpg, or a.png.jpg beside an a.jpg. They differ on disks that ignore case, too."""
    suffixes = {name: ".mp4" if _is_video(file) else ".jpg" for name, file in named.items()}
    pictures, taken = {}, set()
    for name in sorted(named, key=lambda name: (not name.endswith(suffixes[name]), name)):
        picture, longer = str(PurePosixPath(name).with_suffix(suffixes[name])), name
        while picture.casefold() in taken:
            picture = longer = longer + suffixes[name]
        taken.add(picture.casefold())
        pictures[name] = picture
    return pictures


def _is_video(file: Path) -> bool:
    return file.suffix.lower() in VIDEO_SUFFIXES


def _as_text(name: Path) -> str:
    """JSON cannot hold a name that is not UTF-8, so its stray bytes are spelt out."""
    return os.fsencode(name.as_posix()).decode(errors="backslashreplace")


def _key(name: str, file: Path) -> str:
    return f"{name} {file_version(file)}"


def file_version(file: StrPath) -> str:
    """Text that changes when the file does; empty if there is no such file."""
    if not os.path.isfile(file):
        return ""
    status = os.stat(file)
    return f"{status.st_size} {status.st_mtime_ns}"
