"""The model. Importing this registers `UnionDet` and every built-in part.

meta_arch.py gives the model detectron2's interface, and network.py is its forward pass: a detector (detectors/) finds
people and objects, an interaction head (heads/) finds regions with interactions, and a scorer (scoring/) joins the
two, in the default model by looking at each person (appearance/). checkpoints.py, weight_matching.py and
checkpointer.py store and load its weights.
"""

from ..structures.ground_truth import GroundTruth
from ..structures.tensors import Detections, Regions
from .checkpointer import HoiCheckpointer, load_trained_weights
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
from .scoring.siglip.phrase_scorer import PhraseScorer
from .scoring.siglip.probe_scorer import SiglipScorer
from .scoring.union import UnionScorer

__all__ = [
    "DETECTOR_REGISTRY",
    "HEAD_REGISTRY",
    "MATCHER_REGISTRY",
    "SCORER_REGISTRY",
    "Detections",
    "DetrDetector",
    "GroundTruth",
    "HoiCheckpointer",
    "InstanceDetector",
    "InteractionHead",
    "InteractionPointHead",
    "IoUMatcher",
    "LearnedScorer",
    "PairScorer",
    "PairScores",
    "PhraseScorer",
    "PointGrouping",
    "Regions",
    "RetinaNetDetector",
    "SiglipScorer",
    "UnionDet",
    "UnionHead",
    "UnionMatcher",
    "UnionScorer",
    "load_trained_weights",
]
