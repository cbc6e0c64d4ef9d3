"""Finding and reading a file of weights. Whatever its format and its suffix, nothing in it is run."""

import http.client
import pickle
import re
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from detectron2.utils.file_io import PathManager
from safetensors import SafetensorError

from .errors import UserError
from .plain_pickle import PickledArray, load_plain_pickle

FINAL_CHECKPOINT = "model_final.pth"
LAST_CHECKPOINT_FILE = "last_checkpoint"
"""The file in a run's folder that holds the name of its newest checkpoint."""

_ZIP_START = b"PK\x03\x04"
# Before version 1.6, torch wrote no zip file but several pickles, of which the first holds this number.
_OLD_TORCH_NUMBER = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_PICKLE_START = b"\x80"
# A safetensors file starts with the length of its JSON header, in eight bytes.
_SAFETENSORS_START = re.compile(rb"(?s).{4}\0{4}\{")
_START_BYTES = 32
_READING_FAULTS = (RuntimeError, EOFError, IndexError, KeyError, ValueError, pickle.UnpicklingError, SafetensorError)


def last_checkpoint(folder: Path) -> Path | None:
    """Find the newest checkpoint of a run.

    Args:
        folder: any path.

    Returns:
        The file that its `LAST_CHECKPOINT_FILE` names or, without one, the furthest. None if it holds no run.
    """
    pointer = folder / LAST_CHECKPOINT_FILE
    named = [folder / Path(pointer.read_text().strip()).name] if pointer.is_file() else []
    candidates = [*named, folder / FINAL_CHECKPOINT, *sorted(folder.glob("model_[0-9]*.pth"), reverse=True)]
    return next((file for file in candidates if file.is_file()), None)


def local_weights(path: str) -> str:
    """Find a weights file, and download it if need be.

    Args:
        path: a value of MODEL.WEIGHTS: a file, a run's folder, a URL, or an address that starts with detectron2:// or
            uniondet://.

    Returns:
        The file's local path.

    Raises:
        UserError: if there is no such file.
    """
    try:
        local = Path(PathManager.get_local_path(path)).expanduser()
    except (OSError, http.client.HTTPException) as error:
        raise UserError(f"cannot download {path} ({error}); try again, or set MODEL.WEIGHTS to a local copy") from error
    file = last_checkpoint(local) if local.is_dir() else local
    if file is None or not file.is_file():
        raise UserError(f"{path}: no such weights file (MODEL.WEIGHTS)")
    return str(file)


def looks_like_weights(file: Path) -> bool:
    """Say whether `file` starts as weights do, and so is no config."""
    start = _start_of(file)
    return start.startswith((_ZIP_START, _PICKLE_START)) or _SAFETENSORS_START.match(start) is not None


def read_checkpoint(path: str) -> dict[str, Any]:
    """Read the tensors and plain values of a torch file, a safetensors file or a pickle from a model zoo.

    Args:
        path: as for `local_weights`.

    Returns:
        The checkpoint as detectron2's checkpointer takes it, with the state dict under "model".

    Raises:
        UserError: if the file is damaged or holds anything else.
    """
    file = Path(local_weights(path))
    start = _start_of(file)
    try:
        if start.startswith(_ZIP_START) or _OLD_TORCH_NUMBER in start:
            loaded = _read_torch_file(file, is_zip=start.startswith(_ZIP_START))
        elif _SAFETENSORS_START.match(start):
            loaded = safetensors.torch.load(file.read_bytes())
        else:
            loaded = _read_zoo_pickle(file)
    except (OSError, *_READING_FAULTS) as error:
        cause = error if isinstance(error, UserError) else type(error).__name__
        raise UserError(f"{path} is not a checkpoint of tensors, or is damaged ({cause})") from error
    if not isinstance(loaded, dict) or not isinstance(loaded.get("model", loaded), dict):
        raise UserError(f"{path} is not a checkpoint: it holds no dict of tensors")
    if "model_state" in loaded:  # This is how pycls saves a backbone.
        weights = {key: value for key, value in loaded["model_state"].items() if "num_batches_tracked" not in key}
        return {"model": weights, "__author__": "pycls", "matching_heuristics": True}
    return loaded if "model" in loaded else {"model": loaded}


def _start_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_START_BYTES)


def _read_torch_file(file: Path, *, is_zip: bool) -> Any:
    # Mapping makes it cheap to look only at a checkpoint's description. But torch goes by the suffix of a path.
    if is_zip and file.suffix != ".safetensors":
        return torch.load(file, map_location="cpu", weights_only=True, mmap=True)
    with file.open("rb") as stream:
        return torch.load(stream, map_location="cpu", weights_only=True)


def _read_zoo_pickle(file: Path) -> Any:
    """A pickle of NumPy arrays: detectron2's has them under "model", and Caffe2's under "blobs" or at the top."""
    content = load_plain_pickle(file, keep_arrays=True)
    arrays = content.get("model", content.get("blobs", content)) if isinstance(content, dict) else None
    if not isinstance(arrays, dict):
        return None
    weights = {
        key: torch.from_numpy(array.values)
        for key, array in arrays.items()
        if isinstance(array, PickledArray) and not key.endswith("_momentum")
    }
    if "model" in content or "vocabulary" in weights:
        return {**content, "model": weights}
    return {"model": weights, "__author__": "Caffe2", "matching_heuristics": True}
