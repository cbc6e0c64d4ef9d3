"""COCO's 80 object classes, which the pretrained detectors know."""

from detectron2.data.datasets.builtin_meta import COCO_CATEGORIES

COCO_IDS: dict[str, int] = {row["name"]: row["id"] for row in COCO_CATEGORIES if row["isthing"]}
"""The category id in COCO's files (1 to 90, with gaps) of each name, in the order of `COCO_OBJECTS`."""

COCO_OBJECTS = tuple(COCO_IDS)
"""The names, in the order of detectron2's contiguous class indices 0 to 79."""
