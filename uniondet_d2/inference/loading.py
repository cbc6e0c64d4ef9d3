"""Loading the trained model that a config describes."""

from typing import Any

from detectron2.config import CfgNode
from detectron2.modeling import META_ARCH_REGISTRY, build_model

from ..modeling import load_trained_weights
from ..modeling.checkpoints import local_weights
from ..registries import require_registered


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
        from ..runtime.onnx_model import OnnxModel  # ONNX Runtime is an optional dependency.

        return OnnxModel(local_weights(cfg.MODEL.WEIGHTS), cfg.MODEL.UNIONDET.SCORE_THRESH)
    require_registered(META_ARCH_REGISTRY, cfg.MODEL.META_ARCHITECTURE)
    model = build_model(cfg)
    load_trained_weights(model, cfg.MODEL.WEIGHTS)
    return model
