"""A data set in memory, and the builder through which every reader verifies and adds its labels."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple

from detectron2.structures import BoxMode

from ..errors import UserError
from ..outputs import StrPath
from ..structures import Vocabulary
from .pixels import shift_to_continuous
from .reading import SHAPE_FAULTS, describe_fault, four_numbers
from .records import Annotation, Interaction, Record

MAX_BOXES_PER_PHOTO = 2_000
MAX_INTERACTIONS_PER_PHOTO = 100_000
MIN_LABEL_SCORE = 0.5
"""A model's label counts as a positive from this probability."""


class PpdmIds(NamedTuple):
    """The names behind the ids of a PPDM-style file."""

    verbs: dict[int, tuple[str, str | None]]
    """Action and role."""
    objects: dict[int, str]


class Problem(NamedTuple):
    file: Path
    record: str
    cause: str

    def __str__(self) -> str:
        return f"{self.file}: {self.record}: {self.cause}"


@dataclass
class HoiDataset:
    vocabulary: Vocabulary
    files: list[Path]
    """What it was read from, the file with the interactions first."""
    image_root: Path
    protocol: str | None = "triplet"
    """The metric that scores it by default; None where the file has lost what its benchmark's metric needs."""
    records: list[Record] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """What was wrong with the labels that were left out of `records`."""
    redrawn: bool = False
    """Whether each class has its own drawing of a box, to be merged for training."""
    image_labels: Path | None = None
    """Where HICO-DET's anno.mat is expected."""
    caveat: str | None = None
    """Why the file cannot give its benchmark's official metric."""
    skip_faulty: bool = False
    """Whether `problems` are only a warning."""
    ppdm_ids: PpdmIds | None = None
    """What the ids in PPDM-style predictions for this data set mean, where that is known."""

    def photo_name(self, record: Record) -> str:
        """The photo's path within `image_root`."""
        return record["file_name"].removeprefix(f"{self.image_root}/")

    def add_photo(
        self,
        name: str,
        image_id: int | str,
        width: Any = None,
        height: Any = None,
        pixel_base: int | str = "continuous",
    ) -> "PhotoLabels":
        path = self.image_root / name.strip().replace("\\", "/")
        record: Record = {"file_name": str(path), "image_id": image_id, "annotations": [], "interactions": []}
        if width is not None and height is not None:
            record["width"], record["height"] = int(width), int(height)
        self.records.append(record)
        return PhotoLabels(record, self.vocabulary, pixel_base)

    def input_files(self) -> Iterator[StrPath]:
        """Yield every file of the data set, so that no command writes over one."""
        yield from self.files
        if self.image_labels is not None:
            yield self.image_labels
        for record in self.records:
            yield record["file_name"]

    def noting(self, record: str) -> "_Noting":
        """A context in which a fault goes to `problems` and ends only that block."""
        return _Noting(self, record)


class _Noting(NamedTuple):
    dataset: HoiDataset
    record: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if not isinstance(error, SHAPE_FAULTS) or isinstance(error, TooLarge):
            return False
        if not isinstance(error, _AlreadyNoted):
            self.dataset.problems.append(Problem(self.dataset.files[0], self.record, describe_fault(error)))
        return True


class TooLarge(UserError):
    """A limit was passed, so reading stops at once."""


class _AlreadyNoted(UserError):
    """An interaction's box was left out, and that box's fault is the one to tell."""


class PhotoLabels:
    """Fills one record. Boxes go by whatever keys the file has for them."""

    def __init__(self, record: Record, vocabulary: Vocabulary, pixel_base: int | str) -> None:
        self.record = record
        self._vocabulary = vocabulary
        self._shift = shift_to_continuous(pixel_base)
        self._indices: dict[Hashable, int | None] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._indices

    def expect_box(self, key: Hashable) -> None:
        """Say that the file has this box, so that a fault in it is not told again as a dangling index."""
        self._indices[key] = None

    def add_box(self, key: Hashable, corners: Any, category: int) -> Annotation:
        self.expect_box(key)
        box = [value + shift for value, shift in zip(four_numbers(corners), self._shift, strict=True)]
        if box[2] < box[0] or box[3] < box[1]:
            raise UserError(f"inverted box: its corners are {corners}")
        annotation: Annotation = {"bbox": box, "bbox_mode": BoxMode.XYXY_ABS, "category_id": category}
        self._indices[key] = self._append(self.record["annotations"], annotation, MAX_BOXES_PER_PHOTO, "boxes")
        return annotation

    def add_interaction(self, person: Hashable, action: int, role: int, target: Hashable | None) -> Interaction:
        row: Interaction = {
            "person": self._index(person),
            "object": -1 if target is None else self._index(target),
            "action": action,
            "role": role,
        }
        vocabulary = self._vocabulary
        if (category := self.record["annotations"][row["person"]]["category_id"]) != vocabulary.person:
            raise UserError(f"the one who acts must be a person, but box {person} is {vocabulary.objects[category]!r}")
        if role < 0 and target is not None:
            raise UserError(f"{vocabulary.actions[action]!r} has an object but no role for it")
        self._append(self.record["interactions"], row, MAX_INTERACTIONS_PER_PHOTO, "interactions")
        return row

    def add_pair(self, person_box: Any, role: int, object_box: Any, category: int) -> None:
        """For files that repeat the boxes in each pair: equal boxes become one."""
        keys = (self._vocabulary.person, *person_box), (category, *object_box)
        for key in keys:
            if key not in self:
                self.add_box(key, list(key[1:]), key[0])
        self.add_interaction(keys[0], self._vocabulary.role_actions[role], role, keys[1])

    def _index(self, key: Hashable) -> int:
        if key not in self._indices:
            raise UserError(f"dangling index: {Path(self.record['file_name']).name} has no box {key}")
        if (index := self._indices[key]) is None:
            raise _AlreadyNoted
        return index

    def _append(self, rows: list[Any], row: object, limit: int, what: str) -> int:
        if len(rows) >= limit:
            raise TooLarge(f"{self.record['file_name']} has more {what} than the limit of {limit:,} a photo")
        rows.append(row)
        return len(rows) - 1
