"""Training the body head on people with COCO masks and key points.

The backbone is frozen, so it runs only once on each view of a person. The head then trains on those stored features.
"""

from collections.abc import Iterable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from .. import backbone
from ..shapes.window import centre_and_extent
from .head import COLUMNS, MASK_CELLS, ROWS, BodyHead, body_features, body_window, patch_centres
from .key_points import MIRRORED
from .people import LabelledPerson

BOX_JITTER = 0.035
"""The standard deviation of the noise on each edge of a labelled box, as a share of the box's width or height."""

NUM_COMPONENTS = 512
"""The head trains on this many principal components of the backbone's features."""
WHITENING_STRIDE = 11
"""The components are estimated from every eleventh patch."""
WHITENING_CHUNK = 64
"""The views that are whitened at a time, which bounds the memory of their 32-bit copy."""

BATCH_SIZE = 16
PEAK_LEARNING_RATE = 4e-3
WARMUP_SHARE = 0.1
"""The share of the steps in which the learning rate rises to its peak."""
WEIGHT_DECAY = 0.1
CHANNEL_DROPOUT = 0.2
"""The share of a view's input channels that each step hides, in all its patches at once."""

MASK_WEIGHT = 6
"""The weight of the mask's loss, where the key points' has 1."""
TARGET_SIGMA = 0.55
"""In patches: the width of the Gaussian that says which patches should vote for a key point."""
OUT_OF_SIGHT_WEIGHT = 0.3
"""The weight of a key point that is not labelled, where a labelled one has 1."""


def train_body_head(people: Iterable[LabelledPerson], views: int = 2, epochs: int = 10) -> BodyHead:
    """Train a new head. This seeds torch's global random generator, so the same people give the same head.

    Args:
        people: whom to learn from.
        views: the crops of each person. Every second one is mirrored.
        epochs: the passes over all the views.

    Returns:
        The head, in evaluation mode. It takes the backbone's features as they are.
    """
    features, masks, points = _stack_views(people, views)
    # Whitened features train in a few epochs.
    mean, projection = fit_whitening(features)
    features = torch.cat([((chunk.float() - mean) @ projection).half() for chunk in features.split(WHITENING_CHUNK)])

    torch.manual_seed(0)
    head = BodyHead(NUM_COMPONENTS)
    _optimise(head, features, masks, points, epochs)

    # The whitening is linear, so it folds into the first layer: W (P'(x - mean)) + b = (W P') x + b - (W P') mean.
    with torch.no_grad():
        head.embed.weight = torch.nn.Parameter(head.embed.weight @ projection.T)
        head.embed.bias -= head.embed.weight @ mean
    return head.eval()


def training_view(person: LabelledPerson, view: int) -> tuple[Tensor, Tensor, Tensor]:
    """Crop a person by a box that is as inexact as a detector's, and run the backbone on the crop.

    Args:
        person: with their labels.
        view: the number of the view. It seeds the noise on the box, and odd views are mirrored.

    Returns:
        The float16 `body_features`, (1 + patches, 4 * 384). The true mask, (ROWS * MASK_CELLS, COLUMNS * MASK_CELLS)
        uint8 from 0 to 255. The true key points, (17, 2) in patches, and NaN where not labelled.
    """
    rng = np.random.default_rng([view, person.photo_id, *person.box.astype(int).clip(0)])
    _, extent = centre_and_extent(person.box)
    noise = rng.normal(0, BOX_JITTER, 4) * np.tile(extent, 2)
    window = body_window(person.box + noise)

    crop = window.cut(person.photo, cv2.BORDER_CONSTANT)
    mask = window.cut(person.mask.astype(np.uint8) * 255, cv2.BORDER_CONSTANT)
    points = window.from_photo(person.key_points) / backbone.PATCH_SIZE
    if view % 2:
        crop = cv2.flip(crop, 1)
        mask = cv2.flip(mask, 1)
        points[:, 0] = COLUMNS - points[:, 0]
        points = points[MIRRORED]

    mask = cv2.resize(mask, (COLUMNS * MASK_CELLS, ROWS * MASK_CELLS), interpolation=cv2.INTER_AREA)
    features = body_features(backbone.layer_tokens(crop))
    return features.half(), torch.from_numpy(mask), torch.from_numpy(points).float()


def fit_whitening(features: Tensor) -> tuple[Tensor, Tensor]:
    """Find the map that gives the patches' leading principal components, each at unit variance.

    Args:
        features: (N, 1 + patches, D). The class token, which comes first, is left out.

    Returns:
        The (D,) mean and the (D, `NUM_COMPONENTS`) projection. The whitened features are (x - mean) @ projection.
    """
    sample = features[:, 1::WHITENING_STRIDE].flatten(0, 1).float()
    variances, axes = torch.linalg.eigh(torch.cov(sample.T))  # The largest variances come last.
    deviations = (variances[-NUM_COMPONENTS:] + 1e-4).sqrt()
    return sample.mean(0), axes[:, -NUM_COMPONENTS:] / deviations


def vote_loss(logits: Tensor, positions: Tensor, truth: Tensor) -> Tensor:
    """Ask the patches near a key point to carry its vote, and to point at it.

    Args:
        logits: (B, 17, 1 + patches) the weight of each vote. The first stands for "out of sight".
        positions: (B, 17, patches, 2) the x and y that each patch votes for, in patches.
        truth: (B, 17, 2) the key points, in patches; NaN where not labelled, which is taken as out of sight.

    Returns:
        A scalar: the cross-entropy of the votes' weights, plus the L1 error of the near patches' positions.
    """
    is_labelled = ~truth[..., :1].isnan()
    truth = truth.nan_to_num()[:, :, None]
    squared_distances = ((patch_centres() - truth) ** 2).sum(-1)
    patch_targets = (-squared_distances / (2 * TARGET_SIGMA**2)).softmax(-1) * is_labelled

    targets = torch.cat([OUT_OF_SIGHT_WEIGHT * ~is_labelled, patch_targets], dim=-1)
    weight_loss = -(targets * logits.log_softmax(-1)).sum(-1).mean()
    errors = (positions - truth).abs().sum(-1)
    position_loss = (errors * patch_targets).sum(-1).mean()
    return weight_loss + position_loss


def _stack_views(people: Iterable[LabelledPerson], views: int) -> tuple[Tensor, Tensor, Tensor]:
    """Make every `training_view` of every person, and stack their features, their masks and their key points."""
    examples = [training_view(person, view) for person in people for view in range(views)]
    features, masks, points = zip(*examples, strict=True)
    return torch.stack(features), torch.stack(masks), torch.stack(points)


def _optimise(head: BodyHead, features: Tensor, masks: Tensor, points: Tensor, epochs: int) -> None:
    """Train `head` in place on the stacked views, with AdamW and a learning rate that rises and then falls."""
    batches: list[Tensor] = []
    for _ in range(epochs):
        batches += torch.randperm(len(features)).split(BATCH_SIZE)
    optimiser = torch.optim.AdamW(head.parameters(), betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        max_lr=PEAK_LEARNING_RATE,
        total_steps=len(batches),
        pct_start=WARMUP_SHARE,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    for batch in tqdm(batches, "body head", disable=None):
        # dropout1d wants the channels before the patches.
        inputs = F.dropout1d(features[batch].float().mT, CHANNEL_DROPOUT).mT
        mask_logits, vote_logits, vote_positions = head(inputs)
        mask_loss = F.binary_cross_entropy_with_logits(mask_logits, masks[batch] / 255)
        loss = vote_loss(vote_logits, vote_positions, points[batch]) + MASK_WEIGHT * mask_loss
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
