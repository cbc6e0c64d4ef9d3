"""The fixed-size, padded tensors that pass between the parts of the model.

B photos, N detections, P people, U regions, G true boxes, M true pairs, A actions, R roles. Boxes are
continuous XYXY in the network's pixels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..data.records import Record
from ..structures import Vocabulary
from ..structures.box_pairs import area, iou


def take(values: Tensor, indices: Tensor) -> Tensor:
    """values[b, indices[b]] for every photo b: (B, N, ...) and (B, K) give (B, K, ...)."""
    starts = torch.arange(values.shape[0], device=values.device)[:, None] * values.shape[1]
    return values.flatten(0, 1)[indices + starts]


def pool_boxes(features: Tensor, stride: int, boxes: Tensor) -> Tensor:
    """The mean of a map (B, C, H, W) over each box (B, K, 4), as (B, K, C). Cells count by their covered area."""
    shares = []
    for axis, cells in enumerate((features.shape[3], features.shape[2])):
        starts = torch.arange(cells, device=boxes.device)
        low, high = (boxes[..., side, None] / stride for side in (axis, axis + 2))
        covered = (high - starts).clamp(0, 1) - (low - starts).clamp(0, 1)
        shares.append(covered / covered.sum(-1, keepdim=True).clamp(min=1e-6))
    return (shares[1][..., None] * shares[0][..., None, :]).flatten(2) @ cells_of(features)


def cells_of(features: Tensor) -> Tensor:
    """A map (B, C, H, W) as float rows (B, H * W, C)."""
    return features.permute(0, 2, 3, 1).flatten(1, 2).float()


class Detections(NamedTuple):
    """Best first; a score of 0 marks padding."""

    boxes: Tensor  # (B, N, 4)
    scores: Tensor  # (B, N)
    classes: Tensor  # (B, N)
    features: Tensor  # (B, N, D)

    def partners(self, people: Tensor) -> Tensor:
        """Whether a detection is real and not the person itself (B, P, N), for indices `people` (B, P)."""
        indices = torch.arange(self.scores.shape[1], device=people.device)
        return (self.scores[:, None] > 0) & (people[:, :, None] != indices)


class Regions(NamedTuple):
    """Where an interaction head sees interactions; all-zero scores mark padding."""

    boxes: Tensor  # (B, U, 4)
    scores: Tensor  # (B, U, R)
    features: Tensor  # (B, C, H, W): the head's finest hidden map, for a learned scorer to sample
    stride: int  # of `features`


class GroundTruth(NamedTuple):
    """A batch's labels, in [0, 1] so that a teacher's probabilities fit too."""

    boxes: Tensor  # (B, G, 4), empty for padding
    classes: Tensor  # (B, G)
    labelled: Tensor  # (B, G), false for padding and for people whose actions are unknown
    actions: Tensor  # (B, G, A)
    pairs: Tensor  # (B, M, 2), the person's and the object's index; the object may be -1
    roles: Tensor  # (B, M, R), all zero for padding
    model_labelled: Tensor  # (B,)

    @classmethod
    def from_record(cls, record: Record, vocabulary: Vocabulary) -> "GroundTruth":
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

    def pair_targets(self, people: Tensor, objects: Tensor) -> Tensor:
        """Role labels (B, P, N + 1, R) for true-box indices (B, P) and (B, N); the last column is "no object"."""
        columns = torch.cat([objects.masked_fill(objects < 0, -2), torch.full_like(objects[:, :1], -1)], dim=1)
        is_person = people[:, :, None] == self.pairs[:, None, :, 0]
        is_object = columns[:, :, None] == self.pairs[:, None, :, 1]
        return (is_person[:, :, None] & is_object[:, None]).to(self.roles) @ self.roles[:, None]
