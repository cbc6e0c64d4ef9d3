"""HICO-DET's official MATLAB files: anno_bbox.mat (boxes) and anno.mat (image-level labels)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import UserError, first_few
from ..dataset import HoiDataset
from ..reading import faults_in, read_mat
from .hico import HicoBuilder


def read_hico_mat(path: Path, image_root: Path, split: str | None) -> HoiDataset:
    if split not in ("train", "test"):
        raise UserError('it holds two splits; set "split" to "train" or "test"')
    builder = HicoBuilder(path, image_root)
    for image in read_mat(path, f"bbox_{split}")[0].ravel():
        name, size = image["filename"].item(), image["size"].ravel()[0]
        photo = builder.add_photo(name, size["width"].item(), size["height"].item())
        for position, entry in enumerate(image["hoi"].ravel(), start=1):
            with builder.dataset.noting(f"{name}, hoi({position})"):
                if entry["invis"].item():
                    continue
                people, objects = _boxes(entry["bboxhuman"]), _boxes(entry["bboxobject"])
                for person, target in entry["connection"].reshape(-1, 2).astype(int).tolist():
                    if not (0 < person <= len(people) and 0 < target <= len(objects)):
                        raise UserError(f"dangling index: connection {person}, {target}")
                    builder.add_pair(photo, int(entry["id"].item()) - 1, people[person - 1], objects[target - 1])
    return builder.dataset


def _boxes(structs: np.ndarray) -> list[list[Any]]:
    # By name: the file stores x1, x2, y1, y2.
    return [[box[corner].item() for corner in ("x1", "y1", "x2", "y2")] for box in structs.ravel()]


def read_present_classes(path: Path, names: Sequence[str]) -> np.ndarray:
    """Whether anno.mat marks a class as present in a photo, indexed [class, position in `names`]."""
    split = "train" if names[0].startswith("HICO_train") else "test"
    with faults_in(path):
        labels, listed = read_mat(path, f"anno_{split}", f"list_{split}")
        columns = {name.item(): column for column, name in enumerate(listed.ravel())}
        if absent := [name for name in names if name not in columns]:
            raise UserError(f"it lacks {first_few(absent)}")
        return (labels == 1)[:, [columns[name] for name in names]]
