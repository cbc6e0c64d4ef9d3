"""The model. Importing this registers `UnionDet` and every built-in part."""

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
from .scoring.union import UnionScorer
from .tensors import Detections, GroundTruth, Regions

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
