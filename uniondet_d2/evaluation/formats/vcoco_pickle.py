"""The list of dicts that V-COCO's official vsrl_eval.py reads."""

import math
import pickle
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...data.dataset import HoiDataset
from ...data.pixels import shift_to_continuous
from ...data.reading import faults_in, four_numbers
from ...data.vocabularies.vcoco import VCOCO_VOCABULARY
from ...errors import UserError
from ...outputs import atomic_path
from ..photos import PhotoIndex
from ..protocols.vcoco import ROLE_NAMES, score_vcoco
from ..triplets import NO_BOX, People, Triplets
from .plain_pickle import load_plain_pickle

_SHIFT = np.array(shift_to_continuous(0))
_LABELS = {
    **{f"{name}_agent": (action, -1, -1) for action, name in enumerate(VCOCO_VOCABULARY.actions)},
    **{name: (VCOCO_VOCABULARY.role_actions[role], role, -1) for role, name in enumerate(ROLE_NAMES)},
}
_KEYS = {label[:2]: key for key, label in _LABELS.items()}
_ZEROS = [0.0] * 4
_ROWS_AT_ONCE = 2**16


def read_vcoco_pickle(path: Path, photos: PhotoIndex, ignore_unknown: bool) -> Iterator[Triplets]:
    with faults_in(path):
        entries = load_plain_pickle(path)
        if not isinstance(entries, list):
            raise UserError("a V-COCO detections pickle holds one list of dicts")
    rows: list[tuple[Any, ...]] = []
    for position, entry in enumerate(entries):
        with faults_in(f"{path}, entry {position}"):
            rows += _rows(entry, photos, ignore_unknown)
        if len(rows) >= _ROWS_AT_ONCE or position == len(entries) - 1:
            found, rows = Triplets.from_rows(rows), []
            found.person_boxes[:] += _SHIFT
            found.object_boxes[:] += _SHIFT
            yield found


def _rows(entry: dict[str, Any], photos: PhotoIndex, ignore_unknown: bool) -> Iterator[tuple[Any, ...]]:
    photo, person = photos.by_id(int(_single(entry["image_id"]))), four_numbers(entry["person_box"])
    for key, value in entry.items():
        if (label := _LABELS.get(key)) is None:
            if key.endswith(("_agent", "_obj", "_instr")) and not ignore_unknown:
                raise UserError(f"unknown action or role {key!r}")
            continue
        *box, score = value if label[1] >= 0 else (*_ZEROS, _single(value))
        if not math.isnan(score):
            unseen = len(box) == 4 and (box == _ZEROS or all(map(math.isnan, box)))
            yield photo, label, score, person, NO_BOX if unseen else four_numbers(box)


def _single(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def write_vcoco_pickle(path: Path, dataset: HoiDataset, found: Triplets) -> None:
    """Plain dicts with all 51 keys. A person gets as many dicts as their most repeated key needs."""
    found = Triplets.concatenate([found, _placeholders(dataset, found)])
    nothing = [*_ZEROS, math.nan]
    blank = {key: nothing if label[1] >= 0 else math.nan for key, label in _LABELS.items()}
    entries: dict[tuple[Any, ...], dict[str, Any]] = {}
    uses: Counter[tuple[Any, ...]] = Counter()
    boxes = found.person_boxes - _SHIFT, np.nan_to_num(found.object_boxes - _SHIFT)
    columns = found.photos, found.actions, found.roles, found.scores, *boxes
    for photo, action, role, score, person, target in zip(*(column.tolist() for column in columns), strict=True):
        key = _KEYS[action, role]
        uses[slot := (photo, *person, key)] += 1
        if (place := (photo, *person, uses[slot])) not in entries:
            entries[place] = {"image_id": dataset.records[photo]["image_id"], "person_box": person, **blank}
        entries[place][key] = [*target, score] if role >= 0 else score
    with atomic_path(path) as partial, partial.open("wb") as file:
        pickle.dump(list(entries.values()), file, protocol=2)  # The official script also runs on Python 2.


def _placeholders(dataset: HoiDataset, found: Triplets) -> Triplets:
    """A wrong detection for each class that has none that counts: its AP stays 0, and the script does not crash."""
    tables = score_vcoco(dataset, found).tables
    counted = np.concatenate([curve.rows for table in tables.values() for curve in table.curves])
    covered = set(zip(found.actions[counted].tolist(), found.roles[counted].tolist(), strict=True))
    people = People.from_records(dataset.records, dataset.vocabulary)
    actions = Triplets.from_records(dataset.records).actions
    rows = []
    for label in _LABELS.values():
        if label[:2] not in covered:
            idle = np.setdiff1d(np.flatnonzero(people.labelled), people.of_labels[actions == label[0]])
            rows += [(people.photos[person], label, 0, people.boxes[person], NO_BOX) for person in idle[:1]]
    return Triplets.from_rows(rows)
