"""This project's detections file, JSON Lines with one line for each photo, to and from `Triplets`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...data.dataset import HoiDataset
from ...data.detections import detections_line, read_detections
from ...data.reading import SHAPE_FAULTS, faults_in, four_numbers
from ...data.records import Record
from ...errors import UserError
from ...outputs import atomic_path
from ..grouping import group_positions
from ..names import LabelIndex
from ..photos import PhotoIndex
from ..triplets import NO_BOX, Triplets


def read_jsonl(path: Path, dataset: HoiDataset, photo_index: PhotoIndex, label_index: LabelIndex) -> Iterator[Triplets]:
    """Read a detections file line by line.

    Args:
        path: the file, gzipped if its name ends in .gz.
        dataset: the ground truth, against which the photos' sizes are checked.
        photo_index: finds each line's photo, and remembers it.
        label_index: turns names into the data set's indices.

    Yields:
        The detections of one photo at a time.

    Raises:
        UserError: naming the line that is faulty or does not fit the data set.
    """
    for line_number, line in read_detections(path):
        with faults_in(f"{path}, line {line_number}"):
            photo = photo_index.claim(line["file_name"], line.get("path"))
            _require_same_size(line, dataset.records[photo])
            detections = _to_triplets(photo, line["interactions"], label_index)
        yield detections


def _require_same_size(line: dict[str, Any], record: Record) -> None:
    """Refuse detections that were made on a resized photo, if both sides state a size."""
    width = line.get("width")
    height = line.get("height")
    true_width = record.get("width")
    true_height = record.get("height")
    if None in (width, height, true_width, true_height) or (width, height) == (true_width, true_height):
        return
    # HICO-DET labels its few EXIF-rotated photos as they are stored, and a detector may have seen them upright.
    # That must not stop a whole evaluation.
    if record.get("ignore_exif") and (width, height) == (true_height, true_width):
        return
    raise UserError(f"{line['file_name']} is {width} x {height} here but {true_width} x {true_height} in the data set")


def _to_triplets(photo: int, rows: list[dict[str, Any]], label_index: LabelIndex) -> Triplets:
    """Convert and check the rows of one line. For speed, single values are looked at only to explain a fault."""
    labels = label_index.labels_of(rows)
    scores = [row["score"] for row in rows]
    person_boxes = [row["person_box"] for row in rows]
    object_boxes = [row.get("object_box") or _no_object_box(row) for row in rows]
    try:
        detections = Triplets.from_columns(photo, labels, scores, person_boxes, object_boxes)
        is_valid = bool(np.isfinite(detections.scores).all() and np.isfinite(detections.person_boxes).all())
    except SHAPE_FAULTS:
        is_valid = False
    if not is_valid:
        # `four_numbers` raises at a faulty box. If it finds none, the fault must be in a score.
        for box in person_boxes + object_boxes:
            if box is not NO_BOX:
                four_numbers(box)
        raise UserError('each "score" must be a finite number')

    _require_ordered_corners(detections.person_boxes)
    _require_ordered_corners(detections.object_boxes)
    return detections


def _no_object_box(row: dict[str, Any]) -> tuple[float, ...]:
    """Give `NO_BOX` for a row without a box. A row that names an object must say so with an explicit null."""
    # A mistyped key would otherwise pass for "no object" and lower the score.
    if row.get("object") and "object_box" not in row:
        raise KeyError("object_box")
    return NO_BOX


def _require_ordered_corners(boxes: np.ndarray) -> None:
    """Refuse (N, 4) boxes if one ends before it starts, as x, y, width, height often does when read as XYXY."""
    is_inverted = boxes[:, 2:] < boxes[:, :2]
    if is_inverted.any():
        first_inverted = boxes[is_inverted.any(axis=1)][0]
        raise UserError(f"inverted box {first_inverted.tolist()}; boxes are x1, y1, x2, y2")


def write_jsonl(path: Path, dataset: HoiDataset, detections: Triplets) -> None:
    """Write a detections file, with a line for every photo of the data set.

    Args:
        path: the file, which is replaced if it exists. It is not gzipped.
        dataset: gives the names of the photos, actions and objects.
        detections: in the data set's vocabulary. Each photo's rows keep their order.
    """
    rows_by_photo = group_positions(detections.photos, len(dataset.records))
    with atomic_path(path) as partial, partial.open("wb") as file:
        for record, rows in zip(dataset.records, rows_by_photo, strict=True):
            named_rows = detections[rows].with_names(dataset.vocabulary)
            file.write(detections_line(dataset.photo_name(record), named_rows))
