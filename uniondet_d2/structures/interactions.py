"""The result type: scored ⟨person, action, object⟩ rows that index an image's instances."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from detectron2.structures import Boxes, Instances
from torch import Tensor

from .box_pairs import enclosing
from .named_interactions import name_interactions
from .vocabulary import Vocabulary

_ROW_FIELDS = ("person_indices", "object_indices", "actions", "roles", "scores")


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """One image's interactions, best first. Index it like `Instances`: `found[found.scores > 0.8]`."""

    instances: Instances
    """What the indices point into; has `pred_boxes` and `pred_classes`."""
    vocabulary: Vocabulary
    person_indices: Tensor
    object_indices: Tensor
    """-1 where there is no object."""
    actions: Tensor
    """Indices into `vocabulary.actions`."""
    roles: Tensor
    """Indices into `vocabulary.roles`; -1 for the person's own action score."""
    scores: Tensor

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, item: int | slice | Tensor) -> "Interactions":
        return replace(self, **{name: getattr(self, name)[item].reshape(-1) for name in _ROW_FIELDS})

    def __repr__(self) -> str:
        best = ", ".join(
            f"{row['action']} {row.get('object', '-')} {row['score']:.2f}" for row in self[:5].to_records()
        )
        return f"Interactions({len(self)} rows{': ' if best else ''}{best}{', ...' if len(self) > 5 else ''})"

    def to(self, device: str | torch.device) -> "Interactions":
        rows = {name: getattr(self, name).to(device) for name in _ROW_FIELDS}
        return replace(self, instances=self.instances.to(device), **rows)

    @property
    def person_boxes(self) -> Boxes:
        return self.instances.pred_boxes[self.person_indices]

    @property
    def object_boxes(self) -> Boxes:
        """All zeros where there is no object."""
        return Boxes(self.instances.pred_boxes.tensor[self.object_indices] * (self.object_indices >= 0)[:, None])

    @property
    def object_classes(self) -> Tensor:
        """Indices into `vocabulary.objects`; -1 where there is no object."""
        return torch.where(self.object_indices >= 0, self.instances.pred_classes[self.object_indices], -1)

    @property
    def union_boxes(self) -> Boxes:
        """The box around each pair; the person's box where there is no object."""
        partners = torch.where(self.object_indices >= 0, self.object_indices, self.person_indices)
        return Boxes(enclosing(self.person_boxes.tensor, self.instances.pred_boxes.tensor[partners]))

    def to_records(self) -> list[dict[str, Any]]:
        """The rows as plain dicts with names: the "interactions" list of a detections file."""
        boxes = self.instances.pred_boxes.tensor.double().round(decimals=3)
        has_object = (self.object_indices >= 0)[:, None]
        return name_interactions(
            self.vocabulary,
            actions=self.actions,
            roles=self.roles,
            objects=self.object_classes,
            scores=self.scores,
            person_boxes=boxes[self.person_indices],
            object_boxes=boxes[self.object_indices].where(has_object, torch.nan),
        )
