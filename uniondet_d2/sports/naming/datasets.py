"""Catalog entries for the public sports sets. Nothing is read until an entry is asked for."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from detectron2.data import DatasetCatalog, MetadataCatalog

from ...data.builtin import datasets_root
from ...data.photos import photo_size
from .folders import Examples, read_folder, split_examples, sports_in

FOLDERS = ("pami09", "uiuc_sports", "sport_events")
UIUC_PROTOCOL = {"train_per_class": 70, "test_per_class": 60}


def public_split(root: Path, seed: int = 0) -> tuple[Examples, Examples]:
    """A set's own train and test photos, or else a seeded split by UIUC Sports Event's protocol."""
    folder = read_folder(root)
    return split_examples(folder.unsplit, seed, **UIUC_PROTOCOL) if folder.unsplit else (folder.train, folder.test)


def load_sports(folder: str, part: str) -> list[dict[str, Any]]:
    """Records with `sport` and its index `label`. The names go in the metadata, as `sports`."""
    train, test = public_split(datasets_root() / folder)
    sports = sports_in(train + test)
    MetadataCatalog.get(f"{folder}_{part}").set(sports=sports)
    return [
        {"file_name": str(path), "image_id": index, "sport": sport, "label": sports.index(sport)}
        | dict(zip(("height", "width"), photo_size(path), strict=True))
        for index, (path, sport) in enumerate(train if part == "train" else test)
    ]


for _folder, _part in product(FOLDERS, ("train", "test")):
    DatasetCatalog.register(f"{_folder}_{_part}", partial(load_sports, _folder, _part))
