"""The builder through which every reader verifies a photo's labels and adds them to its record."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

from detectron2.structures import BoxMode

from ..errors import UserError
from ..structures import Vocabulary
from .pixels import shift_to_continuous
from .reading import four_numbers
from .records import Annotation, Interaction, Record

# Training and scoring compare a photo's labels with each other, so these limits bound their time and memory.
MAX_BOXES_PER_PHOTO = 2_000
MAX_INTERACTIONS_PER_PHOTO = 100_000


class TooLarge(UserError):
    """A photo has more labels than the limit. Unlike a fault in one label, this stops the reading at once."""


class BoxLeftOut(UserError):
    """An interaction uses a faulty box. It is left out too, but only the box is listed as a problem."""


class PhotoLabels:
    """Adds boxes and interactions to one record, and refuses faulty ones.

    A file refers to its boxes by keys of its own, such as annotation ids or positions in a list. This class turns those
    keys into indices of the record's annotations. `key in labels` tells whether the photo has a box with that key.

    Args:
        record: the record to fill, which stays available as `record`.
        vocabulary: what the indices of classes, actions and roles refer to.
        pixel_base: how the file counts pixels; see `shift_to_continuous`.
    """

    def __init__(self, record: Record, vocabulary: Vocabulary, pixel_base: int | str) -> None:
        self.record = record
        self._vocabulary = vocabulary
        self._shift = shift_to_continuous(pixel_base)
        # None stands for a box that the file has, but that was not added.
        self._index_by_key: dict[Hashable, int | None] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._index_by_key

    def expect_box(self, key: Hashable) -> None:
        """Say that the file has a box, before reading it.

        If the box then proves faulty, the interactions that use it are not reported again as dangling indices.

        Args:
            key: what the file calls the box.
        """
        self._index_by_key[key] = None

    def add_box(self, key: Hashable, corners: Any, category: int) -> Annotation:
        """Add a box, converted to continuous XYXY.

        Args:
            key: what the file calls the box.
            corners: x1, y1, x2, y2 as the file counts pixels.
            category: an index into the vocabulary's objects.

        Returns:
            The new annotation, for the reader to add more keys to.

        Raises:
            UserError: if the corners are not four finite numbers, or are inverted.
            TooLarge: if the photo has too many boxes.
        """
        self.expect_box(key)
        box = [value + shift for value, shift in zip(four_numbers(corners), self._shift, strict=True)]
        if box[2] < box[0] or box[3] < box[1]:
            raise UserError(f"inverted box: its corners are {corners}")
        annotation: Annotation = {"bbox": box, "bbox_mode": BoxMode.XYXY_ABS, "category_id": category}
        self._index_by_key[key] = self._append(self.record["annotations"], annotation, MAX_BOXES_PER_PHOTO, "boxes")
        return annotation

    def add_interaction(self, person: Hashable, action: int, role: int, target: Hashable | None) -> Interaction:
        """Add an interaction between boxes that were added before.

        Args:
            person: the key of the person's box.
            action: an index into the vocabulary's actions.
            role: an index into the vocabulary's roles, or -1 for the person's own action.
            target: the key of the object's box, or None for no object.

        Returns:
            The new interaction, for the reader to add more keys to.

        Raises:
            UserError: if a key is unknown, the one who acts is no person, or there is an object but no role.
            BoxLeftOut: if one of the boxes was faulty.
            TooLarge: if the photo has too many interactions.
        """
        vocabulary = self._vocabulary
        person_index = self._index_of(person)
        object_index = -1 if target is None else self._index_of(target)
        category = self.record["annotations"][person_index]["category_id"]
        if category != vocabulary.person:
            raise UserError(f"the one who acts must be a person, but box {person} is {vocabulary.objects[category]!r}")
        if role < 0 and target is not None:
            raise UserError(f"{vocabulary.actions[action]!r} has an object but no role for it")
        row: Interaction = {"person": person_index, "object": object_index, "action": action, "role": role}
        self._append(self.record["interactions"], row, MAX_INTERACTIONS_PER_PHOTO, "interactions")
        return row

    def add_pair(self, person_box: Any, role: int, object_box: Any, category: int) -> None:
        """Add an interaction together with its two boxes, for files that repeat the boxes in each pair.

        Boxes with the same class and the same corners become one.

        Args:
            person_box: x1, y1, x2, y2 as the file counts pixels.
            role: an index into the vocabulary's roles, which also gives the action.
            object_box: like `person_box`.
            category: the object's index into the vocabulary's objects.

        Raises:
            UserError: as `add_box` and `add_interaction` do.
        """
        person = self._vocabulary.person
        person_key = (person, *person_box)
        object_key = (category, *object_box)
        if person_key not in self:
            self.add_box(person_key, list(person_box), person)
        if object_key not in self:
            self.add_box(object_key, list(object_box), category)
        self.add_interaction(person_key, self._vocabulary.role_actions[role], role, object_key)

    def _index_of(self, key: Hashable) -> int:
        """The place in the record's annotations of the box with this key."""
        if key not in self._index_by_key:
            raise UserError(f"dangling index: {Path(self.record['file_name']).name} has no box {key}")
        index = self._index_by_key[key]
        if index is None:
            raise BoxLeftOut
        return index

    def _append(self, rows: list[Any], row: object, limit: int, what: str) -> int:
        """Append a row unless `rows` has reached its limit, and return the row's index."""
        if len(rows) >= limit:
            raise TooLarge(f"{self.record['file_name']} has more {what} than the limit of {limit:,} a photo")
        rows.append(row)
        return len(rows) - 1
