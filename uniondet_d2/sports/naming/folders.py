"""Reading a folder of photos for each sport, in any of three arrangements: SPORT/, SPORT/train/ or train/SPORT/."""

import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...data.file_search import find_files
from ...data.photos import is_photo
from ...errors import UserError, first_few
from ...outputs import StrPath
from ...structures import name_key

Examples = list[tuple[Path, str]]
"""Photos, each with the name of its sport."""

NO_SPORT = "none"
"""The name of the folder, and so the "sport", of photos that show none of the sports."""

_PART_OF_FOLDER = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "val": "val",
    "valid": "val",
    "validation": "val",
}
_IGNORED_FOLDERS = {"silh", "object_annotations", "_macosx"}
"""The `name_key` of PAMI'09's folders of masks and boxes, and of the one that a zip file from a Mac leaves behind."""


@dataclass(frozen=True)
class SportsFolder:
    """The photos in a folder, sorted by sport. Either `unsplit` is empty, or the other two are.

    Attributes:
        train: those in train/ folders.
        test: those in test/ folders or, if there are none, in val/ folders.
        unsplit: those of a folder that has no such parts.
    """

    train: Examples
    test: Examples
    unsplit: Examples


def read_folder(root: StrPath) -> SportsFolder:
    """List the photos of each sport. No photo is opened.

    Args:
        root: the folder that holds all the sports.

    Returns:
        The photos. A sport's name is the `name_key` of its folder, so "Ice Hockey" is "ice_hockey".

    Raises:
        UserError: if there are no photos, or the folders are in none of the three arrangements.
    """
    root = Path(root)
    if not root.is_dir():
        raise UserError(f"{root} is not a folder; give one that holds a folder of photos for each sport")
    parts: dict[str, Examples] = defaultdict(list)
    for part, sport, folder in _sport_folders(root):
        parts[part] += [(path, sport) for path in _photos_in(folder)]
    if not any(parts.values()):
        raise UserError(f"{root} has no folder with photos in it; put each sport's photos in a folder of their own")
    for examples in parts.values():
        examples.sort(key=lambda example: example[1])

    photos = SportsFolder(train=parts["train"], test=parts["test"] or parts["val"], unsplit=parts["unsplit"])
    if photos.unsplit and (photos.train or photos.test):
        unsplit_sports = first_few(sports_in(photos.unsplit))
        raise UserError(f"{root} has train or test folders, but not for {unsplit_sports}; split every sport or none")
    return photos


def sports_in(examples: Examples) -> list[str]:
    """Return the sports of some `examples`, sorted, each once."""
    return sorted({sport for _, sport in examples})


def split_examples(
    examples: Examples, seed: int = 0, train_per_class: int | None = None, test_per_class: int | None = None
) -> tuple[Examples, Examples]:
    """Split each sport's photos at random.

    Args:
        examples: the photos to split.
        seed: chooses the split.
        train_per_class: the most training photos of each sport; by default three quarters, rounded up.
        test_per_class: the most test photos of each sport; by default all the rest.

    Returns:
        The training photos and the test photos.
    """
    train = []
    test = []
    for sport in sports_in(examples):
        of_sport = [(path, name) for path, name in examples if name == sport]
        # Each sport has its own generator, so adding a sport does not change the split of the others.
        random.Random(f"{seed} {sport}").shuffle(of_sport)
        three_quarters = len(of_sport) - len(of_sport) // 4
        num_train = three_quarters if train_per_class is None else train_per_class
        train += of_sport[:num_train]
        test += of_sport[num_train:][:test_per_class]
    return train, test


def _sport_folders(root: Path) -> list[tuple[str, str, Path]]:
    """List the part ("train", "test", "val" or "unsplit"), the sport and the path of each folder of photos."""
    folders = []
    for name, folder in _subfolders(root).items():
        inner = _subfolders(folder)
        if name in _PART_OF_FOLDER:  # train/SPORT/
            if not inner and _photos_in(folder):
                raise UserError(f"{folder} holds photos of no named sport; give the folder that holds all the sports")
            folders += [(_PART_OF_FOLDER[name], sport, path) for sport, path in inner.items()]
        elif any(part in _PART_OF_FOLDER for part in inner):  # SPORT/train/
            folders += [(_PART_OF_FOLDER[part], name, path) for part, path in inner.items() if part in _PART_OF_FOLDER]
        else:  # SPORT/
            folders.append(("unsplit", name, folder))
    return folders


def _subfolders(folder: Path) -> dict[str, Path]:
    """Find the folders directly in a folder, by their `name_key`. Hidden and ignored ones are left out."""
    subfolders: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        key = name_key(path.name)
        if not path.is_dir() or key.startswith(".") or key in _IGNORED_FOLDERS:
            continue
        if key in subfolders:
            raise UserError(f"{subfolders[key]} and {path} have the same name (case, spaces and underscores aside)")
        subfolders[key] = path
    return subfolders


def _photos_in(folder: Path) -> list[Path]:
    """Find the photos in and below a folder.

    Their order does not depend on letter case or on the file format, and so neither does a split of them.
    """
    sort_keys = {}
    for path in find_files(folder, is_photo, "photos"):
        names = [name_key(name) for name in path.relative_to(folder).with_suffix("").parts]
        folder_names = names[:-1]
        if _IGNORED_FOLDERS.isdisjoint(folder_names):
            sort_keys[path] = names
    return sorted(sort_keys, key=lambda path: sort_keys[path])
