"""The JSON files of fredzzhang/hicodet and fredzzhang/vcoco: parallel lists with one row for each pair."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...structures import Vocabulary, name_key
from ..dataset import HoiDataset
from ..vocabularies.hico import HICO_CLASSES, HICO_VOCABULARY
from ..vocabularies.vcoco import VCOCO_VOCABULARY
from .hico import HicoBuilder
from .native_vocabulary import vocabulary_of_combinations
from .photo_folders import SplitFolders, photo_id
from .ppdm_ids import look_up


def read_fredzzhang_hico(content: dict[str, Any], path: Path, image_root: Path) -> HoiDataset:
    """Read HICO-DET from instances_train2015.json or instances_test2015.json.

    Args:
        content: the parsed file. "filenames", "size" (width, height) and "annotation" have an entry for each photo.
            In an annotation, "hoi" (the class, from 0), "boxes_h" and "boxes_o" have one for each pair. Boxes name
            their first and last pixel, counted from 1. A file with other "verbs", "objects" or "correspondence" than
            HICO-DET's is read by those.
        path: the file that it came from.
        image_root: the folder of the photos, or of their train2015/ and test2015/.

    Returns:
        The data set, with the boxes as they were drawn.
    """
    if _has_own_classes(content):
        return _read_own_classes(content, path, image_root)
    builder = HicoBuilder(path, image_root)
    for name, size, pairs in zip(content["filenames"], content["size"], content["annotation"], strict=True):
        photo = builder.add_photo(name, *size)
        rows = zip(pairs["hoi"], pairs["boxes_h"], pairs["boxes_o"], strict=True)
        for position, (hoi_class, person_box, object_box) in enumerate(rows):
            with builder.dataset.noting(f"{name}, pair {position}"):
                builder.add_pair(photo, int(hoi_class), person_box, object_box)
    return builder.dataset


def _has_own_classes(content: dict[str, Any]) -> bool:
    if "verbs" not in content or "objects" not in content:
        return False
    verbs = [name_key(name) for name in content["verbs"]]
    objects = [name_key(name) for name in content["objects"]]
    if "correspondence" not in content:
        return (set(verbs), set(objects)) != (
            set(HICO_VOCABULARY.keys["actions"]),
            set(HICO_VOCABULARY.keys["objects"]),
        )
    classes = [(verbs[verb], objects[category]) for _, (verb, category) in sorted(_classes(content).items())]
    return classes != [(name_key(verb), name_key(name)) for verb, name in HICO_CLASSES]


def _classes(content: dict[str, Any]) -> dict[int, tuple[int, int]]:
    """The verb and the object of each class that "correspondence" lists."""
    return {int(number): (int(verb), int(category)) for number, category, verb in content.get("correspondence", ())}


def _pair_classes(pairs: dict[str, Any], classes: dict[int, tuple[int, int]]) -> list[tuple[int, int]]:
    """The verb and the object of each pair of one photo."""
    if "verb" in pairs:
        return list(zip(map(int, pairs["verb"]), map(int, pairs["object"]), strict=True))
    return [classes[int(number)] for number in pairs["hoi"]]


def _read_own_classes(content: dict[str, Any], path: Path, image_root: Path) -> HoiDataset:
    """Read a file that only has HICO-DET's structure. Its own lists name each pair's verb and object."""
    verbs = dict(enumerate(content["verbs"]))
    objects = dict(enumerate(content["objects"]))
    classes = _classes(content)
    labels = [_pair_classes(pairs, classes) for pairs in content["annotation"]]
    combinations = {*classes.values(), *(pair for pairs in labels for pair in pairs)}
    vocabulary = vocabulary_of_combinations(verbs, objects, combinations)

    dataset = HoiDataset(vocabulary, [path], image_root)
    for name, (width, height), pairs, photo_labels in zip(
        content["filenames"], content["size"], content["annotation"], labels, strict=True
    ):
        photo = dataset.add_photo(name, name, width, height, pixel_base=1)
        rows = zip(photo_labels, pairs["boxes_h"], pairs["boxes_o"], strict=True)
        for position, ((verb, category), person_box, object_box) in enumerate(rows):
            with dataset.noting(f"{name}, pair {position}"):
                role = vocabulary.role_index(look_up(verbs, verb, "verb"))
                category = vocabulary.object_index(look_up(objects, category, "object"))
                photo.add_pair(person_box, role, object_box, category)
    return dataset


def read_fredzzhang_vcoco(content: dict[str, Any], path: Path, image_root: Path) -> HoiDataset:
    """Read V-COCO from a file such as instances_vcoco_trainval.json.

    Args:
        content: the parsed file. "classes" names the roles, and "annotations" has an entry for each photo. In that,
            "boxes_h", "boxes_o", "actions" (indices into "classes") and "objects" (from 1) have one for each pair.
            Boxes are continuous XYXY.
        path: the file that it came from.
        image_root: the folder of the photos, or of their train2014/ and val2014/.

    Returns:
        A data set for training only. The file has only the pairs with an object box, so it cannot give V-COCO's metric.
    """
    vocabulary = _vocabulary_of_roles(content["classes"])
    caveat = "the file lacks the people and actions that have no object box"
    dataset = HoiDataset(vocabulary, [path], image_root, protocol=None, caveat=caveat)
    folders = SplitFolders(image_root)
    for pairs in content["annotations"]:
        name = pairs["file_name"]
        photo = dataset.add_photo(folders.relative_path(name), photo_id(name))
        rows = zip(pairs["boxes_h"], pairs["actions"], pairs["boxes_o"], pairs["objects"], strict=True)
        for position, (person_box, role_number, object_box, object_number) in enumerate(rows):
            with dataset.noting(f"{name}, pair {position}"):
                role = int(role_number)
                category = int(object_number) - 1  # The file's 0 is the background.
                if not (0 <= role < len(vocabulary.roles) and 0 <= category < len(vocabulary.objects)):
                    raise UserError(f"unknown name: action {role} with object {int(object_number)}")
                photo.add_pair(person_box, role, object_box, category)
    return dataset


def _vocabulary_of_roles(role_names: list[str]) -> Vocabulary:
    """V-COCO's vocabulary, cut down to roles that are named like "hold obj".

    With the whole vocabulary, a model would learn that the actions which the file has dropped never happen.
    """
    roles = []
    for name in role_names:
        role = VCOCO_VOCABULARY.roles[VCOCO_VOCABULARY.role_index(*name.rsplit(maxsplit=1))]
        roles.append(replace(role, optional=False))  # Every pair in the file has an object box.
    actions = tuple(dict.fromkeys(role.action for role in roles))
    return Vocabulary(VCOCO_VOCABULARY.objects, actions, tuple(roles))
