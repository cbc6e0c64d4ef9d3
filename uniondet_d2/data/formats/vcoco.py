"""The official V-COCO files: labels that point into a COCO instances file (s-gupta/v-coco)."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...structures.coco import COCO_IDS
from ..dataset import HoiDataset, PhotoLabels
from ..reading import faults_in, read_json
from ..vocabularies.vcoco import VCOCO_VOCABULARY
from .photo_folders import SplitFolders

INSTANCES_NAME = "instances_vcoco_all_2014.json"
_CLASS_OF_COCO_ID = {coco_id: index for index, coco_id in enumerate(COCO_IDS.values())}


def read_vcoco(label_files: Sequence[Path], instances_file: Path, image_root: Path) -> HoiDataset:
    """The photos of all `label_files`, by rising COCO id. `image_root` holds train2014/ and val2014/."""
    dataset = HoiDataset(VCOCO_VOCABULARY, [*label_files, instances_file], image_root, "vcoco")
    actions = [action for path in label_files for action in read_json(path)]
    with faults_in(label_files[0]):
        image_ids = sorted({image_id for action in actions for image_id in action["image_id"]})
        annotated = {person for action in actions for person in action["ann_id"]}
    instances = read_json(instances_file)
    with faults_in(instances_file):
        photos = _add_boxes(dataset, instances, image_ids, annotated)
    with faults_in(label_files[0]):
        for action in actions:
            _add_positives(dataset, action, photos)
    return dataset


def _add_boxes(
    dataset: HoiDataset, instances: dict[str, Any], image_ids: list[int], annotated: set[int]
) -> dict[int, PhotoLabels]:
    images = {image["id"]: image for image in instances["images"]}
    boxes = defaultdict(list)
    for box in instances["annotations"]:
        boxes[box["image_id"]].append(box)
    photos, folders = {}, SplitFolders(dataset.image_root)
    for image_id in image_ids:
        if (image := images.get(image_id)) is None:
            raise UserError(f"it lacks photo {image_id}, which the labels use")
        name = folders.place(image["file_name"])
        photos[image_id] = photo = dataset.add_photo(name, image_id, image["width"], image["height"])
        for box in boxes[image_id]:
            if _is_kept(box, image["width"], image["height"]):
                x, y, width, height = box["bbox"]
                added = photo.add_box(box["id"], [x, y, x + width, y + height], _CLASS_OF_COCO_ID[box["category_id"]])
                added["iscrowd"] = box.get("iscrowd", 0)
                if added["category_id"] == VCOCO_VOCABULARY.person:
                    added["actions_labelled"] = box["id"] in annotated
    return photos


def _is_kept(box: dict[str, Any], width: int, height: int) -> bool:
    """The official rule: not ignored, with an area, and more than a pixel wide and high within the photo."""
    x, y, w, h = box["bbox"]
    spans = min(x + w, width) - 1 > max(x, 0) and min(y + h, height) - 1 > max(y, 0) and min(w, h) > 1
    return spans and box["area"] > 0 and box.get("ignore") != 1


def _add_positives(dataset: HoiDataset, labels: dict[str, Any], photos: dict[int, PhotoLabels]) -> None:
    name, count = labels["action_name"], len(labels["label"])
    action = VCOCO_VOCABULARY.action_index(name)
    roles = [VCOCO_VOCABULARY.role_index(name, role) for role in labels["role_name"][1:]]
    for row, (image_id, person, label) in enumerate(
        zip(labels["image_id"], labels["ann_id"], labels["label"], strict=True)
    ):
        photo = photos[image_id]
        if label != 1 or person not in photo:  # Officially, a person without a kept box is no positive.
            continue
        with dataset.noting(f"{name}, person {person}"):
            for position, role in enumerate(roles or [-1], start=1):
                target = labels["role_object_id"][position * count + row] if role >= 0 else 0
                photo.add_interaction(person, action, role, target or None)
