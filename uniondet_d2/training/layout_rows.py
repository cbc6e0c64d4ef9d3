"""The layout prior's training examples: each labelled person with the true boxes around it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.records import Record
from ..errors import UserError
from ..structures import Vocabulary
from ..structures.box_pairs import area, centers
from ..structures.ground_truth import GroundTruth

BOXES_PER_ROW = 6
"""G, the true boxes kept for each person: the person, the person's objects, and then the nearest others."""

# A row's boxes are sorted by their distance from the person, less these bonuses, which outweigh any usual distance.
_OBJECT_BONUS = 1e3
_PERSON_BONUS = 1e6


class LayoutRows(NamedTuple):
    """One row for each of K labelled people.

    The boxes are in person units: the origin is the person's centre, and the person's box has an area of 1.

    Attributes:
        boxes: (K, G, 4). Box 0 is the person. Empty boxes at the end are padding.
        classes: (K, G) indices into the vocabulary's objects.
        actions: (K, A) from 0 to 1: whether the person does the action.
        roles: (K, G + 1, R) from 0 to 1: whether the box fills the person's role. The last column is "no object".
    """

    boxes: Tensor
    classes: Tensor
    actions: Tensor
    roles: Tensor

    @classmethod
    def from_records(cls, records: Sequence[Record], vocabulary: Vocabulary) -> Self:
        """Collect the labelled people of a data set.

        Args:
            records: the labels. Their photos are not read.
            vocabulary: what the records' indices refer to.

        Returns:
            The rows, in the order of the records.

        Raises:
            UserError: if there is no labelled person.
        """
        rows: list[tuple[Tensor, ...]] = []
        for record in records:
            rows.extend(_rows_of_photo(GroundTruth.from_record(record, vocabulary), vocabulary.person))
        if not rows:
            raise UserError("the layout data set has no labelled people")
        return cls(*(torch.stack(field) for field in zip(*rows, strict=True)))


def _rows_of_photo(truth: GroundTruth, person_class: int) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
    """The fields of `LayoutRows` for each labelled person in `truth`, which is a batch of one."""
    boxes = truth.boxes[0]
    classes = truth.classes[0]
    indices = torch.arange(len(boxes))
    padding_index = len(boxes) - 1  # `GroundTruth.from_record` ends the boxes with one of padding.
    is_labelled_person = truth.labelled[0] & (classes == person_class) & (area(boxes) > 0)
    people = is_labelled_person.nonzero()[:, 0]
    roles_by_person = truth.pair_targets(people[None], indices[None])[0]

    for person, roles in zip(people.tolist(), roles_by_person, strict=True):
        relative_boxes = (boxes - centers(boxes[person]).repeat(2)) / area(boxes[person]).sqrt()
        distances = centers(relative_boxes).norm(dim=1)
        best_role_labels = roles[:-1].amax(1)
        sort_keys = distances - _OBJECT_BONUS * best_role_labels - _PERSON_BONUS * (indices == person)
        kept = sort_keys[:padding_index].argsort()[:BOXES_PER_ROW]
        kept = F.pad(kept, (0, BOXES_PER_ROW - len(kept)), value=padding_index)
        yield relative_boxes[kept], classes[kept], truth.actions[0, person], torch.cat([roles[kept], roles[-1:]])
