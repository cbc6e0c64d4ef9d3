"""People with a mask and key points, read from a COCO key-point file: what the body head learns from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from detectron2.structures import polygons_to_bitmask
from pycocotools.coco import COCO

from ...data.photos import read_photo
from ...outputs import StrPath


@dataclass(frozen=True)
class LabelledPerson:
    photo_id: int
    photo: np.ndarray
    box: np.ndarray
    mask: np.ndarray
    key_points: np.ndarray
    """(17, 2), NaN where not labelled."""


def read_people(annotations: StrPath, photos: StrPath) -> Iterator[LabelledPerson]:
    """Every person who is no crowd and has a labelled key point, photo by photo."""
    coco = COCO(annotations)
    for photo_id, rows in coco.imgToAnns.items():
        photo = read_photo(Path(photos, coco.imgs[photo_id]["file_name"]), ignore_exif=True)
        for row in rows:
            if row["iscrowd"] or not row["num_keypoints"]:
                continue
            x, y, width, height = row["bbox"]
            points = np.reshape(row["keypoints"], (-1, 3))
            yield LabelledPerson(
                photo_id,
                photo,
                np.array([x, y, x + width, y + height]),
                polygons_to_bitmask(row["segmentation"], *photo.shape[:2]),
                np.where(points[:, 2:] > 0, points[:, :2], np.nan),
            )
