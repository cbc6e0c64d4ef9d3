"""What `uniondet check` finds out about a data set, beyond the faults that were met in reading it."""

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
    """Select the labels of a photo that count as true.

    Args:
        record: labelled by people or by a model.

    Returns:
        Its interactions, without those whose score is under `MIN_LABEL_SCORE`.
    """
    return [row for row in record["interactions"] if row.get("score", 1) >= MIN_LABEL_SCORE]


def action_counts(records: Sequence[Record], vocabulary: Vocabulary) -> list[tuple[str, int, int, int]]:
    """Count the positive labels of each action.

    Args:
        records: the photos to count in.
        vocabulary: what their indices refer to.

    Returns:
        For each action, in the vocabulary's order: its name, its interactions, those of them with an object box, and
        the photos that have one.
    """
    interactions: Counter[int] = Counter()
    with_object: Counter[int] = Counter()
    photos: Counter[int] = Counter()
    for record in records:
        rows = _without_implied_actions(positives(record))
        interactions.update(row["action"] for row in rows)
        with_object.update(row["action"] for row in rows if row["object"] >= 0)
        photos.update({row["action"] for row in rows})
    return [
        (name, interactions[action], with_object[action], photos[action])
        for action, name in enumerate(vocabulary.actions)
    ]


def _without_implied_actions(rows: list[Interaction]) -> list[Interaction]:
    """Drop a person's own action where a row with a role says the same, so that it is not counted twice."""
    implied = {(row["person"], row["action"]) for row in rows if row["role"] >= 0}
    return [row for row in rows if row["role"] >= 0 or (row["person"], row["action"]) not in implied]


def photo_problems(dataset: HoiDataset) -> Iterator[Problem]:
    """Find where the labels disagree with the photos, or with what the vocabulary lets a model predict.

    Args:
        dataset: the labels. Of each photo, only the header is read.

    Yields:
        Each photo that is listed twice, missing, unreadable or of another size than the file says. Each box of an
        interaction that covers nothing or seems to be in fractions. Each object that its action does not take.
    """
    # V-COCO's official labels often have objects that its own lists do not expect, and users cannot mend those.
    check_objects = dataset.vocabulary != VCOCO_VOCABULARY
    seen_files = set()
    for record in dataset.records:
        causes = []
        if record["file_name"] in seen_files:
            causes.append("the photo is listed twice")
        else:
            causes.extend(_disagreements_with_photo(record))
        seen_files.add(record["file_name"])
        if check_objects:
            causes.extend(_unexpected_objects(record, dataset.vocabulary))
        for cause in causes:
            yield Problem(dataset.files[0], dataset.photo_name(record), cause)


def _unexpected_objects(record: Record, vocabulary: Vocabulary) -> Iterator[str]:
    """Describe each interaction whose object cannot fill its role, and which a model would therefore never predict."""
    for row in record["interactions"]:
        if row["object"] < 0:
            continue
        category = record["annotations"][row["object"]]["category_id"]
        if not vocabulary.allowed[category][row["role"]]:
            action = vocabulary.actions[row["action"]]
            yield f"unexpected object: {vocabulary.objects[category]!r} is not among the objects of {action!r}"


def _disagreements_with_photo(record: Record) -> Iterator[str]:
    """Describe what is wrong with the photo or, if nothing is, with the boxes on it."""
    if not os.path.isfile(record["file_name"]):
        yield f"missing photo: {record['file_name']}"
        return
    try:
        height, width = photo_size(record["file_name"], ignore_exif=record.get("ignore_exif", False))
    except (UserError, OSError) as error:
        yield f"unreadable photo: {error}"
        return
    stated_width = record.get("width", width)
    stated_height = record.get("height", height)
    if (stated_width, stated_height) != (width, height):
        cause = f"size mismatch: the photo is {width} x {height}, the file says {stated_width} x {stated_height}"
        if (stated_width, stated_height) == (height, width):
            cause += '; if the boxes are on the stored pixels, set "ignore_exif"'
        yield cause
        return
    yield from _misplaced_boxes(record, width, height)


def _misplaced_boxes(record: Record, width: int, height: int) -> Iterator[str]:
    """Describe each box of an interaction that covers nothing of the photo, or no more than its first pixel."""
    people = {row["person"] for row in record["interactions"]}
    objects = {row["object"] for row in record["interactions"] if row["object"] >= 0}
    for index in sorted(people | objects):
        box = record["annotations"][index]["bbox"]
        x1, y1, x2, y2 = box
        if min(x2, width) <= max(x1, 0) or min(y2, height) <= max(y1, 0):
            yield f"empty box: {box} covers nothing of the {width} x {height} photo"
        elif x2 <= 1 < width and y2 <= 1 < height:
            yield f"tiny box: {box} looks like fractions of the photo, but boxes are in pixels"


def varied_sample(records: Sequence[Record], count: int) -> list[Record]:
    """Choose photos to look at, taking one of each action in turn so that rare actions show too.

    Args:
        records: what to choose from. Those without a positive label or without their photo are passed over.
        count: the most to choose.

    Returns:
        The first photo of each action, then the second of each, and so on.
    """
    photos_so_far: Counter[int] = Counter()  # By action.
    ranked = []
    for position, record in enumerate(records):
        actions = {row["action"] for row in positives(record)}
        if actions and os.path.isfile(record["file_name"]):
            # A photo takes the turn of whichever of its actions has been seen least.
            turn = min(photos_so_far[action] for action in actions)
            ranked.append((turn, position))
            photos_so_far.update(actions)
    return [records[position] for _, position in sorted(ranked)[:count]]
