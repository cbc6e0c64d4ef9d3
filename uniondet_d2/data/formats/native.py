"""This project's format: COCO JSON plus "actions" and "interactions". docs/data.md describes it."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...outputs import StrPath, write_json
from ...structures import AGENT, Vocabulary
from ..dataset import HoiDataset
from ..photo_labels import PhotoLabels
from ..reading import SHAPE_FAULTS, four_numbers, require_version
from ..records import Annotation, Interaction, Record
from .native_vocabulary import derive_vocabulary, id_key, role_of
from .options import resolve_beside

FORMAT_VERSION = 1
"""The version of the format that is written, and the only one that is read."""

# A written width or height is rounded to these decimals, which drops only the noise of the subtraction.
_SIDE_DECIMALS = 9


def read_native(content: dict[str, Any], path: Path, image_root: Path | None) -> HoiDataset:
    """Read a data set in this project's format.

    Args:
        content: the parsed file.
        path: the file that it came from. Problems name it, and the file's own "image_root" is relative to it.
        image_root: the folder of the photos, or None for the one that the file names.

    Returns:
        The data set. Faulty labels are left out of its records and listed in its `problems`.

    Raises:
        UserError: if the version, a whole section or the vocabulary is wrong. Other `SHAPE_FAULTS` may be raised too,
            so call it within `faults_in`.
    """
    require_version(content.get("version", FORMAT_VERSION), FORMAT_VERSION)
    for section in ("images", "annotations", "interactions"):
        if not isinstance(content.get(section), list):
            raise UserError(f'it needs a list "{section}"')
    if image_root is None:
        image_root = resolve_beside(path, content.get("image_root") or ".")

    categories = _category_names(content.get("categories", ()))
    vocabulary = derive_vocabulary(content, _class_names(content["annotations"], categories))
    dataset = HoiDataset(vocabulary, [path], image_root)
    photos = _add_photos(dataset, content["images"])
    photo_of_box = _add_boxes(dataset, content["annotations"], categories, photos)
    for position, row in enumerate(content["interactions"]):
        with dataset.noting(f"interactions[{position}]"):
            _add_interaction(row, vocabulary, photo_of_box)
    return dataset


def _category_names(categories: list[Any]) -> dict[str, str]:
    """The name of each category id."""
    names = {id_key(category["id"]): category["name"] for category in categories}
    if len(names) < len(categories):
        raise UserError("two categories have the same id")
    return names


def _class_names(boxes: list[Any], categories: dict[str, str]) -> dict[str, str]:
    """The class name of each annotation id."""
    names = {}
    for box in boxes:
        with suppress(*SHAPE_FAULTS):  # `_add_boxes` meets the same fault, and reports it with its place.
            names[id_key(box["id"])] = _class_name(box, categories)
    return names


def _class_name(box: dict[str, Any], categories: dict[str, str]) -> str:
    """An annotation's class, which it gives by a "category_id" or else by a "category" name."""
    if "category_id" not in box and "category" in box:
        return box["category"].strip()
    category_id = id_key(box["category_id"])
    if category_id not in categories:
        raise UserError(f'unknown name: "categories" has no id {category_id}')
    return categories[category_id]


def _read_flag(entry: dict[str, Any], key: str) -> bool:
    """A value that must be true or false, or 1 or 0. A string such as "no" would otherwise count as true."""
    if entry[key] not in (True, False):
        raise UserError(f'"{key}" must be true or false, not {entry[key]!r}')
    return bool(entry[key])


def _add_photos(dataset: HoiDataset, images: list[Any]) -> dict[str, PhotoLabels]:
    """Add a record for each entry of "images", and return the photo of each image id."""
    photos: dict[str, PhotoLabels] = {}
    for position, image in enumerate(images):
        with dataset.noting(f"images[{position}]"):
            image_id = id_key(image["id"])
            if image_id in photos:
                raise UserError(f"the id {image_id} is used twice")
            photo = dataset.add_photo(image["file_name"], image["id"], image.get("width"), image.get("height"))
            photos[image_id] = photo
            for flag in ("ignore_exif", "model_labelled"):
                if flag in image:
                    photo.record[flag] = _read_flag(image, flag)
    return photos


def _add_boxes(
    dataset: HoiDataset, boxes: list[Any], categories: dict[str, str], photos: dict[str, PhotoLabels]
) -> dict[str, PhotoLabels]:
    """Add each entry of "annotations" to its photo, and return the photo of each annotation id."""
    photo_of_box: dict[str, PhotoLabels] = {}
    for position, box in enumerate(boxes):
        with dataset.noting(f"annotations[{position}]"):
            box_id = id_key(box["id"])
            if box_id in photo_of_box:
                raise UserError(f"the id {box_id} is used twice; annotation ids must be unique in the whole file")
            photo = photos.get(id_key(box["image_id"]))
            if photo is None:
                raise UserError(f'dangling index: "images" has no id {box["image_id"]}')
            photo_of_box[box_id] = photo
            photo.expect_box(box_id)

            x, y, width, height = four_numbers(box["bbox"])
            category = dataset.vocabulary.object_index(_class_name(box, categories))
            annotation = photo.add_box(box_id, [x, y, x + width, y + height], category)
            if "iscrowd" in box:
                annotation["iscrowd"] = int(_read_flag(box, "iscrowd"))
            if "actions_labelled" in box:
                annotation["actions_labelled"] = _read_flag(box, "actions_labelled")
    return photo_of_box


def _add_interaction(row: dict[str, Any], vocabulary: Vocabulary, photo_of_box: dict[str, PhotoLabels]) -> None:
    """Add one entry of "interactions" to the photo of its person."""
    if "object" not in row:
        _refuse_mistyped_object_key(row)
    person_id = id_key(row["person"])
    object_id = _object_id(row, photo_of_box)
    if person_id not in photo_of_box:
        raise UserError(f'dangling index: "annotations" has no id {person_id}')
    score = float(row.get("score", 1))
    if not 0 <= score <= 1:
        raise UserError(f"the score must be from 0 to 1, not {score}")

    action = vocabulary.action_index(row["action"])
    role_name = role_of(row)
    if role_name is None and object_id is None and len(vocabulary.roles_of[action]) > 1:
        # Nothing tells which of the roles is meant, so the label says only that the person does the action.
        role_name = AGENT
    role = vocabulary.role_index(row["action"], role_name)
    interaction = photo_of_box[person_id].add_interaction(person_id, action, role, object_id)
    if "score" in row:
        interaction["score"] = score


def _refuse_mistyped_object_key(row: dict[str, Any]) -> None:
    """Refuse a key such as "object_id", which would otherwise be ignored and leave the interaction with no object."""
    for key in row:
        if key.strip().lower().startswith("obj"):
            raise UserError(f'the key for the object\'s annotation id is "object", not "{key}"')


def _object_id(row: dict[str, Any], photo_of_box: dict[str, PhotoLabels]) -> str | None:
    """The annotation id of an interaction's object. Null, "" and -1 mean none, unless an annotation has the id -1."""
    if row.get("object") in (None, ""):
        return None
    object_id = id_key(row["object"])
    if object_id == "-1" and object_id not in photo_of_box:
        return None
    return object_id


def write_hoi_dataset(
    path: StrPath,
    vocabulary: Vocabulary,
    records: Iterable[Record],
    *,
    image_root: StrPath,
    info: Mapping[str, Any] | None = None,
) -> None:
    """Write records as a data set in this project's format, whole or not at all.

    Args:
        path: the JSON file. It replaces any file of that name.
        vocabulary: what the records' indices refer to.
        records: the photos and their labels. The photos need not exist, and are not copied.
        image_root: the folder of the photos. The file names it relative to itself, so move the two together.
        info: plain values to store under "info", such as where the labels came from. Reading ignores them.

    Raises:
        UserError: if two records have the same `image_id`.

    Example:
        >>> from detectron2.structures import BoxMode
        >>> from uniondet_d2 import Role, Vocabulary
        >>> from uniondet_d2.data import get_records
        >>> vocabulary = Vocabulary(("person", "horse"), ("ride",), (Role("ride"),))
        >>> record = {
        ...     "file_name": "photos/a.jpg",
        ...     "image_id": 1,
        ...     "annotations": [
        ...         {"bbox": [10, 0, 30, 40], "bbox_mode": BoxMode.XYXY_ABS, "category_id": 0},
        ...         {"bbox": [0, 20, 50, 60], "bbox_mode": BoxMode.XYXY_ABS, "category_id": 1},
        ...     ],
        ...     "interactions": [{"person": 0, "object": 1, "action": 0, "role": 0}],
        ... }
        >>> write_hoi_dataset("riding.json", vocabulary, [record], image_root="photos")
        >>> get_records("riding.json") == [record]
        True
    """
    images = []
    annotations: list[dict[str, Any]] = []
    interactions = []
    for record in records:
        images.append(_image_entry(record, image_root))
        # Annotation ids run through the whole file, from 1.
        first_id = len(annotations) + 1
        for box_id, annotation in enumerate(record["annotations"], start=first_id):
            annotations.append(_annotation_entry(annotation, box_id, record["image_id"]))
        for row in record["interactions"]:
            interactions.append(_interaction_entry(row, first_id, vocabulary))
    if len({id_key(image["id"]) for image in images}) < len(images):
        raise UserError(f"cannot write {path}: two records have the same image_id")

    content = {
        "version": FORMAT_VERSION,
        "info": dict(info or {}),
        "image_root": _relative_path(image_root, Path(path).parent),
        "categories": [{"id": number, "name": name} for number, name in enumerate(vocabulary.objects, start=1)],
        "actions": action_entries(vocabulary),
        "images": images,
        "annotations": annotations,
        "interactions": interactions,
    }
    write_json(path, content)


def action_entries(vocabulary: Vocabulary) -> list[dict[str, Any]]:
    """Return the "actions" section for a `vocabulary`. It states everything, so a reader derives nothing."""
    entries = []
    for action, role_indices in zip(vocabulary.actions, vocabulary.roles_of, strict=True):
        roles = [vocabulary.roles[index] for index in role_indices]
        role_entries = [{"name": role.name, "objects": list(role.objects), "optional": role.optional} for role in roles]
        entries.append({"name": action, "roles": role_entries})
    return entries


def _image_entry(record: Record, image_root: StrPath) -> dict[str, Any]:
    return {
        "id": record["image_id"],
        "file_name": _relative_path(record["file_name"], image_root),
        **_optional_keys(record, "width", "height", "ignore_exif", "model_labelled"),
    }


def _annotation_entry(annotation: Annotation, box_id: int, image_id: int | str) -> dict[str, Any]:
    """An entry of "annotations", with COCO's XYWH box and a category id from 1."""
    x1, y1, x2, y2 = map(float, annotation["bbox"])
    width = round(x2 - x1, _SIDE_DECIMALS)
    height = round(y2 - y1, _SIDE_DECIMALS)
    return {
        "id": box_id,
        "image_id": image_id,
        "category_id": annotation["category_id"] + 1,
        "bbox": [x1, y1, width, height],
        "area": round(width * height, 2),
        **_optional_keys(annotation, "iscrowd", "actions_labelled"),
    }


def _interaction_entry(row: Interaction, first_id: int, vocabulary: Vocabulary) -> dict[str, Any]:
    """An entry of "interactions". `first_id` is the annotation id of the photo's first box."""
    entry = {"person": first_id + row["person"], "action": vocabulary.actions[row["action"]]}
    role_name = vocabulary.roles[row["role"]].name if row["role"] >= 0 else AGENT
    if role_name:
        entry["role"] = role_name
    if row["object"] >= 0:
        entry["object"] = first_id + row["object"]
    return entry | _optional_keys(row, "score")


def _relative_path(path: StrPath, folder: StrPath) -> str:
    """The way from `folder` to `path`, with forward slashes so that any system can read it."""
    return Path(os.path.relpath(path, folder)).as_posix()


def _optional_keys(source: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    """Those of `keys` that `source` has, with their values."""
    return {key: source[key] for key in keys if key in source}
