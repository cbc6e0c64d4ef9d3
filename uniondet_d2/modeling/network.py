"""The one forward pass, from pixels to scored interactions. structures/tensors.py explains the letters in shapes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ..structures import Vocabulary
from ..structures.ground_truth import GroundTruth
from ..structures.network_output import NetworkOutput
from ..structures.slots import slot_count
from ..structures.tensors import Detections, Features, take
from .appearance.person_encoder import Look, PersonEncoder
from .detectors.base import InstanceDetector
from .heads.base import InteractionHead
from .nms import top
from .scoring.base import PairScorer, PairScores
from .scoring.compatibility import Compatibility

USUAL_ROWS = 500
"""Unless a limit is set, a photo gives its best rows up to this many."""
ROWS_OF_EACH_PERSON = 16
"""Beside those, it gives so many of each person's best rows, so that nobody in a crowd is crowded out."""

# A person whom a limit leaves without rows is reported from this score.
_SURE_SCORE = 0.5
# A CUDA graph scores this many people of every photo.
_USUAL_PEOPLE = 32


class HoiNetwork(nn.Module):
    """Joins a detector, an interaction head and a scorer.

    Prediction works on padded tensors, and reads no value back to the host but through `slot_count`. So the same code
    runs eagerly, as a CUDA graph and as ONNX.

    Args:
        vocabulary: the names of the objects, actions and roles.
        detector: finds people and objects.
        head: finds regions with interactions; None to score from the detections alone.
        scorer: scores each person's actions and pairs.
        max_people: how many of the most confident people get interactions; 0 for all.
        objects_per_role: how many objects are returned for each role of each person.
        max_interactions: how many interactions are returned; 0 for `USUAL_ROWS` and `ROWS_OF_EACH_PERSON`.
        instance_thresh: detections up to this score are left out of the result, and so are their interactions.
    """

    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        detector: InstanceDetector,
        head: InteractionHead | None,
        scorer: PairScorer,
        max_people: int,
        objects_per_role: int,
        max_interactions: int,
        instance_thresh: float = 0.0,
    ) -> None:
        super().__init__()
        self.detector = detector
        self.head = head
        self.scorer = scorer
        self.person = vocabulary.person
        self.compatibility = getattr(scorer, "columns", None) or Compatibility(vocabulary)
        self.max_people = max_people
        self.objects_per_role = objects_per_role
        self.max_interactions = max_interactions
        self.instance_thresh = instance_thresh

    @property
    def person_encoder(self) -> PersonEncoder | None:
        """The scorer's, if it looks at the people's pixels."""
        return getattr(self.scorer, "person_encoder", None)

    def look_into(self, images: Tensor, sizes: Tensor, embed: Callable[[Tensor], Tensor] | None = None) -> Look | None:
        """Prepare the scorer's way to the pixels of a batch.

        Args:
            images: as for `forward`.
            sizes: as for `forward`.
            embed: as for `PersonEncoder.forward`.

        Returns:
            What `predict` takes as `look`; None if the scorer needs no pixels.
        """
        if self.person_encoder is None:
            return None
        return partial(self.person_encoder.forward, self.detector.denormalize(images), sizes, embed=embed)

    def forward(self, images: Tensor, sizes: Tensor) -> NetworkOutput:
        """Find the interactions in a batch.

        Args:
            images: (B, 3, H, W) normalised and padded, from `detector.batch`.
            sizes: (B, 2) each photo's width and height without the padding.

        Returns:
            The detections and the interactions, in the pixels of `images`.
        """
        flipped = None
        if self.head is not None and self.head.flip_test:
            flipped = self.detector.extract(images.flip(-1))
        return self.predict(self.detector.extract(images), sizes, flipped, self.look_into(images, sizes))

    def predict(
        self, features: Features, sizes: Tensor, flipped: Features | None = None, look: Look | None = None
    ) -> NetworkOutput:
        """Do the rest of `forward` on features that have been extracted already, such as cached ones.

        Args:
            features: the result of `detector.extract`.
            sizes: as for `forward`.
            flipped: the features of the mirrored photos, for a head that tests on those too.
            look: the result of `look_into`.

        Returns:
            As `forward` does.
        """
        return self.interact(features, self.detector.detect(features, sizes), flipped, look)

    def interact(
        self, features: Features, detections: Detections, flipped: Features | None = None, look: Look | None = None
    ) -> NetworkOutput:
        """Do everything that a plain detector would not: run the head and the scorer, and choose the rows.

        Args:
            features: the result of `detector.extract`.
            detections: the result of `detector.detect`.
            flipped: as for `predict`.
            look: as for `predict`.

        Returns:
            As `forward` does.
        """
        regions = None
        if self.head is not None:
            outputs = self._run_head(self.head, features)
            if flipped is not None:
                outputs = self.head.merge_flipped(outputs, self._run_head(self.head, flipped))
            regions = self.head.regions(outputs)
        detections = self.without_padding(detections)
        person_scores, people = self.best_people(detections)
        pair_scores = self.scorer(detections, people, regions, *([look] if look else []))

        # The threshold comes after the scorer, which was trained with faint detections in view. So it removes
        # interactions, but changes the score of none.
        detections = detections._replace(scores=detections.scores * (detections.scores > self.instance_thresh))
        rows = self.best_rows(pair_scores, detections, people, person_scores > self.instance_thresh)
        left_out = self._left_out(detections, people, pair_scores.left_out)
        return NetworkOutput(detections.boxes, detections.scores, detections.classes, *rows, left_out)

    def without_padding(self, detections: Detections) -> Detections:
        """Cut off the padding that all photos' `detections` have, since the scorer's work grows with their square."""
        # Padding may also lie between real detections, so all slots up to the last real one count.
        is_needed = (detections.scores > 0).long().flip(1).cumsum(1) > 0
        count = slot_count(is_needed, detections.scores.shape[1], least=max(2, self.objects_per_role))
        return Detections(*(field[:, :count] for field in detections))

    def best_people(self, detections: Detections) -> tuple[Tensor, Tensor]:
        """Return the scores and the indices (B, P) of the best people among the `detections`. Padding scores 0."""
        scores = detections.scores * (detections.classes == self.person)
        return top(scores, self.max_people or slot_count(scores > 0, _USUAL_PEOPLE))

    def _left_out(self, detections: Detections, people: Tensor, unjudged: Tensor | None) -> Tensor:
        """(B, N) the sure people who are not among `people`, and those whom the scorer left `unjudged` (B, P)."""
        places = people[:, :, None] == torch.arange(detections.scores.shape[1], device=people.device)
        left_out = (detections.classes == self.person) & (detections.scores >= _SURE_SCORE) & ~places.any(1)
        return left_out if unjudged is None else left_out | (places & unjudged[:, :, None]).any(1)

    def best_rows(
        self, scores: PairScores, detections: Detections, people: Tensor, real: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Choose the best interactions among those that the vocabulary allows.

        Args:
            scores: the scorer's result.
            detections: what was scored.
            people: (B, P) indices into the detections.
            real: (B, P) false where `people` is padding.

        Returns:
            `NetworkOutput`'s rows (B, K, 4), scores (B, K) and row_objects (B, K).
        """
        # Each person has one candidate for each action, followed by `objects_per_role` for each role.
        candidates = scores.actions * self.compatibility.has_own_row
        objects = torch.full_like(scores.actions, -1, dtype=torch.long)
        if len(self.compatibility.roles):  # ONNX Runtime cannot work on the empty tensors of a model without roles.
            possible = (scores.roles * self.compatibility(detections, people)).transpose(2, 3)
            role_scores, role_objects = possible.topk(self.objects_per_role, dim=3)
            no_object_column = detections.scores.shape[1]
            role_objects = role_objects.masked_fill(role_objects == no_object_column, -1)
            candidates = torch.cat([candidates, role_scores.flatten(2)], dim=2)
            objects = torch.cat([objects, role_objects.flatten(2)], dim=2)
        candidates = candidates * real[..., None]
        best_scores, indices = self._best_candidates(candidates)

        # A candidate's position tells its person, its action and its role.
        person = take(people, indices // candidates.shape[2])
        positions = indices % candidates.shape[2]
        tables = self.compatibility
        all_actions = torch.arange(len(tables.has_own_row), device=indices.device)
        nothing = torch.full_like(all_actions, -1)

        def look_up(of_own_rows: Tensor, of_columns: Tensor) -> Tensor:
            return torch.cat([of_own_rows, of_columns[:, None].expand(-1, self.objects_per_role).flatten()])[positions]

        actions = look_up(all_actions, tables.role_actions)
        roles = look_up(nothing, tables.roles)
        named_classes = look_up(nothing, tables.objects)

        target = take(objects.flatten(1), indices)
        detected_classes = take(detections.classes, target.clamp(min=0)).masked_fill(target < 0, -1)
        row_objects = torch.where(named_classes < 0, detected_classes, named_classes)
        return torch.stack([person, target, actions, roles], dim=-1), best_scores, row_objects

    def _best_candidates(self, candidates: Tensor) -> tuple[Tensor, Tensor]:
        """The scores and the flat indices (B, K) of the rows to return, from all people's `candidates` (B, P, C)."""
        if self.max_interactions:
            return top(candidates.flatten(1), self.max_interactions)
        least_in_photo = top(candidates.flatten(1), USUAL_ROWS)[0][:, -1:, None]
        least_of_person = top(candidates.flatten(0, 1), ROWS_OF_EACH_PERSON)[0][:, -1:].reshape_as(candidates[..., :1])
        is_wanted = candidates >= torch.minimum(least_in_photo, least_of_person)
        return top((candidates * is_wanted).flatten(1), USUAL_ROWS + ROWS_OF_EACH_PERSON * candidates.shape[1])

    def losses(self, features: Features, sizes: Tensor, truth: GroundTruth) -> dict[str, Tensor]:
        """Compute the losses of every part that is trained.

        Args:
            features: the result of `detector.extract`.
            sizes: as for `forward`.
            truth: the batch's labels.

        Returns:
            Scalar losses by name.
        """
        losses = {} if self.detector.frozen else self.detector.losses(features, truth)
        samples = None if self.scorer.trains_on_detections else self.detector.action_samples(features, truth)
        if samples is None:
            samples = self.without_padding(self.detector.detect(features, sizes))
            # The scorer's loss may shape a detection's features, but not its box or its score.
            samples = samples._replace(boxes=samples.boxes.detach(), scores=samples.scores.detach())
        regions = None
        if self.head is not None:
            outputs = self._run_head(self.head, features)
            losses |= self.head.losses(outputs, truth)
            if self.scorer.trains_on_detections:
                regions = self.head.regions(outputs)
        return losses | self.scorer.losses(samples, regions, truth)

    def _run_head(self, head: InteractionHead, features: Features) -> Any:
        pyramid = self.detector.pyramid(features)
        return head([pyramid[name].float() for name in head.in_features])
