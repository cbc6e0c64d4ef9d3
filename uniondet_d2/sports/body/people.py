"""People with a mask and key points, from a COCO key-point file. The body head is trained and measured on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from ...data.photos import read_photo
from ...outputs import StrPath


@dataclass(frozen=True)
class LabelledPerson:
    """One person in a photo, with labels in the photo's pixels.

    Attributes:
        photo_id: the photo's id in the COCO file.
        photo: (H, W, 3) uint8 BGR. The people of one photo share the same array.
        box: (4,) XYXY.
        mask: (H, W) bool.
        key_points: (17, 2) x and y; NaN where not labelled.
    """

    photo_id: int
    photo: np.ndarray
    box: np.ndarray
    mask: np.ndarray
    key_points: np.ndarray


def read_people(annotations: StrPath, photos: StrPath) -> Iterator[LabelledPerson]:
    """Read the people of a COCO key-point file, photo by photo.

    Args:
        annotations: the JSON file. Its masks must be polygons.
        photos: the folder that its file names are relative to.

    Yields:
        Every person who is not marked as a crowd and has a labelled key point.
    """
    coco = COCO(annotations)
    for photo_id, people in coco.imgToAnns.items():
        photo = read_photo(Path(photos, coco.imgs[photo_id]["file_name"]), ignore_exif=True)
        for person in people:
            if person["iscrowd"] or not person["num_keypoints"]:
                continue
            x, y, width, height = person["bbox"]
            points = np.reshape(person["keypoints"], (-1, 3))
            is_labelled = points[:, 2:] > 0
            yield LabelledPerson(
                photo_id=photo_id,
                photo=photo,
                box=np.array([x, y, x + width, y + height]),
                mask=_polygon_mask(person["segmentation"], *photo.shape[:2]),
                key_points=np.where(is_labelled, points[:, :2], np.nan),
            )


def _polygon_mask(polygons: list[list[float]], height: int, width: int) -> np.ndarray:
    """detectron2 0.6 has this too, but fails with NumPy 1.24 to 1.26."""
    return coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))).astype(bool)
