"""This project's format: COCO JSON plus "actions" and "interactions". docs/data.md describes it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson

from ...errors import UserError
from ...outputs import StrPath, atomic_path
from ...structures import AGENT, Vocabulary
from ..dataset import HoiDataset, PhotoLabels
from ..reading import SHAPE_FAULTS, four_numbers, require_version
from ..records import Record
from .native_vocabulary import derive_vocabulary, id_key, role_of
from .options import beside

FORMAT_VERSION = 1


def read_native(content: dict[str, Any], path: Path, image_root: Path | None) -> HoiDataset:
    require_version(content.get("version", FORMAT_VERSION), FORMAT_VERSION)
    for section in ("images", "annotations", "interactions"):
        if not isinstance(content.get(section), list):
            raise UserError(f'it needs a list "{section}"')
    if image_root is None:
        image_root = beside(path, content.get("image_root") or ".")
    categories = {id_key(category["id"]): category["name"] for category in content.get("categories", ())}
    if len(categories) < len(content.get("categories", ())):
        raise UserError("two categories have the same id")
    class_names = {}
    for box in content["annotations"]:
        with suppress(*SHAPE_FAULTS):  # Told below, with its record.
            class_names[id_key(box["id"])] = _class_name(box, categories)
    dataset = HoiDataset(derive_vocabulary(content, class_names), [path], image_root)
    photos = _add_photos(dataset, content)
    owners = _add_boxes(dataset, content["annotations"], categories, photos)
    _add_interactions(dataset, content["interactions"], owners)
    return dataset


def _class_name(box: dict[str, Any], categories: dict[str, str]) -> str:
    if "category_id" not in box and "category" in box:
        return box["category"].strip()
    if (key := id_key(box["category_id"])) not in categories:
        raise UserError(f'unknown name: "categories" has no id {key}')
    return categories[key]


def _flag(row: dict[str, Any], key: str) -> bool:
    if row[key] not in (True, False):
        raise UserError(f'"{key}" must be true or false, not {row[key]!r}')
    return bool(row[key])


def _add_photos(dataset: HoiDataset, content: dict[str, Any]) -> dict[str, PhotoLabels]:
    photos: dict[str, PhotoLabels] = {}
    for position, image in enumerate(content["images"]):
        with dataset.noting(f"images[{position}]"):
            if (key := id_key(image["id"])) in photos:
                raise UserError(f"the id {key} is used twice")
            photos[key] = dataset.add_photo(image["file_name"], image["id"], image.get("width"), image.get("height"))
            for name in ("ignore_exif", "model_labelled"):
                if name in image:
                    photos[key].record[name] = _flag(image, name)
    return photos


def _add_boxes(
    dataset: HoiDataset, boxes: list[Any], categories: dict[str, str], photos: dict[str, PhotoLabels]
) -> dict[str, PhotoLabels]:
    """Returns the photo of each annotation id."""
    owners: dict[str, PhotoLabels] = {}
    for position, box in enumerate(boxes):
        with dataset.noting(f"annotations[{position}]"):
            if (key := id_key(box["id"])) in owners:
                raise UserError(f"the id {key} is used twice; annotation ids must be unique in the whole file")
            if (photo := photos.get(id_key(box["image_id"]))) is None:
                raise UserError(f'dangling index: "images" has no id {box["image_id"]}')
            owners[key] = photo
            photo.expect_box(key)
            x, y, width, height = four_numbers(box["bbox"])
            category = dataset.vocabulary.object_index(_class_name(box, categories))
            added = photo.add_box(key, [x, y, x + width, y + height], category)
            if "iscrowd" in box:
                added["iscrowd"] = int(_flag(box, "iscrowd"))
            if "actions_labelled" in box:
                added["actions_labelled"] = _flag(box, "actions_labelled")
    return owners


def _add_interactions(dataset: HoiDataset, rows: list[Any], owners: dict[str, PhotoLabels]) -> None:
    vocabulary = dataset.vocabulary
    for position, row in enumerate(rows):
        with dataset.noting(f"interactions[{position}]"):
            # A mistyped "object" would otherwise pass for an interaction that has none.
            if "object" not in row and (near := [key for key in row if key.strip().lower().startswith("obj")]):
                raise UserError(f'the key for the object\'s annotation id is "object", not "{near[0]}"')
            person = id_key(row["person"])
            target = None if row.get("object") in (None, "") else id_key(row["object"])
            if target == "-1" and target not in owners:
                target = None
            if person not in owners:
                raise UserError(f'dangling index: "annotations" has no id {person}')
            score = float(row.get("score", 1))
            if not 0 <= score <= 1:
                raise UserError(f"the score must be from 0 to 1, not {score}")
            action = vocabulary.action_index(row["action"])
            role = role_of(row)
            if role is None and target is None and len(vocabulary.roles_of[action]) > 1:
                role = AGENT
            added = owners[person].add_interaction(person, action, vocabulary.role_index(row["action"], role), target)
            if "score" in row:
                added["score"] = score


def write_hoi_dataset(
    path: StrPath,
    vocabulary: Vocabulary,
    records: Iterable[Record],
    *,
    image_root: StrPath,
    info: Mapping[str, Any] | None = None,
) -> None:
    """Write `records` atomically. The file finds `image_root` relative to itself, so move the two together."""
    sections: dict[str, list[Any]] = defaultdict(list)
    for record in records:
        _append_record(sections, record, vocabulary, image_root)
    if len({id_key(image["id"]) for image in sections["images"]}) < len(sections["images"]):
        raise UserError(f"cannot write {path}: two records have the same image_id")
    roles = [{key: value for key, value in asdict(role).items() if key != "action"} for role in vocabulary.roles]
    content = {
        "version": FORMAT_VERSION,
        "info": dict(info or {}),
        "image_root": Path(os.path.relpath(image_root, Path(path).parent)).as_posix(),
        "categories": [{"id": index, "name": name} for index, name in enumerate(vocabulary.objects, start=1)],
        "actions": [
            {"name": name, "roles": [roles[role] for role in own]}
            for name, own in zip(vocabulary.actions, vocabulary.roles_of, strict=True)
        ],
        **{section: sections[section] for section in ("images", "annotations", "interactions")},
    }
    with atomic_path(path) as partial:
        partial.write_bytes(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE))


def _append_record(sections: dict[str, list[Any]], record: Record, vocabulary: Vocabulary, image_root: StrPath) -> None:
    first_id = len(sections["annotations"]) + 1
    name = Path(os.path.relpath(record["file_name"], image_root)).as_posix()
    extras = _present(record, "width", "height", "ignore_exif", "model_labelled")
    sections["images"].append({"id": record["image_id"], "file_name": name, **extras})
    for box_id, box in enumerate(record["annotations"], start=first_id):
        x1, y1, x2, y2 = map(float, box["bbox"])
        width, height = round(x2 - x1, 9), round(y2 - y1, 9)
        sections["annotations"].append(
            {
                "id": box_id,
                "image_id": record["image_id"],
                "category_id": box["category_id"] + 1,
                "bbox": [x1, y1, width, height],
                "area": round(width * height, 2),
                **_present(box, "iscrowd", "actions_labelled"),
            }
        )
    for row in record["interactions"]:
        written = {"person": first_id + row["person"], "action": vocabulary.actions[row["action"]]}
        if role := vocabulary.roles[row["role"]].name if row["role"] >= 0 else AGENT:
            written["role"] = role
        if row["object"] >= 0:
            written["object"] = first_id + row["object"]
        sections["interactions"].append(written | _present(row, "score"))


def _present(row: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: row[key] for key in keys if key in row}
