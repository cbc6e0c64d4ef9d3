"""This project's detections file, JSON Lines with one line for each photo, to and from `Triplets`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...data.dataset import HoiDataset
from ...data.detections import DETECTIONS_KIND, detections_line, read_detections
from ...data.orientation import AS_STORED, ORIENTATIONS, opposite, swaps_sides, turn_boxes
from ...data.photos import photo_digest, photo_orientation
from ...data.reading import SHAPE_FAULTS, faults_in, four_numbers
from ...data.records import Record
from ...errors import UserError
from ...outputs import atomic_path, is_of_kind
from ..grouping import group_positions
from ..names import LabelIndex
from ..photos import PhotoIndex, is_checkable
from ..triplets import NO_BOX, Triplets


def read_jsonl(
    path: Path, dataset: HoiDataset, photo_index: PhotoIndex, label_index: LabelIndex, thresholds: set[float | None]
) -> Iterator[Triplets]:
    """Read a detections file line by line.

    Args:
        path: the file, gzipped if its name ends in .gz.
        dataset: the ground truth, against which the photos' sizes are checked.
        photo_index: finds each line's photo, and remembers it.
        label_index: turns names into the data set's indices.
        thresholds: each line's threshold is added to it; None for one that `detect` wrote before it stated that.

    Yields:
        The detections of one photo at a time.

    Raises:
        UserError: naming the line that is faulty or does not fit the data set.
    """
    is_own_file = is_of_kind(path, DETECTIONS_KIND)
    for line_number, line in read_detections(path):
        with faults_in(f"{path}, line {line_number}"):
            photo = photo_index.claim(line["file_name"], line.get("path"), line.get("digest"))
            detections = _to_triplets(photo, line["interactions"], label_index)
            detections = _on_labelled_pixels(detections, line, dataset.records[photo])
            if "threshold" in line:
                thresholds.add(float(line["threshold"]))
            elif is_own_file and "height" in line:
                thresholds.add(None)
        yield detections


def _on_labelled_pixels(detections: Triplets, line: dict[str, Any], record: Record) -> Triplets:
    """Turn the boxes back where the labels are on a photo's stored pixels, and refuse those of a resized photo."""
    size: tuple[Any, Any] = (line.get("height"), line.get("width"))
    true_size = (record.get("height"), record.get("width"))
    if None in size:
        return detections
    orientation = _seen_orientation(line, record) if record.get("ignore_exif") else AS_STORED
    person_boxes, turned_size = turn_boxes(detections.person_boxes, size, opposite(orientation))
    object_boxes, _ = turn_boxes(detections.object_boxes, size, opposite(orientation))
    # HICO-DET has a few such photos. Where nothing tells how one was turned, that must not stop a whole evaluation.
    is_turned_somehow = record.get("ignore_exif") and "orientation" not in line and size[::-1] == true_size
    if None not in true_size and turned_size != true_size and not is_turned_somehow:
        sizes = f"{size[1]} x {size[0]} here but {true_size[1]} x {true_size[0]} in the data set"
        raise UserError(f"{line['file_name']} is {sizes}")
    return replace(detections, person_boxes=person_boxes, object_boxes=object_boxes)


def _seen_orientation(line: dict[str, Any], record: Record) -> int:
    """The EXIF orientation by which the photo was turned before the detector saw it."""
    if "orientation" in line:
        if line["orientation"] not in ORIENTATIONS:
            raise UserError(f'"orientation" must be one of EXIF\'s, from 1 to 8, not {line["orientation"]!r}')
        return line["orientation"]
    # A line that does not say so shows a quarter turn by its size, and the photo itself tells which.
    if (line["height"], line["width"]) != (record.get("height"), record.get("width")) and "height" in record:
        orientation = photo_orientation(record["file_name"]) if os.path.isfile(record["file_name"]) else AS_STORED
        return orientation if swaps_sides(orientation) else AS_STORED
    return AS_STORED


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
            identity: dict[str, Any] = {"digest": photo_digest(record["file_name"])} if is_checkable(record) else {}
            file.write(detections_line(dataset.photo_name(record), named_rows, **identity))
