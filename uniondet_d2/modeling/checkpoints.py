"""The checkpoint format: what a file holds besides weights, and reading one safely."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from detectron2.utils.file_io import PathManager
from torch import Tensor

from ..errors import UserError
from ..structures import Vocabulary

FORMAT_VERSION = 2
# Weights in these formats are a plain detector's, from a model zoo. detectron2's own checkpointer reads them.
MODEL_ZOO_SUFFIXES = (".pkl", ".pyth")
PROBE_PREFIX = "network.scorer.probe."
"""The keys that a model with SigLIP has beyond those of the one-pass model."""


def description_entries(vocabulary: Vocabulary) -> dict[str, Tensor]:
    """Make the entries of a state dict that describe the model.

    Args:
        vocabulary: the model's names.

    Returns:
        "format_version", and "vocabulary" as the bytes of its JSON. detectron2's checkpointer takes only tensors.
    """
    text = torch.frombuffer(bytearray(vocabulary.to_json().encode()), dtype=torch.uint8)
    return {"format_version": torch.tensor(FORMAT_VERSION), "vocabulary": text}


def upgrade_state(state: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """Convert a state dict of an earlier format. Format 1 called `RoleChoice.competition` "rivalry".

    Args:
        state: a checkpoint's "model", which is not changed.

    Returns:
        The same tensors under today's keys.
    """
    if int(state.get("format_version", FORMAT_VERSION)) != 1:
        return state
    return {key.replace(".choice.rivalry", ".choice.competition"): value for key, value in state.items()}


def stored_vocabulary(state: Mapping[str, Tensor]) -> Vocabulary | None:
    """Read the vocabulary that `description_entries` put into a state dict.

    Args:
        state: a checkpoint's "model".

    Returns:
        None for a plain detector's weights, which have none.

    Raises:
        UserError: if the checkpoint is from a newer release.
    """
    version = int(state.get("format_version", FORMAT_VERSION))
    if version > FORMAT_VERSION:
        raise UserError(f"the checkpoint has format version {version}, from a newer release: upgrade uniondet_d2")
    if "vocabulary" not in state:
        return None
    return Vocabulary.from_json(state["vocabulary"].cpu().numpy().tobytes().decode())


def local_weights(path: str) -> str:
    """Find a weights file, and download it if need be.

    Args:
        path: a value of MODEL.WEIGHTS: a path, a URL, or an address that starts with detectron2:// or uniondet://.

    Returns:
        The file's local path.

    Raises:
        UserError: if there is no such file.
    """
    try:
        local = PathManager.get_local_path(path)
    except OSError as error:
        raise UserError(f"cannot download {path} ({error}); set MODEL.WEIGHTS to a local copy") from error
    if not Path(local).is_file():
        raise UserError(f"{path}: no such weights file (MODEL.WEIGHTS)")
    return local


def read_checkpoint(path: str) -> dict[str, Any]:
    """Read a .pth file. Only tensors and plain values are read, so that the file cannot run code.

    Args:
        path: as for `local_weights`.

    Returns:
        The checkpoint, with the state dict under "model" even if the file holds a bare one.

    Raises:
        UserError: if the file is damaged or holds anything else.
    """
    try:
        loaded = torch.load(local_weights(path), map_location="cpu", weights_only=True)
    except (RuntimeError, OSError, EOFError, IndexError, KeyError, pickle.UnpicklingError) as error:
        raise UserError(f"{path} is not a checkpoint of tensors, or is damaged ({type(error).__name__})") from error
    if not isinstance(loaded, dict):
        raise UserError(f"{path} is not a checkpoint: it holds a {type(loaded).__name__}")
    return loaded if "model" in loaded else {"model": loaded}


def read_vocabulary(path: str) -> Vocabulary | None:
    """Read the vocabulary of a weights file.

    Args:
        path: as for `local_weights`, or empty.

    Returns:
        None for no file, or for a plain detector's.
    """
    if not path or path.endswith(MODEL_ZOO_SUFFIXES):
        return None
    return stored_vocabulary(read_checkpoint(path)["model"])


def lacks_probe(path: str) -> bool:
    """Say whether the weights at `path`, which is as for `read_vocabulary`, are trained but without SigLIP's probe."""
    if read_vocabulary(path) is None:
        return False
    return not any(key.startswith(PROBE_PREFIX) for key in read_checkpoint(path)["model"])
