"""HICO-DET's official MATLAB files: anno_bbox.mat (boxes) and anno.mat (image-level labels).

Their indices count from 1. SciPy gives every value as an array, even a single number or string, which is why each is
read through `ravel` or `item`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import UserError, first_few
from ..dataset import HoiDataset
from ..photo_labels import PhotoLabels
from ..reading import faults_in, read_mat
from .hico import HicoBuilder


def read_hico_mat(path: Path, image_root: Path, split: str | None) -> HoiDataset:
    """Read one split of HICO-DET from anno_bbox.mat.

    Args:
        path: the MAT-file.
        image_root: the folder of the photos, or of their train2015/ and test2015/.
        split: "train" or "test".

    Returns:
        The data set, with the boxes as they were drawn.

    Raises:
        UserError: if the split is neither of those, or the file cannot be read.
    """
    if split not in ("train", "test"):
        raise UserError('it holds two splits; set "split" to "train" or "test"')
    builder = HicoBuilder(path, image_root)
    (images,) = read_mat(path, f"bbox_{split}")
    for image in images.ravel():
        name = image["filename"].item()
        size = image["size"].ravel()[0]
        photo = builder.add_photo(name, size["width"].item(), size["height"].item())
        for position, entry in enumerate(image["hoi"].ravel(), start=1):
            with builder.dataset.noting(f"{name}, hoi({position})"):
                _add_pairs(builder, photo, entry)
    return builder.dataset


def _add_pairs(builder: HicoBuilder, photo: PhotoLabels, entry: np.void) -> None:
    """Add the pairs of one class in one photo. Each row of "connection" numbers a person's box and an object's."""
    if entry["invis"].item():  # The interaction is marked as invisible, and has no boxes.
        return
    people = _corners(entry["bboxhuman"])
    objects = _corners(entry["bboxobject"])
    for person, target in entry["connection"].reshape(-1, 2).astype(int).tolist():
        if not (1 <= person <= len(people) and 1 <= target <= len(objects)):
            raise UserError(f"dangling index: connection {person}, {target}")
        hoi_class = int(entry["id"].item()) - 1
        builder.add_pair(photo, hoi_class, people[person - 1], objects[target - 1])


def _corners(boxes: np.ndarray) -> list[list[Any]]:
    """Each box as x1, y1, x2, y2. The fields are read by name, since the file stores them as x1, x2, y1, y2."""
    return [[box[corner].item() for corner in ("x1", "y1", "x2", "y2")] for box in boxes.ravel()]


def read_present_classes(path: Path, names: Sequence[str]) -> np.ndarray:
    """Read which classes are marked as present in each photo, as the Known Object metric needs it.

    Args:
        path: anno.mat.
        names: the file names, without folders, of K photos of one split.

    Returns:
        (600, K) bool, indexed by the position in `HICO_CLASSES` and the position in `names`.

    Raises:
        UserError: if the file cannot be read, or lacks one of the photos.
    """
    split = "train" if names[0].startswith("HICO_train") else "test"
    with faults_in(path):
        labels, listed_names = read_mat(path, f"anno_{split}", f"list_{split}")
        column_by_name = {name.item(): column for column, name in enumerate(listed_names.ravel())}
        absent = [name for name in names if name not in column_by_name]
        if absent:
            raise UserError(f"it lacks {first_few(absent)}")
        columns = [column_by_name[name] for name in names]
        present = labels == 1  # The other values mean absent, ambiguous and unlabelled.
        return present[:, columns]
