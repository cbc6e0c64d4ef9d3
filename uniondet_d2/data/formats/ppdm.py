"""The JSON list that PPDM, QPIC and their descendants use for HICO-DET, V-COCO, HOI-A and custom data sets.

Each entry is one photo:

    {
        "file_name": "a.jpg",
        "annotations": [{"bbox": [x1, y1, x2, y2], "category_id": 1}, ...],
        "hoi_annotation": [{"subject_id": 0, "object_id": 1, "category_id": 77}, ...],
    }

"subject_id" and "object_id" are positions in "annotations", with -1 for no object, and an interaction's "category_id"
is its verb. The file says neither what its ids mean nor how it counts pixels, and the published files differ in both.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import UserError
from ...structures import Vocabulary, name_key
from ..dataset import HoiDataset, PpdmIds
from ..photo_labels import PhotoLabels
from ..reading import SHAPE_FAULTS
from ..records import Record
from ..vocabularies.hico import HICO_CLASSES, HICO_TEST_SIZE, HICO_TEST_WITHOUT_PAIRS
from ..vocabularies.vcoco import VCOCO_VOCABULARY
from .hico import HicoBuilder
from .native_vocabulary import vocabulary_of_combinations
from .options import Options
from .photo_folders import SplitFolders, photo_id
from .ppdm_ids import ORDER_NAMES, VERB_ORDERS, look_up, ppdm_ids

_WHERE_TO_SET = "in a settings file or in register_hoi_dataset (docs/data.md)"
# The two published HICO-DET files count pixels differently from each other.
_HICO_PIXEL_BASES = {"test_hico.json": 1, "trainval_hico.json": 0}
# HOI-A's files, as it is distributed and as PPDM renames them, with the subfolder of each one's photos.
_HOIA_FOLDERS = {
    "train_2019.json": "trainval",
    "test_2019.json": "test",
    "train_hoia.json": "trainval",
    "test_hoia.json": "test",
}


def read_ppdm(images: list[Any], path: Path, image_root: Path, options: Options) -> HoiDataset:
    """Read a PPDM-style file.

    Args:
        images: the parsed file.
        path: the file that it came from. The published HICO-DET and HOI-A files are recognised by their names.
        image_root: the folder of the photos.
        options: its `verb_order`, `objects` and `pixel_base` say what the file does not.

    Returns:
        The data set. Faulty labels are left out of its records and listed in its `problems`.

    Raises:
        UserError: if the verb order or the pixel base is neither given nor known.
    """
    verb_order = options.verb_order or _known_verb_order(images, path)
    ids = ppdm_ids(verb_order, options.objects)
    pixel_base = _known_pixel_base(ids, path) if options.pixel_base is None else options.pixel_base
    if _is_hico(images, ids):
        return _read_hico(images, HicoBuilder(path, image_root), pixel_base)

    is_vcoco = ids in (VERB_ORDERS["vcoco_qpic"], VERB_ORDERS["vcoco_ppdm"])
    vocabulary = VCOCO_VOCABULARY if is_vcoco else _vocabulary_from_labels(images, ids)
    is_hoia = ids is VERB_ORDERS["hoia"] and path.name.lower() in _HOIA_FOLDERS
    if is_hoia and (image_root / _HOIA_FOLDERS[path.name.lower()]).is_dir():
        image_root /= _HOIA_FOLDERS[path.name.lower()]
    # A few of HOI-A's actors are no person, and users cannot be asked to mend published labels.
    dataset = HoiDataset(vocabulary, [path], image_root, ppdm_ids=ids, skip_faulty=is_hoia)
    folders = SplitFolders(image_root)
    for image in images:
        name = image["file_name"]
        photo = dataset.add_photo(
            folders.relative_path(name), photo_id(name), image.get("width"), image.get("height"), pixel_base
        )
        _add_labels(dataset, photo, image, ids)
    if is_vcoco:
        dataset.caveat = "the file does not say which people V-COCO annotated"
        for record in dataset.records:
            _mark_unannotated_people(record)
    return dataset


def _mark_unannotated_people(record: Record) -> None:
    """Take a person without an action for one whom V-COCO left unannotated, as nearly all of them are."""
    people_with_actions = {row["person"] for row in record["interactions"]}
    for index, annotation in enumerate(record["annotations"]):
        if annotation["category_id"] == VCOCO_VOCABULARY.person:
            annotation["actions_labelled"] = index in people_with_actions


def _read_hico(images: list[Any], builder: HicoBuilder, pixel_base: int | str) -> HoiDataset:
    """Read a file with HICO-DET's ids. If it is the whole test split, add the photos that it leaves out."""
    dataset = builder.dataset
    for image in images:
        photo = builder.add_photo(image["file_name"], pixel_base=pixel_base)
        _add_labels(dataset, photo, image, VERB_ORDERS["hico"])

    # The published test file leaves out the photos without pairs, but the metric counts detections on them.
    listed_names = {image["file_name"] for image in images}
    omitted_names = set(HICO_TEST_WITHOUT_PAIRS) - listed_names
    is_test_split = all(name.startswith("HICO_test") for name in listed_names)
    if is_test_split and len(listed_names) + len(omitted_names) == HICO_TEST_SIZE:
        for name in omitted_names:
            builder.add_photo(name)
        dataset.records.sort(key=lambda record: record["file_name"])
    return dataset


def _known_verb_order(images: list[Any], path: Path) -> str:
    """The verb order of a published file. For any other, the user is asked."""
    file_name = path.name.lower()
    if file_name in _HICO_PIXEL_BASES and images[0]["file_name"].startswith("HICO_"):
        return "hico"
    if file_name.endswith("_hoia.json") or file_name in _HOIA_FOLDERS:
        return "hoia"
    raise UserError(f'it does not say its verb order; set "verb_order" ({ORDER_NAMES} or a table) {_WHERE_TO_SET}')


def _known_pixel_base(ids: PpdmIds, path: Path) -> int | str:
    """The pixel base of a published file. For any other, the user is asked."""
    file_name = path.name.lower()
    if ids is VERB_ORDERS["hico"] and file_name in _HICO_PIXEL_BASES:
        return _HICO_PIXEL_BASES[file_name]
    if ids is VERB_ORDERS["vcoco_qpic"] or ids is VERB_ORDERS["hoia"]:
        return "continuous"
    raise UserError(f'it does not say how it counts pixels; set "pixel_base" (0, 1 or "continuous") {_WHERE_TO_SET}')


def _combinations(images: list[Any]) -> set[tuple[int, int | None]]:
    """Each verb id and category id that a label has; None for no object."""
    combinations = set()
    for image in images:
        for row in image["hoi_annotation"]:
            with suppress(*SHAPE_FAULTS):  # `_add_labels` meets the same fault, and reports it with its place.
                target = int(row["object_id"])
                category_id = int(image["annotations"][target]["category_id"]) if target >= 0 else None
                combinations.add((int(row["category_id"]), category_id))
    return combinations


def _is_hico(images: list[Any], ids: PpdmIds) -> bool:
    """Own photos may borrow HICO-DET's ids for labels outside its 600 classes, which its metric would drop."""
    if ids is not VERB_ORDERS["hico"]:
        return False
    if all(Path(image["file_name"]).name.startswith("HICO_") for image in images):
        return True
    classes = {(name_key(verb), name_key(name)) for verb, name in HICO_CLASSES}
    return all(
        (name_key(ids.verbs[verb][0]), name_key(ids.objects.get(category or 0, ""))) in classes
        for verb, category in _combinations(images)
        if verb in ids.verbs
    )


def _vocabulary_from_labels(images: list[Any], ids: PpdmIds) -> Vocabulary:
    verbs = {verb_id: action for verb_id, (action, _) in ids.verbs.items()}
    return vocabulary_of_combinations(verbs, ids.objects, _combinations(images))


def _add_labels(dataset: HoiDataset, photo: PhotoLabels, image: dict[str, Any], ids: PpdmIds) -> None:
    """Add the boxes and interactions of one entry of the file to its photo."""
    vocabulary = dataset.vocabulary
    for position, box in enumerate(image["annotations"]):
        with dataset.noting(f"{image['file_name']}, annotations[{position}]"):
            photo.expect_box(position)
            class_name = look_up(ids.objects, box["category_id"], "object")
            photo.add_box(position, box["bbox"], vocabulary.object_index(class_name))
    for position, row in enumerate(image["hoi_annotation"]):
        with dataset.noting(f"{image['file_name']}, hoi_annotation[{position}]"):
            action_name, role_name = look_up(ids.verbs, row["category_id"], "verb")
            action = vocabulary.action_index(action_name)
            role = vocabulary.role_index(action_name, role_name)
            target = int(row["object_id"])
            photo.add_interaction(int(row["subject_id"]), action, role, None if target == -1 else target)
