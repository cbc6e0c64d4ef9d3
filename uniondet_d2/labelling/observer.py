"""What the frozen detector and SigLIP see in one photo."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..data import VCOCO_VOCABULARY
from ..modeling import UnionDet
from ..modeling.scoring.learned.layout_prior import GAP, LayoutPrior, pair_geometry
from ..modeling.scoring.learned.role_choice import Compatibility
from ..structures import name_key
from ..structures.box_pairs import area, enclosing, inclusion
from ..structures.input_size import resize_image
from ..structures.tensors import Detections
from .actions import prompts
from .siglip import Siglip, context_box

MIN_PERSON_SCORE = 0.8
MIN_PERSON_SHARE = 0.02
"""Of the photo's area. A smaller person shows SigLIP too little, and is left unlabelled."""
MAX_PEOPLE = 4
MAX_OBJECTS = 3
MIN_PLAUSIBILITY = 0.1
RIVAL_ALLOWANCE = 1.5
"""In logits. Actions can hold together, and the best rival may be the asked action itself."""


class Observation(NamedTuple):
    """One row per person who is large enough to judge."""

    detections: Detections  # (P, N, ...), the same in each row, in the photo's pixels
    people: Tensor  # (P, 1)
    looks: Tensor  # (P, D): SigLIP's embedding of the person
    action_margins: Tensor  # (P, A): SigLIP's logit for the action, less that for any person
    pair_margins: Tensor  # (P, N, R): that for acting on the object, less that for being near it
    person_margins: Tensor  # (P, N, R): that for acting on the object, less that for any person, on the person's crop
    asked: Tensor  # (P, N, R): where there are these two margins


def separation(detections: Detections, people: Tensor, person: int) -> Tensor:
    """How far each detection lies outside each person (B, P, N), on a log scale; 0 where they touch."""
    return pair_geometry(detections, people, person)[..., GAP].amax(-1).clamp(min=0)


class Observer:
    def __init__(self, model: UnionDet, siglip: Siglip, prior: LayoutPrior | None) -> None:
        self._model, self._siglip, self._prior, self._vocabulary = model, siglip, prior, model.vocabulary
        self._compatibility = Compatibility(model.vocabulary)
        self._action_directions = self._directions([(action, None) for action in model.vocabulary.actions])

    @torch.no_grad()
    def __call__(self, image: Tensor) -> Observation | None:
        """None for a (3, H, W) BGR image without anybody to judge."""
        height, width = image.shape[1:]
        found = self._detect(image)
        boxes = found.boxes[0]
        sure = (found.classes[0] == self._vocabulary.person) & (found.scores[0] > MIN_PERSON_SCORE)
        shares, people = (area(boxes) * sure / (height * width)).topk(min(MAX_PEOPLE, len(boxes)))
        if not len(people := people[shares >= MIN_PERSON_SHARE]):
            return None
        detections = Detections(*(part.expand(len(people), *part.shape[1:]) for part in found))
        crops = [context_box(boxes[person], height, width) for person in people]
        looks = self._siglip.crops(image, crops)
        asked = self._worth_asking(detections, people[:, None])
        pair_margins, person_margins = torch.zeros(2, *asked.shape)
        for row, target in asked.any(-1).nonzero().tolist():
            view = looks[row]
            if inclusion(boxes[target], torch.tensor(crops[row])) < 0.5:  # The person's crop does not show it.
                union = enclosing(boxes[people[row]], boxes[target])
                view = self._siglip.crops(image, [context_box(union, height, width)])[0]
            roles = asked[row, target].nonzero()[:, 0].tolist()
            name = self._vocabulary.objects[found.classes[0, target]]
            facts = [(self._vocabulary.roles[role].action, name) for role in roles]
            pair_margins[row, target, roles] = self._directions(facts, foil=name) @ view
            if self._prior is None:
                pair_margins[row, target, roles] -= self._rival_margin(name, view)
            person_margins[row, target, roles] = self._directions(facts) @ looks[row]
        margins = looks @ self._action_directions.T, pair_margins, person_margins
        return Observation(detections, people[:, None], looks, *margins, asked)

    def _rival_margin(self, name: str, view: Tensor) -> Tensor:
        """How clearly a common action fits the crop. Asked ones must beat it, or a rider would "feed" the horse."""
        rivals = [role.action for role in VCOCO_VOCABULARY.roles if name_key(name) in map(name_key, role.objects)]
        facts = [(action, name) for action in rivals] + [(None, name)]
        return ((self._directions(facts, foil=name) @ view).max() - RIVAL_ALLOWANCE).clamp(min=0)

    def _detect(self, image: Tensor) -> Detections:
        model, (height, width) = self._model, image.shape[1:]
        resized = resize_image(image, model.input_size(height, width))
        features, sizes = model.runtime.frozen_features([resized]), model.sizes_of([resized])
        boxes, scores, classes, _ = (part.cpu() for part in model.runtime.network.detector.detect(features, sizes))
        scale = torch.tensor([width / resized.shape[2], height / resized.shape[1]] * 2)
        return Detections(boxes * scale, scores, classes, scores[..., None])

    def _worth_asking(self, detections: Detections, people: Tensor) -> Tensor:
        """The few plausible objects and roles (P, N, R) of each person: SigLIP is too slow for all."""
        if self._prior is None:
            closeness = (-0.5 * separation(detections, people, self._vocabulary.person)).exp()
            weights = (detections.scores[:, None] ** 2 * closeness)[..., None]
            plausibility = (self._compatibility(detections, people)[:, :, :-1] * weights)[:, 0]
        else:
            layout = self._prior(detections, people)
            choices = self._prior.choice(layout.role_logits, detections, people).sigmoid()[:, 0, :-1]
            plausibility = choices * layout.action_logits.sigmoid()[..., self._vocabulary.role_actions]
        best = plausibility.amax(-1, keepdim=True)
        return (plausibility > MIN_PLAUSIBILITY) & (best >= best.topk(MAX_OBJECTS, dim=1).values[:, -1:])

    def _directions(self, facts: Sequence[tuple[str | None, str | None]], foil: str | None = None) -> Tensor:
        """For each action and object, the vector whose product with a crop is its margin over an idle person.

        With `foil`, that person is near such an object.
        """
        acting = self._siglip.sentences([prompts(action, target) for action, target in facts])
        return self._siglip.scale * (acting - self._siglip.sentences([prompts(None, foil)]))
