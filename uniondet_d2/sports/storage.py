"""Model files: safetensors arrays with a JSON description and a format version. No pickles."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..errors import UserError
from ..outputs import StrPath, atomic_path

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"
_KEY = "uniondet_sports"


def save_model(path: StrPath, kind: str, arrays: dict[str, np.ndarray], **fields: Any) -> None:
    description = json.dumps({"kind": kind, "version": FORMAT_VERSION, **fields})
    with atomic_path(path) as partial:
        partial.write_bytes(save({name: array.copy("C") for name, array in arrays.items()}, {_KEY: description}))


def load_model(path: StrPath, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and fields that `save_model` was given."""
    if not Path(path).is_file():
        raise UserError(f"{path}: no such model file")
    try:
        with safe_open(path, "numpy") as file:
            fields = json.loads((file.metadata() or {}).get(_KEY, "{}"))
            if fields.pop("kind", None) != kind:
                raise UserError(f"{path} holds some other model than a {kind}")
            if (version := fields.pop("version")) != FORMAT_VERSION:
                raise UserError(f"{path} has format {version}, and this release reads {FORMAT_VERSION}; train it again")
            return {name: file.get_tensor(name) for name in file.keys()}, fields  # noqa: SIM118 (not a dict)
    except SafetensorError:
        raise UserError(f"{path} is not a {kind}, or is cut short") from None
