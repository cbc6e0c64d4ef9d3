"""The model. Importing this registers `UnionDet` and every built-in part."""

from ..structures.ground_truth import GroundTruth
from ..structures.tensors import Detections, Regions
from .detectors.base import DETECTOR_REGISTRY, InstanceDetector
from .detectors.detr import DetrDetector
from .detectors.retinanet import RetinaNetDetector
from .heads.base import HEAD_REGISTRY, InteractionHead
from .heads.points import InteractionPointHead
from .heads.union import UnionHead
from .matchers import MATCHER_REGISTRY, IoUMatcher, UnionMatcher
from .meta_arch import UnionDet
from .scoring.base import SCORER_REGISTRY, PairScorer, PairScores
from .scoring.grouping import PointGrouping
from .scoring.learned.scorer import LearnedScorer
from .scoring.union import UnionScorer

__all__ = [
    "DETECTOR_REGISTRY",
    "HEAD_REGISTRY",
    "MATCHER_REGISTRY",
    "SCORER_REGISTRY",
    "Detections",
    "DetrDetector",
    "GroundTruth",
    "InstanceDetector",
    "InteractionHead",
    "InteractionPointHead",
    "IoUMatcher",
    "LearnedScorer",
    "PairScorer",
    "PairScores",
    "PointGrouping",
    "Regions",
    "RetinaNetDetector",
    "UnionDet",
    "UnionHead",
    "UnionMatcher",
    "UnionScorer",
]
