"""How a run's folder, its config and its checkpoints each describe the trained model, wherever they are moved."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml
from detectron2.config import CfgNode

from ..outputs import is_of_kind
from ..weight_files import FINAL_CHECKPOINT, last_checkpoint, local_weights
from .defaults import default_values, flatten

RUN_CONFIG = "config.yaml"
MERGED_CONFIG = "merged_config.yaml"
"""Where a run writes its config if `RUN_CONFIG` is the user's own file."""
RUN_CONFIG_KIND = rb"\nGLOBAL:\r?\n  HACK: "
"""A key that only a complete config has, since nobody types it."""

SETTINGS_KEY = "settings"
"""Where a checkpoint holds the JSON of `describe_model`, beside its "model"."""
WEIGHTS_KEY = "MODEL.WEIGHTS"
START_KEY = "MODEL.UNIONDET.TRAINING_START"
_VOCABULARY_KEY = "MODEL.UNIONDET.VOCABULARY"

_MODEL_KEYS = ("MODEL.", "INPUT.", "TEST.DETECTIONS_PER_IMAGE")
# These belong to the run or to its machine.
_RUN_KEYS = (WEIGHTS_KEY, START_KEY, _VOCABULARY_KEY, "MODEL.DEVICE", "MODEL.UNIONDET.CACHE.")


def describe_model(cfg: CfgNode) -> dict[str, Any]:
    """Pick the values of a config that a checkpoint needs to stand alone.

    People pass checkpoints on, so the names of data sets and folders stay out, as does any text of a user's own outside
    the model's keys.

    Args:
        cfg: a whole config.

    Returns:
        The values, by full key.
    """
    settings = {}
    for key, value in flatten(cfg):
        is_own_number = key not in default_values() and not isinstance(value, str | list | tuple)
        if is_own_number or (key.startswith(_MODEL_KEYS) and not key.startswith(_RUN_KEYS)):
            settings[key] = value
    return settings


def stored_settings(checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    """Return what `describe_model` gave for a `checkpoint`'s model; nothing if it was saved without that."""
    settings = json.loads(checkpoint.get(SETTINGS_KEY, "{}"))
    return {key: value for key, value in settings.items() if not key.startswith(_RUN_KEYS)}


def nearest_shipped_config(keys: Collection[str]) -> str:
    """Name the shipped config whose parts have the `keys` of a state dict."""

    def has(prefix: str) -> bool:
        return any(key.startswith(f"network.{prefix}") for key in keys)

    has_points = has("head.points.")
    if has("detector.retinanet."):
        return "V-COCO/points_R_50_FPN" if has_points else "V-COCO/uniondet_R_50_FPN"
    if has("scorer.mix"):
        return "HICO-DET/uniondet_detr_R_50_siglip"
    if has("scorer.probe."):
        return "V-COCO/uniondet_detr_R_50_siglip"
    if has("scorer.prior."):
        return "V-COCO/uniondet_detr_R_50"
    return "V-COCO/points_detr_R_50" if has_points else "V-COCO/uniondet_detr_R_50_eq6"


def run_description(folder: Path) -> Path | None:
    """Return the config of the run in `folder`, or else its last checkpoint. None if `folder` holds no run."""
    checkpoint = last_checkpoint(folder)
    configs = [file for file in (folder / MERGED_CONFIG, folder / RUN_CONFIG) if file.is_file()]
    return checkpoint and next(iter(configs), checkpoint)


def run_config_beside(weights: str) -> Path | None:
    """Return the complete config of the run that wrote the checkpoint `weights`, if that is still in its folder."""
    checkpoint = Path(local_weights(weights))
    config = checkpoint.with_name(RUN_CONFIG)
    is_from_run = checkpoint.match("model_*.pth") and config.is_file() and is_of_kind(config, RUN_CONFIG_KIND)
    return config if is_from_run else None


def run_config_text(cfg: CfgNode) -> str:
    """Write the config of a run as YAML that gives its trained model, also through `cfg.merge_from_file`.

    Args:
        cfg: what the run trains with, which is not changed.

    Returns:
        Every key but MODEL.DEVICE, which is left to the machine that reads the file.
    """
    trained = cfg.clone()
    trained.defrost()
    _set_trained_weights(trained, Path(cfg.OUTPUT_DIR, FINAL_CHECKPOINT))
    content = yaml.safe_load(trained.dump())
    del content["MODEL"]["DEVICE"]
    return yaml.safe_dump(content)


def point_at_run(cfg: CfgNode, file: Path) -> None:
    """If a config that has just been merged lies in its run's folder, make it name that folder and its weights.

    The folder may have been moved. A user's own file, and one from the first release, name the starting weights.

    Args:
        cfg: it is changed in place.
        file: what was merged.
    """
    folder = file.parent
    checkpoint = last_checkpoint(folder) if file.name in (RUN_CONFIG, MERGED_CONFIG) else None
    if checkpoint is None:
        return
    cfg.OUTPUT_DIR = str(folder)
    named = Path(cfg.MODEL.WEIGHTS)
    if not cfg.MODEL.UNIONDET.TRAINING_START:
        is_in_folder = named.match("model_*.pth") and named.is_file() and named.parent.samefile(folder)
        _set_trained_weights(cfg, named if is_in_folder else checkpoint)
    elif named.name == FINAL_CHECKPOINT:
        cfg.MODEL.WEIGHTS = os.path.abspath(checkpoint)
    elif (folder / named.name).is_file():  # The user has chosen an earlier checkpoint.
        cfg.MODEL.WEIGHTS = os.path.abspath(folder / named.name)


def _set_trained_weights(cfg: CfgNode, checkpoint: Path) -> None:
    options = cfg.MODEL.UNIONDET
    # A run that is resumed from its own config has noted its start already.
    if not (options.TRAINING_START and Path(cfg.MODEL.WEIGHTS).parent == Path(os.path.abspath(checkpoint)).parent):
        options.TRAINING_START = (WEIGHTS_KEY, cfg.MODEL.WEIGHTS, _VOCABULARY_KEY, options.VOCABULARY)
    cfg.MODEL.WEIGHTS = os.path.abspath(checkpoint)
    options.VOCABULARY = ""  # The checkpoint holds it, so the data set need not be there.


def training_start(cfg: CfgNode) -> dict[str, str]:
    """Return MODEL.UNIONDET.TRAINING_START of `cfg` as values by key."""
    words = cfg.MODEL.UNIONDET.TRAINING_START
    return dict(zip(words[::2], words[1::2], strict=False))


def forget_start(cfg: CfgNode, keys: Collection[str]) -> None:
    """Take the `keys` off MODEL.UNIONDET.TRAINING_START of `cfg`, because the user has given them new values."""
    kept = [(key, value) for key, value in training_start(cfg).items() if key not in keys]
    cfg.MODEL.UNIONDET.TRAINING_START = tuple(word for pair in kept for word in pair)
