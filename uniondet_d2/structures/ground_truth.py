"""A batch's labels as padded tensors; `tensors` explains the letters in the shapes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .box_pairs import area, iou
from .tensors import Detections, take
from .vocabulary import Vocabulary

if TYPE_CHECKING:
    from ..data.records import Record


class GroundTruth(NamedTuple):
    """Labels lie in [0, 1], so that a teacher's probabilities fit too."""

    boxes: Tensor  # (B, G, 4), empty for padding
    classes: Tensor  # (B, G)
    labelled: Tensor  # (B, G), false for padding and for people whose actions are unknown
    actions: Tensor  # (B, G, A)
    pairs: Tensor  # (B, M, 2), the person's and the object's index; the object may be -1
    roles: Tensor  # (B, M, R), all zero for padding
    model_labelled: Tensor  # (B,)

    @classmethod
    def from_record(cls, record: "Record", vocabulary: Vocabulary) -> "GroundTruth":
        """A batch of one. It ends in a padding box and pair, so that no dimension is empty."""
        annotations = record["annotations"]
        actions = torch.zeros(len(annotations) + 1, len(vocabulary.actions)).numpy()
        pairs: dict[tuple[int, int], list[float]] = {}
        for row in record["interactions"]:
            person, score = row["person"], row.get("score", 1.0)
            actions[person, row["action"]] = max(actions[person, row["action"]], score)
            if row["role"] >= 0:
                pairs.setdefault((person, row["object"]), [0.0] * len(vocabulary.roles))[row["role"]] = score
        return cls(
            torch.tensor([[*(box["bbox"] for box in annotations), [0.0] * 4]], dtype=torch.float32),
            torch.tensor([[*(box["category_id"] for box in annotations), 0]]),
            torch.tensor([[*(box.get("actions_labelled", True) for box in annotations), False]]),
            torch.from_numpy(actions)[None],
            torch.tensor([[*pairs, (0, -1)]]),
            torch.tensor([[*pairs.values(), [0.0] * len(vocabulary.roles)]], dtype=torch.float32),
            torch.tensor([record.get("model_labelled", False)]),
        )

    @classmethod
    def cat(cls, photos: Sequence["GroundTruth"], device: torch.device | str = "cpu") -> "GroundTruth":
        """Pad batches of one into one batch."""
        *lists, flags = zip(*photos, strict=True)
        padded = (pad_sequence([value[0] for value in values], batch_first=True) for values in lists)
        return cls(*(value.to(device) for value in (*padded, torch.cat(flags))))

    def boxed_pairs(self) -> tuple[Tensor, Tensor, Tensor]:
        """Person boxes and object boxes (B, M, 4), and which rows are likely pairs with an object (B, M)."""
        people, objects = self.pairs.unbind(-1)
        real = (objects >= 0) & (self.roles.amax(-1) >= 0.5)
        return take(self.boxes, people), take(self.boxes, objects.clamp(min=0)), real

    def unlabelled_people(self, person: int) -> Tensor:
        """Which boxes (B, G) are people whose actions are unknown."""
        return (self.classes == person) & ~self.labelled & (area(self.boxes) > 0)

    def match(self, detections: Detections, person: int) -> Tensor:
        """The true box of each detection (B, N), or -1: the best IoU above 0.5, people only with people."""
        same_kind = (detections.classes == person)[:, :, None] == (self.classes == person)[:, None]
        overlaps, indices = (iou(detections.boxes[:, :, None], self.boxes[:, None]) * same_kind).max(-1)
        return torch.where((overlaps > 0.5) & (detections.scores > 0), indices, -1)

    def best_matches(self, detections: Detections, person: int) -> Tensor:
        """As `match`, but only the best detection of a box gets it, as in the metrics."""
        matches = self.match(detections, person)
        return matches.masked_fill((matches[:, :, None] == matches[:, None]).tril(-1).any(-1), -1)

    def pair_targets(self, people: Tensor, objects: Tensor) -> Tensor:
        """Role labels (B, P, N + 1, R) for true-box indices (B, P) and (B, N); the last column is "no object"."""
        columns = torch.cat([objects.masked_fill(objects < 0, -2), torch.full_like(objects[:, :1], -1)], dim=1)
        is_person = people[:, :, None] == self.pairs[:, None, :, 0]
        is_object = columns[:, :, None] == self.pairs[:, None, :, 1]
        return (is_person[:, :, None] & is_object[:, None]).to(self.roles) @ self.roles[:, None]
