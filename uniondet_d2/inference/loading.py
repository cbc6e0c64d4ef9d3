"""Loading the trained model that a config describes, and telling whether it is still the same."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode
from detectron2.modeling import META_ARCH_REGISTRY, build_model

from ..config.loading import files_read
from ..data.catalog import dataset_files
from ..errors import UserError
from ..modeling import load_trained_weights
from ..outputs import StrPath, file_version
from ..registries import require_registered
from ..runtime.onnx_model import OnnxModel
from ..weight_files import local_weights


def load_model(cfg: CfgNode) -> Any:
    """Build a model and load its weights.

    Args:
        cfg: its MODEL.WEIGHTS names a checkpoint or an exported .onnx file.

    Returns:
        A `UnionDet` in evaluation mode, or an `OnnxModel`, which is called in the same way.

    Raises:
        UserError: if the weights are missing or do not fit, or the config names a part that is not registered.
    """
    if cfg.MODEL.WEIGHTS.lower().endswith(".onnx"):
        return OnnxModel(local_weights(cfg.MODEL.WEIGHTS), cfg.MODEL.UNIONDET.SCORE_THRESH)
    require_registered(META_ARCH_REGISTRY, cfg.MODEL.META_ARCHITECTURE)
    model = build_model(cfg)
    load_trained_weights(model, cfg.MODEL.WEIGHTS)
    return model


def model_files(cfg: CfgNode) -> Iterator[StrPath]:
    """Yield each file that the model of `cfg` is made from, so that no command writes over one."""
    options = cfg.MODEL.UNIONDET
    yield from files_read(cfg)
    with suppress(UserError):  # The same error is raised, and then reported, when the model is loaded.
        yield local_weights(cfg.MODEL.WEIGHTS)
    if options.VOCABULARY:
        yield from dataset_files(options.VOCABULARY)
    for source in (options.DETR.SOURCE, options.SIGLIP.SOURCE):
        yield from Path(source).glob("*")


def model_settings(cfg: CfgNode) -> dict[str, object]:
    """Return what must be equal for a run with the model of `cfg` to be resumed. The device may change."""
    cfg_without_device = cfg.clone()
    cfg_without_device.defrost()
    cfg_without_device.MODEL.DEVICE = ""
    return {"config or threshold": digest(cfg_without_device.dump()), "weights": _weights_version(cfg.MODEL.WEIGHTS)}


def _weights_version(weights: str) -> str:
    """Text that changes when the weights file does, as after training again into the same path."""
    try:
        return file_version(local_weights(weights))
    except UserError:
        # The same error is raised, and then reported, when the model is loaded.
        return ""


def digest(value: object) -> str:
    """Return a short text that changes with any plain `value`."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()
