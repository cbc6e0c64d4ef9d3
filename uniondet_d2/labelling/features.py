"""What the frozen detector and SigLIP find for each person in a photo: the input of both scorers.

SigLIP's part comes as margins. A margin is a crop's logit for an action's prompt minus its logit for a negative
prompt, which names no action. So a positive margin means that the crop shows more than just a person.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..data import VCOCO_VOCABULARY
from ..modeling import UnionDet
from ..modeling.scoring.compatibility import Compatibility
from ..modeling.scoring.learned.geometry import GAP, pair_geometry
from ..modeling.scoring.learned.layout_prior import LayoutPrior
from ..structures import name_key
from ..structures.box_pairs import area, enclosing, inclusion
from ..structures.input_size import resize_image
from ..structures.tensors import Detections
from .prompts import action_prompts, negative_prompts
from .siglip import SiglipEncoder, context_box

# Which people are labelled. Each costs at least one pass through SigLIP.
MIN_PERSON_SCORE = 0.8
"""Only a person whom the detector is this sure of is labelled."""
MIN_PERSON_AREA = 0.02
"""As a share of the photo's area. A smaller person shows SigLIP too little, and is left unlabelled."""
MAX_PEOPLE = 4
"""The most people labelled in a photo; the largest are taken."""

# Which pairs are candidates. SigLIP is too slow to look at every pair.
MAX_OBJECTS = 3
"""The most objects that are candidates for one person; the most plausible are taken."""
MIN_PLAUSIBILITY = 0.1
"""From 0 to 1: how likely the boxes and classes alone must make a role for it to be a candidate."""
SEPARATION_DECAY = 0.5
"""Without a layout prior, a pair's plausibility is the object's squared score times exp(-this * separation)."""

MIN_OBJECT_VISIBILITY = 0.5
"""If the person's crop holds less than this share of the object's box, the pair gets a crop of its own."""
COMPETITION_TOLERANCE = 1.5
"""The margin, in logits, up to which a competing action costs a candidate nothing. It is above zero because actions
can hold together, and because the best competitor may be the candidate's own action."""


class PersonFeatures(NamedTuple):
    """One row for each of the P people to label. All tensors are on the host.

    Attributes:
        detections: (P, N, ...) the detections of the person's photo, in the photo's pixels. Repeating them in each
            row lets rows from different photos form one batch.
        people: (P, 1) the person's index among those detections.
        image_features: (P, D) SigLIP's embedding of the person's crop.
        action_margins: (P, A) "a person riding" over "a person", on the person's crop.
        pair_margins: (P, N, R) "a person riding a horse" over "a person near a horse", on a crop that shows both.
            Without a layout prior, the penalty for competing actions has been subtracted.
        person_margins: (P, N, R) "a person riding a horse" over "a person", on the person's crop.
        candidates: (P, N, R) true for the objects and roles that SigLIP was asked about. Elsewhere `pair_margins`
            and `person_margins` are 0.
    """

    detections: Detections
    people: Tensor
    image_features: Tensor
    action_margins: Tensor
    pair_margins: Tensor
    person_margins: Tensor
    candidates: Tensor


def separation(detections: Detections, people: Tensor, person_class: int) -> Tensor:
    """Measure how far each detection lies outside each person's box.

    Args:
        detections: (B, N, ...).
        people: (B, P) indices into the detections.
        person_class: the vocabulary's index of "person".

    Returns:
        (B, P, N) the larger of the horizontal and the vertical gap, relative to the person's size and on a log
        scale. It is 0 where the boxes touch or overlap.
    """
    gaps = pair_geometry(detections, people, person_class)[..., GAP]
    return gaps.amax(-1).clamp(min=0)


class PersonFeatureExtractor:
    """Runs the detector and SigLIP on a photo.

    Args:
        model: gives the frozen detector and the vocabulary. Its interaction parts are not used.
        encoder: embeds the crops and the prompts.
        prior: a fitted layout prior, to choose the candidates. With None, as for zero-shot labelling, confident
            objects near the person are chosen, and each action must compete with V-COCO's on the same object.
    """

    def __init__(self, model: UnionDet, encoder: SiglipEncoder, prior: LayoutPrior | None) -> None:
        self._model = model
        self._encoder = encoder
        self._prior = prior
        self._vocabulary = model.vocabulary
        self._compatibility = Compatibility(model.vocabulary)
        prompt_groups = [action_prompts(action) for action in model.vocabulary.actions]
        self._action_weights = self._margin_weights(prompt_groups, negative_prompts())

    @torch.no_grad()
    def __call__(self, image: Tensor) -> PersonFeatures | None:
        """Extract the features of the people to label.

        Args:
            image: (3, H, W) uint8 BGR, at the photo's own size.

        Returns:
            A row for each person, largest first. None if the photo has nobody large and certain enough.
        """
        height, width = image.shape[1:]
        photo_detections = self._detect(image)
        people = self._choose_people(photo_detections, height * width)
        if len(people) == 0:
            return None
        boxes = photo_detections.boxes[0]
        classes = photo_detections.classes[0]
        detections = Detections(*(field.expand(len(people), *field.shape[1:]) for field in photo_detections))

        person_crops = [context_box(boxes[person], height, width) for person in people]
        image_features = self._encoder.embed_crops(image, person_crops)
        action_margins = image_features @ self._action_weights.T

        candidates = self._choose_candidates(detections, people[:, None])
        pair_margins = torch.zeros(candidates.shape)
        person_margins = torch.zeros(candidates.shape)
        for row, target in candidates.any(-1).nonzero().tolist():
            pair_embedding = image_features[row]
            if inclusion(boxes[target], torch.tensor(person_crops[row])) < MIN_OBJECT_VISIBILITY:
                union_crop = context_box(enclosing(boxes[people[row]], boxes[target]), height, width)
                pair_embedding = self._encoder.embed_crops(image, [union_crop])[0]

            roles = candidates[row, target].nonzero()[:, 0].tolist()
            object_name = self._vocabulary.objects[classes[target]]
            prompt_groups = [action_prompts(self._vocabulary.roles[role].action, object_name) for role in roles]
            pair_weights = self._margin_weights(prompt_groups, negative_prompts(object_name))
            pair_margins[row, target, roles] = pair_weights @ pair_embedding
            if self._prior is None:
                pair_margins[row, target, roles] -= self._competition_penalty(object_name, pair_embedding)
            person_weights = self._margin_weights(prompt_groups, negative_prompts())
            person_margins[row, target, roles] = person_weights @ image_features[row]

        return PersonFeatures(
            detections=detections,
            people=people[:, None],
            image_features=image_features,
            action_margins=action_margins,
            pair_margins=pair_margins,
            person_margins=person_margins,
            candidates=candidates,
        )

    def _detect(self, image: Tensor) -> Detections:
        """The photo's detections as a batch of one, on the host and in the photo's own pixels."""
        model = self._model
        height, width = image.shape[1:]
        resized = resize_image(image, model.input_size(height, width))
        # This goes through the feature cache, so training on the labelled photos need not run the backbone again.
        feature_maps = model.runtime.frozen_features([resized])
        detections = model.runtime.network.detector.detect(feature_maps, model.sizes_of([resized]))
        scale = torch.tensor([width / resized.shape[2], height / resized.shape[1]] * 2)
        scores = detections.scores.cpu()
        # No scorer here reads the detector's own features, so the scores stand in for them and save the memory.
        return Detections(detections.boxes.cpu() * scale, scores, detections.classes.cpu(), scores[..., None])

    def _choose_people(self, detections: Detections, photo_area: int) -> Tensor:
        """The indices (P,) of the people to label among one photo's detections, largest first."""
        boxes = detections.boxes[0]
        is_person = (detections.classes[0] == self._vocabulary.person) & (detections.scores[0] > MIN_PERSON_SCORE)
        area_shares = area(boxes) * is_person / photo_area
        largest = area_shares.topk(min(MAX_PEOPLE, len(boxes)))
        return largest.indices[largest.values >= MIN_PERSON_AREA]

    def _choose_candidates(self, detections: Detections, people: Tensor) -> Tensor:
        """The mask (P, N, R) of each person's few plausible objects and roles, for `people` (P, 1)."""
        if self._prior is None:
            closeness = (-SEPARATION_DECAY * separation(detections, people, self._vocabulary.person)).exp()
            pair_plausibility = detections.scores[:, None] ** 2 * closeness
            allowed = self._compatibility(detections, people)[:, :, :-1]  # The last column is "no object".
            plausibility = (allowed * pair_plausibility[..., None])[:, 0]
        else:
            layout = self._prior(detections, people)
            choice_probabilities = self._prior.choice(layout.role_logits, detections, people).sigmoid()[:, 0, :-1]
            action_probabilities = layout.action_logits.sigmoid()[..., self._vocabulary.role_actions]
            plausibility = choice_probabilities * action_probabilities

        object_plausibility = plausibility.amax(-1, keepdim=True)
        cutoff = object_plausibility.topk(MAX_OBJECTS, dim=1).values[:, -1:]
        return (plausibility > MIN_PLAUSIBILITY) & (object_plausibility >= cutoff)

    def _competition_penalty(self, object_name: str, pair_embedding: Tensor) -> Tensor:
        """How clearly a common action on this object fits the crop, in logits beyond `COMPETITION_TOLERANCE`.

        A typed action must hold its own against V-COCO's actions. Otherwise a rider would be labelled as feeding
        the horse, only because "feeding a horse" describes the crop better than "near a horse".
        """
        prompt_groups = [
            action_prompts(role.action, object_name)
            for role in VCOCO_VOCABULARY.roles
            if name_key(object_name) in map(name_key, role.objects)
        ]
        # The negative prompt competes too. Its margin is 0, and it covers objects on which V-COCO has no action.
        negative = negative_prompts(object_name)
        margins = self._margin_weights([*prompt_groups, negative], negative) @ pair_embedding
        return (margins.max() - COMPETITION_TOLERANCE).clamp(min=0)

    def _margin_weights(self, prompt_groups: Sequence[Sequence[str]], negative: Sequence[str]) -> Tensor:
        """For K groups of prompts, the vectors (K, D) whose dot product with a crop's embedding is the margin."""
        action_embeddings = self._encoder.embed_prompts(prompt_groups)
        negative_embedding = self._encoder.embed_prompts([negative])
        return self._encoder.logit_scale * (action_embeddings - negative_embedding)
