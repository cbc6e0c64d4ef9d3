"""The labeller's scorer for when there are no labels: two logistic models with hand-set weights.

The weights began as a logistic fit on V-COCO, whose objects all touch the person. Most of the weight on separation
was then moved to the extra separation, since otherwise nobody would ever be found to fly a kite.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..structures import Vocabulary
from .annotations import LabelProbabilities
from .features import PersonFeatures, separation

PAIR_WEIGHTS = {
    # SigLIP's margin over "a person near the object", on a crop that shows both: the main evidence for the action.
    "pair_margin": 0.5,
    # Its margin over "a person", on the person's own crop. It helps to tell apart people who share a pair's crop.
    "person_margin": 0.12,
    # How far the object lies outside the person's box. It counts little, since some objects are used from afar.
    "separation": -0.3,
    # How much farther the object is from this person than from the nearest one, who is the likelier to use it.
    "extra_separation": -2.5,
    # The log of the detector's score for the object, which makes a doubtful object a doubtful label.
    "log_object_score": 2.5,
    # With margins of 0, a certain object that touches the person gets a probability of 0.35.
    "bias": -0.6,
}
"""A pair's logit is the sum of these terms, each times its weight."""

ACTION_MARGIN_WEIGHT = 0.3
"""For an action without an object, the logit is this times SigLIP's margin over "a person", plus `ACTION_BIAS`."""
ACTION_BIAS = -2.52
"""A margin of 0 gives a probability of 0.07, and it takes a margin of 8.4 to reach 0.5."""

_MIN_OBJECT_SCORE = 1e-3
"""Keeps the logarithm finite for padding, whose score is 0."""


class ZeroShotScorer:
    """Scores any action from SigLIP's margins and the distances between boxes.

    All actions share its few weights, so its scores rank better than they are calibrated.

    Args:
        vocabulary: the actions and roles to score.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._person_class = vocabulary.person
        self._role_actions = torch.tensor(vocabulary.role_actions)

    def __call__(self, features: PersonFeatures) -> LabelProbabilities:
        """Score the people of one photo.

        Args:
            features: all the rows of that photo, since the people are compared with each other.

        Returns:
            The probabilities. Those of pairs that are not candidates, and of "no object", are 0.
        """
        pair_logits = self._pair_terms(features) @ torch.tensor(list(PAIR_WEIGHTS.values()))
        roles = pair_logits.sigmoid() * features.candidates
        actions = (ACTION_MARGIN_WEIGHT * features.action_margins + ACTION_BIAS).sigmoid()

        # An action that takes an object is instead as likely as its likeliest pair.
        role_actions = self._role_actions.expand(len(roles), -1)
        actions = actions.scatter_reduce(1, role_actions, roles.amax(1), "amax", include_self=False)
        roles_with_no_object = F.pad(roles, (0, 0, 0, 1))
        return LabelProbabilities(actions, roles_with_no_object)

    def _pair_terms(self, features: PersonFeatures) -> Tensor:
        """The terms (P, N, R, 6) of each pair's logit, in the order of `PAIR_WEIGHTS`."""
        separations = separation(features.detections, features.people, self._person_class)[:, 0, :, None]
        terms = {
            "pair_margin": features.pair_margins,
            "person_margin": features.person_margins,
            "separation": separations,
            "extra_separation": separations - separations.amin(0),
            "log_object_score": features.detections.scores.clamp(min=_MIN_OBJECT_SCORE).log()[..., None],
            "bias": torch.ones(()),
        }
        ordered_terms = [terms[name] for name in PAIR_WEIGHTS]
        return torch.stack(torch.broadcast_tensors(*ordered_terms), dim=-1)
