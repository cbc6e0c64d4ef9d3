"""The pickle of detections that V-COCO's official vsrl_eval.py reads.

It is a list of dicts, here called entries. Each has an "image_id", a "person_box", and 51 predictions for that
person: a score under each of 26 keys like "hold_agent", and an object box followed by a score under each of 25 keys
like "hold_obj". A NaN score means no prediction. Boxes are 0-based inclusive XYXY.
"""

import math
import pickle
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...data.dataset import HoiDataset
from ...data.pixels import shift_to_continuous
from ...data.reading import faults_in, four_numbers, require_file
from ...data.vocabularies.vcoco import VCOCO_VOCABULARY
from ...errors import UserError
from ...outputs import atomic_path
from ...plain_pickle import load_plain_pickle
from ..people import People
from ..photos import PhotoIndex
from ..protocols.vcoco import ROLE_NAMES, score_vcoco
from ..triplets import NO_BOX, Label, TripletRow, Triplets

# What each key of an entry predicts. The format has no object classes, so they are all -1.
_AGENT_LABELS = {f"{name}_agent": (action, -1, -1) for action, name in enumerate(VCOCO_VOCABULARY.actions)}
_ROLE_LABELS = {name: (VCOCO_VOCABULARY.role_actions[role], role, -1) for role, name in enumerate(ROLE_NAMES)}
_LABELS: dict[str, Label] = _AGENT_LABELS | _ROLE_LABELS
_KEY_BY_ACTION_AND_ROLE = {(action, role): key for key, (action, role, _) in _LABELS.items()}
# A key with one of these endings is meant as a prediction. Any other extra key is ignored.
_PREDICTION_ENDINGS = ("_agent", "_obj", "_instr")

_SHIFT_TO_CONTINUOUS = np.array(shift_to_continuous(0))
# The format's way to say that a role has no object. Four NaNs mean the same.
_ZERO_BOX = [0.0] * 4
# Rows as Python tuples are large, so they are turned into arrays once there are this many.
_ROWS_PER_CHUNK = 2**16
# The official script also runs on Python 2, which reads no later protocol.
_PICKLE_PROTOCOL = 2
_MAX_PICKLE_BYTES = 4 * 2**30

PICKLE_KIND = b"uniondet_d2 V-COCO export"
"""Follows the end of a written pickle, where no reader looks, and tells it from another program's."""


def read_vcoco_pickle(path: Path, photo_index: PhotoIndex, ignore_unknown: bool) -> Iterator[Triplets]:
    """Read a pickle of detections, without running any code that it names.

    Args:
        path: the .pkl file. An entry may leave out the keys for which it has no prediction.
        photo_index: finds each entry's photo, and remembers it.
        ignore_unknown: skip a key like "fly_agent" that V-COCO lacks, instead of refusing the file.

    Yields:
        The detections in chunks, without object classes.

    Raises:
        UserError: if the file is no such pickle, or naming the entry that is faulty.
    """
    require_file(path, _MAX_PICKLE_BYTES)
    with faults_in(path):
        entries = load_plain_pickle(path)
        if not isinstance(entries, list):
            raise UserError("a V-COCO detections pickle holds one list of dicts")

    rows: list[TripletRow] = []
    for position, entry in enumerate(entries):
        with faults_in(f"{path}, entry {position}"):
            rows.extend(_entry_rows(entry, photo_index, ignore_unknown))
        entries[position] = None  # The dicts of a whole test set take gigabytes, which the arrays can then have.
        is_last = position == len(entries) - 1
        if len(rows) >= _ROWS_PER_CHUNK or is_last:
            detections = Triplets.from_rows(rows)
            rows = []
            detections.person_boxes[:] += _SHIFT_TO_CONTINUOUS
            detections.object_boxes[:] += _SHIFT_TO_CONTINUOUS
            yield detections


def _entry_rows(entry: dict[str, Any], photo_index: PhotoIndex, ignore_unknown: bool) -> Iterator[TripletRow]:
    """Yield the predictions of one entry, with the boxes as the file has them."""
    photo = photo_index.by_id(int(_unwrap(entry["image_id"])))
    person_box = four_numbers(entry["person_box"])
    for key, value in entry.items():
        if key in _AGENT_LABELS:
            score = _unwrap(value)
            if not math.isnan(score):
                yield photo, _AGENT_LABELS[key], score, person_box, NO_BOX
        elif key in _ROLE_LABELS:
            *box, score = value
            if not math.isnan(score):
                has_no_object = len(box) == 4 and (box == _ZERO_BOX or all(map(math.isnan, box)))
                object_box = NO_BOX if has_no_object else four_numbers(box)
                yield photo, _ROLE_LABELS[key], score, person_box, object_box
        elif key.endswith(_PREDICTION_ENDINGS) and not ignore_unknown:
            raise UserError(f"unknown action or role {key!r}")


def _unwrap(value: Any) -> Any:
    """Take a number out of a list of one. Some programs store a number as an array with one element."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def write_vcoco_pickle(path: Path, dataset: HoiDataset, detections: Triplets) -> None:
    """Write detections as plain dicts that have all 51 predictions, as the official script demands.

    An entry has room for one detection under each key, so a person gets as many entries as their most repeated key
    needs. The script fails on a class without detections, so such a class gets one wrong detection.

    Args:
        path: the .pkl file, which is replaced if it exists.
        dataset: a split of V-COCO.
        detections: in the data set's vocabulary.
    """
    detections = Triplets.concatenate([detections, _placeholders(dataset, detections)])
    # All entries share this one list, so the pickle stores it only once.
    no_role_prediction = [*_ZERO_BOX, math.nan]
    no_predictions = {key: no_role_prediction if key in _ROLE_LABELS else math.nan for key in _LABELS}
    rows = zip(
        detections.photos.tolist(),
        detections.actions.tolist(),
        detections.roles.tolist(),
        detections.scores.tolist(),
        (detections.person_boxes - _SHIFT_TO_CONTINUOUS).tolist(),
        np.nan_to_num(detections.object_boxes - _SHIFT_TO_CONTINUOUS).tolist(),  # No object becomes four zeros.
        strict=True,
    )

    entries: dict[tuple[Any, ...], dict[str, Any]] = {}
    key_uses: Counter[tuple[Any, ...]] = Counter()
    for photo, action, role, score, person_box, object_box in rows:
        key = _KEY_BY_ACTION_AND_ROLE[action, role]
        # A person's n-th detection under a key goes into their n-th entry.
        person_and_key = (photo, *person_box, key)
        key_uses[person_and_key] += 1
        entry_id = (photo, *person_box, key_uses[person_and_key])
        if entry_id not in entries:
            image_id = dataset.records[photo]["image_id"]
            entries[entry_id] = {"image_id": image_id, "person_box": person_box, **no_predictions}
        entries[entry_id][key] = [*object_box, score] if role >= 0 else score

    with atomic_path(path) as partial, partial.open("wb") as file:
        pickle.dump(list(entries.values()), file, protocol=_PICKLE_PROTOCOL)
        file.write(PICKLE_KIND)


def _placeholders(dataset: HoiDataset, detections: Triplets) -> Triplets:
    """Make a wrong detection for each class that has none that counts. The class's AP stays 0."""
    tables = score_vcoco(dataset, detections).tables
    counted_rows = np.concatenate([curve.rows for table in tables.values() for curve in table.curves])
    counted_actions = detections.actions[counted_rows].tolist()
    counted_roles = detections.roles[counted_rows].tolist()
    detected_classes = set(zip(counted_actions, counted_roles, strict=True))

    people = People.from_records(dataset.records, dataset.vocabulary)
    labelled_people = np.flatnonzero(people.labelled)
    true_actions = Triplets.from_records(dataset.records).actions
    rows: list[TripletRow] = []
    for label in _LABELS.values():
        action, role, _ = label
        if (action, role) in detected_classes:
            continue
        # A detection is sure to count, and to be wrong, on a labelled person who does not do the action.
        people_not_acting = np.setdiff1d(labelled_people, people.of_interactions[true_actions == action])
        if len(people_not_acting):
            person = people_not_acting[0]
            rows.append((people.photos[person], label, 0, people.boxes[person], NO_BOX))
    return Triplets.from_rows(rows)
