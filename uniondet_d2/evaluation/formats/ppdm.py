"""PPDM-style predictions: a JSON list with an entry for each photo.

An entry has a "file_name", boxes under "predictions", and under "hoi_prediction" the interactions between those
boxes. Verbs and objects go by id. The file says neither what its ids mean nor how it counts pixels.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...data.dataset import HoiDataset, PpdmIds
from ...data.formats.ppdm_ids import ORDER_NAMES, VERB_ORDERS, look_up, ppdm_ids
from ...data.pixels import shift_to_continuous
from ...data.reading import faults_in, four_numbers, read_json
from ...errors import UserError
from ..names import LabelIndex
from ..photos import PhotoIndex
from ..triplets import NO_BOX, TripletRow, Triplets
from .cdn import CDN_IDS, cdn_entries


def read_ppdm_predictions(
    path: Path,
    dataset: HoiDataset,
    photo_index: PhotoIndex,
    label_index: LabelIndex,
    verb_order: str | None,
    pixel_base: str | None,
) -> Iterator[Triplets]:
    """Read a file of predictions entry by entry.

    Args:
        path: the .json file.
        dataset: the ground truth, which may know what the ids mean.
        photo_index: finds each entry's photo, and remembers it.
        label_index: turns the names behind the ids into the data set's indices.
        verb_order: the name of a published order of ids, such as "vcoco_qpic"; None for the data set's own.
        pixel_base: how the boxes count pixels: "0", "1" or "continuous". None is refused, since a wrong guess
            would only lower the score. Only the format of CDN tells both this and the ids.

    Yields:
        The detections of one photo at a time.

    Raises:
        UserError: if the verb order or the pixel base is not known, or naming the entry that is faulty.
    """
    entries = read_json(path)
    with faults_in(path):
        is_from_cdn = isinstance(entries, str)
        if is_from_cdn:
            entries = cdn_entries(entries)
            pixel_base = pixel_base or "continuous"
        if not entries or "hoi_prediction" not in entries[0]:
            raise UserError('a JSON list must be PPDM-style, with "hoi_prediction"; JSON Lines has no outer list')
        ids = CDN_IDS if is_from_cdn and not verb_order else _choose_ids(dataset, verb_order)
        if pixel_base is None:
            raise UserError("it does not say how it counts pixels; give --pixel-base (PPDM: 0, QPIC: continuous)")
    shift = shift_to_continuous(pixel_base)

    for position, entry in enumerate(entries):
        with faults_in(f"{path}, entry {position}"):
            photo = photo_index.claim(entry["file_name"])
            detections = Triplets.from_rows(list(_entry_rows(entry, photo, ids, label_index)))
        detections.person_boxes[:] += shift
        detections.object_boxes[:] += shift
        yield detections


def _choose_ids(dataset: HoiDataset, verb_order: str | None) -> PpdmIds:
    """Decide what the file's ids mean. HICO-DET has only one order in use, but V-COCO has two."""
    if verb_order:
        return ppdm_ids(verb_order)
    if dataset.protocol == "hico":
        return VERB_ORDERS["hico"]
    if dataset.ppdm_ids is None:
        raise UserError(f"it does not say its verb order; give --verb-order ({ORDER_NAMES})")
    return dataset.ppdm_ids


def _entry_rows(entry: dict[str, Any], photo: int, ids: PpdmIds, label_index: LabelIndex) -> Iterator[TripletRow]:
    """Yield the interactions of one entry, with the boxes as the file has them."""
    instances = entry["predictions"]
    boxes = [four_numbers(instance["bbox"]) for instance in instances]
    for interaction in entry["hoi_prediction"]:
        person_index = int(interaction["subject_id"])
        object_index = int(interaction["object_id"])  # It is -1 for no object.
        score = float(interaction["score"])
        if not (0 <= person_index < len(boxes) and -1 <= object_index < len(boxes)):
            raise UserError(
                f"dangling index: subject {person_index} and object {object_index} among {len(boxes)} boxes"
            )
        if not math.isfinite(score):
            raise UserError(f"a score is {score}")

        action_name, role_name = look_up(ids.verbs, interaction["category_id"], "verb")
        object_name = None
        object_box: Sequence[float] = NO_BOX
        if object_index >= 0:
            object_name = look_up(ids.objects, instances[object_index]["category_id"], "object")
            object_box = boxes[object_index]
        yield photo, label_index[action_name, role_name, object_name], score, boxes[person_index], object_box
