"""This project's detections file, to and from `Triplets`."""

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
from ..matching import groups
from ..names import Labels
from ..photos import PhotoIndex
from ..triplets import NO_BOX, Triplets


def read_jsonl(path: Path, dataset: HoiDataset, photos: PhotoIndex, labels: Labels) -> Iterator[Triplets]:
    for number, line in read_detections(path):
        with faults_in(f"{path}, line {number}"):
            photo = photos.claim(line["file_name"], line.get("path"))
            _require_same_size(line, dataset.records[photo])
            found = _to_triplets(photo, line["interactions"], labels)
        yield found


def _require_same_size(line: dict[str, Any], record: Record) -> None:
    given, labelled = ((source.get("width"), source.get("height")) for source in (line, dict(record)))
    # HICO-DET's few rotated photos must not stop a whole evaluation.
    turned = record.get("ignore_exif") and given == labelled[::-1]
    if None not in (*given, *labelled) and given != labelled and not turned:
        sizes = [f"{width} x {height}" for width, height in (given, labelled)]
        raise UserError(f"{line['file_name']} is {sizes[0]} here but {sizes[1]} in the data set")


def _to_triplets(photo: int, rows: list[dict[str, Any]], labels: Labels) -> Triplets:
    names = labels.of_records(rows)
    scores = [row["score"] for row in rows]
    people = [row["person_box"] for row in rows]
    objects = [row.get("object_box") or _no_box(row) for row in rows]
    try:
        found = Triplets.from_columns(photo, names, scores, people, objects)
        valid = bool(np.isfinite(found.scores).all() and np.isfinite(found.person_boxes).all())
    except SHAPE_FAULTS:
        valid = False
    if not valid:
        for box in people + [box for box in objects if box is not NO_BOX]:
            four_numbers(box)
        raise UserError('each "score" must be a finite number')
    for boxes in (found.person_boxes, found.object_boxes):
        if (inverted := boxes[:, 2:] < boxes[:, :2]).any():
            raise UserError(f"inverted box {boxes[inverted.any(axis=1)][0].tolist()}; boxes are x1, y1, x2, y2")
    return found


def _no_box(row: dict[str, Any]) -> tuple[float, ...]:
    # A mistyped key would otherwise pass for "no object" and lower the score.
    if row.get("object") and "object_box" not in row:
        raise KeyError("object_box")
    return NO_BOX


def write_jsonl(path: Path, dataset: HoiDataset, found: Triplets) -> None:
    with atomic_path(path) as partial, partial.open("wb") as file:
        for record, rows in zip(dataset.records, groups(found.photos, len(dataset.records)), strict=True):
            file.write(detections_line(dataset.photo_name(record), found[rows].with_names(dataset.vocabulary)))
