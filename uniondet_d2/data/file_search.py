"""Finding the photos in folders, and naming what else lies there, so that nothing is passed over in silence."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..errors import UserError, first_few
from ..outputs import StrPath
from ..progress import tell
from .photos import is_photo

_OUTPUT_MARKER = ".uniondet-output"
# Notes, labels and what systems keep beside photos. Nobody expects these to be read, so they are not named.
_SIDECAR_SUFFIXES = (".aae", ".csv", ".db", ".ini", ".json", ".jsonl", ".md", ".txt", ".xml", ".xmp", ".yaml", ".yml")


def find_photos(inputs: Iterable[StrPath]) -> list[Path]:
    """List the photos that a user means by some files and folders.

    Args:
        inputs: files, which are taken whatever they are, and folders, which are searched as `find_files` does.

    Returns:
        The photos, sorted, each once.

    Raises:
        UserError: if an input does not exist, or if there is no photo at all.
    """
    paths = [Path(path) for path in inputs]
    photos = {}  # By absolute path, since the inputs may overlap.
    for path in paths:
        for file in find_files(path, is_photo, "photos"):
            photos[os.path.abspath(file)] = file
    if not photos:
        raise UserError(f"no photos in {first_few(paths)}")
    return sorted(photos.values())


def find_files(path: Path, is_wanted: Callable[[Path], bool], description: str) -> list[Path]:
    """List the wanted files in and below a folder, and name the others on standard error.

    Args:
        path: as for `all_files`.
        is_wanted: says whether a file of the folder is to be listed.
        description: what the wanted files are, such as "photos".

    Returns:
        The files. If `path` is a file, just that, whatever it is.

    Raises:
        UserError: if `path` does not exist.
    """
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    wanted: list[Path] = []
    others_by_suffix: dict[str, list[Path]] = {}
    for file in all_files(path):
        if file != path and file.suffix.lower() in _SIDECAR_SUFFIXES:
            continue
        if file == path or is_wanted(file):
            wanted.append(file)
        else:
            others_by_suffix.setdefault(file.suffix.lower(), []).append(file)
    if others_by_suffix:
        # Each suffix is named, so that a thousand files of one kind cannot hide one photo in an unknown format.
        names = ", ".join(first_few(files, 2) for files in others_by_suffix.values())
        tell(f"Left out, as they are not readable {description}: {names}")
    return wanted


def all_files(path: Path) -> Iterator[Path]:
    """List the files in and below a folder, in the order of their names within each folder.

    Links are followed. Hidden files and folders are left out, and so are the marked output folders below `path`.

    Args:
        path: a folder, or a file.

    Returns:
        A lazy iterator over the files. For anything but a folder, it gives just `path`.
    """
    return _walk(path, frozenset()) if path.is_dir() else iter([path])


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Yield the files for `all_files`. `ancestors` are the resolved folders that the search came through."""
    resolved = folder.resolve()
    if resolved in ancestors:  # A link that leads back up would be followed without end.
        return
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    entries.sort(key=lambda entry: entry.name)
    for entry in entries:
        if not entry.is_dir():
            yield folder / entry.name
        elif not is_output_folder(folder / entry.name):
            yield from _walk(folder / entry.name, ancestors | {resolved})


def mark_as_output(folder: Path) -> None:
    """Make a `folder` of drawn pictures, with an empty hidden file in it that keeps later searches out."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _OUTPUT_MARKER).touch()


def is_output_folder(folder: Path) -> bool:
    """Say whether `mark_as_output` has marked `folder` itself; its parents are not looked at."""
    return (folder / _OUTPUT_MARKER).exists()
