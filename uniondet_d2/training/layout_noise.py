"""Turns true boxes into what a detector might have found, so that the layout prior can be fitted without photos.

Label files hold exact boxes, often only of the objects in use. A detector misses objects, is unsure of them, draws
them roughly, finds them twice, and finds others that nobody uses. `NoisyLayoutSampler` imitates all of that.

Boxes are in the person units of `LayoutRows`. Everything draws from torch's global generator, so the order of the
draws decides what a seed gives.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..structures.box_pairs import area, centers, iou
from ..structures.tensors import Detections
from .layout_rows import LayoutRows

# Small objects are detected worse. A box's smallness falls from 1, for a point, to 0.
SMALLNESS_SLOPE = 2.5
"""How fast it falls with the square root of the area. It reaches 0 at 1 / 2.5 = 0.4 of the person's size."""

# The scores of the true boxes. The person is always found, with a score of 1.
UNSURE_RATE = 0.15
"""The share of large boxes of which the detector is unsure. Their scores are uniform from 0 to 1."""
UNSURE_RATE_IF_SMALL = 0.3
"""What a smallness of 1 adds to that share."""
SURE_SCORE_RANGE = 0.1
"""The other boxes score at most this far below 1."""
SURE_SCORE_EXPONENT = 3
"""The power of a uniform draw that places a score in that range, so that most lie near 1."""
MISS_RATE = 0.02
"""The share of large boxes that are not found at all."""
MISS_RATE_IF_SMALL = 0.1
"""What a smallness of 1 adds to that share."""

# The jitter is the standard deviation of each edge's error, as a share of the box's width or height.
JITTER = 0.03
"""That of a large box with a score of 1."""
JITTER_IF_SMALL = 0.05
"""What a smallness of 1 adds to it."""
JITTER_IF_UNSURE = 0.1
"""What a score of 0 adds to it."""

# A duplicate is a second detection of a true box. Its score is a uniform share of the first one's.
DUPLICATED_BOXES = slice(1, 3)
"""The boxes of a row that may get one: the first two after the person."""
DUPLICATE_RATE = 0.25
"""The share of those that do, if the detector is sure of them."""
DUPLICATE_RATE_IF_UNSURE = 0.5
"""What being unsure adds to that share."""
DUPLICATE_JITTER = 0.22
"""The jitter of a duplicate."""

# A distractor is a box of another row, which is called its donor.
DISTRACTORS = 8
"""How many are drawn for each row. One whose donor has only the person is padding."""
SHARED_CLASS_BOXES = 3
"""The donor has a box of the same class as one of this many first boxes of the row, so that the scenes are related."""
RANDOM_CLASS_RATE = 0.2
"""The share of distractors whose class is replaced by a random one."""
FAINT_RATE = 0.55
"""The share of distractors that are faint guesses. The others are confident."""
MIN_FAINT_SCORE = 0.02
"""The lowest score of a faint distractor, which is the default of MODEL.UNIONDET.DETR.SCORE_THRESH."""
FAINT_SCORE_RANGE = 0.7
"""A faint distractor scores at most this much more."""
FAINT_SCORE_EXPONENT = 3
"""The power of a uniform draw that places a score in that range, so that most are low."""
FAINT_SHIFT = 0.25
"""The standard deviation of a faint distractor's shift. Faint guesses lie where such objects usually are."""
CONFIDENT_SHIFT = 0.9
"""The same for a confident distractor, which may lie anywhere."""
DISTRACTOR_LOG_SCALE_MEAN = -0.2
"""The mean of the logarithm of the factor by which a distractor is resized."""
DISTRACTOR_LOG_SCALE_STD = 0.4
"""The standard deviation of that logarithm."""

MATCH_IOU = 0.5
"""A detection can take a true box's labels only above this IoU, as in the metrics."""

# The whole scene is changed last.
MIRROR_RATE = 0.5
"""The share of scenes that are mirrored from left to right."""
LOG_STRETCH_STD = 0.04
"""The standard deviation of the logarithm of the factor by which each axis is stretched."""
PERSON_PIXELS = 200
"""The pixels in one person unit. The prior needs pixels, since it takes no box to be thinner than 1."""


class NoisyBoxes(NamedTuple):
    """K imitated detections for each of B rows.

    Attributes:
        boxes: (B, K, 4) in person units.
        scores: (B, K). A score of 0 marks padding.
        classes: (B, K).
    """

    boxes: Tensor
    scores: Tensor
    classes: Tensor


class NoisyLayoutSampler:
    """Draws random rows, and shows them as a detector might see them.

    Args:
        rows: the true layouts. They also give the distractors.
        object_count: the number of object classes in the vocabulary.
    """

    def __init__(self, rows: LayoutRows, object_count: int) -> None:
        self._rows = rows
        self._object_count = object_count
        # An index for drawing donors. It lists the row of every real box, sorted by the box's class.
        row_of_box, column_of_box = (area(rows.boxes) > 0).nonzero(as_tuple=True)
        sorted_classes, order = rows.classes[row_of_box, column_of_box].sort(stable=True)
        self._rows_by_class = row_of_box[order]
        self._class_counts = sorted_classes.bincount(minlength=object_count)
        self._class_starts = self._class_counts.cumsum(0) - self._class_counts

    def sample(self, batch_size: int) -> tuple[Detections, Tensor, Tensor]:
        """Draw a batch, with one person in each scene.

        Args:
            batch_size: B, the number of rows. They are drawn with replacement.

        Returns:
            The detections in pixels, the person's actions (B, 1, A), and the roles (B, 1, N + 1, R), whose last column
            is "no object". The detections are not sorted by score: the row's boxes come first, starting with the
            person, then their duplicates, and then the distractors.
        """
        chosen = torch.randint(len(self._rows.boxes), (batch_size,))
        true_boxes = self._rows.boxes[chosen]
        true_classes = self._rows.classes[chosen]
        detected = imitate_detector(true_boxes, true_classes)
        distractors = self.draw_distractors(true_classes)
        boxes = torch.cat([detected.boxes, distractors.boxes], dim=1)
        scores = torch.cat([detected.scores, distractors.scores], dim=1)
        classes = torch.cat([detected.classes, distractors.classes], dim=1)

        roles = assign_roles(true_boxes, self._rows.roles[chosen], boxes, scores)
        boxes = mirror_and_stretch(boxes) * PERSON_PIXELS
        # The prior reads no features, so the scores stand in for them.
        detections = Detections(boxes, scores, classes, scores[..., None])
        return detections, self._rows.actions[chosen, None], roles[:, None]

    def draw_distractors(self, true_classes: Tensor) -> NoisyBoxes:
        """Draw objects from related scenes, and move and resize them.

        Where the labels hold only the objects in use, an object's mere presence would otherwise give the action away.

        Args:
            true_classes: (B, G) the classes of the rows that get the distractors.

        Returns:
            `DISTRACTORS` boxes for each row.
        """
        shape = (len(true_classes), DISTRACTORS)
        donors = self._draw_donors(true_classes)
        # Any of the donor's real boxes may be taken, except for its person in column 0.
        choice_counts = (area(self._rows.boxes[donors]) > 0).sum(-1) - 1
        columns = 1 + (torch.rand(shape) * choice_counts).long()
        boxes = self._rows.boxes[donors, columns]

        gets_random_class = torch.rand(shape) < RANDOM_CLASS_RATE
        random_classes = torch.randint(self._object_count, shape)
        classes = torch.where(gets_random_class, random_classes, self._rows.classes[donors, columns])

        is_faint = torch.rand(shape) < FAINT_RATE
        faint_scores = MIN_FAINT_SCORE + FAINT_SCORE_RANGE * torch.rand(shape) ** FAINT_SCORE_EXPONENT
        confident_scores = torch.rand(shape).sqrt()
        scores = torch.where(is_faint, faint_scores, confident_scores) * (area(boxes) > 0)

        shift_stds = torch.where(is_faint, FAINT_SHIFT, CONFIDENT_SHIFT)
        new_centers = centers(boxes) + torch.randn(*shape, 2) * shift_stds[..., None]
        scales = (DISTRACTOR_LOG_SCALE_STD * torch.randn(*shape, 1) + DISTRACTOR_LOG_SCALE_MEAN).exp()
        half_sizes = (boxes[..., 2:] - boxes[..., :2]) / 2 * scales
        return NoisyBoxes(torch.cat([new_centers - half_sizes, new_centers + half_sizes], dim=-1), scores, classes)

    def _draw_donors(self, true_classes: Tensor) -> Tensor:
        """For each row of `true_classes` (B, G), the indices (B, DISTRACTORS) of rows that share a class with it."""
        shape = (len(true_classes), DISTRACTORS)
        shared_classes = true_classes.gather(1, torch.randint(SHARED_CLASS_BOXES, shape))
        offsets = (torch.rand(shape) * self._class_counts[shared_classes]).long()
        positions = self._class_starts[shared_classes] + offsets
        return self._rows_by_class[positions.clamp(max=len(self._rows_by_class) - 1)]


def imitate_detector(boxes: Tensor, classes: Tensor) -> NoisyBoxes:
    """Give true boxes scores and jitter, miss some and duplicate some: the more so, the smaller they are.

    Args:
        boxes: (B, G, 4) as in `LayoutRows`.
        classes: (B, G).

    Returns:
        The G boxes in their order, followed by a duplicate for each of `DUPLICATED_BOXES`. A box that is missed, and a
        duplicate that does not occur, has a score of 0.
    """
    smallness = (1 - SMALLNESS_SLOPE * area(boxes).sqrt()).clamp(min=0)
    is_unsure = torch.rand_like(smallness) < UNSURE_RATE + UNSURE_RATE_IF_SMALL * smallness
    unsure_scores = torch.rand_like(smallness)
    sure_scores = 1 - SURE_SCORE_RANGE * torch.rand_like(smallness) ** SURE_SCORE_EXPONENT
    is_found = torch.rand_like(smallness) > MISS_RATE + MISS_RATE_IF_SMALL * smallness
    scores = torch.where(is_unsure, unsure_scores, sure_scores) * (area(boxes) > 0) * is_found
    scores[:, 0] = 1.0
    jitter = JITTER + JITTER_IF_SMALL * smallness + JITTER_IF_UNSURE * (1 - scores)

    original_scores = scores[:, DUPLICATED_BOXES]
    duplicate_scores = original_scores * torch.rand(original_scores.shape)
    duplicate_rates = DUPLICATE_RATE + DUPLICATE_RATE_IF_UNSURE * is_unsure[:, DUPLICATED_BOXES]
    is_duplicated = torch.rand(original_scores.shape) < duplicate_rates
    boxes = torch.cat([boxes, boxes[:, DUPLICATED_BOXES]], dim=1)
    classes = torch.cat([classes, classes[:, DUPLICATED_BOXES]], dim=1)
    scores = torch.cat([scores, duplicate_scores * is_duplicated], dim=1)
    jitter = F.pad(jitter, (0, original_scores.shape[1]), value=DUPLICATE_JITTER)

    sizes = (boxes[..., 2:] - boxes[..., :2]).repeat(1, 1, 2)
    edge_errors = torch.randn_like(boxes) * sizes * jitter[..., None]
    return NoisyBoxes(boxes + edge_errors, scores, classes)


def assign_roles(true_boxes: Tensor, true_roles: Tensor, boxes: Tensor, scores: Tensor) -> Tensor:
    """Give each true box's labels to the best-scoring detection that overlaps it well, whatever its class.

    The labels of a true box without such a detection are dropped. They do not become "no object".

    Args:
        true_boxes: (B, G, 4) as in `LayoutRows`.
        true_roles: (B, G + 1, R) as in `LayoutRows`.
        boxes: (B, N, 4) the detections, of which the first is the person.
        scores: (B, N) their scores.

    Returns:
        (B, N + 1, R) the detections' labels, followed by those of "no object" as they were.
    """
    overlaps_well = iou(true_boxes[:, :, None], boxes[:, None]) > MATCH_IOU  # (B, G, N)
    candidate_scores = overlaps_well * scores[:, None]
    # The person's own detection has the best score, but must not take the labels of an object in the same place.
    candidate_scores[:, 1:, 0] = 0
    is_match = (candidate_scores > 0) & (candidate_scores == candidate_scores.amax(-1, keepdim=True))
    object_roles = (is_match.transpose(1, 2).float() @ true_roles[:, :-1]).clamp(max=1)
    return torch.cat([object_roles, true_roles[:, -1:]], dim=1)


def mirror_and_stretch(boxes: Tensor) -> Tensor:
    """Mirror some scenes about the person's centre, and stretch each a little on both axes.

    Args:
        boxes: (B, N, 4) in person units.

    Returns:
        (B, N, 4). All boxes of a scene are changed alike.
    """
    batch_size = len(boxes)
    stretch = (LOG_STRETCH_STD * torch.randn(batch_size, 1, 2)).exp().repeat(1, 1, 2)
    is_mirrored = torch.rand(batch_size, 1, 1) < MIRROR_RATE
    # In a mirror, x changes its sign and the left and right edges swap.
    mirrored = boxes[..., [2, 1, 0, 3]] * torch.tensor([-1, 1, -1, 1])
    return torch.where(is_mirrored, mirrored, boxes) * stretch
