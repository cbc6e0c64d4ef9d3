"""The learned score: P(the person's box is right) * P(action | person) * P(object | person, action).

Each factor is trained by cross-entropy, a proper scoring rule, so the product is a probability.
"""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures import Vocabulary
from ....structures.ground_truth import GroundTruth
from ....structures.tensors import Detections, Regions, take
from ...named_rows import by_name
from ..base import SCORER_REGISTRY, PairScorer, PairScores
from .layout_prior import Layout, LayoutPrior
from .person_check import PersonCheck
from .role_choice import choice_loss
from .role_refiner import REFINER_WIDTH, RoleRefiner, zeroed
from .union_evidence import UnionEvidence

FEATURE_SCALE = 0.1
"""The factor on long feature vectors. It keeps thousands of inputs from moving a logit faster than a few do."""
MEAN_UPDATE_RATE = 0.02
"""The weight of the newest batch in the running mean of the people's features."""

# Labels are kept this far from 0 and 1, so that their logits are finite.
_LABEL_EPSILON = 1e-5


def soft_label_loss(logits: Tensor, labels: Tensor, temperature: Tensor) -> Tensor:
    """Compute the binary cross-entropy with both sides softened, as in distillation (Hinton et al., 2015).

    A teacher's 0.001 against 0.01 says much about an action's appearance, but hardly moves the plain loss.

    Args:
        logits: (...) predicted.
        labels: (...) from 0 to 1.
        temperature: divides the logits of both sides; 1 gives the plain loss. It is broadcast against them.

    Returns:
        (...) the loss of each element. At any temperature it is least where the prediction equals the label.
    """
    softened_labels = (labels.logit(eps=_LABEL_EPSILON) / temperature).sigmoid()
    return temperature * F.binary_cross_entropy_with_logits(logits / temperature, softened_labels, reduction="none")


def labelled_people(truth: GroundTruth, matches: Tensor, person: int) -> tuple[Tensor, Tensor]:
    """Choose the detections to train on: those that match a person whose actions are labelled.

    Args:
        truth: the batch's labels.
        matches: (B, N) from `GroundTruth.best_matches`.
        person: the class index of "person".

    Returns:
        Their indices into the detections (B, P), and a float mask (B, P) that is 0 for padding. P is the most such
        people in any photo, and at least 1.
    """
    is_labelled_person = truth.labelled & (truth.classes == person)
    usable = (matches >= 0) & take(is_labelled_person, matches.clamp(min=0))
    most_people = int(usable.sum(1).max())
    real, people = usable.float().topk(max(1, most_people), dim=1)
    return people, real


@SCORER_REGISTRY.register()
class LearnedScorer(PairScorer):
    """Scores with the layout prior's logits, corrected by the detections' features and by the interaction head.

    The corrections from features all start at 0, so training starts from what the prior knows.

    Args:
        vocabulary: the object classes, actions and roles.
        feature_size: D, the length of a detection's features.
        union: reads the interaction head's regions; None for a model without a head.
        dropout: the share of a person's features that is dropped in training.
        temperature: how much the actions of model-labelled photos are softened, as in `soft_label_loss`.

    Attributes:
        prior: the layout prior. The trainer fits it first and freezes it if DATASETS.LAYOUT is set.
    """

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
        action_count = len(vocabulary.actions)
        self.person = vocabulary.person
        self.temperature = temperature
        self.prior = LayoutPrior(vocabulary)
        self.prior.choice.requires_grad_(False)  # No loss here reaches it, since the refiner has a choice of its own.
        self.union = union
        self.person_check = PersonCheck(vocabulary.person)
        self.refiner = RoleRefiner(vocabulary, self.prior.width)
        self.dropout = nn.Dropout(dropout)
        # These bring the person's and the object's features to the refiner. The person's serve both its hidden layers.
        self.subject = zeroed(nn.Linear(feature_size, 2 * REFINER_WIDTH, bias=False))
        self.target = zeroed(nn.Linear(feature_size, REFINER_WIDTH, bias=False))
        # These correct the action logits, from the person's features and from the prior's.
        self.actions = by_name(zeroed(nn.Linear(feature_size, action_count, bias=False)), "actions")
        self.scene_actions = by_name(zeroed(nn.Linear(self.prior.width, action_count)), "actions")
        # The factor on the prior's action logits.
        self.trust = nn.Parameter(torch.ones(()))
        # People's features are centred on this running mean.
        self.register_buffer("mean_person", torch.zeros(feature_size))
        self.register_buffer("role_actions", torch.tensor(vocabulary.role_actions, dtype=torch.long), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        """See `SCORER_REGISTRY`. It reads MODEL.UNIONDET.SCORER, and the head's keys if there is a head."""
        options = cfg.MODEL.UNIONDET
        union = None
        if options.HEAD.NAME:
            union = UnionEvidence(vocabulary, options.HEAD.CONV_DIM, options.UNION.MATCHING_SCORE)
        return {
            "vocabulary": vocabulary,
            "feature_size": feature_size,
            "union": union,
            "dropout": options.SCORER.DROPOUT,
            "temperature": options.SCORER.TEMPERATURE,
        }

    def logits(
        self, detections: Detections, people: Tensor, regions: Regions | None, layout: Layout | None = None
    ) -> tuple[Tensor, Tensor]:
        """Compute the second and the third factor of the score.

        Args:
            detections: N for each photo.
            people: (B, P) indices into the detections.
            regions: what the interaction head found, or None.
            layout: the prior's result, if the caller has it already.

        Returns:
            The logits of the actions (B, P, A), and of each role's choices given its action (B, P, N + 1, R).
        """
        layout = layout or self.prior(detections, people)
        person_features = self.dropout(take(detections.features, people) - self.mean_person) * FEATURE_SCALE
        person_in_pairs, person_alone = self.subject(person_features).chunk(2, dim=-1)
        pair_features = person_in_pairs[:, :, None] + self.target(detections.features)[:, None] * FEATURE_SCALE

        action_logits = self.trust * layout.action_logits
        action_logits = action_logits + self.scene_actions(layout.person_features) * FEATURE_SCALE
        action_logits = action_logits + self.actions(person_features)
        if self.union is None or regions is None:
            return action_logits.float(), self.refiner(layout, detections, people, pair_features, person_alone)

        head_features, support, head_action_logits = self.union(detections, people, regions)
        choice_weight, action_weight = self.union.support_weights()
        pair_features = pair_features + head_features
        choice_logits = self.refiner(layout, detections, people, pair_features, person_alone, choice_weight * support)
        action_support = self.union.action_support(support, choice_logits)
        action_logits = action_logits + head_action_logits + action_weight * action_support
        return action_logits.float(), choice_logits

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None) -> PairScores:
        """See `PairScorer.forward`."""
        action_logits, choice_logits = self.logits(detections, people, regions)
        actions = action_logits.sigmoid() * self.person_check.confidences(detections, people)[..., None]
        roles = actions[:, :, None, self.role_actions] * choice_logits.sigmoid()
        return PairScores(actions, roles)

    def losses(self, detections: Detections, regions: Regions | None, truth: GroundTruth) -> dict[str, Tensor]:
        """See `PairScorer.losses`. There is one for each factor, divided by the number of labelled people found."""
        matches = truth.best_matches(detections, self.person)
        people, real = labelled_people(truth, matches, self.person)
        count = real.sum().clamp(min=1)
        self._update_mean_person(take(detections.features, people), real, count)
        action_logits, choice_logits = self.logits(detections, people, regions)

        true_people = take(matches, people).clamp(min=0)
        action_labels = take(truth.actions, true_people)
        role_labels = truth.pair_targets(true_people, matches)
        temperature = torch.where(truth.model_labelled, self.temperature, 1.0)[:, None, None]
        action_losses = soft_label_loss(action_logits, action_labels, temperature).sum(-1)
        choice_losses = choice_loss(choice_logits, role_labels, action_labels[..., self.role_actions])
        return {
            "loss_action": (action_losses * real).sum() / count,
            "loss_choice": (choice_losses * real).sum() / count,
            "loss_person": self.person_check.loss(detections, matches, truth) / count,
        }

    @torch.no_grad()
    def _update_mean_person(self, features: Tensor, real: Tensor, count: Tensor) -> None:
        """Move `mean_person` towards the mean of the `count` rows of `features` (B, P, D) that are `real` (B, P)."""
        batch_mean = (features * real[..., None]).sum((0, 1)) / count
        # The first batch sets the mean outright, and a batch without people leaves it alone.
        is_first = (self.mean_person == 0).all()
        rate = MEAN_UPDATE_RATE + (1 - MEAN_UPDATE_RATE) * is_first
        self.mean_person.lerp_(batch_mean, real.amax() * rate)
