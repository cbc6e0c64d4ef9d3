"""This project's config keys, with the UnionDet paper's values. "Eq." and "Table" refer to that paper."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import torch
from detectron2.config import CfgNode, get_cfg
from detectron2.utils.registry import Registry

CONFIG_VERSION = 2

CONFIG_REGISTRY = Registry("CONFIG_KEYS")
CONFIG_REGISTRY.__doc__ = """Functions that add users' own keys. `add_uniondet_config` calls each with the config."""

# The three keys that detectron2's demo.py sets to its --confidence-threshold.
INSTANCE_THRESHOLD_KEYS = (
    "MODEL.RETINANET.SCORE_THRESH_TEST",
    "MODEL.ROI_HEADS.SCORE_THRESH_TEST",
    "MODEL.PANOPTIC_FPN.COMBINE.INSTANCES_CONFIDENCE_THRESH",
)


def add_uniondet_config(cfg: CfgNode) -> None:
    """Add this project's keys to a detectron2 config, and then the keys of each function in `CONFIG_REGISTRY`.

    On a machine without a GPU, it also changes detectron2's default device to the CPU.

    Args:
        cfg: a config from `get_cfg`, which is changed in place.

    Example:
        >>> from detectron2.config import get_cfg
        >>> from uniondet_d2 import add_uniondet_config, get_config_file
        >>> cfg = get_cfg()
        >>> add_uniondet_config(cfg)
        >>> cfg.merge_from_file(get_config_file("V-COCO/uniondet_detr_R_50"))
        >>> cfg.MODEL.UNIONDET.DETECTOR.NAME
        'DetrDetector'
    """
    _add_built_in_keys(cfg)
    if cfg.MODEL.DEVICE == "cuda" and not torch.cuda.is_available():
        cfg.MODEL.DEVICE = "cpu"
    for _, add_keys in CONFIG_REGISTRY:
        add_keys(cfg)


def _add_built_in_keys(cfg: CfgNode) -> None:
    # Data sets on which the layout prior is fitted before training. Their photos need not exist. The labels of
    # DATASETS.TEST's photos are left out, and so is a set whose actions are not those of the model.
    cfg.DATASETS.LAYOUT = ()
    # Further data sets with photos on which SiglipScorer's probe is fitted, beside DATASETS.TRAIN. Each needs only some
    # of the model's actions, and no objects.
    cfg.DATASETS.PROBE = ()
    # When DATASETS.TRAIN mixes human labels with model labels: the least share of samples with human ones.
    cfg.DATASETS.HUMAN_SHARE = 0.3
    # The optimizer steps for fitting the layout prior.
    cfg.SOLVER.LAYOUT_STEPS = 2500
    # How firmly training holds on to what MODEL.WEIGHTS knew, if those are a trained model's. Divided by the square
    # root of the number of photos, it is a weight decay towards the loaded values. 0 lets everything change.
    cfg.SOLVER.KEEP_KNOWN = 300.0

    cfg.MODEL.UNIONDET = CfgNode()
    model = cfg.MODEL.UNIONDET
    # The format of this config. A run's config.yaml records it, so that later releases can read that file.
    model.CONFIG_VERSION = CONFIG_VERSION
    # A run's config.yaml names the trained weights. This list of keys and values keeps what the run had in their place,
    # so that training from that file starts where the run did. Setting one of those keys takes it off the list.
    model.TRAINING_START = ()
    # The data set whose objects, actions and roles the model has. If it is empty, prediction takes those stored in
    # MODEL.WEIGHTS, and training takes those of the first set in DATASETS.TRAIN.
    model.VOCABULARY = ""
    # Typed actions such as "play: guitar", which then are the vocabulary. Set them with `get_config(actions=...)`.
    model.ACTIONS = ()
    # The lowest score of an interaction that prediction returns. Evaluation takes every interaction.
    model.SCORE_THRESH = 0.5
    # How many people of a photo get interactions, the most confident ones first. 0 means all who are detected.
    model.MAX_PEOPLE = 0
    # How many objects are returned for each role of each person, the best ones first.
    model.OBJECTS_PER_ROLE = 5
    # The most interactions that are returned for a photo. 0 means the best 500, and in a crowd as many more as give
    # each person their best ones.
    model.MAX_INTERACTIONS = 0
    # The length of a photo's shorter side in prediction. The model resizes on its own device, which is faster than
    # DefaultPredictor's resizing, so the configs set INPUT.MIN_SIZE_TEST to 0. Any other value there replaces this one.
    model.SHORT_EDGE = 800
    # Both sides of a resized photo are stretched to a multiple of this, so that few different sizes occur.
    model.SIZE_STEP = 1
    # Whether to run the fast copy of the network (docs/speed.md). False runs the plain modules in fp32.
    model.TUNED = True
    # The number format of the fast copy: "fp32", "bf16", "fp16", or "auto". That runs DETR and SigLIP in int8 on a
    # CPU, and everything else in 16 bits where the hardware has them.
    model.PRECISION = "auto"

    # The feature cache keeps a frozen detector's features on disk, so that training runs it once for each view.
    model.CACHE = CfgNode()
    # Whether training uses the cache.
    model.CACHE.ENABLED = False
    # The folder of the cache. Runs may share it.
    model.CACHE.DIR = "~/.cache/uniondet_d2/features"
    # At this size the cache drops the entries of earlier runs, and then stops growing.
    model.CACHE.MAX_GIGABYTES = 32.0

    # The instance detector finds people and objects.
    model.DETECTOR = CfgNode()
    # A name in DETECTOR_REGISTRY: "RetinaNetDetector" or "DetrDetector".
    model.DETECTOR.NAME = "RetinaNetDetector"
    # Whether training leaves the detector as it is. False fine-tunes it, which only RetinaNet allows.
    model.DETECTOR.FREEZE = True

    # The keys of DetrDetector. RetinaNetDetector has detectron2's own: MODEL.RETINANET, MODEL.BACKBONE and so on.
    model.DETR = CfgNode()
    # The name of DETR's weights on huggingface.co, or a folder that holds their model.safetensors.
    model.DETR.SOURCE = "facebook/detr-resnet-50"
    # The commit of that repository, so that every user gets the same weights.
    model.DETR.REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
    # Detections up to this score are dropped before the interactions are scored.
    model.DETR.SCORE_THRESH = 0.02
    # Of two detections of one class whose IoU is above this, only the better is kept.
    model.DETR.NMS_THRESH = 0.7

    # The interaction head finds regions of the photo that hold an interaction, without knowing the detections.
    model.HEAD = CfgNode()
    # A name in HEAD_REGISTRY: "UnionHead" or "InteractionPointHead". Empty means no head (Table 3, row 1).
    model.HEAD.NAME = "UnionHead"
    # The levels of the detector's feature pyramid that the head reads, the finest first.
    model.HEAD.IN_FEATURES = ["p5", "p6", "p7"]
    # The channels of the head's convolutions.
    model.HEAD.CONV_DIM = 256
    # The number of 3 x 3 convolutions in each of its towers.
    model.HEAD.NUM_CONVS = 4
    # The factor on all of the head's losses.
    model.HEAD.LOSS_WEIGHT = 1.0
    # Regions up to this score are dropped.
    model.HEAD.SCORE_THRESH = 0.05
    # The most regions of a photo that reach the scorer.
    model.HEAD.MAX_REGIONS = 50

    # The keys of UnionHead, the paper's Union Branch.
    model.UNION = CfgNode()
    # The sizes of the anchors in pixels, one list for each level of HEAD.IN_FEATURES. These are RetinaNet's.
    model.UNION.ANCHOR_SIZES = [[size * 2 ** (step / 3) for step in range(3)] for size in (128, 256, 512)]
    # Whether the head also learns the class of the object (Eq. 3). False is Table 3, row 2.
    model.UNION.TARGET_OBJECT_LOSS = True
    # Whether a pair of boxes is matched to a region by Eq. 5. False matches by plain IoU (Table 3, row 3).
    model.UNION.MATCHING_SCORE = True
    # Whether foreground anchors learn no negatives (Eq. 4). False is the plain focal loss (Table 3, row 4).
    model.UNION.FOREGROUND_FOCAL_LOSS = True
    # The error at which the loss of the union boxes turns from quadratic to linear.
    model.UNION.SMOOTH_L1_BETA = 0.1
    # Of two regions whose IoU is above this, only the better is kept, whatever their actions.
    model.UNION.NMS_THRESH = 0.5

    # The matcher chooses the anchors at which UnionHead learns each interacting pair (Eq. 1).
    model.MATCHER = CfgNode()
    # A name in MATCHER_REGISTRY: "UnionMatcher", or "IoUMatcher", which looks at UNION_IOU alone.
    model.MATCHER.NAME = "UnionMatcher"
    # An anchor's IoU with the box around the pair must be above this.
    model.MATCHER.UNION_IOU = 0.5
    # The share of the person's box that lies in the anchor must be above this.
    model.MATCHER.PERSON_INCLUSION = 0.5
    # The share of the object's box that lies in the anchor must be above this.
    model.MATCHER.OBJECT_INCLUSION = 0.5

    # The keys of InteractionPointHead and PointGrouping, from the sports paper. Lengths are in the resized photo.
    model.POINTS = CfgNode()
    # The pixels for each cell of the heat maps.
    model.POINTS.STRIDE = 8
    # The standard deviation, in pixels, of the Gaussian that marks an interaction point in training.
    model.POINTS.SIGMA = 14.0
    # The factor on the loss of the vectors from a point to its person and object.
    model.POINTS.VECTOR_LOSS_WEIGHT = 0.1
    # Whether prediction averages the maps of the photo and of its mirror image, at twice the cost.
    model.POINTS.FLIP_TEST = False
    # How far, in pixels, a corner of a point's box may lie from where a pair's centres put it.
    model.POINTS.MAX_DISTANCE = 80.0
    # People up to this score are grouped with no point.
    model.POINTS.PERSON_THRESH = 0.4
    # Objects up to this score are grouped with no point.
    model.POINTS.OBJECT_THRESH = 0.1

    # The scorer gives each person's actions, and each pair of a person and an object, a score.
    model.SCORER = CfgNode()
    # A name in SCORER_REGISTRY: "UnionScorer" (Eq. 6), "PointGrouping", "LearnedScorer", or one of the two that look
    # at each person: "SiglipScorer" and "PhraseScorer".
    model.SCORER.NAME = "UnionScorer"
    # The hidden units of the instance action classifier, which UnionScorer and PointGrouping have.
    model.SCORER.WIDTH = 512
    # The share of a detection's features that is dropped in training.
    model.SCORER.DROPOUT = 0.0
    # How much LearnedScorer softens the actions of model-labelled photos. 1 takes them as they are.
    model.SCORER.TEMPERATURE = 3.0

    # The keys of SiglipScorer and PhraseScorer.
    model.SIGLIP = CfgNode()
    # The name of a SigLIP model on huggingface.co, or a folder that holds its files.
    model.SIGLIP.SOURCE = "google/siglip-base-patch16-224"
    # The commit of that repository, so that every user gets the same weights. Empty means the newest.
    model.SIGLIP.REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
    # The most people of a photo that SigLIP looks at, the largest first. Each costs a pass through it. The
    # others' interactions always score below 0.5. 0 means all who are large enough.
    model.SIGLIP.MAX_PEOPLE = 0
    # It looks only at people whose box is this many pixels high or wide in the resized photo. Under 1% of the
    # people whom the shipped weights were fitted on are smaller, at the default model's input size.
    model.SIGLIP.MIN_SIZE = 96
    # Whether the scores are training targets, as `uniondet label` needs them. People whom SigLIP does not look at then
    # get none, and no score is lowered for doubt about a person's box or for the lack of an object.
    model.SIGLIP.FOR_LABELS = False


def flatten(node: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Walk through the values of a config, or of a parsed YAML file.

    Args:
        node: nested mappings.
        prefix: what each key starts with.

    Yields:
        Each value with its full key, such as ("SOLVER.BASE_LR", 0.001).
    """
    for name, value in node.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


@cache
def default_values() -> Mapping[str, Any]:
    """Return the default of each of detectron2's and this project's keys, by full key. Users' keys are left out."""
    cfg = get_cfg()
    _add_built_in_keys(cfg)
    return dict(flatten(cfg))


def instance_threshold(cfg: CfgNode) -> float:
    """Find the score that a detection must exceed to be among the returned "instances".

    Args:
        cfg: the model's config.

    Returns:
        The highest of detectron2's usual thresholds that is not at its default. If all are, it is 0, and only the
        detector's own threshold holds.
    """
    values = dict(flatten(cfg))
    return max((values[key] for key in INSTANCE_THRESHOLD_KEYS if values[key] != default_values()[key]), default=0.0)
