"""The exports of labelling tools. Each is rearranged into this project's format, whose reader then verifies it."""

import math
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from ...errors import UserError
from ...structures import name_key
from ...structures.coco import COCO_OBJECTS, coco_class
from ..reading import four_numbers
from .native_vocabulary import id_key

Sections = dict[str, Any]
"""What a file in this project's format holds."""

_ACTION_ATTRIBUTES = ("action", "actions", "activity", "interaction", "verb")
# What an attribute holds when nobody has chosen a value.
_NO_ACTION = ("", "none", "_undefined_")
_PERCENT = 100


def from_label_studio(tasks: list[Any]) -> Sections:
    """Rearrange Label Studio's JSON export.

    Args:
        tasks: the parsed file. Rectangles are the boxes, a labelled relation is an interaction from the person to the
            object, and a person's choices are actions without an object.

    Returns:
        The sections, with each task's newest annotation. A task that nobody has annotated is left out.

    Raises:
        UserError: for a relation without a label.
    """
    sections: Sections = {"images": [], "annotations": [], "interactions": []}
    for position, task in enumerate(tasks):
        finished = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
        if not finished:
            continue
        image = {"id": position, "file_name": _label_studio_file(task["data"])}
        sections["images"].append(image)
        for result in max(reversed(finished), key=lambda annotation: annotation.get("updated_at") or "")["result"]:
            _add_label_studio_result(sections, image, result)
    return sections


def _label_studio_file(data: dict[str, Any]) -> str:
    """The photo's path. Label Studio names a photo by the address at which it serves it."""
    address = data.get("image") or next(value for value in [*data.values(), ""] if isinstance(value, str))
    parts = urlsplit(address)
    if parts.path.startswith("/data/local-files"):
        return parse_qs(parts.query)["d"][0]
    if parts.netloc or parts.path.startswith("/data/upload/"):
        return unquote(parts.path).rpartition("/")[2]
    return address


def _add_label_studio_result(sections: Sections, image: dict[str, Any], result: dict[str, Any]) -> None:
    def box_id(region: str) -> str:
        return f"{region} of {image['file_name']}"

    value = result.get("value", {})
    classes = value.get("rectanglelabels") or value.get("labels")
    if result["type"] == "relation":
        if not result.get("labels"):
            raise UserError(f"a relation in {image['file_name']} has no label to name its action")
        ends = [box_id(result["from_id"]), box_id(result["to_id"])]
        pairs = {"right": [ends], "left": [ends[::-1]], "bi": [ends, ends[::-1]]}[result.get("direction", "right")]
        for person, target in pairs:
            sections["interactions"] += [
                {"person": person, "action": action, "object": target} for action in result["labels"]
            ]
    elif "x" in value and result["type"] == "choices":
        sections["interactions"] += [{"person": box_id(result["id"]), "action": name} for name in value["choices"]]
    elif "height" in value and classes:
        image["width"] = result["original_width"]
        image["height"] = result["original_height"]
        box = _upright_box(value, float(image["width"]), float(image["height"]))
        annotation = {"id": box_id(result["id"]), "image_id": image["id"], "category": classes[0], "bbox": box}
        sections["annotations"].append(annotation)


def _upright_box(value: dict[str, Any], photo_width: float, photo_height: float) -> list[float]:
    """The XYWH pixels around a rectangle that is given in percent, and turned clockwise about its first corner."""
    percents = four_numbers([value[key] for key in ("x", "y", "width", "height")])
    sides = (photo_width, photo_height) * 2
    x, y, width, height = (percent * side / _PERCENT for percent, side in zip(percents, sides, strict=True))
    angle = math.radians(float(value.get("rotation") or 0))
    corners = [(across, down) for across in (0, width) for down in (0, height)]
    xs = [across * math.cos(angle) - down * math.sin(angle) for across, down in corners]
    ys = [across * math.sin(angle) + down * math.cos(angle) for across, down in corners]
    return [x + min(xs), y + min(ys), max(xs) - min(xs), max(ys) - min(ys)]


def from_odgt(lines: list[Any]) -> Sections:
    """Rearrange an .odgt file, as HoiTransformer and its labelling tool write it.

    Args:
        lines: one parsed line for each photo. "gtboxes" have a "tag" and an XYWH "box". Each entry of "hoi" has an
            "interaction", and a "subject_id" and an "object_id" that are positions among those boxes.

    Returns:
        The sections.
    """
    sections: Sections = {"images": [], "annotations": [], "interactions": []}
    for position, line in enumerate(lines):
        name = line["file_name"]
        size = {side: line.get(side) for side in ("width", "height")}
        sections["images"].append({"id": position, "file_name": name, **size})
        for index, box in enumerate(line["gtboxes"]):
            annotation = {"id": f"{index} of {name}", "image_id": position, "category": box["tag"]}
            sections["annotations"].append(annotation | {"bbox": four_numbers(box["box"])})
        for pair in line.get("hoi", ()):
            row = {"person": f"{id_key(pair['subject_id'])} of {name}", "action": pair["interaction"]}
            if pair.get("object_id") not in (None, -1, "-1"):
                row["object"] = f"{id_key(pair['object_id'])} of {name}"
            sections["interactions"].append(row)
    return sections


def with_attribute_actions(content: Sections) -> Sections:
    """Take the actions of a COCO file from its boxes' attributes, where CVAT puts them.

    Args:
        content: a parsed file without "interactions". An attribute such as "action" may list several, with commas.

    Returns:
        The sections, or `content` itself if no box has such an attribute.
    """
    rows = []
    for box in content.get("annotations") or ():
        for attribute, value in (box.get("attributes") or {}).items():
            if name_key(attribute) in _ACTION_ATTRIBUTES:
                names = value if isinstance(value, list) else str(value or "").split(",")
                rows += [{"person": box["id"], "action": name} for name in names if name_key(name) not in _NO_ACTION]
    return content | {"interactions": rows} if rows else content


def with_people_named(content: Sections, person: str | list[str] | None) -> Sections:
    """Call the class of the people "person", whatever the file calls it.

    Args:
        content: the sections, which are not changed.
        person: the file's name or names for it. None leaves a file that has a "person" as it is. In any other file,
            the people are the classes that act, unless one of those is a thing that COCO knows, such as a horse.

    Returns:
        The sections with those classes renamed.

    Raises:
        UserError: if the file has no class of a given name.
    """
    categories = content.get("categories") or []
    boxes = content.get("annotations")
    if not isinstance(boxes, list) or not isinstance(content.get("interactions"), list):
        return content  # The reader says what is missing.
    if not all(isinstance(category["name"], str) for category in categories):
        raise UserError('each of the "categories" needs a "name" that is text')
    names_by_id = {id_key(category["id"]): category["name"] for category in categories}

    def class_key(box: dict[str, Any]) -> str:
        return name_key(names_by_id.get(_loose_id(box.get("category_id"))) or str(box.get("category") or ""))

    classes = {name_key(name) for name in names_by_id.values()}
    classes = classes or {class_key(box) for box in boxes if isinstance(box, dict)}
    if person is not None:
        people = {name_key(name) for name in ([person] if isinstance(person, str) else person)}
        if not people <= classes:
            raise UserError(f'"person" names {min(people - classes)!r}, which is none of its classes')
    elif "person" in classes:
        return content
    else:
        actors = {_loose_id(row.get("person")) for row in content["interactions"]}
        people = {class_key(box) for box in boxes if _loose_id(box.get("id")) in actors}
        if not people or any(coco_class(name) not in (-1, COCO_OBJECTS.index("person")) for name in people):
            return content
    return content | {
        "categories": [row | {"name": "person"} if name_key(row["name"]) in people else row for row in categories],
        "annotations": [box | {"category": "person"} if class_key(box) in people else box for box in boxes],
    }


def _loose_id(value: object) -> str:
    """As `id_key`, but a faulty id is left for the reader, which reports it with its place."""
    return id_key(value) if type(value) in (int, float, str) else ""
