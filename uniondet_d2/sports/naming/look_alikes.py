"""Everyday photos that could pass for a sport.

The shipped classifier learns to turn away some of COCO's photos of people, and is measured on others.
tools/train_sports_weights.py and benchmarks/sports.py both take them from here, so that the two sets stay apart.
"""

from pathlib import Path

import numpy as np

from ...data.file_search import find_photos
from ...data.photos import read_photo
from ..scene import SceneReader

KNOWN_EQUIPMENT = ("tennis racket", "snowboard")
"""The COCO classes that mark a photo as one of a sport that the shipped classifier knows."""
EQUIPMENT_THRESHOLD = 0.5
"""The detector must give such an object a higher score than this."""


def everyday_photos(root: Path) -> tuple[list[Path], list[Path]]:
    """Split the COCO photos of people.

    Args:
        root: the folder of the data sets, which holds people/photos/.

    Returns:
        Three of every eight photos, in which to look for look-alikes, and another one of every eight to measure on.
    """
    photos = find_photos([root / "people" / "photos"])
    for_training = [path for index, path in enumerate(photos) if index % 8 in (2, 4, 6)]
    for_measuring = photos[::8]
    return for_training, for_measuring


def shows_known_equipment(reader: SceneReader, path: Path) -> bool:
    """Ask the detector whether a photo really is of a known sport. COCO's photos have no label for that.

    Args:
        reader: supplies the detector.
        path: the photo.

    Returns:
        Whether the detector sees any `KNOWN_EQUIPMENT` in it.
    """
    detections = reader.detect(read_photo(path))
    names = detections.names[detections.scores > EQUIPMENT_THRESHOLD]
    return bool(np.isin(names, KNOWN_EQUIPMENT).any())
