"""The official V-COCO files (s-gupta/v-coco): labels that point into a COCO instances file.

A labels file is a list with an entry for each action. In an entry, "image_id", "ann_id" (the person's annotation) and
"label" (1 if the person does the action) have a value for each annotated person. "role_name" starts with "agent", and
"role_object_id" has the annotation ids of all those people's objects, one role after another, with 0 for no box.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...structures.coco import COCO_IDS
from ..dataset import HoiDataset
from ..photo_labels import PhotoLabels
from ..reading import faults_in, read_json
from ..vocabularies.vcoco import VCOCO_VOCABULARY
from .photo_folders import SplitFolders

INSTANCES_NAME = "instances_vcoco_all_2014.json"
"""The official name of the COCO instances file that has the boxes of all V-COCO's photos."""

_CLASS_OF_COCO_ID = {coco_id: index for index, coco_id in enumerate(COCO_IDS.values())}


def find_instances_file(label_file: Path) -> Path:
    """Find the instances file that goes with a labels file.

    Args:
        label_file: such as v-coco/data/vcoco/vcoco_val.json.

    Returns:
        The one beside it, if there is one. Else the one in the folder above, where V-COCO's repository has it, whether
        or not it exists.
    """
    beside = label_file.parent / INSTANCES_NAME
    if beside.is_file():
        return beside
    return label_file.absolute().parent.parent / INSTANCES_NAME


def read_vcoco(label_files: Sequence[Path], instances_file: Path, image_root: Path) -> HoiDataset:
    """Read V-COCO from its official files.

    Args:
        label_files: one or more splits, which are joined.
        instances_file: a COCO instances file that has all their photos.
        image_root: the folder of the photos, or of their train2014/ and val2014/.

    Returns:
        The photos by rising COCO id, each with every box that the official metric keeps. People whom V-COCO did not
        annotate have "actions_labelled" False.

    Raises:
        UserError: if a file cannot be read, or the instances file lacks a photo.
    """
    dataset = HoiDataset(VCOCO_VOCABULARY, [*label_files, instances_file], image_root, protocol="vcoco")
    entries = [entry for path in label_files for entry in read_json(path)]
    with faults_in(label_files[0]):
        image_ids = sorted({image_id for entry in entries for image_id in entry["image_id"]})
        annotated_people = {person for entry in entries for person in entry["ann_id"]}
    instances = read_json(instances_file)
    with faults_in(instances_file):
        photos = _add_photos(dataset, instances, image_ids, annotated_people)
    with faults_in(label_files[0]):
        for entry in entries:
            _add_positives(dataset, entry, photos)
    return dataset


def _add_photos(
    dataset: HoiDataset, instances: dict[str, Any], image_ids: list[int], annotated_people: set[int]
) -> dict[int, PhotoLabels]:
    """Add these photos of an instances file with their boxes, and return the photo of each image id."""
    images = {image["id"]: image for image in instances["images"]}
    boxes_by_image = defaultdict(list)
    for box in instances["annotations"]:
        boxes_by_image[box["image_id"]].append(box)

    folders = SplitFolders(dataset.image_root)
    photos = {}
    for image_id in image_ids:
        if image_id not in images:
            raise UserError(f"it lacks photo {image_id}, which the labels use")
        image = images[image_id]
        photo = dataset.add_photo(folders.relative_path(image["file_name"]), image_id, image["width"], image["height"])
        for box in boxes_by_image[image_id]:
            if _is_kept(box, image["width"], image["height"]):
                _add_box(photo, box, annotated_people)
        photos[image_id] = photo
    return photos


def _is_kept(box: dict[str, Any], photo_width: int, photo_height: int) -> bool:
    """The official rule: not ignored, with an area, and more than a pixel wide and high within the photo."""
    x, y, width, height = box["bbox"]
    # The official code names a box's last pixel, hence the 1 less.
    is_in_photo = min(x + width, photo_width) - 1 > max(x, 0) and min(y + height, photo_height) - 1 > max(y, 0)
    return is_in_photo and min(width, height) > 1 and box["area"] > 0 and box.get("ignore") != 1


def _add_box(photo: PhotoLabels, box: dict[str, Any], annotated_people: set[int]) -> None:
    """Add a COCO annotation to its photo, with its annotation id as the key."""
    x, y, width, height = box["bbox"]
    category = _CLASS_OF_COCO_ID[box["category_id"]]
    annotation = photo.add_box(box["id"], [x, y, x + width, y + height], category)
    annotation["iscrowd"] = box.get("iscrowd", 0)
    if category == VCOCO_VOCABULARY.person:
        annotation["actions_labelled"] = box["id"] in annotated_people


def _add_positives(dataset: HoiDataset, entry: dict[str, Any], photos: dict[int, PhotoLabels]) -> None:
    """Add an interaction for each role of each person who does this entry's action."""
    action_name = entry["action_name"]
    person_count = len(entry["label"])
    action = VCOCO_VOCABULARY.action_index(action_name)
    roles = [VCOCO_VOCABULARY.role_index(action_name, role_name) for role_name in entry["role_name"][1:]]
    people = zip(entry["image_id"], entry["ann_id"], entry["label"], strict=True)
    for person_position, (image_id, person, label) in enumerate(people):
        photo = photos[image_id]
        # The official metric does not count a person whose box it drops.
        if label != 1 or person not in photo:
            continue
        with dataset.noting(f"{action_name}, person {person}"):
            # An action without roles gives one row, for the person's own action. Role position 0 is the agent's.
            for role_position, role in enumerate(roles or [-1], start=1):
                target = None
                if role >= 0:
                    target = entry["role_object_id"][role_position * person_count + person_position] or None
                photo.add_interaction(person, action, role, target)
