"""Small data sets, written to each format's specification."""

import json

import numpy as np
from PIL import Image
from scipy.io import savemat

from uniondet_d2.data import VCOCO_VOCABULARY

# Official HICO-DET class ids.
RIDE_BICYCLE = 19
HOLD_BICYCLE = 12
FEED_HORSE = 130

# The boxes of `tennis`, as continuous XYXY.
PLAYER = [10, 10, 40, 70]
RACKET = [40, 20, 60, 40]
WALKER = [50, 0, 90, 80]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return str(path)


def save_lines(path, rows_by_name):
    lines = [json.dumps({"file_name": name, "interactions": rows}) + "\n" for name, rows in rows_by_name.items()]
    path.write_text("".join(lines))
    return str(path)


def save_photo(path, width=100, height=80, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (width, height), "gray").save(path, **options)
    return path


def row(action, score, person_box, object_box=None, name=None, role=None):
    found = {"action": action, "score": score, "person_box": person_box, "object_box": object_box}
    if name:
        found["object"] = name
    if role:
        found["role"] = role
    return found


def tennis():
    """One photo of a player with a racket, and one of a walker."""
    return {
        "version": 1,
        "image_root": "photos",
        "images": [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 80}, {"id": 2, "file_name": "b.jpg"}],
        "categories": [{"id": 1, "name": "person"}, {"id": 5, "name": "Tennis Racket"}],
        "annotations": [
            {"id": 11, "image_id": 1, "category_id": 1, "bbox": [10, 10, 30, 60]},
            {"id": 12, "image_id": 1, "category_id": 5, "bbox": [40, 20, 20, 20]},
            {"id": 21, "image_id": 2, "category_id": 1, "bbox": [50, 0, 40, 80]},
        ],
        "interactions": [{"person": 11, "action": "swing", "object": 12}, {"person": 21, "action": "walk"}],
    }


def tennis_detections():
    return {"a.jpg": [row("swing", 0.9, PLAYER, RACKET, "tennis_racket")], "b.jpg": [row("walk", 0.8, WALKER)]}


def save_fredzzhang_hico(path, pairs_by_name):
    """Pairs are (official class id, person box, object box), 1-based inclusive."""
    annotation = [
        {
            "hoi": [class_id - 1 for class_id, _, _ in pairs],
            "boxes_h": [person_box for _, person_box, _ in pairs],
            "boxes_o": [object_box for _, _, object_box in pairs],
        }
        for pairs in pairs_by_name.values()
    ]
    sizes = [[100, 80]] * len(annotation)
    return save(path, {"filenames": list(pairs_by_name), "size": sizes, "annotation": annotation})


def _structs(fields, rows):
    """A MATLAB struct array."""
    structs = np.empty((1, len(rows)), [(field, object) for field in fields.split()])
    for index, values in enumerate(rows):
        structs[0, index] = tuple(values)
    return structs


def save_anno_bbox(path, **splits):
    """The same pairs as anno_bbox.mat. Each photo also gets an invisible entry."""

    def boxes(corners):
        return _structs("x1 x2 y1 y2", [np.uint16([x1, x2, y1, y2]) for x1, y1, x2, y2 in corners])

    def entries(pairs):
        empty = np.zeros((0, 0))
        yield 600, empty, empty, empty, 1
        for class_id in dict.fromkeys(pair[0] for pair in pairs):
            people = [pair[1] for pair in pairs if pair[0] == class_id]
            objects = [pair[2] for pair in pairs if pair[0] == class_id]
            # The objects are stored in reverse, so that a reader must follow the connections.
            connection = np.uint8([[index + 1, len(objects) - index] for index in range(len(people))])
            yield class_id, boxes(people), boxes(objects[::-1]), connection, 0

    size = _structs("width height depth", [(100, 80, 3)])
    content = {}
    for split, pairs_by_name in splits.items():
        images = [
            (name, size, _structs("id bboxhuman bboxobject connection invis", list(entries(pairs))))
            for name, pairs in pairs_by_name.items()
        ]
        content[f"bbox_{split}"] = _structs("filename size hoi", images)
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, content)
    return str(path)


def save_vcoco(root, split, boxes_by_photo, actions_by_person):
    """Boxes are (annotation id, COCO category id, XYWH). Each person maps actions to role ids, 0 for no box."""
    annotations = [
        {"id": box_id, "image_id": photo, "category_id": category, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        for photo, boxes in boxes_by_photo.items()
        for box_id, category, box in boxes
    ]
    images = [{"id": photo, "file_name": vcoco_name(photo), "width": 100, "height": 80} for photo in boxes_by_photo]
    save(root / "v-coco/data/instances_vcoco_all_2014.json", {"images": images, "annotations": annotations})
    photo_of = {box["id"]: box["image_id"] for box in annotations}
    people = list(actions_by_person)
    labels = []
    for action, roles in zip(VCOCO_VOCABULARY.actions, VCOCO_VOCABULARY.roles_of, strict=True):
        # For each person, the id of the object in each role, or None if they do not do the action.
        object_ids = [actions_by_person[person].get(action) for person in people]
        role_object_ids = list(people)
        for position in range(len(roles)):
            role_object_ids += [ids[position] if ids else 0 for ids in object_ids]
        labels.append(
            {
                "action_name": action,
                "role_name": ["agent", *(VCOCO_VOCABULARY.roles[role].name for role in roles)],
                "image_id": [photo_of[person] for person in people],
                "ann_id": people,
                "label": [int(ids is not None) for ids in object_ids],
                "role_object_id": role_object_ids,
            }
        )
    return save(root / f"v-coco/data/vcoco/vcoco_{split}.json", labels)


def vcoco_name(number):
    return f"COCO_val2014_{number:012d}.jpg"


def hico_name(number, split="test"):
    return f"HICO_{split}2015_{number:08d}.jpg"
