"""Model files: safetensors arrays with a JSON description and a format version. They hold no pickles."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..errors import UserError
from ..outputs import StrPath, atomic_path

FORMAT_VERSION = 1
_METADATA_KEY = "uniondet_sports"


def save_model(path: StrPath, kind: str, arrays: dict[str, np.ndarray], **fields: Any) -> None:
    """Write a model file atomically.

    Args:
        path: the file.
        kind: what the model is, such as "body head". `load_model` checks it, and shows it in its errors.
        arrays: the model's weights, by name.
        **fields: anything else that describes the model, as values that JSON can hold.
    """
    description = json.dumps({"kind": kind, "version": FORMAT_VERSION, **fields})
    # safetensors writes an array's memory as it lies, so each must be in row-major order.
    contiguous = {name: array.copy("C") for name, array in arrays.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(contiguous, {_METADATA_KEY: description}))


def load_model(path: StrPath, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Read a model file.

    Args:
        path: the file.
        kind: what it must have been saved as.

    Returns:
        The arrays and the fields that `save_model` was given.

    Raises:
        UserError: if the file is missing or damaged, or holds another kind of model or another format version.
    """
    if not Path(path).is_file():
        raise UserError(f"{path}: no such model file")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            fields = json.loads(metadata.get(_METADATA_KEY, "{}"))
            if fields.pop("kind", None) != kind:
                raise UserError(f"{path} holds some other model than a {kind}")
            version = fields.pop("version")
            if version != FORMAT_VERSION:
                raise UserError(f"{path} has format {version}, and this release reads {FORMAT_VERSION}; train it again")
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except SafetensorError:
        raise UserError(f"{path} is not a {kind}, or is cut short") from None
    return arrays, fields
