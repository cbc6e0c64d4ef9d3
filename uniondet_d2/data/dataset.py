"""A data set in memory, as every reader gives it: its records, and the problems of the labels that were left out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple

from ..outputs import StrPath
from ..structures import Vocabulary
from .photo_labels import BoxLeftOut, PhotoLabels, TooLarge
from .reading import SHAPE_FAULTS, describe_fault
from .records import Record

MIN_LABEL_SCORE = 0.5
"""A model's label counts as a positive from this probability."""


class PpdmIds(NamedTuple):
    """The names behind the ids of a PPDM-style file.

    Attributes:
        verbs: for each verb id, the action's name and the role's name, which may be None.
        objects: for each category id, the class's name.
    """

    verbs: dict[int, tuple[str, str | None]]
    objects: dict[int, str]


class Problem(NamedTuple):
    """One thing that is wrong in a data set. It prints as one line.

    Attributes:
        file: the annotation file.
        record: the place in that file, such as "annotations[3]" or a photo's name.
        cause: what is wrong there.
    """

    file: Path
    record: str
    cause: str

    def __str__(self) -> str:
        return f"{self.file}: {self.record}: {self.cause}"


@dataclass
class HoiDataset:
    """The labels of a data set, and what its format says about how to use them.

    A reader creates it empty, and calls `add_photo` for each photo. It adds each label within `noting`, so that one
    faulty label does not hide the others.

    Attributes:
        vocabulary: what the indices in the records refer to.
        files: what it was read from, the file with the interactions first.
        image_root: the folder of the photos.
        protocol: the metric that scores it by default: "triplet", "vcoco" or "hico". It is None where the file has
            lost what the official metric needs.
        records: one for each photo.
        problems: what was wrong with the labels that were left out of `records`.
        redrawn: whether a box was drawn anew for each interaction class, so that the copies must be merged for
            training.
        image_labels: where HICO-DET's anno.mat is expected. It need not exist.
        caveat: why the file cannot give the official metric of its public data set, if it cannot.
        skip_faulty: whether `problems` are only a warning, instead of an error.
        ppdm_ids: what the ids in PPDM-style predictions for this data set mean, where that is known.
    """

    vocabulary: Vocabulary
    files: list[Path]
    image_root: Path
    protocol: str | None = "triplet"
    records: list[Record] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    redrawn: bool = False
    image_labels: Path | None = None
    caveat: str | None = None
    skip_faulty: bool = False
    ppdm_ids: PpdmIds | None = None

    def photo_name(self, record: Record) -> str:
        """Name a photo as the annotation file does.

        Args:
            record: one of `records`.

        Returns:
            The photo's path within `image_root`, or its whole path if it lies elsewhere.
        """
        return record["file_name"].removeprefix(f"{self.image_root}/")

    def add_photo(
        self,
        name: str,
        image_id: int | str,
        width: Any = None,
        height: Any = None,
        pixel_base: int | str = "continuous",
    ) -> PhotoLabels:
        """Append a record that has no labels yet.

        Args:
            name: the photo's path within `image_root`, with slashes or backslashes.
            image_id: what identifies the photo in this data set.
            width: in pixels, as the file states it. The size is kept only if both sides are given.
            height: likewise.
            pixel_base: how the file counts the pixels of this photo's boxes; see `shift_to_continuous`.

        Returns:
            What adds the boxes and interactions to the new record.
        """
        path = self.image_root / name.strip().replace("\\", "/")
        record: Record = {"file_name": str(path), "image_id": image_id, "annotations": [], "interactions": []}
        if width is not None and height is not None:
            record["width"] = int(width)
            record["height"] = int(height)
        self.records.append(record)
        return PhotoLabels(record, self.vocabulary, pixel_base)

    def input_files(self) -> Iterator[StrPath]:
        """List every file of the data set, so that no command writes over one.

        Yields:
            The annotation files, then the photos. They need not exist.
        """
        yield from self.files
        if self.image_labels is not None:
            yield self.image_labels
        for record in self.records:
            yield record["file_name"]

    def noting(self, record: str) -> "_ProblemCollector":
        """Collect the fault of one label in `problems`, instead of raising it.

        Args:
            record: the label's place in the file, such as "annotations[3]".

        Returns:
            A context manager. Any of `SHAPE_FAULTS` ends its block, and reading goes on after that. Only `TooLarge`
            is raised.
        """
        return _ProblemCollector(self, record)


class _ProblemCollector(NamedTuple):
    """The context of `HoiDataset.noting`. It is entered for every label, and `contextmanager` would be slower."""

    dataset: HoiDataset
    record: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if not isinstance(error, SHAPE_FAULTS) or isinstance(error, TooLarge):
            return False
        if not isinstance(error, BoxLeftOut):
            self.dataset.problems.append(Problem(self.dataset.files[0], self.record, describe_fault(error)))
        return True
