"""Fitting the layout prior to labels alone, by imitating what a detector would have found."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.records import Record
from ..errors import UserError
from ..modeling.layout_prior import LayoutPrior
from ..modeling.role_choice import choice_loss
from ..modeling.tensors import Detections, GroundTruth
from ..structures import Vocabulary
from ..structures.box_pairs import area, centers, iou

BOXES = 8
"""The true boxes kept per person: the person, the person's objects, then the nearest others."""
DISTRACTORS = 8
BATCH = 128


class Layouts:
    """One row per labelled person, who is box 0."""

    def __init__(self, records: Sequence[Record], vocabulary: Vocabulary) -> None:
        rows = [row for record in records for row in _people(GroundTruth.from_record(record, vocabulary), vocabulary)]
        if not rows:
            raise UserError("the layout data set has no labelled people")
        self.boxes, self.classes, self.actions, self.roles = (torch.stack(part) for part in zip(*rows, strict=True))
        self.object_count = len(vocabulary.objects)

    def sample(self, generator: torch.Generator) -> tuple[Detections, Tensor, Tensor]:
        """A batch as a detector might see it, with its actions (B, 1, A) and roles (B, 1, N + 1, R)."""

        def uniform(*shape: int) -> Tensor:
            return torch.rand(BATCH, *shape, generator=generator)

        def normal(*shape: int) -> Tensor:
            return torch.randn(BATCH, *shape, generator=generator)

        def integers(limit: int, *shape: int) -> Tensor:
            return torch.randint(limit, (BATCH, *shape), generator=generator)

        rows = integers(len(self.boxes))
        boxes, classes, roles = self.boxes[rows], self.classes[rows], self.roles[rows]
        real, sizes = area(boxes) > 0, boxes[..., 2:] - boxes[..., :2]
        # Small objects are often missed or unsure, and their boxes are rougher.
        smallness = (1 - 2.5 * area(boxes).sqrt()).clamp(min=0)
        boxes = boxes + normal(BOXES, 4) * sizes.repeat(1, 1, 2) * (0.03 + 0.06 * smallness[..., None])
        unsure = uniform(BOXES) < 0.15 + 0.35 * smallness
        scores = torch.where(unsure, uniform(BOXES), 1 - 0.1 * uniform(BOXES) ** 3)
        scores = scores * real * (uniform(BOXES) > 0.03 + 0.2 * smallness)
        scores[:, 0] = 1.0

        # Label files may hold only the objects in use, and then a mere presence would give the action away.
        donors, slots = integers(len(self.boxes), DISTRACTORS), 1 + integers(2, DISTRACTORS)
        donors = torch.where(uniform(DISTRACTORS) < 0.15, rows[:, None], donors)
        extra, extra_classes = self.boxes[donors, slots], self.classes[donors, slots]
        any_class = uniform(DISTRACTORS) < 0.25
        extra_classes = torch.where(any_class, integers(self.object_count, DISTRACTORS), extra_classes)
        faint = uniform(DISTRACTORS) < 0.6
        extra_scores = torch.where(faint, 0.02 + 0.6 * uniform(DISTRACTORS) ** 3, uniform(DISTRACTORS).sqrt())
        middle = normal(DISTRACTORS, 2) * torch.where(faint, 0.6, 1.0)[..., None]
        half = (extra[..., 2:] - extra[..., :2]) / 2 * (0.5 * normal(DISTRACTORS, 1) - 0.3).exp()
        extra = torch.cat([middle - half, middle + half], dim=-1)
        apart = (iou(extra[:, :, None], boxes[:, None]) < 0.4).all(-1)
        extra_scores = extra_scores * (area(extra) > 0) * apart

        boxes = torch.cat([boxes, extra], dim=1)
        mirrored = boxes[..., [2, 1, 0, 3]] * torch.tensor([-1, 1, -1, 1])
        boxes = torch.where(uniform(1, 1) < 0.5, mirrored, boxes) * 200 * (0.04 * normal(1, 2)).exp().repeat(1, 1, 2)
        scores, classes = torch.cat([scores, extra_scores], dim=1), torch.cat([classes, extra_classes], dim=1)
        roles = torch.cat([F.pad(roles[:, :-1], (0, 0, 0, DISTRACTORS)), roles[:, -1:]], dim=1)
        return Detections(boxes, scores, classes, scores[..., None]), self.actions[rows, None], roles[:, None]


def _people(truth: GroundTruth, vocabulary: Vocabulary) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
    """Each labelled person's boxes (centred on the person, in units of the person's size), classes and labels."""
    people = (truth.labelled & (truth.classes == vocabulary.person) & (area(truth.boxes) > 0))[0].nonzero()[:, 0]
    indices = torch.arange(truth.boxes.shape[1])
    targets = truth.pair_targets(people[None], indices[None])[0]
    boxes, padding = truth.boxes[0], len(indices) - 1
    for person, roles in zip(people.tolist(), targets, strict=True):
        placed = (boxes - centers(boxes[person]).repeat(2)) / area(boxes[person]).sqrt()
        rank = centers(placed).norm(dim=1) - 1e3 * roles[:-1].amax(1) - 1e6 * (indices == person)
        kept = F.pad(rank[:-1].argsort()[:BOXES], (0, max(0, BOXES - padding)), value=padding)
        yield placed[kept], truth.classes[0, kept], truth.actions[0, person], torch.cat([roles[kept], roles[-1:]])


def fit_layout_prior(prior: LayoutPrior, records: Sequence[Record], vocabulary: Vocabulary, steps: int) -> None:
    """Train `prior` in place, the same way on every call, and leave it frozen."""
    layouts, generator = Layouts(records, vocabulary), torch.Generator().manual_seed(0)
    device = next(prior.parameters()).device
    prior.requires_grad_(True)
    optimizer = torch.optim.AdamW(prior.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=max(steps, 20), pct_start=0.1)
    people = torch.zeros(BATCH, 1, dtype=torch.long, device=device)
    with torch.enable_grad():
        for _ in range(steps):
            detections, actions, roles = layouts.sample(generator)
            detections, actions = Detections(*(part.to(device) for part in detections)), actions.to(device)
            layout = prior(detections, people)
            choices = prior.choice(layout.role_logits, detections, people)
            loss = F.binary_cross_entropy_with_logits(layout.action_logits, actions, reduction="sum")
            loss = loss + choice_loss(choices, roles.to(device), actions[..., vocabulary.role_actions]).sum()
            optimizer.zero_grad()
            (loss / BATCH).backward()
            optimizer.step()
            schedule.step()
    prior.requires_grad_(False).zero_grad()
