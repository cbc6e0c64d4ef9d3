"""The tuned scorer: P(the person is real) * P(action | person) * P(object | person, action).

Each factor is trained with a proper scoring rule, so the product is a probability.
"""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures import Vocabulary
from ....structures.box_pairs import area, enclosing, iou
from ....structures.ground_truth import GroundTruth
from ....structures.tensors import Detections, Regions, pool_boxes, take
from ...named_rows import by_name
from ..base import SCORER_REGISTRY, PairScorer, PairScores
from ..union import union_support
from .layout_prior import LayoutPrior
from .role_choice import choice_loss, labelled_people
from .role_refiner import WIDTH, RoleRefiner, zeroed

LOOKS_SCALE = 0.1
"""Keeps thousands of inputs from moving a logit faster than the few small ones do."""


def soft_label_loss(logits: Tensor, labels: Tensor, temperature: Tensor) -> Tensor:
    """Binary cross-entropy with both sides softened (Hinton et al., 2015); plain at a temperature of 1.

    A teacher's 0.001 against 0.01 says much about how an action looks, but hardly moves the plain loss.
    """
    softened = (labels.logit(eps=1e-5) / temperature).sigmoid()
    return temperature * F.binary_cross_entropy_with_logits(logits / temperature, softened, reduction="none")


class PersonCheck(nn.Module):
    """The logit that a person box is right and no repeat of a better one."""

    def __init__(self, person: int) -> None:
        super().__init__()
        self.person, self.weigh = person, nn.Linear(4, 1)
        with torch.no_grad():
            self.weigh.weight.copy_(torch.tensor([[1.0, 0.0, 0.0, 0.0]]))
            self.weigh.bias.fill_(-1.0)

    def forward(self, detections: Detections) -> Tensor:
        boxes, scores = detections.boxes, detections.scores
        people = scores * (detections.classes == self.person)
        repeat = (iou(boxes[:, :, None], boxes[:, None]) * (people[:, None] > scores[:, :, None])).amax(-1)
        size = area(boxes) / (area(boxes) * people).amax(1, keepdim=True).clamp(min=1)
        sure = scores.clamp(1e-3, 1 - 1e-3)
        cues = [sure.log() - (1 - sure).log(), 8 * repeat, size.clamp(1e-3, 1).log(), torch.full_like(scores, 2)]
        return self.weigh(torch.stack(cues, dim=-1))[..., 0].float()


class UnionEvidence(nn.Module):
    """What the interaction head says of each pair: its features over the pair, and its best-matching region."""

    def __init__(self, vocabulary: Vocabulary, channels: int, matching_score: bool) -> None:
        super().__init__()
        self.matching_score = matching_score
        self.pair, self.target = zeroed(nn.Linear(channels, WIDTH)), zeroed(nn.Linear(channels, WIDTH))
        self.actions = by_name(zeroed(nn.Linear(channels, len(vocabulary.actions))), "actions")
        self.support_weight = nn.Parameter(torch.full((2,), 0.5))
        role_actions = F.one_hot(torch.tensor(vocabulary.role_actions), len(vocabulary.actions)).float()
        self.register_buffer("role_to_action", role_actions / role_actions.sum(0).clamp(min=1), persistent=False)

    def forward(self, detections: Detections, people: Tensor, regions: Regions) -> tuple[Tensor, Tensor, Tensor]:
        """Pair looks (B, P, N, 32), mu_u * s_u^a (B, P, N, R) and action logits (B, P, A)."""
        boxes = detections.boxes
        unions = enclosing(take(boxes, people)[:, :, None], boxes[:, None])
        at_unions = pool_boxes(regions.features, regions.stride, unions.flatten(1, 2))
        at_boxes = pool_boxes(regions.features, regions.stride, boxes)
        looks = self.pair(at_unions).reshape(*unions.shape[:3], -1) + self.target(at_boxes)[:, None]
        support = union_support(boxes, people, regions._replace(scores=regions.scores.detach()), self.matching_score)
        return looks, support, self.actions(take(at_boxes, people))


@SCORER_REGISTRY.register()
class LearnedScorer(PairScorer):
    """The layout prior's logits, corrected by the detections' looks and the interaction head."""

    trains_on_detections = True

    @configurable
    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        feature_size: int,
        union: UnionEvidence | None,
        dropout: float = 0.0,
        temperature: float = 1.0,
    ) -> None:
        super().__init__()
        self.person, self.temperature = vocabulary.person, temperature
        self.prior, self.union, self.person_check = LayoutPrior(vocabulary), union, PersonCheck(vocabulary.person)
        self.prior.choice.requires_grad_(False)  # The refiner has its own.
        self.refiner = RoleRefiner(vocabulary, self.prior.width)
        self.dropout = nn.Dropout(dropout)
        self.subject = zeroed(nn.Linear(feature_size, 2 * WIDTH, bias=False))
        self.target = zeroed(nn.Linear(feature_size, WIDTH, bias=False))
        self.actions = by_name(zeroed(nn.Linear(feature_size, len(vocabulary.actions), bias=False)), "actions")
        self.scene_actions = by_name(zeroed(nn.Linear(self.prior.width, len(vocabulary.actions))), "actions")
        self.trust = nn.Parameter(torch.ones(()))
        self.register_buffer("mean_person", torch.zeros(feature_size))
        self.register_buffer("role_actions", torch.tensor(vocabulary.role_actions), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        options, union = cfg.MODEL.UNIONDET, None
        if options.HEAD.NAME:
            union = UnionEvidence(vocabulary, options.HEAD.CONV_DIM, options.UNION.MATCHING_SCORE)
        return {
            "vocabulary": vocabulary,
            "feature_size": feature_size,
            "union": union,
            "dropout": options.SCORER.DROPOUT,
            "temperature": options.SCORER.TEMPERATURE,
        }

    def logits(self, detections: Detections, people: Tensor, regions: Regions | None) -> tuple[Tensor, Tensor]:
        """Of the actions (B, P, A), and of each role's choices given its action (B, P, N + 1, R)."""
        layout = self.prior(detections, people)
        subjects = self.dropout(take(detections.features, people) - self.mean_person) * LOOKS_SCALE
        in_pairs, alone = self.subject(subjects).chunk(2, dim=-1)
        in_pairs = in_pairs[:, :, None] + self.target(detections.features)[:, None] * LOOKS_SCALE
        actions = self.trust * layout.action_logits + self.scene_actions(layout.person_features) * LOOKS_SCALE
        actions = actions + self.actions(subjects)
        if self.union is None or regions is None:
            return actions.float(), self.refiner(layout, detections, people, in_pairs, alone)
        looks, support, union_actions = self.union(detections, people, regions)
        for_choice, for_action = 4 * self.union.support_weight
        choices = self.refiner(layout, detections, people, in_pairs + looks, alone, for_choice * support)
        backing = (choices[:, :, :-1].detach().sigmoid() * support).sum(2) @ self.union.role_to_action
        return (actions + union_actions + for_action * backing).float(), choices

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None) -> PairScores:
        actions, choices = self.logits(detections, people, regions)
        actions = actions.sigmoid() * take(self.person_check(detections), people).sigmoid()[..., None]
        return PairScores(actions, actions[:, :, None, self.role_actions] * choices.sigmoid())

    def losses(self, detections: Detections, regions: Regions | None, truth: GroundTruth) -> dict[str, Tensor]:
        people, real, matches = labelled_people(truth, detections, self.person)
        count, owners = real.sum().clamp(min=1), take(matches, people).clamp(min=0)
        with torch.no_grad():
            batch_mean = (take(detections.features, people) * real[..., None]).sum((0, 1)) / count
            # The first batch sets the mean outright.
            self.mean_person.lerp_(batch_mean, real.amax() * (0.02 + 0.98 * (self.mean_person == 0).all()))
        actions, choices = self.logits(detections, people, regions)
        doing = take(truth.actions, owners)
        temperature = torch.where(truth.model_labelled, self.temperature, 1.0)[:, None, None]
        targets = truth.pair_targets(owners, matches)
        # Label files often leave people out, so only boxes that touch a true person are known to be right or wrong.
        true_people = truth.boxes * (truth.classes == self.person)[..., None]
        judged = (iou(detections.boxes[:, :, None], true_people[:, None]).amax(-1) > 0.1) & (detections.scores > 0)
        judged = judged & (detections.classes == self.person) & ~truth.model_labelled[:, None]
        checks = F.binary_cross_entropy_with_logits(
            self.person_check(detections), (matches >= 0).float(), reduction="none"
        )
        return {
            "loss_action": (soft_label_loss(actions, doing, temperature).sum(-1) * real).sum() / count,
            "loss_choice": (choice_loss(choices, targets, doing[..., self.role_actions]) * real).sum() / count,
            "loss_person": (checks * judged).sum() / count,
        }
