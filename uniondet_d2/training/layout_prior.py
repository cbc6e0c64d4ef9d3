"""Fitting the layout prior to labels alone.

layout_rows.py turns the labels into one example for each person, and layout_noise.py shows those as a detector would.
"""

import os
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.records import Record
from ..modeling.scoring.learned.layout_prior import LayoutPrior
from ..modeling.scoring.learned.role_choice import choice_loss
from ..structures import Vocabulary
from ..structures.tensors import Detections
from .layout_noise import NoisyLayoutSampler
from .layout_rows import LayoutRows

BATCH_SIZE = 128
"""The people in each step."""
DROPOUT = 0.3
"""The share of the prior's hidden units that is dropped."""
WEIGHT_DECAY = 0.3
"""AdamW's decoupled weight decay."""
PEAK_LEARNING_RATE = 6e-3
"""The highest learning rate of the one-cycle schedule."""
WARMUP_SHARE = 0.1
"""The share of the schedule in which the learning rate rises to that peak."""
MIN_SCHEDULE_STEPS = 20
"""The least length of the schedule, which leaves the warm-up two steps. A shorter fit stops part of the way through."""

MIN_UNSEEN_SHARE = 0.5
"""The layouts of training photos are left out only if more than this share of the layouts remains."""


def unseen_layouts(layouts: Sequence[Record], trained: Sequence[Record], tested: Sequence[Record]) -> list[Record]:
    """Choose the layouts to fit on: never a test photo's, and no training photo's as long as most others remain.

    What is trained on top of the prior then sees it err as it will on new photos.

    Photos are compared by their real paths, so a relative path or a symbolic link counts as the photo that it leads to.
    The files need not exist. A copy of a photo counts as another photo.

    Args:
        layouts: the records that the prior could be fitted on.
        trained: the records that the rest of the model is trained on.
        tested: the records that the model is evaluated on.

    Returns:
        Some of `layouts`, in their order.
    """
    allowed = without_photos(layouts, tested)
    unseen = without_photos(allowed, trained)
    return unseen if len(unseen) > MIN_UNSEEN_SHARE * len(allowed) else allowed


def without_photos(records: Sequence[Record], others: Sequence[Record]) -> list[Record]:
    """Return those `records` whose photo is not the photo of any of the `others`."""
    paths = {os.path.realpath(record["file_name"]) for record in others}
    return [record for record in records if os.path.realpath(record["file_name"]) not in paths]


def fit_layout_prior(
    prior: LayoutPrior,
    records: Sequence[Record],
    vocabulary: Vocabulary,
    steps: int,
    after_step: Callable[[], None] = lambda: None,
) -> None:
    """Train a layout prior on noisy copies of the labels, and leave it frozen. It draws from torch's global generator.

    Args:
        prior: it is changed in place, on whichever device it is.
        records: the labels. Their photos need not exist.
        vocabulary: that of the prior and of the records.
        steps: the number of optimizer steps.
        after_step: is called after each of them, and may set weights back.

    Raises:
        UserError: if the records have no labelled person.
    """
    sampler = NoisyLayoutSampler(LayoutRows.from_records(records, vocabulary), len(vocabulary.objects))
    prior.requires_grad_(True)
    optimizer = torch.optim.AdamW(prior.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, PEAK_LEARNING_RATE, total_steps=max(steps, MIN_SCHEDULE_STEPS), pct_start=WARMUP_SHARE
    )
    with torch.enable_grad():
        for _ in range(steps):
            loss = _batch_loss(prior, sampler, vocabulary)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            after_step()
    prior.requires_grad_(False)
    prior.zero_grad()


def _batch_loss(prior: LayoutPrior, sampler: NoisyLayoutSampler, vocabulary: Vocabulary) -> Tensor:
    """Draw a batch, and compute the cross-entropy of its actions and choices, averaged over the people."""
    device = next(prior.parameters()).device
    detections, actions, roles = sampler.sample(BATCH_SIZE)
    detections = Detections(*(field.to(device) for field in detections))
    actions = actions.to(device)
    roles = roles.to(device)
    people = torch.zeros(BATCH_SIZE, 1, dtype=torch.long, device=device)  # The person is each scene's first detection.

    layout = prior(detections, people, DROPOUT)
    choice_logits = prior.choice(layout.role_logits, detections, people)
    action_loss = F.binary_cross_entropy_with_logits(layout.action_logits, actions, reduction="sum")
    role_loss = choice_loss(choice_logits, roles, actions[..., vocabulary.role_actions]).sum()
    return (action_loss + role_loss) / BATCH_SIZE
