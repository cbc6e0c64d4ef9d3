"""The result type: scored ⟨person, action, object⟩ rows that index a photo's instances."""

from dataclasses import dataclass, field, replace
from typing import Any

import torch
from detectron2.structures import Boxes, Instances
from torch import Tensor

from .box_pairs import enclosing
from .named_interactions import name_interactions
from .vocabulary import Vocabulary

# Boxes are written with this many decimals.
BOX_DECIMALS = 3
# The fields that have one value for each row.
_ROW_FIELDS = ("person_indices", "object_indices", "actions", "roles", "scores", "named_objects")
# How many of the best rows `repr` shows.
_SHOWN_ROWS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """The K interactions of one photo, best first.

    A predictor returns it as `output["interactions"]`. Index it like `Instances`, with a number, a slice, a mask or
    a tensor of indices. That selects rows, and leaves `instances` whole.

    Attributes:
        instances: the photo's detections, with `pred_boxes` and `pred_classes`.
        vocabulary: the names of the classes, actions and roles.
        person_indices: (K,) indices into `instances`.
        object_indices: (K,) indices into `instances`; -1 where there is no object box.
        actions: (K,) indices into `vocabulary.actions`.
        roles: (K,) indices into `vocabulary.roles`; -1 for the person's own action score.
        scores: (K,) the higher, the likelier.
        named_objects: (K,) what `object_classes` gives, if that is not the class of each object's instance. A typed
            action's object keeps its typed name, and may have no box.
        before_threshold: all of the model's rows, if its threshold has left some out, since AP needs them. A selection
            of rows has none.

    Example:
        >>> from uniondet_d2 import Role, Vocabulary
        >>> vocabulary = Vocabulary(("person", "horse"), ("ride", "smile"), (Role("ride"),))
        >>> boxes = Boxes(torch.tensor([[10.0, 0, 30, 40], [0, 20, 50, 60]]))
        >>> found = Interactions(
        ...     Instances((60, 50), pred_boxes=boxes, pred_classes=torch.tensor([0, 1])),
        ...     vocabulary,
        ...     person_indices=torch.tensor([0, 0]),
        ...     object_indices=torch.tensor([1, -1]),
        ...     actions=torch.tensor([0, 1]),
        ...     roles=torch.tensor([0, -1]),
        ...     scores=torch.tensor([0.9, 0.4]),
        ... )
        >>> found
        Interactions(2 rows: ride horse 0.90, smile - 0.40)
        >>> found[found.scores > 0.8].union_boxes
        Boxes(tensor([[ 0.,  0., 50., 60.]]))
        >>> found[found.actions == vocabulary.action_index("smile")].person_boxes
        Boxes(tensor([[10.,  0., 30., 40.]]))
    """

    instances: Instances
    vocabulary: Vocabulary
    person_indices: Tensor
    object_indices: Tensor
    actions: Tensor
    roles: Tensor
    scores: Tensor
    named_objects: Tensor | None = None
    before_threshold: "Interactions | None" = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, item: int | slice | Tensor) -> "Interactions":
        # A single number would drop the dimension of the rows, which the reshape restores.
        columns = {name: column[item].reshape(-1) for name, column in self._columns.items()}
        return replace(self, **columns)

    def __repr__(self) -> str:
        if len(self) == 0:
            return "Interactions(0 rows)"
        best_rows = self[:_SHOWN_ROWS].to_records()
        shown = [f"{row['action']} {row.get('object', '-')} {row['score']:.2f}" for row in best_rows]
        if len(self) > _SHOWN_ROWS:
            shown.append("...")
        return f"Interactions({len(self)} rows: {', '.join(shown)})"

    def to(self, device: str | torch.device) -> "Interactions":
        """Move the rows and their instances to a device.

        Args:
            device: such as "cpu" or "cuda:0".

        Returns:
            A new `Interactions`. Tensors that are on the device already are shared with this one.
        """
        columns = {name: column.to(device) for name, column in self._columns.items()}
        moved = replace(self, instances=self.instances.to(device), **columns)
        object.__setattr__(moved, "before_threshold", self.before_threshold)
        return moved

    def thresholded(self, threshold: float) -> "Interactions":
        """Return the rows that reach a `threshold`, with all of these as their `before_threshold`."""
        kept = self[self.scores >= threshold]
        if len(kept) < len(self):
            object.__setattr__(kept, "before_threshold", self)  # The class is frozen.
        return kept

    @property
    def person_boxes(self) -> Boxes:
        """The person's box of each row."""
        return self.instances.pred_boxes[self.person_indices]

    @property
    def object_boxes(self) -> Boxes:
        """The object's box of each row; all zeros where there is no object."""
        boxes = self.instances.pred_boxes.tensor[self.object_indices]
        return Boxes(boxes * self._has_object[:, None])

    @property
    def object_classes(self) -> Tensor:
        """(K,) indices into `vocabulary.objects`; -1 where there is no object."""
        if self.named_objects is not None:
            return self.named_objects
        return torch.where(self._has_object, self.instances.pred_classes[self.object_indices], -1)

    @property
    def union_boxes(self) -> Boxes:
        """The box around each pair; the person's box where there is no object."""
        partners = torch.where(self._has_object, self.object_indices, self.person_indices)
        partner_boxes = self.instances.pred_boxes.tensor[partners]
        return Boxes(enclosing(self.person_boxes.tensor, partner_boxes))

    @property
    def _columns(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in _ROW_FIELDS if getattr(self, name) is not None}

    @property
    def _has_object(self) -> Tensor:
        return self.object_indices >= 0

    def to_records(self) -> list[dict[str, Any]]:
        """Turn the rows into plain dicts with names, as in the "interactions" list of a detections file.

        Returns:
            For each row: "action", "score", "person_box" and "object_box", which is None where there is no object.
            Boxes are continuous XYXY, rounded to three decimals. "role" and "object" are there only where they have
            a name.

        Example:
            >>> from pprint import pprint
            >>> from uniondet_d2 import Role, Vocabulary
            >>> vocabulary = Vocabulary(("person", "horse"), ("ride",), (Role("ride"),))
            >>> boxes = Boxes(torch.tensor([[10.0, 0, 30, 40], [0, 20, 50, 60]]))
            >>> found = Interactions(
            ...     Instances((60, 50), pred_boxes=boxes, pred_classes=torch.tensor([0, 1])),
            ...     vocabulary,
            ...     person_indices=torch.tensor([0]),
            ...     object_indices=torch.tensor([1]),
            ...     actions=torch.tensor([0]),
            ...     roles=torch.tensor([0]),
            ...     scores=torch.tensor([0.75]),
            ... )
            >>> pprint(found.to_records())
            [{'action': 'ride',
              'object': 'horse',
              'object_box': [0.0, 20.0, 50.0, 60.0],
              'person_box': [10.0, 0.0, 30.0, 40.0],
              'score': 0.75}]
        """
        # Rounding in double precision gives numbers that are short when they are printed.
        boxes = self.instances.pred_boxes.tensor.double().round(decimals=BOX_DECIMALS)
        return name_interactions(
            self.vocabulary,
            actions=self.actions,
            roles=self.roles,
            objects=self.object_classes,
            scores=self.scores,
            person_boxes=boxes[self.person_indices],
            object_boxes=boxes[self.object_indices].where(self._has_object[:, None], torch.nan),
        )
