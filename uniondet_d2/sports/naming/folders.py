"""A folder per sport, read as users lay it out: SPORT/, SPORT/train/ or train/SPORT/."""

import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...data.photos import PHOTO_SUFFIXES, find_files
from ...errors import UserError, first_few
from ...outputs import StrPath
from ...structures import name_key

Examples = list[tuple[Path, str]]
"""Photos, each with the name of its sport."""

NONE = "none"
"""The folder of photos that show none of the sports."""

_PARTS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["test", "testing"], "test"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
}
_NOT_PHOTOS = {"silh", "object_annotations", "_macosx"}
"""PAMI'09's masks and boxes, and what a zip file from a Mac leaves behind."""


@dataclass(frozen=True)
class SportsFolder:
    """Either `unsplit` or the other two are empty."""

    train: Examples
    test: Examples
    unsplit: Examples


def read_folder(root: StrPath) -> SportsFolder:
    """Sports are named by `name_key` of their folders. val/ stands in for a missing test/."""
    root = Path(root)
    if not root.is_dir():
        raise UserError(f"{root} is not a folder; give one that holds a folder of photos for each sport")
    parts: dict[str, Examples] = defaultdict(list)
    for part, sport, folder in _sport_folders(root):
        parts[part] += [(path, sport) for path in _photos(folder)]
    if not any(parts.values()):
        raise UserError(f"{root} has no folder with photos in it; put each sport's photos in a folder of their own")
    found = SportsFolder(parts["train"], parts["test"] or parts["val"], parts["unsplit"])
    if found.unsplit and (found.train or found.test):
        loose = first_few(sports_in(found.unsplit))
        raise UserError(f"{root} has train or test folders, but not for {loose}; split every sport or none")
    for examples in (found.train, found.test, found.unsplit):
        examples.sort(key=lambda example: example[1])
    return found


def sports_in(examples: Examples) -> list[str]:
    return sorted({sport for _, sport in examples})


def split_examples(
    examples: Examples, seed: int = 0, train_per_class: int | None = None, test_per_class: int | None = None
) -> tuple[Examples, Examples]:
    """A random train and test part of each sport: by default three quarters, and the rest."""
    train, test = [], []
    for sport in sports_in(examples):
        own = [example for example in examples if example[1] == sport]
        random.Random(f"{seed} {sport}").shuffle(own)
        count = len(own) - len(own) // 4 if train_per_class is None else train_per_class
        train += own[:count]
        test += own[count:][:test_per_class]
    return train, test


def _sport_folders(root: Path) -> list[tuple[str, str, Path]]:
    """(part, sport, folder) for each of the three layouts."""
    found = []
    for name, folder in _subfolders(root).items():
        inner = _subfolders(folder)
        if name in _PARTS:
            if not inner and _photos(folder):
                raise UserError(f"{folder} holds photos of no named sport; give the folder that holds all the sports")
            found += [(_PARTS[name], sport, path) for sport, path in inner.items()]
        else:
            split = [(_PARTS[part], name, path) for part, path in inner.items() if part in _PARTS]
            found += split or [("unsplit", name, folder)]
    return found


def _subfolders(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        key = name_key(path.name)
        if path.is_dir() and not key.startswith(".") and key not in _NOT_PHOTOS and found.setdefault(key, path) != path:
            raise UserError(f"{found[key]} and {path} have the same name (case, spaces and underscores aside)")
    return found


def _photos(folder: Path) -> list[Path]:
    """In an order that letter case and file format do not change, so that splits do not either."""
    paths = find_files(folder, PHOTO_SUFFIXES)
    keys = {path: [*map(name_key, path.relative_to(folder).with_suffix("").parts)] for path in paths}
    return sorted((path for path, key in keys.items() if _NOT_PHOTOS.isdisjoint(key[:-1])), key=keys.__getitem__)
