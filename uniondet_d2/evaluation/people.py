"""All the people of a data set, as one table of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.records import Record
from ..structures import Vocabulary


@dataclass(frozen=True)
class People:
    """Every person box of a data set, in file order. Unlike `Triplets`, it includes those who do nothing.

    Attributes:
        photos: (P,) positions in the data set's records.
        boxes: (P, 4) continuous XYXY.
        labelled: (P,) whether the person's actions were labelled. By default those of a crowd were not.
        of_interactions: (N,) for each row of `Triplets.from_records`, the position of its person in this table.
    """

    photos: np.ndarray
    boxes: np.ndarray
    labelled: np.ndarray
    of_interactions: np.ndarray

    @classmethod
    def from_records(cls, records: Sequence[Record], vocabulary: Vocabulary) -> "People":
        """Collect the people from labelled photos.

        Args:
            records: the labelled photos. `photos` will hold positions in this sequence.
            vocabulary: says which object class is the person.

        Returns:
            The table, photo by photo and in the order of each photo's annotations.
        """
        photos = []
        boxes: list[list[float]] = []
        labelled = []
        of_interactions: list[int] = []
        for photo, record in enumerate(records):
            person_of_annotation = {}
            for index, annotation in enumerate(record["annotations"]):
                if annotation["category_id"] == vocabulary.person:
                    person_of_annotation[index] = len(boxes)
                    photos.append(photo)
                    boxes.append(annotation["bbox"])
                    labelled.append(annotation.get("actions_labelled", not annotation.get("iscrowd")))
            of_interactions.extend(person_of_annotation[row["person"]] for row in record["interactions"])
        return cls(
            photos=np.array(photos, np.int64),
            boxes=np.array(boxes, np.float64).reshape(-1, 4),
            labelled=np.array(labelled, bool),
            of_interactions=np.array(of_interactions, np.int64),
        )
