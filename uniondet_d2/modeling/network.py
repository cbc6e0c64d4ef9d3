"""The one forward pass, from pixels to scored interactions. structures/tensors.py explains the letters in shapes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ..structures import Vocabulary
from ..structures.ground_truth import GroundTruth
from ..structures.network_output import NetworkOutput
from ..structures.tensors import Detections, Features, take
from .appearance.person_encoder import Look, PersonEncoder
from .detectors.base import InstanceDetector
from .heads.base import InteractionHead
from .nms import top
from .scoring.base import PairScorer, PairScores
from .scoring.compatibility import Compatibility


class HoiNetwork(nn.Module):
    """Joins a detector, an interaction head and a scorer.

    Prediction works on padded tensors of fixed size and never reads a value back to the host. So the same code runs
    eagerly, as a CUDA graph and as ONNX.

    Args:
        vocabulary: the names of the objects, actions and roles.
        detector: finds people and objects.
        head: finds regions with interactions; None to score from the detections alone.
        scorer: scores each person's actions and pairs.
        max_people: P, how many of the most confident people get interactions.
        objects_per_role: how many objects are returned for each role of each person.
        max_interactions: K, how many interactions are returned.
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
        person_scores, people = self.best_people(detections)
        pair_scores = self.scorer(detections, people, regions, *([look] if look else []))

        # The threshold comes after the scorer, which was trained with faint detections in view. So it removes
        # interactions, but changes the score of none.
        detections = detections._replace(scores=detections.scores * (detections.scores > self.instance_thresh))
        rows = self.best_rows(pair_scores, detections, people, person_scores > self.instance_thresh)
        return NetworkOutput(detections.boxes, detections.scores, detections.classes, *rows)

    def best_people(self, detections: Detections) -> tuple[Tensor, Tensor]:
        """Return the scores and the indices (B, P) of the best people among the `detections`. Padding scores 0."""
        return top(detections.scores * (detections.classes == self.person), self.max_people)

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
        possible = (scores.roles * self.compatibility(detections, people)).transpose(2, 3)
        role_scores, objects = possible.topk(self.objects_per_role, dim=3)
        no_object_column = detections.scores.shape[1]
        objects = objects.masked_fill(objects == no_object_column, -1).flatten(2)

        # Each person has one candidate for each action, followed by `objects_per_role` for each role.
        own_scores = scores.actions * self.compatibility.has_own_row
        candidates = torch.cat([own_scores, role_scores.flatten(2)], dim=2) * real[..., None]
        objects = torch.cat([torch.full_like(scores.actions, -1, dtype=torch.long), objects], dim=2)
        best_scores, indices = top(candidates.flatten(1), self.max_interactions)

        # A candidate's position tells its person, its action and its role.
        person = take(people, indices // candidates.shape[2])
        positions = indices % candidates.shape[2]
        action_count = scores.actions.shape[2]
        is_own_row = positions < action_count
        columns = (positions - action_count).clamp(min=0) // self.objects_per_role
        actions = torch.where(is_own_row, positions, self.compatibility.role_actions[columns])
        roles = self.compatibility.roles[columns].masked_fill(is_own_row, -1)

        target = take(objects.flatten(1), indices)
        detected_classes = take(detections.classes, target.clamp(min=0)).masked_fill(target < 0, -1)
        named_classes = self.compatibility.objects[columns].masked_fill(is_own_row, -1)
        row_objects = torch.where(named_classes < 0, detected_classes, named_classes)
        return torch.stack([person, target, actions, roles], dim=-1), best_scores, row_objects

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
            samples = self.detector.detect(features, sizes)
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
