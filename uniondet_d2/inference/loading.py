"""Loading and saving models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import CfgNode
from detectron2.modeling import build_model

from ..errors import UserError
from ..modeling.checkpoints import local_weights, read_checkpoint
from ..outputs import atomic_path


class HoiCheckpointer(DetectionCheckpointer):
    """Saves atomically, and carries rows over between vocabularies, which the stock class would drop."""

    def save(self, name: str, **extra: Any) -> None:
        if not self.save_dir or not self.save_to_disk:
            return
        weights = self.model.state_dict()
        if spoilt := [key for key, value in weights.items() if not value.isfinite().all()]:
            raise FloatingPointError(f"{spoilt[0]} became infinite or NaN")
        states = {key: part.state_dict() for key, part in self.checkpointables.items()}
        target = Path(self.save_dir, f"{name}.pth")
        self.logger.info("Saving checkpoint to %s", target)
        with atomic_path(target) as partial:
            torch.save({"model": weights, **states, **extra}, partial)
        with atomic_path(target.with_name("last_checkpoint")) as partial:
            partial.write_text(target.name)

    def load(self, path: str, checkpointables: Sequence[str] | None = None) -> dict[str, Any]:
        return super().load(path and local_weights(path), checkpointables)

    def _load_file(self, filename: str) -> dict[str, Any]:
        return super()._load_file(filename) if filename.endswith((".pkl", ".pyth")) else read_checkpoint(filename)

    def _load_model(self, checkpoint: dict[str, Any]) -> None:
        if "vocabulary" in checkpoint["model"]:
            self.model.load_state_dict(checkpoint.pop("model"))
        else:
            super()._load_model(checkpoint)


def load_model(cfg: CfgNode) -> Any:
    """The trained model of a config, ready to predict: a `UnionDet`, or an `OnnxModel` for an exported file."""
    if cfg.MODEL.WEIGHTS.lower().endswith(".onnx"):
        from ..runtime.onnx_model import OnnxModel

        return OnnxModel(local_weights(cfg.MODEL.WEIGHTS), cfg.MODEL.UNIONDET.SCORE_THRESH)
    if not cfg.MODEL.WEIGHTS:
        raise UserError("this config has no trained weights: set MODEL.WEIGHTS to a checkpoint")
    model = build_model(cfg).eval()
    HoiCheckpointer(model).load(cfg.MODEL.WEIGHTS)
    return model
