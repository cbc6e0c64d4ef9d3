"""What object classes and box geometry alone say about interactions. It needs labels but no pixels."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures import Vocabulary
from ....structures.box_pairs import centers, inclusion, iou
from ....structures.tensors import Detections, take
from ...named_rows import by_name
from .role_choice import RoleChoice

GEOMETRY_SIZE = 18
GAP, PERSON_ASPECT = slice(6, 8), slice(10, 11)
"""Where the geometry features hold these."""


def pair_geometry(detections: Detections, people: Tensor, person: int) -> Tensor:
    """Scale-free features (B, P, N, 18) of every detection as seen from each of `people` (B, P)."""
    boxes = detections.boxes
    subject, target = take(boxes, people)[:, :, None], boxes[:, None]
    subject_size, target_size = ((box[..., 2:] - box[..., :2]).clamp(min=1) for box in (subject, target))
    offset = centers(target) - centers(subject)
    gap = (offset.abs() - (subject_size + target_size) / 2) / subject_size.prod(-1, keepdim=True).sqrt()
    # How far the object lies within somebody else, who is then the likelier one to use it.
    indices = torch.arange(boxes.shape[1], device=boxes.device)
    weight = (detections.scores * (detections.classes == person))[:, :, None] * (indices[:, None] != indices)
    claims, owners = (inclusion(target, boxes[:, :, None]) * weight).topk(2, dim=1)
    rival = torch.where(owners[:, :1] == people[:, :, None], claims[:, 1:], claims[:, :1])
    scalars = torch.broadcast_tensors(
        (subject_size[..., 0] / subject_size[..., 1]).log(),
        (target_size[..., 0] / target_size[..., 1]).log(),
        2 * iou(subject, target),
        2 * inclusion(target, subject),
        2 * inclusion(subject, target),
        2 * rival,
        2 * detections.scores[:, None],
        detections.scores[:, None].clamp(min=1e-3).log() / 2,
    )
    edges = (target - subject) / torch.cat([subject_size, subject_size], dim=-1)
    vectors = [_squash(edges), _squash(offset / subject_size), _squash(gap), (target_size / subject_size).log()]
    return torch.cat([*vectors, torch.stack(scalars, dim=-1)], dim=-1)


def _squash(lengths: Tensor) -> Tensor:
    return lengths.sign() * (1 + 4 * lengths.abs()).log()


class Layout(NamedTuple):
    action_logits: Tensor  # (B, P, A)
    role_logits: Tensor  # (B, P, N + 1, R); the last column is "no object"
    pair_features: Tensor  # (B, P, N, width)
    person_features: Tensor  # (B, P, width)
    geometry: Tensor  # (B, P, N, 18)


class LayoutPrior(nn.Module):
    def __init__(self, vocabulary: Vocabulary, width: int = 256) -> None:
        super().__init__()
        self.person, self.width = vocabulary.person, width
        self.class_codes = by_name(nn.Embedding(len(vocabulary.objects), width), "objects")
        self.geometry = nn.Linear(GEOMETRY_SIZE, width)
        self.pair = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.shape = nn.Linear(1, width)
        self.scene = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.scene_to_pair = nn.Linear(width, width)
        self.in_scene = nn.Linear(width, width)
        self.actions = by_name(nn.Linear(width, len(vocabulary.actions)), "actions")
        self.roles = by_name(nn.Linear(width, len(vocabulary.roles)), "roles")
        self.no_object = by_name(nn.Linear(width, len(vocabulary.roles)), "roles")
        self.choice = RoleChoice(vocabulary)
        nn.init.normal_(self.class_codes.weight, std=0.3)

    def forward(self, detections: Detections, people: Tensor, dropout: float = 0.0) -> Layout:
        geometry = pair_geometry(detections, people, self.person)
        pairs = self.pair(self.geometry(geometry) + self.class_codes(detections.classes)[:, None])
        weights = detections.partners(people) * detections.scores[:, None]
        if dropout:  # One mask for all of a person's pairs, or the maximum below would undo it.
            pairs = pairs * F.dropout(torch.ones_like(pairs[:, :, :1]), dropout)
        scene = self.scene((pairs * weights[..., None]).amax(2) + self.shape(geometry[:, :, 0, PERSON_ASPECT]))
        scene = F.dropout(scene, dropout, training=dropout > 0)
        pairs = F.relu(self.in_scene(pairs) + self.scene_to_pair(scene)[:, :, None])
        role_logits = torch.cat([self.roles(pairs), self.no_object(scene)[:, :, None]], dim=2)
        return Layout(self.actions(scene), role_logits, pairs, scene, geometry)
