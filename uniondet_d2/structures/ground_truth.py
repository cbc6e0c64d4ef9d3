"""A batch's labels as padded tensors. `tensors` explains the letters in the shapes."""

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

# A detection matches a true box only above this IoU.
_MATCH_IOU = 0.5
# A pair with soft labels counts as real if one of its roles is at least this likely.
_MIN_PAIR_PROBABILITY = 0.5
# An index that equals neither a true box's nor the -1 of "no object".
_NO_SUCH_BOX = -2


class GroundTruth(NamedTuple):
    """The true boxes, actions and pairs of B photos.

    Labels lie in [0, 1], so that the probabilities of model-labelled photos fit too.

    Attributes:
        boxes: (B, G, 4) continuous XYXY; empty for padding.
        classes: (B, G) indices into the vocabulary's objects.
        labelled: (B, G) false for padding, and for people whose actions are unknown.
        actions: (B, G, A) whether the box is a person who does the action.
        pairs: (B, M, 2) the person's and the object's index into `boxes`. The object's is -1 where there is none.
        roles: (B, M, R) whether the pair has the role; all zero for padding.
        model_labelled: (B,) whether a model made the photo's labels.
    """

    boxes: Tensor
    classes: Tensor
    labelled: Tensor
    actions: Tensor
    pairs: Tensor
    roles: Tensor
    model_labelled: Tensor

    @classmethod
    def from_record(cls, record: "Record", vocabulary: Vocabulary) -> "GroundTruth":
        """Turn one photo's labels into tensors.

        Args:
            record: the labels. Its boxes are taken as they are, so resize them first.
            vocabulary: what the record's indices refer to.

        Returns:
            A batch of one, on the CPU. It ends in a padding box and a padding pair, so that no dimension is empty.
        """
        annotations = record["annotations"]
        boxes = [annotation["bbox"] for annotation in annotations]
        classes = [annotation["category_id"] for annotation in annotations]
        labelled = [annotation.get("actions_labelled", True) for annotation in annotations]
        no_roles = [0.0] * len(vocabulary.roles)

        # NumPy reads and writes single elements much faster than torch does.
        actions = torch.zeros(len(annotations) + 1, len(vocabulary.actions)).numpy()
        roles_by_pair: dict[tuple[int, int], list[float]] = {}
        for row in record["interactions"]:
            person = row["person"]
            score = row.get("score", 1.0)
            actions[person, row["action"]] = max(actions[person, row["action"]], score)
            if row["role"] >= 0:
                pair_roles = roles_by_pair.setdefault((person, row["object"]), no_roles.copy())
                pair_roles[row["role"]] = score

        return cls(
            boxes=torch.tensor([[*boxes, [0.0] * 4]], dtype=torch.float32),
            classes=torch.tensor([[*classes, 0]]),
            labelled=torch.tensor([[*labelled, False]]),
            actions=torch.from_numpy(actions)[None],
            pairs=torch.tensor([[*roles_by_pair.keys(), (0, -1)]]),
            roles=torch.tensor([[*roles_by_pair.values(), no_roles]], dtype=torch.float32),
            model_labelled=torch.tensor([record.get("model_labelled", False)]),
        )

    @classmethod
    def cat(cls, photos: Sequence["GroundTruth"], device: torch.device | str = "cpu") -> "GroundTruth":
        """Join several photos' labels into one batch.

        Args:
            photos: batches of one, as `from_record` gives them.
            device: where the result goes.

        Returns:
            The batch, padded with zeros to the most boxes and the most pairs of any photo.
        """

        def pad(batches_of_one: list[Tensor]) -> Tensor:
            return pad_sequence([batch[0] for batch in batches_of_one], batch_first=True).to(device)

        return cls(
            boxes=pad([photo.boxes for photo in photos]),
            classes=pad([photo.classes for photo in photos]),
            labelled=pad([photo.labelled for photo in photos]),
            actions=pad([photo.actions for photo in photos]),
            pairs=pad([photo.pairs for photo in photos]),
            roles=pad([photo.roles for photo in photos]),
            model_labelled=torch.cat([photo.model_labelled for photo in photos]).to(device),
        )

    def boxed_pairs(self) -> tuple[Tensor, Tensor, Tensor]:
        """Look up the two boxes of each true pair.

        Returns:
            The person boxes (B, M, 4), the object boxes (B, M, 4), and which pairs are real (B, M): those that have
            an object, and a role with a label of at least 0.5. The boxes of the other pairs are to be ignored.
        """
        people, objects = self.pairs.unbind(-1)
        real = (objects >= 0) & (self.roles.amax(-1) >= _MIN_PAIR_PROBABILITY)
        person_boxes = take(self.boxes, people)
        object_boxes = take(self.boxes, objects.clamp(min=0))
        return person_boxes, object_boxes, real

    def unlabelled_people(self, person: int) -> Tensor:
        """Find the people whose actions are unknown, and who must therefore not be learnt as negatives.

        Args:
            person: the class index of "person".

        Returns:
            (B, G) bool; false for padding.
        """
        return (self.classes == person) & ~self.labelled & (area(self.boxes) > 0)

    def match(self, detections: Detections, person: int) -> Tensor:
        """Give each detection the true box that it overlaps most, if their IoU is above 0.5.

        People match only people. Any other class matches any other, and several detections may share a true box.

        Args:
            detections: N for each photo, in the same pixels as `boxes`.
            person: the class index of "person".

        Returns:
            (B, N) indices into `boxes`; -1 for padding and for a detection without a match.
        """
        same_kind = (detections.classes == person)[:, :, None] == (self.classes == person)[:, None]
        overlaps = iou(detections.boxes[:, :, None], self.boxes[:, None]) * same_kind  # (B, N, G)
        best_overlaps, best_boxes = overlaps.max(-1)
        matched = (best_overlaps > _MATCH_IOU) & (detections.scores > 0)
        return torch.where(matched, best_boxes, -1)

    def best_matches(self, detections: Detections, person: int) -> Tensor:
        """Match as `match` does, but give each true box only to its best-scoring detection, as the metrics do.

        Args:
            detections: N for each photo, best first, in the same pixels as `boxes`.
            person: the class index of "person".

        Returns:
            (B, N) indices into `boxes`; -1 for padding, for a duplicate and for a detection without a match.
        """
        matches = self.match(detections, person)
        same_match = matches[:, :, None] == matches[:, None]  # (B, N, N)
        # Below the diagonal, each detection meets those that come before it and so score higher.
        is_duplicate = same_match.tril(-1).any(-1)
        return matches.masked_fill(is_duplicate, -1)

    def pair_targets(self, people: Tensor, objects: Tensor) -> Tensor:
        """Look up the role labels of every candidate person with every candidate object.

        Args:
            people: (B, P) each person's index into `boxes`, or -1 if it has no match.
            objects: (B, N) the same for each object.

        Returns:
            (B, P, N + 1, R) labels, all zero for a candidate without a match. The last of the N + 1 columns is
            "no object".
        """
        # In `pairs`, -1 means "no object". An object without a match must not be taken for that.
        matched_objects = objects.masked_fill(objects < 0, _NO_SUCH_BOX)
        no_object = torch.full_like(objects[:, :1], -1)
        columns = torch.cat([matched_objects, no_object], dim=1)
        is_person = people[:, :, None] == self.pairs[:, None, :, 0]  # (B, P, M)
        is_object = columns[:, :, None] == self.pairs[:, None, :, 1]  # (B, N + 1, M)
        is_pair = is_person[:, :, None] & is_object[:, None]  # (B, P, N + 1, M)
        return is_pair.to(self.roles) @ self.roles[:, None]
