"""The JSON list that PPDM, QPIC and their descendants use for HICO-DET, V-COCO, HOI-A and custom sets."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...structures import Vocabulary
from ..dataset import HoiDataset, PhotoLabels, PpdmIds
from ..reading import SHAPE_FAULTS
from ..vocabularies.hico import HICO_TEST_SIZE, HICO_TEST_WITHOUT_PAIRS
from ..vocabularies.vcoco import VCOCO_VOCABULARY
from .hico import HicoBuilder
from .native_vocabulary import derive_vocabulary
from .options import Options
from .photo_folders import SplitFolders, photo_id
from .ppdm_ids import ORDER_NAMES, VERB_ORDERS, look_up, ppdm_ids

_HOW_TO_SAY = "in a settings file or in register_hoi_dataset (docs/data.md)"
_HICO_PIXEL_BASES = {"test_hico.json": 1, "trainval_hico.json": 0}


def read_ppdm(images: list[Any], path: Path, image_root: Path, options: Options) -> HoiDataset:
    ids = ppdm_ids(options.verb_order or _known_verb_order(images, path), options.objects)
    base = _known_pixel_base(ids, path) if options.pixel_base is None else options.pixel_base
    if ids is VERB_ORDERS["hico"]:
        return _read_hico(images, HicoBuilder(path, image_root), base)
    is_vcoco = ids in (VERB_ORDERS["vcoco_qpic"], VERB_ORDERS["vcoco_ppdm"])
    dataset = HoiDataset(VCOCO_VOCABULARY if is_vcoco else _vocabulary(images, ids), [path], image_root, ppdm_ids=ids)
    folders = SplitFolders(image_root)
    for image in images:
        name = image["file_name"]
        photo = dataset.add_photo(folders.place(name), photo_id(name), image.get("width"), image.get("height"), base)
        _add_labels(dataset, photo, image, ids)
        if is_vcoco:  # Nearly every person without an action here is one whom V-COCO left unannotated.
            acting = {row["person"] for row in photo.record["interactions"]}
            for index, box in enumerate(photo.record["annotations"]):
                if box["category_id"] == VCOCO_VOCABULARY.person:
                    box["actions_labelled"] = index in acting
    if is_vcoco:
        dataset.caveat = "the file does not say which people V-COCO annotated"
    return dataset


def _read_hico(images: list[Any], builder: HicoBuilder, base: int | str) -> HoiDataset:
    dataset = builder.dataset
    for image in images:
        _add_labels(dataset, builder.add_photo(image["file_name"], pixel_base=base), image, VERB_ORDERS["hico"])
    # The test file leaves out the photos without pairs, but detections on them count.
    names = {image["file_name"] for image in images}
    whole = names.union(HICO_TEST_WITHOUT_PAIRS)
    if len(whole) == HICO_TEST_SIZE and all(name.startswith("HICO_test") for name in names):
        for name in whole - names:
            builder.add_photo(name)
        dataset.records.sort(key=lambda record: record["file_name"])
    return dataset


def _known_verb_order(images: list[Any], path: Path) -> str:
    if path.name.lower() in _HICO_PIXEL_BASES and images[0]["file_name"].startswith("HICO_"):
        return "hico"
    if path.name.lower().endswith("_hoia.json"):
        return "hoia"
    raise UserError(f'it does not say its verb order; set "verb_order" ({ORDER_NAMES} or a table) {_HOW_TO_SAY}')


def _known_pixel_base(ids: PpdmIds, path: Path) -> int | str:
    if ids is VERB_ORDERS["hico"] and path.name.lower() in _HICO_PIXEL_BASES:
        return _HICO_PIXEL_BASES[path.name.lower()]
    if ids is VERB_ORDERS["vcoco_qpic"] or ids is VERB_ORDERS["hoia"]:
        return "continuous"
    raise UserError(f'it does not say how it counts pixels; set "pixel_base" (0, 1 or "continuous") {_HOW_TO_SAY}')


def _vocabulary(images: list[Any], ids: PpdmIds) -> Vocabulary:
    """The names are given; which objects an action takes follows from the labels."""
    uses = set()
    for image in images:
        for row in image["hoi_annotation"]:
            with suppress(*SHAPE_FAULTS):  # `_add_labels` tells each fault, with its record.
                target = int(row["object_id"])
                category = int(image["annotations"][target]["category_id"]) if target >= 0 else None
                uses.add((ids.verbs[int(row["category_id"])][0], category))
    content = {
        "categories": [{"name": name} for name in ids.objects.values()],
        "actions": [action for action, _ in ids.verbs.values()],
        "interactions": [{"action": action, "object": category} for action, category in uses],
    }
    return derive_vocabulary(content, {str(number): name for number, name in ids.objects.items()})


def _add_labels(dataset: HoiDataset, photo: PhotoLabels, image: dict[str, Any], ids: PpdmIds) -> None:
    vocabulary = dataset.vocabulary
    for position, box in enumerate(image["annotations"]):
        with dataset.noting(f"{image['file_name']}, annotations[{position}]"):
            photo.expect_box(position)
            name = look_up(ids.objects, box["category_id"], "object")
            photo.add_box(position, box["bbox"], vocabulary.object_index(name))
    for position, row in enumerate(image["hoi_annotation"]):
        with dataset.noting(f"{image['file_name']}, hoi_annotation[{position}]"):
            action, role = look_up(ids.verbs, row["category_id"], "verb")
            indices = vocabulary.action_index(action), vocabulary.role_index(action, role)
            target = int(row["object_id"])
            photo.add_interaction(int(row["subject_id"]), *indices, None if target == -1 else target)
