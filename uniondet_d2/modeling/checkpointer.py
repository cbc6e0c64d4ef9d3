"""Saving and loading a model's weights."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from detectron2.checkpoint import DetectionCheckpointer
from torch import nn

from ..config.trained_models import SETTINGS_KEY
from ..errors import UserError
from ..outputs import atomic_path
from ..weight_files import LAST_CHECKPOINT_FILE, last_checkpoint, local_weights, read_checkpoint


class HoiCheckpointer(DetectionCheckpointer):
    """detectron2's checkpointer, with the same arguments and a few differences.

    It saves atomically, together with the model's settings, and reads any file without running code. It also lets the
    model carry rows over from another vocabulary, where the stock class would drop each weight whose shape differs.

    Attributes:
        before_saving: is called whenever a checkpoint is about to be written.
        last_saved: the path of the last checkpoint that this checkpointer wrote, or empty text.

    Example:
        >>> from torch import nn
        >>> from uniondet_d2.modeling import HoiCheckpointer
        >>> checkpointer = HoiCheckpointer(nn.Linear(2, 1), "run")
        >>> checkpointer.save("model_0000099", iteration=99)
        >>> checkpointer.resume_or_load("")["iteration"]
        99
    """

    before_saving: Callable[[], None] | None = None
    last_saved = ""

    def save(self, name: str, **extra: Any) -> None:
        """Save the model and the other checkpointables, so that a kill at any moment leaves a whole checkpoint.

        Args:
            name: the file's name in `save_dir`, without ".pth".
            **extra: more plain values to store, such as the iteration.

        Raises:
            FloatingPointError: if a weight is not finite. Nothing is saved then.
        """
        if not self.save_dir or not self.save_to_disk:
            return
        weights = self.model.state_dict()
        for key, value in weights.items():
            if not value.isfinite().all():
                raise FloatingPointError(f"{key} became infinite or NaN")
        states = {key: part.state_dict() for key, part in self.checkpointables.items()}
        if settings := getattr(self.model, "settings", None):
            states[SETTINGS_KEY] = settings
        if self.before_saving is not None:
            self.before_saving()
        target = Path(self.save_dir, f"{name}.pth")
        self.logger.info("Saving checkpoint to %s", target)
        with atomic_path(target) as partial:
            torch.save({"model": weights, **states, **extra}, partial)
        with atomic_path(target.with_name(LAST_CHECKPOINT_FILE)) as partial:
            partial.write_text(target.name)
        self.last_saved = str(target)

    def has_checkpoint(self) -> bool:
        """Say whether `save_dir` holds a checkpoint, even if the file that names the last one is gone."""
        return bool(self.get_checkpoint_file())

    def get_checkpoint_file(self) -> str:
        """Return the path of the last checkpoint in `save_dir`, or empty text if there is none."""
        return str(last_checkpoint(Path(self.save_dir)) or "") if self.save_dir else ""

    def load(self, path: str, checkpointables: Sequence[str] | None = None) -> dict[str, Any]:
        """See `Checkpointer.load`. A missing file is a `UserError` here, and not a failed assertion."""
        return super().load(path and local_weights(path), checkpointables)

    def _load_file(self, filename: str) -> dict[str, Any]:
        return read_checkpoint(filename)

    def _load_model(self, checkpoint: dict[str, Any]) -> None:
        if "vocabulary" in checkpoint["model"]:
            self.model.load_state_dict(checkpoint.pop("model"))
        else:
            super()._load_model(checkpoint)


def load_trained_weights(model: nn.Module, path: str) -> None:
    """Make a model ready to predict: put it into evaluation mode, and load weights that must fit it whole.

    Args:
        model: a `UnionDet`.
        path: the value of MODEL.WEIGHTS.

    Raises:
        UserError: if there are no weights, or they do not fit.

    Example:
        >>> from detectron2.modeling import build_model
        >>> from uniondet_d2 import get_config
        >>> from uniondet_d2.modeling import load_trained_weights
        >>> cfg = get_config()
        >>> model = build_model(cfg)
        >>> load_trained_weights(model, cfg.MODEL.WEIGHTS)
        >>> model.training
        False
    """
    if not path:
        raise UserError("this config has no trained weights: set MODEL.WEIGHTS to a checkpoint")
    HoiCheckpointer(model.eval()).load(path)
