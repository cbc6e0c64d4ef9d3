"""The JSON files of fredzzhang/hicodet and fredzzhang/vcoco: parallel lists with one row for each pair."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...structures import Vocabulary
from ..dataset import HoiDataset
from ..vocabularies.vcoco import VCOCO_VOCABULARY
from .hico import HicoBuilder
from .photo_folders import SplitFolders, photo_id


def read_fredzzhang_hico(content: dict[str, Any], path: Path, image_root: Path) -> HoiDataset:
    builder = HicoBuilder(path, image_root)
    for name, size, pairs in zip(content["filenames"], content["size"], content["annotation"], strict=True):
        photo = builder.add_photo(name, *size)
        rows = zip(pairs["hoi"], pairs["boxes_h"], pairs["boxes_o"], strict=True)
        for position, (hoi_class, person_box, object_box) in enumerate(rows):
            with builder.dataset.noting(f"{name}, pair {position}"):
                builder.add_pair(photo, int(hoi_class), person_box, object_box)
    return builder.dataset


def read_fredzzhang_vcoco(content: dict[str, Any], path: Path, image_root: Path) -> HoiDataset:
    # Only the roles that the file has, lest the actions that it dropped be learnt as never happening.
    roles = [
        VCOCO_VOCABULARY.roles[VCOCO_VOCABULARY.role_index(*name.rsplit(maxsplit=1))] for name in content["classes"]
    ]
    actions = tuple(dict.fromkeys(role.action for role in roles))
    vocabulary = Vocabulary(VCOCO_VOCABULARY.objects, actions, tuple(replace(role, optional=False) for role in roles))
    caveat = "the file lacks the people and actions that have no object box"
    dataset = HoiDataset(vocabulary, [path], image_root, protocol=None, caveat=caveat)
    folders = SplitFolders(image_root)
    for pairs in content["annotations"]:
        name = pairs["file_name"]
        photo = dataset.add_photo(folders.place(name), photo_id(name))
        rows = zip(pairs["boxes_h"], pairs["actions"], pairs["boxes_o"], pairs["objects"], strict=True)
        for position, (person_box, role, object_box, category) in enumerate(rows):
            with dataset.noting(f"{name}, pair {position}"):
                role, category = int(role), int(category)
                if not (0 <= role < len(roles) and 0 < category <= len(vocabulary.objects)):
                    raise UserError(f"unknown name: action {role} with object {category}")
                photo.add_pair(person_box, role, object_box, category - 1)  # 0 is the background.
    return dataset
