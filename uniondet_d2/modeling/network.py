"""The one forward pass, from pixels to scored triplets, on tensors of fixed size."""

from typing import Any

import torch
from torch import Tensor, nn

from ..structures import Vocabulary
from ..structures.ground_truth import GroundTruth
from ..structures.network_output import NetworkOutput
from ..structures.tensors import Detections, take
from .detectors.base import Features, InstanceDetector
from .heads.base import InteractionHead
from .nms import top
from .scoring.base import PairScorer, PairScores
from .scoring.learned.role_choice import Compatibility


class HoiNetwork(nn.Module):
    """It never reads a value back to the host, so it runs eagerly, as a CUDA graph and as ONNX."""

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
    ) -> None:
        super().__init__()
        self.detector, self.head, self.scorer = detector, head, scorer
        self.person, self.compatibility = vocabulary.person, Compatibility(vocabulary)
        self.max_people, self.objects_per_role, self.max_interactions = max_people, objects_per_role, max_interactions
        reported = [vocabulary.has_named_roles or not roles for roles in vocabulary.roles_of]
        self.register_buffer("has_own_row", torch.tensor(reported), persistent=False)

    def forward(self, images: Tensor, sizes: Tensor) -> NetworkOutput:
        """`images` (B, 3, H, W) is normalised and padded; `sizes` (B, 2) has each one's own width and height."""
        flipped = None
        if self.head is not None and self.head.flip_test:
            flipped = self.detector.extract(images.flip(-1))
        return self.predict(self.detector.extract(images), sizes, flipped)

    def predict(self, features: Features, sizes: Tensor, flipped: Features | None = None) -> NetworkOutput:
        return self.interact(features, self.detector.detect(features, sizes), flipped)

    def interact(self, features: Features, detections: Detections, flipped: Features | None = None) -> NetworkOutput:
        """Everything that the detector alone would not do."""
        regions = None
        if self.head is not None:
            outputs = self._run_head(self.head, features)
            if flipped is not None:
                outputs = self.head.merge_flipped(outputs, self._run_head(self.head, flipped))
            regions = self.head.regions(outputs)
        confidence, people = top(detections.scores * (detections.classes == self.person), self.max_people)
        rows, scores = self.best_rows(self.scorer(detections, people, regions), detections, people, confidence > 0)
        return NetworkOutput(detections.boxes, detections.scores, detections.classes, rows, scores)

    def best_rows(
        self, scores: PairScores, detections: Detections, people: Tensor, real: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The best possible rows (B, K, 4) and their scores (B, K); `real` (B, P) tells people from padding."""
        choices = (scores.roles * self.compatibility(detections, people)).transpose(2, 3)
        role_scores, objects = choices.topk(self.objects_per_role, dim=3)
        objects = objects.masked_fill(objects == detections.scores.shape[1], -1).flatten(2)
        # A person's candidates: one per action, then `objects_per_role` per role.
        candidates = torch.cat([scores.actions * self.has_own_row, role_scores.flatten(2)], dim=2) * real[..., None]
        objects = torch.cat([torch.full_like(scores.actions, -1, dtype=torch.long), objects], dim=2)
        best, indices = top(candidates.flatten(1), self.max_interactions)
        columns, action_count = indices % candidates.shape[2], scores.actions.shape[2]
        roles = torch.where(columns < action_count, -1, (columns - action_count).clamp(min=0) // self.objects_per_role)
        actions = torch.where(roles < 0, columns, self.compatibility.role_actions[roles.clamp(min=0)])
        person = take(people, indices // candidates.shape[2])
        return torch.stack([person, take(objects.flatten(1), indices), actions, roles], dim=-1), best

    def losses(self, features: Features, sizes: Tensor, truth: GroundTruth) -> dict[str, Tensor]:
        losses = {} if self.detector.frozen else self.detector.losses(features, truth)
        samples = None if self.scorer.trains_on_detections else self.detector.action_samples(features, truth)
        if samples is None:
            samples = self.detector.detect(features, sizes)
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
