"""COCO's 80 classes, which the pretrained detectors know."""

from detectron2.data.datasets.builtin_meta import COCO_CATEGORIES

COCO_IDS: dict[str, int] = {row["name"]: row["id"] for row in COCO_CATEGORIES if row["isthing"]}
"""Category id (1 to 90, with gaps) by name, in contiguous order."""

COCO_OBJECTS = tuple(COCO_IDS)
