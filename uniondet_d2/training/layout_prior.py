"""Fitting the layout prior to labels alone, by imitating what a detector would have found."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.records import Record
from ..errors import UserError
from ..modeling.scoring.learned.layout_prior import LayoutPrior
from ..modeling.scoring.learned.role_choice import choice_loss
from ..structures import Vocabulary
from ..structures.box_pairs import area, centers, iou
from ..structures.ground_truth import GroundTruth
from ..structures.tensors import Detections

BOXES = 6
"""The true boxes kept per person: the person, the person's objects, then the nearest others."""
DISTRACTORS = 8
BATCH = 128
DROPOUT = 0.3
WEIGHT_DECAY = 0.3
PERSON_PIXELS = 200


class Layouts:
    """One row per labelled person, who is box 0."""

    def __init__(self, records: Sequence[Record], vocabulary: Vocabulary) -> None:
        rows = [row for record in records for row in _people(GroundTruth.from_record(record, vocabulary), vocabulary)]
        if not rows:
            raise UserError("the layout data set has no labelled people")
        self.boxes, self.classes, self.actions, self.roles = (torch.stack(part) for part in zip(*rows, strict=True))
        self.object_count = len(vocabulary.objects)
        # Every row under the class of each of its boxes, to draw scenes that share an object with a given one.
        rows_of_boxes, slots = (area(self.boxes) > 0).nonzero(as_tuple=True)
        classes, order = self.classes[rows_of_boxes, slots].sort(stable=True)
        self.rows_by_class, self.class_counts = rows_of_boxes[order], classes.bincount(minlength=self.object_count)

    def sample(self) -> tuple[Detections, Tensor, Tensor]:
        """A batch as a detector might see it, with its actions (B, 1, A) and roles (B, 1, N + 1, R)."""
        rows = torch.randint(len(self.boxes), (BATCH,))
        truth, roles = self.boxes[rows], self.roles[rows]
        found = zip(_as_detected(truth, self.classes[rows]), self._distractors(rows), strict=True)
        boxes, scores, classes = (torch.cat(parts, dim=1) for parts in found)
        # As in the metrics, the best-scoring detection that overlaps a true box well gets its labels.
        claims = (iou(truth[:, :, None], boxes[:, None]) > 0.5) * scores[:, None]
        claims[:, 1:, 0] = 0
        owns = (claims > 0) & (claims == claims.amax(-1, keepdim=True))
        roles = torch.cat([(owns.transpose(1, 2).float() @ roles[:, :-1]).clamp(max=1), roles[:, -1:]], dim=1)
        mirrored = boxes[..., [2, 1, 0, 3]] * torch.tensor([-1, 1, -1, 1])
        stretch = (0.04 * torch.randn(BATCH, 1, 2)).exp().repeat(1, 1, 2)
        boxes = torch.where(torch.rand(BATCH, 1, 1) < 0.5, mirrored, boxes) * stretch * PERSON_PIXELS
        return Detections(boxes, scores, classes, scores[..., None]), self.actions[rows, None], roles[:, None]

    def _distractors(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Objects from related scenes. Label files may hold only those in use, whose presence gives the action away."""
        shape = (BATCH, DISTRACTORS)
        shared = self.classes[rows].gather(1, torch.randint(3, shape))
        counts, starts = self.class_counts[shared], (self.class_counts.cumsum(0) - self.class_counts)[shared]
        donors = self.rows_by_class[
            (starts + (torch.rand(shape) * counts).long()).clamp(max=len(self.rows_by_class) - 1)
        ]
        slots = 1 + (torch.rand(shape) * ((area(self.boxes[donors]) > 0).sum(-1) - 1)).long()
        boxes, classes = self.boxes[donors, slots], self.classes[donors, slots]
        classes = torch.where(torch.rand(shape) < 0.2, torch.randint(self.object_count, shape), classes)
        # A detector's faint guesses lie where such objects usually are; sure ones may lie anywhere.
        faint = torch.rand(shape) < 0.55
        scores = torch.where(faint, 0.02 + 0.7 * torch.rand(shape) ** 3, torch.rand(shape).sqrt())
        middle = centers(boxes) + torch.randn(*shape, 2) * torch.where(faint, 0.25, 0.9)[..., None]
        half = (boxes[..., 2:] - boxes[..., :2]) / 2 * (0.4 * torch.randn(*shape, 1) - 0.2).exp()
        return torch.cat([middle - half, middle + half], dim=-1), scores * (area(boxes) > 0), classes


def _as_detected(boxes: Tensor, classes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """True boxes (B, BOXES, 4), some missed, unsure, rough or doubled: the more so the smaller they are."""
    smallness = (1 - 2.5 * area(boxes).sqrt()).clamp(min=0)
    unsure = torch.rand_like(smallness) < 0.15 + 0.3 * smallness
    scores = torch.where(unsure, torch.rand_like(smallness), 1 - 0.1 * torch.rand_like(smallness) ** 3)
    scores = scores * (area(boxes) > 0) * (torch.rand_like(smallness) > 0.02 + 0.1 * smallness)
    scores[:, 0] = 1.0
    roughness = 0.03 + 0.05 * smallness + 0.1 * (1 - scores)
    doubled = slice(1, 3)
    echoes = scores[:, doubled] * torch.rand(BATCH, 2) * (torch.rand(BATCH, 2) < 0.25 + 0.5 * unsure[:, doubled])
    boxes, classes = (torch.cat([values, values[:, doubled]], dim=1) for values in (boxes, classes))
    scores, roughness = torch.cat([scores, echoes], dim=1), F.pad(roughness, (0, 2), value=0.22)
    noise = torch.randn_like(boxes) * (boxes[..., 2:] - boxes[..., :2]).repeat(1, 1, 2)
    return boxes + noise * roughness[..., None], scores, classes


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


def unseen_layouts(layouts: Sequence[Record], trained: Sequence[Record], tested: Sequence[Record]) -> list[Record]:
    """The layouts to fit on: never a test photo's, and no training photo's while most others remain.

    What is trained on top of the prior then sees it err as it will on new photos.
    """

    def without(records: Sequence[Record], others: Sequence[Record]) -> list[Record]:
        files = {record["file_name"] for record in others}
        return [record for record in records if record["file_name"] not in files]

    allowed = without(layouts, tested)
    unseen = without(allowed, trained)
    return unseen if 2 * len(unseen) > len(allowed) else allowed


def fit_layout_prior(prior: LayoutPrior, records: Sequence[Record], vocabulary: Vocabulary, steps: int) -> None:
    """Train `prior` in place, and leave it frozen."""
    layouts = Layouts(records, vocabulary)
    device = next(prior.parameters()).device
    prior.requires_grad_(True)
    optimizer = torch.optim.AdamW(prior.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=max(steps, 20), pct_start=0.1)
    people = torch.zeros(BATCH, 1, dtype=torch.long, device=device)
    with torch.enable_grad():
        for _ in range(steps):
            detections, actions, roles = layouts.sample()
            detections, actions = Detections(*(part.to(device) for part in detections)), actions.to(device)
            layout = prior(detections, people, DROPOUT)
            choices = prior.choice(layout.role_logits, detections, people)
            loss = F.binary_cross_entropy_with_logits(layout.action_logits, actions, reduction="sum")
            loss = loss + choice_loss(choices, roles.to(device), actions[..., vocabulary.role_actions]).sum()
            optimizer.zero_grad()
            (loss / BATCH).backward()
            optimizer.step()
            schedule.step()
    prior.requires_grad_(False).zero_grad()
