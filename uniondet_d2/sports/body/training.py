"""Training the body head on people with COCO masks and key points. The backbone runs once per view."""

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

BATCH = 16
COMPONENTS = 512
MASK_WEIGHT = 6


def training_view(person: LabelledPerson, view: int) -> tuple[Tensor, Tensor, Tensor]:
    """Features, mask and key points (in patches) of a crop as loose as a detector's. Odd views are mirrored."""
    rng = np.random.default_rng([view, person.photo_id, *person.box.astype(int).clip(0)])
    _, extent = centre_and_extent(person.box)
    window = body_window(person.box + rng.normal(0, 0.035, 4) * np.tile(extent, 2))
    crop = window.cut(person.photo, cv2.BORDER_CONSTANT)
    mask = window.cut(person.mask.astype(np.uint8) * 255, cv2.BORDER_CONSTANT)
    points = window.from_photo(person.key_points) / backbone.PATCH
    if view % 2:
        crop, mask, points = cv2.flip(crop, 1), cv2.flip(mask, 1), (points * (-1, 1) + (COLUMNS, 0))[MIRRORED]
    mask = cv2.resize(mask, (COLUMNS * MASK_CELLS, ROWS * MASK_CELLS), interpolation=cv2.INTER_AREA)
    return body_features(backbone.block_tokens(crop)).half(), torch.from_numpy(mask), torch.from_numpy(points).float()


def vote_loss(logits: Tensor, places: Tensor, truth: Tensor) -> Tensor:
    """The patches near a key point should win its vote, and point at it. `truth` is NaN where out of sight."""
    labelled, truth = ~truth[..., :1].isnan(), truth.nan_to_num()[:, :, None]
    near = (-((patch_centres() - truth) ** 2).sum(-1) / (2 * 0.55**2)).softmax(-1) * labelled
    choice = -(torch.cat([0.3 * ~labelled, near], dim=-1) * logits.log_softmax(-1)).sum(-1).mean()
    return choice + ((places - truth).abs().sum(-1) * near).sum(-1).mean()


def whitening(features: Tensor) -> tuple[Tensor, Tensor]:
    """The mean patch, and the matrix that gives the leading principal components at unit variance."""
    sample = features[:, 1::11].flatten(0, 1).float()
    variances, axes = torch.linalg.eigh(torch.cov(sample.T))
    return sample.mean(0), axes[:, -COMPONENTS:] / (variances[-COMPONENTS:] + 1e-4).sqrt()


def train_body_head(people: Iterable[LabelledPerson], views: int = 2, epochs: int = 10) -> BodyHead:
    rows = (training_view(person, view) for person in people for view in range(views))
    features, masks, points = map(torch.stack, zip(*rows, strict=True))
    # Whitened features train in a few epochs, and the whitening folds into the first layer afterwards.
    mean, whiten = whitening(features)
    features = torch.cat([((chunk.float() - mean) @ whiten).half() for chunk in features.split(64)])

    torch.manual_seed(0)
    head = BodyHead(COMPONENTS)
    optimiser = torch.optim.AdamW(head.parameters(), betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(features)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, len(batches), pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    for batch in tqdm(batches, "body head", disable=None):
        mask, logits, places = head(F.dropout1d(features[batch].float().mT, 0.2).mT)
        mask_loss = F.binary_cross_entropy_with_logits(mask, masks[batch] / 255)
        optimiser.zero_grad()
        (vote_loss(logits, places, points[batch]) + MASK_WEIGHT * mask_loss).backward()
        optimiser.step()
        schedule.step()

    with torch.no_grad():
        head.embed.weight = torch.nn.Parameter(head.embed.weight @ whiten.T)
        head.embed.bias -= head.embed.weight @ mean
    return head.eval()
