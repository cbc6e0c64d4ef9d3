"""The config keys, and loading a config by name."""

import difflib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import yaml
from detectron2.config import CfgNode, get_cfg
from detectron2.utils.file_io import PathManager
from iopath.common.file_io import PathHandler

from ..errors import UserError, first_few
from ..outputs import StrPath

_PACKAGE = Path(__file__).parents[1]
# Inside the package when installed, and beside it in a checkout.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
DEFAULT_CONFIG = "V-COCO/uniondet_detr_R_50.yaml"


def add_uniondet_config(cfg: CfgNode) -> None:
    """Add this project's keys to a detectron2 config, with the paper's values."""
    cfg.DATASETS.LAYOUT = ()  # Labels, with or without photos, on which the layout prior is fitted first.
    cfg.DATASETS.HUMAN_SHARE = 0.3  # The least share of training samples that have human labels.
    cfg.SOLVER.LAYOUT_STEPS = 2500

    c = cfg.MODEL.UNIONDET = CfgNode()
    c.VOCABULARY = ""  # A data set's name. Empty: the weights' own, and in training that of DATASETS.TRAIN.
    c.SCORE_THRESH = 0.5  # Evaluation ignores it and takes every row.
    c.MAX_PEOPLE = 20  # The most confident people of a photo get interactions.
    c.OBJECTS_PER_ROLE = 5
    c.MAX_INTERACTIONS = 500
    # The model resizes on its own device while INPUT.MIN_SIZE_TEST is 0; any other value replaces this one.
    c.SHORT_EDGE = 800
    c.SIZE_STEP = 1  # Sides are stretched to a multiple of this.
    c.TUNED = True  # False: plain fp32 modules, for reference.
    c.PRECISION = "auto"  # Or fp32, bf16, fp16.

    c.CACHE = CfgNode()  # Of a frozen detector's features, for training.
    c.CACHE.ENABLED = False
    c.CACHE.DIR = "~/.cache/uniondet_d2/features"
    c.CACHE.MAX_GIGABYTES = 32.0

    c.DETECTOR = CfgNode()
    c.DETECTOR.NAME = "RetinaNetDetector"
    c.DETECTOR.FREEZE = True

    c.DETR = CfgNode()
    c.DETR.SOURCE = "facebook/detr-resnet-50"  # Or a folder with its model.safetensors.
    c.DETR.REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
    c.DETR.SCORE_THRESH = 0.02
    c.DETR.NMS_THRESH = 0.7

    c.HEAD = CfgNode()
    c.HEAD.NAME = "UnionHead"  # Empty: no union branch (Table 3, row 1).
    c.HEAD.IN_FEATURES = ["p5", "p6", "p7"]
    c.HEAD.CONV_DIM = 256
    c.HEAD.NUM_CONVS = 4
    c.HEAD.LOSS_WEIGHT = 1.0
    c.HEAD.SCORE_THRESH = 0.05
    c.HEAD.MAX_REGIONS = 50

    c.UNION = CfgNode()
    c.UNION.ANCHOR_SIZES = [[size * 2 ** (step / 3) for step in range(3)] for size in (128, 256, 512)]
    c.UNION.TARGET_OBJECT_LOSS = True  # Eq. 3 (Table 3, row 2).
    c.UNION.MATCHING_SCORE = True  # Eq. 5; False: plain IoU (row 3).
    c.UNION.FOREGROUND_FOCAL_LOSS = True  # Eq. 4; False: plain focal loss (row 4).
    c.UNION.SMOOTH_L1_BETA = 0.1
    c.UNION.NMS_THRESH = 0.5

    c.MATCHER = CfgNode()  # Eq. 1.
    c.MATCHER.NAME = "UnionMatcher"
    c.MATCHER.UNION_IOU = 0.5
    c.MATCHER.PERSON_INCLUSION = 0.5
    c.MATCHER.OBJECT_INCLUSION = 0.5

    c.POINTS = CfgNode()  # Lengths are in the network's pixels.
    c.POINTS.STRIDE = 8
    c.POINTS.SIGMA = 14.0
    c.POINTS.VECTOR_LOSS_WEIGHT = 0.1
    c.POINTS.FLIP_TEST = False
    c.POINTS.MAX_DISTANCE = 80.0
    c.POINTS.PERSON_THRESH = 0.4
    c.POINTS.OBJECT_THRESH = 0.1

    c.SCORER = CfgNode()
    c.SCORER.NAME = "UnionScorer"
    c.SCORER.WIDTH = 512
    c.SCORER.DROPOUT = 0.0
    c.SCORER.TEMPERATURE = 3.0  # Softens model labels of actions.


def get_config(
    name_or_path: StrPath | None = None, overrides: Sequence[Any] | Mapping[str, Any] | None = None
) -> CfgNode:
    """A config ready for `DefaultPredictor`, on the best device present unless it names one.

    Args:
        name_or_path: a YAML file, a shipped config such as "V-COCO/uniondet_R_50_FPN", or an exported
            .onnx file for `Predictor`. The default is the shipped model.
        overrides: {"MODEL.DEVICE": "cpu"}, or the same as a flat list of keys and values.
    """
    cfg = get_cfg()
    add_uniondet_config(cfg)
    cfg.MODEL.DEVICE = _best_device()
    name = os.fspath(name_or_path or DEFAULT_CONFIG)
    if name.lower().endswith(".onnx"):
        cfg.MODEL.WEIGHTS, cfg.MODEL.DEVICE, cfg.MODEL.UNIONDET.SCORE_THRESH = name, "cpu", -1.0  # The file's own.
    else:
        _merge_file(cfg, _find_config(name))
    if not isinstance(overrides, Mapping):
        if len(words := list(overrides or ())) % 2:
            raise UserError(f"config overrides come as KEY VALUE pairs, but {words[-1]!r} has no partner")
        overrides = dict(zip(words[::2], words[1::2], strict=True))
    for key, value in overrides.items():
        _override(cfg, key, value)
    if cfg.MODEL.DEVICE.startswith("cuda") and _best_device() != "cuda":
        raise UserError("MODEL.DEVICE is cuda, but this PyTorch sees no GPU; set it to cpu")
    return cfg


def _best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def _find_config(name: str, where: str = "") -> Path:
    shipped = CONFIG_DIR / name.removeprefix("configs/")
    for path in (Path(name), shipped, Path(f"{shipped}.yaml")):
        if path.is_file():
            return path
    known = sorted(path.relative_to(CONFIG_DIR).as_posix() for path in CONFIG_DIR.glob("*/*.yaml"))
    raise UserError(f"{name}{where}: no such config file; the shipped ones are {first_few(known, 10)}")


def _merge_file(cfg: CfgNode, path: Path, children: tuple[Path, ...] = ()) -> None:
    """Like `merge_from_file`, but `_BASE_` may name a shipped config too, and no YAML tag runs code."""
    try:
        loaded = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not a readable config: {' '.join(str(error).split())}") from error
    if not isinstance(loaded, dict) or path.resolve() in children:
        raise UserError(f"{path} is not a config: it has no keys, or is its own _BASE_")
    if (base := loaded.pop("_BASE_", None)) is not None:
        beside = path.parent / Path(str(base)).expanduser()
        found = beside if beside.is_file() else _find_config(str(base), f" (the _BASE_ of {path})")
        _merge_file(cfg, found, (*children, path.resolve()))
    for key, value in _leaves(loaded):
        _override(cfg, key, value, f" in {path}")


def _leaves(node: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in node.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _override(cfg: CfgNode, key: str, value: Any, where: str = "") -> None:
    current = dict(_leaves(cfg))
    if key not in current:
        guesses = difflib.get_close_matches(str(key).upper(), current, n=1)
        raise UserError(f"unknown config key {key}{where}" + (f"; did you mean {guesses[0]}?" if guesses else ""))
    if value is None and current[key] is not None:
        raise UserError(f"{key}{where} has no value; it takes one like {current[key]!r}")
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(current[key], str) and isinstance(value, str):
        value = repr(value)  # Or a folder named 2024 would become a number.
    else:
        value = CfgNode._decode_cfg_value(value)
    # What people type for a float or for a list of one.
    if isinstance(current[key], float) and type(value) is int:
        value = float(value)
    elif isinstance(current[key], tuple) and isinstance(value, str | int):
        value = (value,)
    try:
        cfg.merge_from_list([key, value])
    except ValueError as error:
        raise UserError(f"{key}{where} takes a value like {current[key]!r}, not {value!r}") from error


class _PackageHandler(PathHandler):
    """Resolves uniondet://weights/..., wherever the package is installed."""

    PREFIX = "uniondet://"

    def _get_supported_prefixes(self) -> list[str]:
        return [self.PREFIX]

    def _get_local_path(self, path: str, **kwargs: Any) -> str:
        return str(_PACKAGE / path.removeprefix(self.PREFIX))

    def _open(self, path: str, mode: str = "r", **kwargs: Any) -> Any:
        return PathManager.open(self._get_local_path(path), mode, **kwargs)


PathManager.register_handler(_PackageHandler(), allow_override=True)
PathManager.set_logging(False)  # iopath's telemetry, which would print a traceback on first use.
