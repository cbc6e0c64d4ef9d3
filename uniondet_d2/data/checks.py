"""What `uniondet check` finds out beyond the faults met in reading."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from ..errors import UserError
from ..structures import Vocabulary
from .dataset import MIN_LABEL_SCORE, HoiDataset, Problem
from .photos import photo_size
from .records import Interaction, Record
from .vocabularies.vcoco import VCOCO_VOCABULARY


def positives(record: Record) -> list[Interaction]:
    return [row for row in record["interactions"] if row.get("score", 1) >= MIN_LABEL_SCORE]


def action_counts(records: Sequence[Record], vocabulary: Vocabulary) -> list[tuple[str, int, int, int]]:
    """For each action: its name, its interactions, those with an object box, and its photos."""
    rows, boxed, photos = Counter[int](), Counter[int](), Counter[int]()
    for record in records:
        labels = positives(record)
        in_role = {(row["person"], row["action"]) for row in labels if row["role"] >= 0}
        labels = [row for row in labels if row["role"] >= 0 or (row["person"], row["action"]) not in in_role]
        rows.update(row["action"] for row in labels)
        boxed.update(row["action"] for row in labels if row["object"] >= 0)
        photos.update({row["action"] for row in labels})
    return [(name, rows[action], boxed[action], photos[action]) for action, name in enumerate(vocabulary.actions)]


def photo_problems(dataset: HoiDataset) -> Iterator[Problem]:
    """Where the labels disagree with the photos, or with what the vocabulary lets a model predict."""
    listed, strict = set(), dataset.vocabulary != VCOCO_VOCABULARY
    for record in dataset.records:
        causes = ["the photo is listed twice"] if record["file_name"] in listed else list(_causes(record))
        if strict:  # Its own labels stray from its lists of expected objects.
            causes += _unexpected_objects(record, dataset.vocabulary)
        listed.add(record["file_name"])
        yield from (Problem(dataset.files[0], dataset.photo_name(record), cause) for cause in causes)


def _unexpected_objects(record: Record, vocabulary: Vocabulary) -> Iterator[str]:
    for row in record["interactions"]:
        category = record["annotations"][row["object"]]["category_id"]
        if row["object"] >= 0 and not vocabulary.allowed[category][row["role"]]:
            action, name = vocabulary.actions[row["action"]], vocabulary.objects[category]
            yield f"unexpected object: {name!r} is not among the objects of {action!r}"


def _causes(record: Record) -> Iterator[str]:
    if not os.path.isfile(record["file_name"]):
        yield f"missing photo: {record['file_name']}"
        return
    try:
        height, width = photo_size(record["file_name"], ignore_exif=record.get("ignore_exif", False))
    except (UserError, OSError) as error:
        yield f"unreadable photo: {error}"
        return
    if (labelled := (record.get("width", width), record.get("height", height))) != (width, height):
        hint = '; if the boxes are on the stored pixels, set "ignore_exif"' if labelled == (height, width) else ""
        yield f"size mismatch: the photo is {width} x {height}, the file says {labelled[0]} x {labelled[1]}{hint}"
        return
    for index in sorted({index for row in record["interactions"] for index in (row["person"], row["object"])} - {-1}):
        x1, y1, x2, y2 = box = record["annotations"][index]["bbox"]
        if min(x2, width) <= max(x1, 0) or min(y2, height) <= max(y1, 0):
            yield f"empty box: {box} covers nothing of the {width} x {height} photo"
        elif x2 <= 1 < width and y2 <= 1 < height:
            yield f"tiny box: {box} looks like fractions of the photo, but boxes are in pixels"


def varied_sample(records: Sequence[Record], count: int) -> list[Record]:
    """Labelled photos that are there, taken in turn from each action so that rare ones show too."""
    turns: Counter[int] = Counter()
    ranked = []
    for position, record in enumerate(records):
        if (actions := {row["action"] for row in positives(record)}) and os.path.isfile(record["file_name"]):
            ranked.append((min(turns[action] for action in actions), position))
            turns.update(actions)
    return [records[position] for _, position in sorted(ranked)[:count]]
