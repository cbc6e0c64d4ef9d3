"""The detections or the ground truth of a whole data set, as one table of arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..data.dataset import MIN_LABEL_SCORE
from ..data.records import Record
from ..structures import Vocabulary
from ..structures.named_interactions import name_interactions

NO_BOX = (np.nan,) * 4
"""The object box of a row that has no object."""

Label = tuple[int, int, int]
"""What a row says: the indices of its action, its role and its object class."""

TripletRow = tuple[int, Label, float, Sequence[float], Sequence[float]]
"""One row of `Triplets`: its photo, label, score, person box and object box."""

# The three indices of a label get this many bits each, so that together they fit in an int64.
_BITS_PER_INDEX = 21


@dataclass(frozen=True)
class Triplets:
    """A table with one row for each of N ⟨person, action, object⟩ triplets, over all photos.

    Index it like an array, with a slice, a mask or positions: `triplets[triplets.scores > 0.5]`.

    Attributes:
        photos: (N,) positions in the data set's records.
        actions: (N,) indices into `vocabulary.actions`.
        roles: (N,) indices into `vocabulary.roles`; -1 for the person's own action, an "agent" row.
        objects: (N,) indices into `vocabulary.objects`; -1 where there is no object, or it has no class.
        scores: (N,) confidences. In ground truth they are 1, unless the photo is model-labelled.
        person_boxes: (N, 4) continuous XYXY, in the photo's pixels.
        object_boxes: (N, 4) likewise; NaN where there is no object.
    """

    photos: np.ndarray
    actions: np.ndarray
    roles: np.ndarray
    objects: np.ndarray
    scores: np.ndarray
    person_boxes: np.ndarray
    object_boxes: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray | slice) -> "Triplets":
        columns = [getattr(self, column.name)[rows] for column in fields(self)]
        return Triplets(*columns)

    @property
    def has_object(self) -> np.ndarray:
        """(N,) whether each row has an object box."""
        return ~np.isnan(self.object_boxes[:, 0])

    @property
    def label_keys(self) -> np.ndarray:
        """(N,) each row's label as one number, which sorts by action, then role, then object class."""
        actions = self.actions.astype(np.int64)
        # Adding 1 turns the -1 of "none" into 0, so that no sign bits spill into the other parts.
        roles = self.roles.astype(np.int64) + 1
        objects = self.objects + 1
        return actions << (2 * _BITS_PER_INDEX) | roles << _BITS_PER_INDEX | objects

    @classmethod
    def from_columns(cls, photos: Any, labels: Any, scores: Any, person_boxes: Any, object_boxes: Any) -> "Triplets":
        """Build a table from arrays or lists, giving each column its type and shape.

        Args:
            photos: (N,) positions in the data set's records, or one position for all rows.
            labels: (N, 3) the action, role and object class of each row.
            scores: (N,) confidences.
            person_boxes: (N, 4) continuous XYXY.
            object_boxes: (N, 4) likewise, with `NO_BOX` where there is no object.

        Returns:
            The table. It shares the memory of arrays that have the right type already.

        Raises:
            ValueError: if a column has another size, or holds something that is not a number.
        """
        scores = np.asarray(scores, np.float64)
        count = len(scores)
        labels = np.asarray(labels, np.int32).reshape(count, 3)
        return cls(
            photos=np.full(count, photos, np.int64),
            actions=labels[:, 0],
            roles=labels[:, 1],
            objects=labels[:, 2],
            scores=scores.reshape(count),
            person_boxes=np.asarray(person_boxes, np.float64).reshape(count, 4),
            object_boxes=np.asarray(object_boxes, np.float64).reshape(count, 4),
        )

    @classmethod
    def from_rows(cls, rows: Sequence[TripletRow]) -> "Triplets":
        """Build a table from tuples.

        Args:
            rows: each has one value for each argument of `from_columns`. There may be none.

        Returns:
            The table, in the order of `rows`.
        """
        if not rows:
            return cls.from_columns(photos=[], labels=[], scores=[], person_boxes=[], object_boxes=[])
        return cls.from_columns(*zip(*rows, strict=True))

    @classmethod
    def from_records(cls, records: Sequence[Record]) -> "Triplets":
        """Build the table of a data set's ground truth.

        Args:
            records: the labelled photos. `photos` will hold positions in this sequence.

        Returns:
            One row for each interaction, in file order.
        """
        rows: list[TripletRow] = []
        object_box: Sequence[float]
        for photo, record in enumerate(records):
            annotations = record["annotations"]
            for interaction in record["interactions"]:
                if interaction["object"] >= 0:
                    annotation = annotations[interaction["object"]]
                    object_class = annotation["category_id"]
                    object_box = annotation["bbox"]
                else:
                    object_class = -1
                    object_box = NO_BOX
                label = (interaction["action"], interaction["role"], object_class)
                person_box = annotations[interaction["person"]]["bbox"]
                rows.append((photo, label, interaction.get("score", 1), person_box, object_box))
        return cls.from_rows(rows)

    @classmethod
    def concatenate(cls, tables: Iterable["Triplets"]) -> "Triplets":
        """Join tables into a new one.

        Args:
            tables: any number of them, also none.

        Returns:
            A copy of all their rows, in order.
        """
        # numpy refuses to join no arrays at all, so an empty table goes first.
        tables = [cls.from_rows([]), *tables]
        columns = [np.concatenate([getattr(table, column.name) for table in tables]) for column in fields(cls)]
        return cls(*columns)

    def with_names(self, vocabulary: Vocabulary) -> list[dict[str, Any]]:
        """Spell the rows out as a detections file has them.

        Args:
            vocabulary: what the indices refer to.

        Returns:
            A dict for each row; see `name_interactions`.
        """
        return name_interactions(
            vocabulary,
            actions=self.actions,
            roles=self.roles,
            objects=self.objects,
            scores=self.scores,
            person_boxes=self.person_boxes,
            object_boxes=self.object_boxes,
        )

    def positives_with_names(self, vocabulary: Vocabulary) -> list[dict[str, Any]]:
        """Spell out the rows of ground truth that count as positives, for drawing.

        Args:
            vocabulary: what the indices refer to.

        Returns:
            Dicts as from `with_names`. A score of 1 becomes None, so only model-labelled rows show a score.
        """
        rows = self[self.scores >= MIN_LABEL_SCORE].with_names(vocabulary)
        for row in rows:
            if row["score"] == 1:
                row["score"] = None
        return rows
