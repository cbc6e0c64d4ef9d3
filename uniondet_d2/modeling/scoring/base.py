"""The base classes and the registry of pair scorers. structures/tensors.py explains the letters in shapes."""

from typing import Any, NamedTuple

import torch
from detectron2.config import CfgNode
from detectron2.utils.registry import Registry
from torch import Tensor, nn

from ...structures import Vocabulary
from ...structures.ground_truth import GroundTruth
from ...structures.tensors import Detections, Regions, take
from ..heads.instance_actions import InstanceActions

SCORER_REGISTRY = Registry("PAIR_SCORER")
SCORER_REGISTRY.__doc__ = """`PairScorer`s for MODEL.UNIONDET.SCORER.NAME, built with (cfg, vocabulary, feature_size).

`feature_size` is D, the length of each detection's features.
"""


class PairScores(NamedTuple):
    """A scorer's result. Higher is likelier, and 0 means no interaction. The scores may exceed 1.

    Attributes:
        actions: (B, P, A) that the person does the action, whatever the object.
        roles: (B, P, N + 1, R) that the person does the role's action and the detection fills the role. The last of
            the N + 1 columns is "no object".
        left_out: (B, P) true for a person whom the scorer could not judge, such as one who is too small. Optional.
    """

    actions: Tensor
    roles: Tensor
    left_out: Tensor | None = None


class PairScorer(nn.Module):
    """Scores every person's actions, and every person with every detection.

    A subclass implements `forward` and `losses`. It may give impossible pairs any finite score, since the model
    removes them afterwards: padding, a person paired with itself, and what the vocabulary does not allow.

    `forward` is captured in CUDA graphs and exported to ONNX, so it must not read a tensor's value or index by a mask.

    Attributes:
        trains_on_detections: whether `losses` gets the detections and the regions, as `forward` does. If not, it gets
            no regions, and the detector's `action_samples` where the detector has such.
        person_encoder: a scorer that looks at the people's pixels sets this to a `PersonEncoder`. Its `forward` then
            takes a fourth argument, `look`, which is that encoder with the batch's photos filled in.
        columns: a scorer whose R columns are not the vocabulary's roles sets this to a `Compatibility` for them.
        weights_vocabulary: what the rows of its weights stand for, if that is not the vocabulary that it scores.

    Example:
        A scorer that trusts the regions alone. MODEL.UNIONDET.SCORER.NAME "RegionScorer" would select it.

        >>> import torch
        >>> from torch.nn import functional as F
        >>> from uniondet_d2 import Role, Vocabulary, get_config
        >>> from uniondet_d2.modeling import SCORER_REGISTRY, Detections, PairScorer, PairScores, Regions
        >>> from uniondet_d2.modeling.scoring.union import union_support
        >>> @SCORER_REGISTRY.register()
        ... class RegionScorer(PairScorer):
        ...     def __init__(self, cfg, vocabulary, feature_size):
        ...         super().__init__()
        ...         self.action_count = len(vocabulary.actions)
        ...
        ...     def forward(self, detections, people, regions):
        ...         pairs = union_support(detections.boxes, people, regions, matching_score=True)
        ...         actions = pairs.new_zeros(*people.shape, self.action_count)
        ...         return PairScores(actions, F.pad(pairs, (0, 0, 0, 1)))  # "No object" scores 0.
        ...
        ...     def losses(self, detections, regions, truth):
        ...         return {}
        >>> vocabulary = Vocabulary(("person", "ball"), ("kick",), (Role("kick"),))
        >>> scorer = SCORER_REGISTRY.get("RegionScorer")(get_config(), vocabulary, 8)
        >>> boxes = torch.tensor([[[0.0, 0, 80, 100], [90, 90, 100, 100]]])
        >>> detections = Detections(boxes, torch.ones(1, 2), torch.tensor([[0, 1]]), torch.zeros(1, 2, 8))
        >>> union_box = torch.tensor([[[0.0, 0, 100, 100]]])
        >>> regions = Regions(union_box, torch.tensor([[[0.75]]]), torch.zeros(1, 8, 4, 4), stride=32)
        >>> scorer(detections, torch.tensor([[0]]), regions).roles[0, 0, 1]  # The person kicks the ball.
        tensor([0.7500])
    """

    trains_on_detections: bool = False
    weights_vocabulary: Vocabulary | None = None

    def forward(self, detections: Detections, people: Tensor, regions: Regions | None) -> PairScores:
        """Score a batch.

        Args:
            detections: N for each photo, best first.
            people: (B, P) indices into the detections. In a photo with fewer than P people, the rest point at other
                detections, and the model drops their scores.
            regions: what the interaction head found, or None if the model has no head.

        Returns:
            The scores of each person's actions and roles.
        """
        raise NotImplementedError

    def losses(self, detections: Detections, regions: Regions | None, truth: GroundTruth) -> dict[str, Tensor]:
        """Compute the scorer's losses.

        They must depend on every trained parameter even in a batch without people, or distributed training would hang.

        Args:
            detections: the boxes to learn at; see `trains_on_detections`.
            regions: None unless `trains_on_detections` is set and the model has a head.
            truth: the batch's labels.

        Returns:
            Scalar losses, by names that neither the detector nor the head uses.
        """
        raise NotImplementedError


class FormulaScorer(PairScorer):
    """The base of the papers' scorers, which apply a fixed rule to the regions and the instance actions.

    A subclass implements the rule as `forward`. Only the instance actions are learnt.

    Args:
        vocabulary: the actions and roles.
        instance_actions: classifies each detection by itself.
    """

    def __init__(self, vocabulary: Vocabulary, instance_actions: InstanceActions) -> None:
        super().__init__()
        self.instance_actions = instance_actions
        self.register_buffer("role_actions", torch.tensor(vocabulary.role_actions, dtype=torch.long), persistent=False)

    @classmethod
    def from_config(cls, cfg: CfgNode, vocabulary: Vocabulary, feature_size: int) -> dict[str, Any]:
        """See `SCORER_REGISTRY`. It reads MODEL.UNIONDET.SCORER."""
        options = cfg.MODEL.UNIONDET.SCORER
        instance_actions = InstanceActions(vocabulary, feature_size, options.WIDTH, options.DROPOUT)
        return {"vocabulary": vocabulary, "instance_actions": instance_actions}

    def instance_scores(self, detections: Detections, people: Tensor) -> tuple[Tensor, Tensor]:
        """Multiply each detection's score by the probabilities of its instance actions.

        Args:
            detections: N for each photo.
            people: (B, P) indices into the detections.

        Returns:
            The people's scores for each action (B, P, A), which are s_h * s_h^a in UnionDet's Eq. 6. And the
            detections' scores for each role (B, N, R), which are s_o * s_o^a.
        """
        subject_logits, object_logits = self.instance_actions(detections.features)
        subject_scores = subject_logits.sigmoid() * detections.scores[..., None]
        object_scores = object_logits.sigmoid() * detections.scores[..., None]
        return take(subject_scores, people), object_scores

    def losses(self, detections: Detections, regions: Regions | None, truth: GroundTruth) -> dict[str, Tensor]:
        """See `PairScorer.losses`."""
        return {"loss_instance_action": self.instance_actions.loss(detections, truth)}
