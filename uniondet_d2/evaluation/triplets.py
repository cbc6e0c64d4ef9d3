"""Detections or labels of a whole data set as one table of arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..data.dataset import MIN_LABEL_SCORE
from ..data.records import Record
from ..structures import Vocabulary
from ..structures.named_interactions import name_interactions

NO_BOX = (np.nan,) * 4


@dataclass(frozen=True)
class Triplets:
    """One row for each ⟨person, action, object⟩. Index it like an array."""

    photos: np.ndarray
    """Positions in the data set's records."""
    actions: np.ndarray
    roles: np.ndarray
    """-1 for the person's own action."""
    objects: np.ndarray
    """The object's class; -1 where it has none or there is no object."""
    scores: np.ndarray
    person_boxes: np.ndarray
    """(N, 4), continuous XYXY."""
    object_boxes: np.ndarray
    """NaN where there is no object."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray | slice) -> "Triplets":
        return Triplets(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def has_object(self) -> np.ndarray:
        return ~np.isnan(self.object_boxes[:, 0])

    @property
    def label_keys(self) -> np.ndarray:
        """One number for each (action, role, object class), sorting as they do."""
        return self.actions.astype(np.int64) << 42 | (self.roles.astype(np.int64) + 1) << 21 | (self.objects + 1)

    @classmethod
    def from_columns(cls, photos: Any, labels: Any, scores: Any, person_boxes: Any, object_boxes: Any) -> "Triplets":
        """`labels` has the action, role and object class of each row. `photos` may be one position for all."""
        scores = np.asarray(scores, np.float64)
        count = len(scores)
        actions, roles, objects = np.asarray(labels, np.int32).reshape(count, 3).T
        people, targets = (np.asarray(boxes, np.float64).reshape(count, 4) for boxes in (person_boxes, object_boxes))
        return cls(np.full(count, photos, np.int64), actions, roles, objects, scores.reshape(count), people, targets)

    @classmethod
    def from_rows(cls, rows: Sequence[tuple[Any, ...]]) -> "Triplets":
        """Each row has one value for each argument of `from_columns`."""
        return cls.from_columns(*(list(zip(*rows, strict=True)) or [()] * 5))

    @classmethod
    def from_records(cls, records: Sequence[Record]) -> "Triplets":
        rows = []
        for photo, record in enumerate(records):
            boxes = record["annotations"]
            for row in record["interactions"]:
                target = boxes[row["object"]] if row["object"] >= 0 else None
                label = row["action"], row["role"], target["category_id"] if target else -1
                pair = boxes[row["person"]]["bbox"], target["bbox"] if target else NO_BOX
                rows.append((photo, label, row.get("score", 1), *pair))
        return cls.from_rows(rows)

    @classmethod
    def concatenate(cls, parts: Iterable["Triplets"]) -> "Triplets":
        parts = [cls.from_rows([]), *parts]
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    def with_names(self, vocabulary: Vocabulary) -> list[dict[str, Any]]:
        """The rows as a detections file has them."""
        return name_interactions(
            vocabulary,
            actions=self.actions,
            roles=self.roles,
            objects=self.objects,
            scores=self.scores,
            person_boxes=self.person_boxes,
            object_boxes=self.object_boxes,
        )

    def to_labels(self, vocabulary: Vocabulary) -> list[dict[str, Any]]:
        """The positive labels, to draw: only a model's labels show a score."""
        records = self[self.scores >= MIN_LABEL_SCORE].with_names(vocabulary)
        return [{**record, "score": None} if record["score"] == 1 else record for record in records]


@dataclass(frozen=True)
class People:
    """Every person box of a data set, in file order."""

    photos: np.ndarray
    boxes: np.ndarray
    labelled: np.ndarray
    of_labels: np.ndarray
    """The person of each row of `Triplets.from_records`."""

    @classmethod
    def from_records(cls, records: Sequence[Record], vocabulary: Vocabulary) -> "People":
        photos, labelled = [], []
        boxes: list[list[float]] = []
        of_labels: list[int] = []
        for photo, record in enumerate(records):
            positions = {}
            for index, box in enumerate(record["annotations"]):
                if box["category_id"] == vocabulary.person:
                    positions[index] = len(boxes)
                    photos.append(photo)
                    boxes.append(box["bbox"])
                    labelled.append(box.get("actions_labelled", not box.get("iscrowd")))
            of_labels.extend(positions[row["person"]] for row in record["interactions"])
        corners = np.array(boxes, np.float64).reshape(-1, 4)
        return cls(np.array(photos, np.int64), corners, np.array(labelled, bool), np.array(of_labels, np.int64))
