"""PPDM-style predictions: a JSON list with "predictions" and "hoi_prediction" for each photo."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...data.dataset import HoiDataset, PpdmIds
from ...data.formats.ppdm_ids import ORDER_NAMES, VERB_ORDERS, look_up, ppdm_ids
from ...data.pixels import shift_to_continuous
from ...data.reading import faults_in, four_numbers, read_json
from ...errors import UserError
from ..names import Labels
from ..photos import PhotoIndex
from ..triplets import NO_BOX, Triplets


def read_ppdm_predictions(
    path: Path, dataset: HoiDataset, photos: PhotoIndex, labels: Labels, verb_order: str | None, pixel_base: str | None
) -> Iterator[Triplets]:
    entries = read_json(path)
    with faults_in(path):
        if not entries or "hoi_prediction" not in entries[0]:
            raise UserError('a JSON list must be PPDM-style, with "hoi_prediction"; JSON Lines has no outer list')
        own_ids = VERB_ORDERS["hico"] if dataset.protocol == "hico" else dataset.ppdm_ids
        if (ids := ppdm_ids(verb_order) if verb_order else own_ids) is None:
            raise UserError(f"it does not say its verb order; give --verb-order ({ORDER_NAMES})")
        if pixel_base is None:
            raise UserError("it does not say how it counts pixels; give --pixel-base (PPDM: 0, QPIC: continuous)")
    shift = shift_to_continuous(pixel_base)
    for position, entry in enumerate(entries):
        with faults_in(f"{path}, entry {position}"):
            found = Triplets.from_rows(list(_rows(entry, photos.claim(entry["file_name"]), ids, labels)))
        found.person_boxes[:] += shift
        found.object_boxes[:] += shift
        yield found


def _rows(entry: dict[str, Any], photo: int, ids: PpdmIds, labels: Labels) -> Iterator[tuple[Any, ...]]:
    boxes = entry["predictions"]
    corners = [four_numbers(box["bbox"]) for box in boxes]
    for row in entry["hoi_prediction"]:
        person, target, score = int(row["subject_id"]), int(row["object_id"]), float(row["score"])
        if not (0 <= person < len(boxes) and -1 <= target < len(boxes)):
            raise UserError(f"dangling index: subject {person} and object {target} among {len(boxes)} boxes")
        if not math.isfinite(score):
            raise UserError(f"a score is {score}")
        action, role = look_up(ids.verbs, row["category_id"], "verb")
        category = look_up(ids.objects, boxes[target]["category_id"], "object") if target >= 0 else None
        yield photo, labels[action, role, category], score, corners[person], corners[target] if target >= 0 else NO_BOX
