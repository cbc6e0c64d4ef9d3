"""Refusing a key that the chosen model would ignore.

detectron2 has one config for all of its models. Without this check, MODEL.RESNETS.DEPTH 101 on a DETR config would be
accepted and change nothing. Users' own keys are never checked.

The tables below hold keys, and prefixes that end in a dot.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode, get_cfg

from ..errors import UserError, first_few
from .defaults import INSTANCE_THRESHOLD_KEYS, add_uniondet_config, default_values, flatten
from .package_files import CONFIG_DIR


def _ours(*keys: str) -> tuple[str, ...]:
    return tuple(f"MODEL.UNIONDET.{key}" for key in keys)


# The keys that describe the model. The others belong to the trainer, which a user's subclass may use as it likes.
_MODEL_KEYS = (
    "MODEL.",
    "DATALOADER.ASPECT_RATIO_GROUPING",
    "DATASETS.LAYOUT",
    "DATASETS.PRECOMPUTED_PROPOSAL_TOPK_TRAIN",
    "DATASETS.PRECOMPUTED_PROPOSAL_TOPK_TEST",
    "DATASETS.PROBE",
    "DATASETS.PROPOSAL_FILES_TRAIN",
    "DATASETS.PROPOSAL_FILES_TEST",
    "INPUT.MASK_FORMAT",
    "SOLVER.LAYOUT_STEPS",
    "TEST.AUG.",
    "TEST.KEYPOINT_OKS_SIGMAS",
)
# An exported file also has its input size and its number of detections built in.
_EXPORTED_KEYS = (*_MODEL_KEYS, "INPUT.", "TEST.")

_READ_BY_AN_EXPORT = ("MODEL.WEIGHTS", "MODEL.DEVICE", *_ours("CONFIG_VERSION", "TRAINING_START", "SCORE_THRESH"))
_READ_BY_EVERY_MODEL = (
    *_READ_BY_AN_EXPORT,
    *INSTANCE_THRESHOLD_KEYS,
    "DATALOADER.ASPECT_RATIO_GROUPING",
    "MODEL.META_ARCHITECTURE",
    *_ours("VOCABULARY", "MAX_PEOPLE", "OBJECTS_PER_ROLE", "MAX_INTERACTIONS", "SHORT_EDGE", "SIZE_STEP"),
    *_ours("TUNED", "PRECISION", "CACHE.", "DETECTOR.", "HEAD.", "SCORER.NAME"),
)
_READ_BY_LEARNED_SCORER = (
    "DATASETS.LAYOUT",
    "SOLVER.LAYOUT_STEPS",
    *_ours("SCORER.DROPOUT", "SCORER.TEMPERATURE", "UNION.MATCHING_SCORE"),
)
_READ_BY_PART = {
    "DETECTOR": {
        "DetrDetector": ("MODEL.FPN.OUT_CHANNELS", *_ours("DETR.")),
        "RetinaNetDetector": (
            "MODEL.ANCHOR_GENERATOR.",
            "MODEL.BACKBONE.",
            "MODEL.FPN.",
            "MODEL.PIXEL_MEAN",
            "MODEL.PIXEL_STD",
            "MODEL.RESNETS.",
            "MODEL.RETINANET.",
        ),
    },
    "HEAD": {
        "UnionHead": (
            "MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS",
            "MODEL.ANCHOR_GENERATOR.OFFSET",
            "MODEL.RETINANET.FOCAL_LOSS_ALPHA",
            "MODEL.RETINANET.FOCAL_LOSS_GAMMA",
            *_ours("UNION.", "MATCHER."),
        ),
        "InteractionPointHead": _ours("POINTS.STRIDE", "POINTS.SIGMA", "POINTS.VECTOR_LOSS_WEIGHT", "POINTS.FLIP_TEST"),
    },
    "SCORER": {
        "UnionScorer": _ours("SCORER.WIDTH", "SCORER.DROPOUT", "UNION.MATCHING_SCORE"),
        "PointGrouping": _ours(
            "SCORER.WIDTH", "SCORER.DROPOUT", "POINTS.MAX_DISTANCE", "POINTS.PERSON_THRESH", "POINTS.OBJECT_THRESH"
        ),
        "LearnedScorer": _READ_BY_LEARNED_SCORER,
        "SiglipScorer": (*_READ_BY_LEARNED_SCORER, "DATASETS.PROBE", *_ours("SIGLIP.")),
        "PhraseScorer": _ours("ACTIONS", "SIGLIP."),
    },
}

# The keys of detectron2's SGD optimizer, which `HoiTrainer` replaces with AdamW.
SGD_KEYS = (
    "SOLVER.MOMENTUM",
    "SOLVER.NESTEROV",
    "SOLVER.BIAS_LR_FACTOR",
    "SOLVER.WEIGHT_DECAY_BIAS",
    "SOLVER.WEIGHT_DECAY_NORM",
)


def refuse_ignored_keys(cfg: CfgNode) -> None:
    """Stop if the config sets a key that its model would ignore.

    Args:
        cfg: a whole config, after every file and override has been merged.

    Raises:
        UserError: naming the keys and the cause.
    """
    ignored = find_ignored_keys(cfg)
    if ignored:
        cause = next(iter(ignored.values()))
        keys = [key for key in ignored if ignored[key] == cause]
        raise UserError(f"{first_few(keys)} would have no effect, since {cause}; remove {_it_or_them(keys)}")


def _it_or_them(keys: list[str]) -> str:
    return "it" if len(keys) == 1 else "them"


def find_ignored_keys(cfg: CfgNode) -> dict[str, str]:
    """List the keys that a config sets but its model would ignore.

    Args:
        cfg: a whole config.

    Returns:
        The cause, by key. For a meta-architecture other than `UnionDet` nothing is known, so it is empty.
    """
    if cfg.MODEL.META_ARCHITECTURE != "UnionDet":
        if not cfg.MODEL.WEIGHTS.lower().endswith(".onnx"):
            return {}
        fixed = [key for key in changed_keys(cfg, _EXPORTED_KEYS) if not _is_among(key, _READ_BY_AN_EXPORT)]
        return dict.fromkeys(fixed, "an ONNX file keeps the settings that it was exported with")

    options = cfg.MODEL.UNIONDET
    parts = ", ".join(filter(None, (options[kind].NAME for kind in _READ_BY_PART)))
    read = _keys_read(options)
    switched_off = _switched_off_keys(options)
    values = dict(flatten(cfg))
    ignored = {}
    for key in changed_keys(cfg, _MODEL_KEYS):
        if key in switched_off:
            ignored[key] = switched_off[key]
        elif not _is_among(key, read) and not _is_inherited(key, values[key], options.DETECTOR.NAME):
            ignored[key] = f"this config's model consists of {parts}"
    return ignored


def changed_keys(cfg: CfgNode, among: Iterable[str]) -> list[str]:
    """List the built-in keys that are not at their defaults.

    Args:
        cfg: a whole config.
        among: the keys to look at, and prefixes that end in a dot.

    Returns:
        The full keys, in the config's order.
    """
    defaults = default_values()
    return [
        key
        for key, value in flatten(cfg)
        if key in defaults and _as_lists(value) != _as_lists(defaults[key]) and _is_among(key, among)
    ]


def _keys_read(options: CfgNode) -> list[str]:
    """The keys that the parts named under MODEL.UNIONDET read."""
    read = list(_READ_BY_EVERY_MODEL)
    for kind, built_in in _READ_BY_PART.items():
        if options[kind].NAME in built_in:
            read += built_in[options[kind].NAME]
        else:
            # A user's own part may extend any built-in one. A head that is switched off keeps its keys too, so that
            # a trained model can be scored without its head.
            read += [key for keys in built_in.values() for key in keys]
    if options.DETECTOR.NAME not in _READ_BY_PART["DETECTOR"]:
        # A user's own detector may wrap any of detectron2's models.
        read += [key for key in default_values() if not key.startswith("MODEL.UNIONDET.")]
    return read


def _switched_off_keys(options: CfgNode) -> dict[str, str]:
    """The keys that a part would read if another key did not keep it from doing so, each with the cause."""
    causes = {}
    if options.DETECTOR.NAME in _READ_BY_PART["DETECTOR"]:
        for key in ("MODEL.RETINANET.NUM_CLASSES", "MODEL.ROI_HEADS.NUM_CLASSES"):
            causes[key] = "the classes come from the data set or the weights"
        causes["MODEL.ANCHOR_GENERATOR.ANGLES"] = "the boxes are not rotated"
    if options.ACTIONS:
        causes["MODEL.UNIONDET.VOCABULARY"] = "the typed actions are the vocabulary"
    if options.SCORER.NAME == "SiglipScorer":
        causes["MODEL.UNIONDET.ACTIONS"] = "typed actions also change other keys, as `get_config(actions=...)` does"
    if options.MATCHER.NAME == "IoUMatcher":
        for key in _ours("MATCHER.PERSON_INCLUSION", "MATCHER.OBJECT_INCLUSION"):
            causes[key] = "IoUMatcher looks at the IoU alone"
    if not options.DETECTOR.FREEZE:
        causes["MODEL.UNIONDET.CACHE.ENABLED"] = "only the features of a frozen detector can be cached"
    if not options.TUNED and options.PRECISION != "fp32":
        causes["MODEL.UNIONDET.PRECISION"] = "MODEL.UNIONDET.TUNED False always runs in fp32"
    return causes


def _is_inherited(key: str, value: Any, detector: str) -> bool:
    """Whether a shipped config for this detector has the value. Whoever swaps one of its parts did not ask for it."""
    for path in sorted(CONFIG_DIR.rglob("*.yaml")):
        shipped = shipped_values(path)
        if shipped["MODEL.UNIONDET.DETECTOR.NAME"] == detector and _as_lists(shipped[key]) == _as_lists(value):
            return True
    return False


@cache
def shipped_values(path: Path) -> Mapping[str, Any]:
    """Return the value of each key under the shipped config at `path`."""
    cfg = get_cfg()
    add_uniondet_config(cfg)
    cfg.merge_from_file(str(path))
    return dict(flatten(cfg))


def _is_among(key: str, table: Iterable[str]) -> bool:
    return any(key == entry or (entry.endswith(".") and key.startswith(entry)) for entry in table)


def _as_lists(value: Any) -> Any:
    """YAML has no tuples, so a tuple and a list of the same items count as one value."""
    return [_as_lists(item) for item in value] if isinstance(value, list | tuple) else value
