"""The first factor of the learned score: whether a person's box is right at all."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ....structures.box_pairs import area, iou
from ....structures.ground_truth import GroundTruth
from ....structures.tensors import Detections, take

INITIAL_WEIGHTS = {"score_logit": 1.0, "duplicate_overlap": 0.0, "log_relative_area": 0.0, "constant": 0.0}
"""The regression's inputs in their order, with their starting weights. At first only the detector's score counts."""
INITIAL_BIAS = -1.0
"""At first, a box's logit is this much off the detector's own."""
DUPLICATE_OVERLAP_SCALE = 8
"""The factor on the IoU with a better person. A larger input moves the logit more for each step of its weight."""
CONSTANT_INPUT = 2
"""The value of the constant input, whose weight acts as a second bias."""
MIN_JUDGED_IOU = 0.1
"""Label files often leave people out. So a box is known to be right or wrong only above this IoU with a true person."""

# Scores and relative areas are kept this far from 0, and scores from 1 too, so that their logarithms are finite.
_EPSILON = 1e-3


class PersonCheck(nn.Module):
    """A logistic regression of whether a detection is a real person, and no duplicate of a better detection.

    It looks at the detector's score, the largest IoU with a better-scoring person, and the box's area relative to the
    photo's most prominent person.

    Args:
        person: the class index of "person".
    """

    def __init__(self, person: int) -> None:
        super().__init__()
        self.person = person
        self.weigh = nn.Linear(len(INITIAL_WEIGHTS), 1)
        with torch.no_grad():
            self.weigh.weight.copy_(torch.tensor([list(INITIAL_WEIGHTS.values())]))
            self.weigh.bias.fill_(INITIAL_BIAS)

    def forward(self, detections: Detections) -> Tensor:
        """Judge each detection.

        Args:
            detections: N for each photo.

        Returns:
            (B, N) logits. Only those of people mean anything.
        """
        boxes = detections.boxes
        scores = detections.scores
        person_scores = scores * (detections.classes == self.person)
        is_better_person = person_scores[:, None] > scores[:, :, None]  # (B, N, N)
        duplicate_overlaps = (iou(boxes[:, :, None], boxes[:, None]) * is_better_person).amax(-1)
        # The most prominent person is the one with the largest product of area and score.
        areas = area(boxes)
        relative_areas = areas / (areas * person_scores).amax(1, keepdim=True).clamp(min=1)
        bounded_scores = scores.clamp(_EPSILON, 1 - _EPSILON)
        inputs = {
            "score_logit": bounded_scores.log() - (1 - bounded_scores).log(),
            "duplicate_overlap": DUPLICATE_OVERLAP_SCALE * duplicate_overlaps,
            "log_relative_area": relative_areas.clamp(_EPSILON, 1).log(),
            "constant": torch.full_like(scores, CONSTANT_INPUT),
        }
        stacked_inputs = torch.stack([inputs[name] for name in INITIAL_WEIGHTS], dim=-1)
        return self.weigh(stacked_inputs)[..., 0].float()

    def confidences(self, detections: Detections, people: Tensor) -> Tensor:
        """Return the probability (B, P) that each of the `people` among the `detections` is right; 0 for padding."""
        is_person = (detections.classes == self.person) & (detections.scores > 0)
        return take(self(detections).sigmoid() * is_person, people)

    def loss(self, detections: Detections, matches: Tensor, truth: GroundTruth) -> Tensor:
        """Compute the binary cross-entropy at the detected people who overlap a true one.

        Model-labelled photos do not count, since their boxes are a detector's own.

        Args:
            detections: N for each photo.
            matches: (B, N) from `GroundTruth.best_matches`. A detection is right if it has a match.
            truth: the batch's labels.

        Returns:
            A scalar, summed over the detections.
        """
        true_people = truth.boxes * (truth.classes == self.person)[..., None]
        overlaps = iou(detections.boxes[:, :, None], true_people[:, None]).amax(-1)
        is_person = (detections.classes == self.person) & (detections.scores > 0)
        judged = is_person & (overlaps > MIN_JUDGED_IOU) & ~truth.model_labelled[:, None]
        losses = F.binary_cross_entropy_with_logits(self(detections), (matches >= 0).float(), reduction="none")
        return (losses * judged).sum()
