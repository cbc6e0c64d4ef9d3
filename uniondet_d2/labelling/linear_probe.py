"""The labeller's scorer for when there are labels: the layout prior, corrected by SigLIP.

It answers two questions for each person, and a role's probability is the product of the answers:

- Which detection fills the role, given that the person does the action? The layout prior and a `RoleRefiner` decide.
- Does the person do the action? A logistic regression decides, on the terms of `INITIAL_WEIGHTS` and on SigLIP's
  image features. The part on the image features is the linear probe.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..modeling.scoring.learned.layout_prior import Layout, LayoutPrior
from ..modeling.scoring.learned.role_choice import choice_loss
from ..modeling.scoring.learned.role_refiner import RoleRefiner
from ..structures import Vocabulary
from ..structures.ground_truth import GroundTruth
from .annotations import LabelProbabilities
from .features import PersonFeatures
from .rows import select_rows

INITIAL_WEIGHTS = {
    # The layout prior's logit for the action, which is trusted almost as it is.
    "prior_logit": 0.9,
    # SigLIP's margin for the action over "a person". The zero-shot scorer gives it the same weight.
    "action_margin": 0.3,
    # SigLIP's margins for the action on each object, weighted by how likely that object is. Only labels give it weight.
    "pair_margin": 0.0,
    # Lowers the odds of every action.
    "bias": -1.0,
}
"""The weights of the terms of an action's logit, for all actions alike. Fitting starts here and is pulled back here."""

# L2 penalties. They are added to a loss that is summed over the people, so they matter less as the labels grow.
PROBE_PENALTY = 0.07
"""On the probe's weights. It is small because the image features are unit vectors, and so need large weights."""
PER_ACTION_PENALTIES = {"prior_logit": 30, "action_margin": 30, "pair_margin": 30, "bias": 1}
"""On an action's offsets from the shared weights: an action easily gets a bias of its own, but hardly other slopes."""
MAX_LBFGS_ITERATIONS = 100

MEAN_MARGIN_PSEUDO_COUNT = 3
"""A role's mean pair margin is taken as if there were this many more candidates, with a margin of 0. That keeps the
mean of a role with few candidates, or none, near 0."""

# The schedule of the role refiner: AdamW, with a learning rate that falls linearly to 0.
REFINER_STEPS = 200
REFINER_BATCH_SIZE = 32
REFINER_LEARNING_RATE = 1e-2
REFINER_WEIGHT_DECAY = 0.1


class ProbeTrainingSet(NamedTuple):
    """The features of P detected people, with their true labels.

    Attributes:
        features: a row for each person. The people may come from many photos.
        actions: (P, A) from 0 to 1: whether the person does the action.
        roles: (P, 1, N + 1, R) from 0 to 1: whether the detection fills the role. The last column is "no object".
    """

    features: PersonFeatures
    actions: Tensor
    roles: Tensor

    @classmethod
    def from_photo(cls, features: PersonFeatures, truth: GroundTruth, person_class: int) -> Self:
        """Match one photo's detected people with its labels.

        Args:
            features: the photo's rows.
            truth: the photo's labels as a batch of one, in the photo's own pixels.
            person_class: the vocabulary's index of "person".

        Returns:
            The rows of the people who match a true person whose actions are labelled. There may be none.
        """
        photo_detections = select_rows(features.detections, torch.tensor([0]))  # Every row holds the same ones.
        matches = truth.best_matches(photo_detections, person_class)
        true_people = matches[0, features.people[:, 0]]  # -1 for a person who matches nobody.
        actions = truth.actions[0, true_people]
        roles = truth.pair_targets(true_people[None], matches)[0, :, None]
        is_labelled = (true_people >= 0) & truth.labelled[0, true_people]
        return select_rows(cls(features, actions, roles), is_labelled)


class LinearProbeScorer(nn.Module):
    """Scores actions with the layout prior, SigLIP's margins and a linear probe on SigLIP's image features.

    It also works without `fit`, as when the labels come without photos. Then the prior and the action margins
    alone decide.

    Args:
        vocabulary: the actions and roles to score.
        prior: a layout prior that has been fitted for this vocabulary. It is not trained further.
        embedding_size: D, the length of SigLIP's embeddings.
    """

    def __init__(self, vocabulary: Vocabulary, prior: LayoutPrior, embedding_size: int) -> None:
        super().__init__()
        action_count = len(vocabulary.actions)
        self.prior = prior
        self.refiner = RoleRefiner(vocabulary, prior.width)
        # With the prior's competition between objects, the refiner starts out by choosing as the prior does.
        self.refiner.choice.load_state_dict(prior.choice.state_dict())
        self.role_actions = vocabulary.role_actions
        # A product with this (R, A) matrix sums the values of each action's roles.
        self.roles_to_actions = F.one_hot(torch.tensor(self.role_actions), action_count).float()

        # SigLIP's outputs are centred on their means over the labelled people, which `fit` sets.
        self.mean_image_features = torch.zeros(())
        self.mean_action_margins = torch.zeros(())
        self.mean_pair_margins = torch.zeros(())

        self.probe = nn.Parameter(torch.zeros(embedding_size, action_count))
        self.shared_weights = nn.Parameter(torch.tensor(list(INITIAL_WEIGHTS.values())))
        self.per_action_offsets = nn.Parameter(torch.zeros(action_count, len(INITIAL_WEIGHTS)))

    def forward(self, features: PersonFeatures) -> LabelProbabilities:
        """Score some people.

        Args:
            features: a row for each person.

        Returns:
            The probabilities of their actions and roles.
        """
        layout = self.prior(features.detections, features.people)
        choice_logits = self._choice_logits(features, layout)
        terms = self._action_terms(features, layout, choice_logits)
        actions = self._action_logits(features, terms).sigmoid()
        roles = choice_logits[:, 0].sigmoid() * actions[:, None, self.role_actions]
        return LabelProbabilities(actions, roles)

    @torch.enable_grad()
    def fit(self, training_set: ProbeTrainingSet) -> None:
        """Fit the choice of objects, and then the actions, which depend on it. It draws from torch's global generator.

        Args:
            training_set: at least one labelled person.
        """
        features = training_set.features
        self.mean_image_features = features.image_features.mean(0)
        self.mean_action_margins = features.action_margins.mean(0)
        candidate_counts = features.candidates.sum((0, 1))
        self.mean_pair_margins = features.pair_margins.sum((0, 1)) / (candidate_counts + MEAN_MARGIN_PSEUDO_COUNT)

        layout = self.prior(features.detections, features.people)
        self._fit_refiner(training_set, layout)
        self._fit_actions(training_set, layout)

    def _choice_logits(self, features: PersonFeatures, layout: Layout) -> Tensor:
        """The log-odds (P, 1, N + 1, R) that a detection fills a role, given the action.

        They are the mean of the prior's and the refiner's, which errs less than either.
        """
        prior_logits = self.prior.choice(layout.role_logits, features.detections, features.people)
        refined_logits = self.refiner(layout, features.detections, features.people)
        return (prior_logits + refined_logits) / 2

    def _action_terms(self, features: PersonFeatures, layout: Layout, choice_logits: Tensor) -> Tensor:
        """The terms (P, A, 4) of each action's logit, in the order of `INITIAL_WEIGHTS`."""
        object_probabilities = choice_logits[:, 0, :-1].sigmoid()
        centered_pair_margins = (features.pair_margins - self.mean_pair_margins) * features.candidates
        expected_pair_margins = (object_probabilities * centered_pair_margins).sum(1) @ self.roles_to_actions
        terms = {
            "prior_logit": layout.action_logits[:, 0],
            "action_margin": features.action_margins - self.mean_action_margins,
            "pair_margin": expected_pair_margins,
            "bias": torch.ones_like(expected_pair_margins),
        }
        return torch.stack([terms[name] for name in INITIAL_WEIGHTS], dim=-1)

    def _action_logits(self, features: PersonFeatures, terms: Tensor) -> Tensor:
        """The logits (P, A): the weighted terms plus the linear probe."""
        weighted_terms = (terms * (self.shared_weights + self.per_action_offsets)).sum(-1)
        probe_logits = (features.image_features - self.mean_image_features) @ self.probe
        return weighted_terms + probe_logits

    def _fit_refiner(self, training_set: ProbeTrainingSet, layout: Layout) -> None:
        """Train the refiner on random batches of people, to choose the true objects of their true actions."""
        optimizer = torch.optim.AdamW(
            self.refiner.parameters(), lr=REFINER_LEARNING_RATE, weight_decay=REFINER_WEIGHT_DECAY
        )
        schedule = torch.optim.lr_scheduler.LinearLR(
            optimizer, start_factor=1.0, end_factor=0.0, total_iters=REFINER_STEPS
        )
        for _ in range(REFINER_STEPS):
            rows = torch.randint(len(training_set.actions), (REFINER_BATCH_SIZE,))
            batch = select_rows(training_set, rows)
            choice_logits = self.refiner(select_rows(layout, rows), batch.features.detections, batch.features.people)
            loss = choice_loss(choice_logits, batch.roles, batch.actions[:, None, self.role_actions]).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()

    def _fit_actions(self, training_set: ProbeTrainingSet, layout: Layout) -> None:
        """Fit the logistic regression of the actions, on all people at once."""
        features = training_set.features
        terms = self._action_terms(features, layout, self._choice_logits(features, layout)).detach()
        initial_weights = self.shared_weights.detach().clone()
        per_action_penalties = torch.tensor([PER_ACTION_PENALTIES[name] for name in INITIAL_WEIGHTS])
        optimizer = torch.optim.LBFGS(
            [self.probe, self.shared_weights, self.per_action_offsets],
            max_iter=MAX_LBFGS_ITERATIONS,
            line_search_fn="strong_wolfe",
        )

        def evaluate_loss() -> Tensor:
            optimizer.zero_grad()
            logits = self._action_logits(features, terms)
            cross_entropy = F.binary_cross_entropy_with_logits(logits, training_set.actions, reduction="sum")
            probe_penalty = PROBE_PENALTY * self.probe.square().sum()
            shared_penalty = (self.shared_weights - initial_weights).square().sum()
            per_action_penalty = (self.per_action_offsets.square() * per_action_penalties).sum()
            loss = cross_entropy + probe_penalty + shared_penalty + per_action_penalty
            loss.backward()
            return loss

        optimizer.step(evaluate_loss)
