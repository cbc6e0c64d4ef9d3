"""Catalog entries for the public sports sets. Importing this registers them; nothing is read until one is asked for."""

from functools import partial
from pathlib import Path
from typing import Any

from detectron2.data import DatasetCatalog, MetadataCatalog

from ...data.builtin import datasets_root
from ...data.photos import photo_size
from .folders import Examples, read_folder, split_examples, sports_in

FOLDERS = ("pami09", "uiuc_sports", "sport_events")
"""Each of these folders under $DETECTRON2_DATASETS gives the entries FOLDER_train and FOLDER_test."""

# UIUC Sports Event's protocol, which is used for every set that comes without a split.
UIUC_TRAIN_PER_CLASS = 70
UIUC_TEST_PER_CLASS = 60


def public_split(root: Path, seed: int = 0) -> tuple[Examples, Examples]:
    """List a public set's photos.

    Args:
        root: the set's folder.
        seed: chooses the split of a set that has none of its own.

    Returns:
        The training photos and the test photos: the set's own, or else a random split by UIUC's protocol.
    """
    folder = read_folder(root)
    if folder.unsplit:
        return split_examples(folder.unsplit, seed, UIUC_TRAIN_PER_CLASS, UIUC_TEST_PER_CLASS)
    return folder.train, folder.test


def load_sports(folder: str, part: str) -> list[dict[str, Any]]:
    """Load one catalog entry, and put the names of its sports in its metadata, as `sports`.

    Args:
        folder: one of `FOLDERS`.
        part: "train" or "test".

    Returns:
        A record for each photo: detectron2's usual keys, the name `sport`, and `label`, its index in `sports`.
    """
    train, test = public_split(datasets_root() / folder)
    sports = sports_in(train + test)
    MetadataCatalog.get(f"{folder}_{part}").set(sports=sports)
    records = []
    for index, (path, sport) in enumerate(train if part == "train" else test):
        height, width = photo_size(path)
        records.append(
            {
                "file_name": str(path),
                "image_id": index,
                "sport": sport,
                "label": sports.index(sport),
                "height": height,
                "width": width,
            }
        )
    return records


def _register_all() -> None:
    for folder in FOLDERS:
        for part in ("train", "test"):
            DatasetCatalog.register(f"{folder}_{part}", partial(load_sports, folder, part))


_register_all()
