"""From an observation to probabilities, with labelled photos or without."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..modeling.scoring.learned.layout_prior import Layout, LayoutPrior
from ..modeling.scoring.learned.role_choice import Compatibility, choice_loss
from ..modeling.scoring.learned.role_refiner import RoleRefiner
from ..structures import Vocabulary
from ..structures.ground_truth import GroundTruth
from .observer import Observation, separation


class LabelProbabilities(NamedTuple):
    actions: Tensor  # (P, A)
    roles: Tensor  # (P, N + 1, R), joint with the action; the last column is "no object"


def select[T: tuple](rows: T, index: Tensor) -> T:
    """Some rows of a named tuple of tensors, which may nest."""
    return type(rows)(*(part[index] if isinstance(part, Tensor) else select(part, index) for part in rows))


def join[T: tuple](many: Sequence[T]) -> T:
    columns = zip(*many, strict=True)
    return type(many[0])(*(torch.cat(parts) if isinstance(parts[0], Tensor) else join(parts) for parts in columns))


class Examples(NamedTuple):
    """Observed people with their true labels."""

    seen: Observation
    actions: Tensor  # (P, A)
    roles: Tensor  # (P, 1, N + 1, R)

    @classmethod
    def label(cls, seen: Observation, truth: GroundTruth, person: int) -> "Examples":
        """Those of a photo's observed people that `truth` labels."""
        matches = truth.best_matches(select(seen.detections, torch.tensor([0])), person)
        owners = matches[0, seen.people[:, 0]]
        roles = truth.pair_targets(owners[None], matches)[0, :, None]
        return select(cls(seen, truth.actions[0, owners], roles), (owners >= 0) & truth.labelled[0, owners])


class ZeroShotJudge:
    """Needs no labels. Its few weights are shared by all actions, so its scores rank better than they calibrate.

    They began as a logistic fit on V-COCO, whose objects all touch the person. Most of the weight on
    distance was then moved to being farther than someone else, or nobody would ever fly a kite.
    """

    PAIR_WEIGHTS = (0.5, 0.12, -0.3, -2.5, 2.5, -0.6)
    """For the pair's and the person's margin, the separation, its excess over the nearest person's, the
    log of the object's score, and 1."""
    ACTION_WEIGHTS = (0.3, -2.52)
    """For the action's margin, and 1."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._compatibility = vocabulary, Compatibility(vocabulary)

    def pair_cues(self, seen: Observation) -> Tensor:
        apart = separation(seen.detections, seen.people, self._vocabulary.person)[:, 0, :, None]
        cues = torch.broadcast_tensors(
            seen.pair_margins,
            seen.person_margins,
            apart,
            apart - apart.amin(0),
            seen.detections.scores.clamp(min=1e-3).log()[..., None],
            torch.ones(()),
        )
        return torch.stack(cues, dim=-1)

    def __call__(self, seen: Observation) -> LabelProbabilities:
        roles = (self.pair_cues(seen) @ torch.tensor(self.PAIR_WEIGHTS)).sigmoid() * seen.asked
        actions = (self.ACTION_WEIGHTS[0] * seen.action_margins + self.ACTION_WEIGHTS[1]).sigmoid()
        owners = self._compatibility.role_actions.expand(len(roles), -1)
        # An action that takes an object is as likely as its likeliest pair.
        return LabelProbabilities(
            actions.scatter_reduce(1, owners, roles.amax(1), "amax", include_self=False), F.pad(roles, (0, 0, 0, 1))
        )


class ProbeJudge(nn.Module):
    """The layout prior, corrected by SigLIP's margins and by a linear probe on its embeddings."""

    PROBE_PENALTY = 0.07
    REFINER_STEPS = 200

    def __init__(self, vocabulary: Vocabulary, prior: LayoutPrior, looks_size: int) -> None:
        """Until `fit`, the prior and the zero-shot action margins alone decide."""
        super().__init__()
        self.prior, self.role_actions, actions = prior, vocabulary.role_actions, len(vocabulary.actions)
        self.refiner = RoleRefiner(vocabulary, prior.width)
        self.refiner.choice.load_state_dict(prior.choice.state_dict())
        self.to_actions = F.one_hot(torch.tensor(self.role_actions), actions).float()
        self.mean_looks = self.mean_margins = self.mean_pair_margins = torch.zeros(())
        self.probe = nn.Parameter(torch.zeros(looks_size, actions))
        # The weights of the prior, the two margins and 1: shared by all actions, and each action's departure.
        self.shared = nn.Parameter(torch.tensor([0.9, 0.3, 0.0, -1.0]))
        self.departures = nn.Parameter(torch.zeros(actions, 4))

    @torch.enable_grad()
    def fit(self, examples: Examples) -> None:
        seen = examples.seen
        self.mean_looks, self.mean_margins = seen.looks.mean(0), seen.action_margins.mean(0)
        self.mean_pair_margins = seen.pair_margins.sum((0, 1)) / (seen.asked.sum((0, 1)) + 3)
        layout = self.prior(seen.detections, seen.people)
        self._fit_choices(examples, layout)
        self._fit_actions(examples, layout)

    def _pair_margins(self, seen: Observation) -> Tensor:
        return (seen.pair_margins - self.mean_pair_margins) * seen.asked

    def _choices(self, seen: Observation, layout: Layout) -> Tensor:
        """The mean of the prior's and the refiner's log-odds, which errs less than either."""
        plain = self.prior.choice(layout.role_logits, seen.detections, seen.people)
        return (plain + self.refiner(layout, seen.detections, seen.people)) / 2

    def _action_cues(self, seen: Observation, layout: Layout, choices: Tensor) -> Tensor:
        backing = (choices[:, 0, :-1].sigmoid() * self._pair_margins(seen)).sum(1) @ self.to_actions
        cues = [layout.action_logits[:, 0], seen.action_margins - self.mean_margins, backing, torch.ones_like(backing)]
        return torch.stack(cues, dim=-1)

    def _action_logits(self, seen: Observation, cues: Tensor) -> Tensor:
        return (cues * (self.shared + self.departures)).sum(-1) + (seen.looks - self.mean_looks) @ self.probe

    def _fit_choices(self, examples: Examples, layout: Layout) -> None:
        optimizer = torch.optim.AdamW(self.refiner.parameters(), 1e-2, weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, self.REFINER_STEPS)
        for _ in range(self.REFINER_STEPS):
            rows = torch.randint(len(examples.actions), (32,))
            batch = select(examples, rows)
            choices = self.refiner(select(layout, rows), batch.seen.detections, batch.seen.people)
            optimizer.zero_grad()
            choice_loss(choices, batch.roles, batch.actions[:, None, self.role_actions]).mean().backward()
            optimizer.step()
            schedule.step()

    def _fit_actions(self, examples: Examples, layout: Layout) -> None:
        cues = self._action_cues(examples.seen, layout, self._choices(examples.seen, layout)).detach()
        optimizer = torch.optim.LBFGS(
            [self.probe, self.shared, self.departures], max_iter=100, line_search_fn="strong_wolfe"
        )
        start = self.shared.detach().clone()

        def loss() -> Tensor:
            optimizer.zero_grad()
            logits = self._action_logits(examples.seen, cues)
            total = F.binary_cross_entropy_with_logits(logits, examples.actions, reduction="sum")
            total = total + self.PROBE_PENALTY * self.probe.square().sum() + (self.shared - start).square().sum()
            total = total + (self.departures.square() * torch.tensor([30, 30, 30, 1])).sum()
            total.backward()
            return total

        optimizer.step(loss)

    def forward(self, seen: Observation) -> LabelProbabilities:
        layout = self.prior(seen.detections, seen.people)
        choices = self._choices(seen, layout)
        actions = self._action_logits(seen, self._action_cues(seen, layout, choices)).sigmoid()
        return LabelProbabilities(actions, choices[:, 0].sigmoid() * actions[:, None, self.role_actions])
