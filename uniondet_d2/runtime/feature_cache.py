"""A frozen model's features on disk, found by the content of the weights and of the pixels."""

import contextlib
import hashlib
import shutil
import time
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ..outputs import atomic_path
from ..structures.tensors import Features

_FORMAT = 1
"""Raise it whenever a detector's `extract` changes, so that older entries are not found."""
_SPARE_DISK_BYTES = 5 * 2**30


def fingerprint(*modules: nn.Module) -> str:
    """A digest of the modules' layers and weights."""
    digest = hashlib.sha256()
    for module in modules:
        digest.update(repr(module).encode())
        for weight in module.state_dict().values():
            digest.update(weight.cpu().contiguous().numpy())
    return digest.hexdigest()


class FeatureCache:
    """Holds at most `max_bytes`. Entries that this run has not used make room; after that, nothing is added."""

    def __init__(self, folder: Path, max_bytes: float, source: str) -> None:
        """`source` tells apart everything but the image that the features depend on."""
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._opened = folder, time.time()
        self._digest = hashlib.sha256(f"{_FORMAT} {source}".encode())
        entries = sorted((file.stat().st_mtime, file.stat().st_size, file) for file in folder.glob("[!.]*.safetensors"))
        self._newest_first = [file for *_, file in reversed(entries)]
        unused = max_bytes - sum(size for _, size, _ in entries)
        self._room = min(unused, shutil.disk_usage(folder).free - _SPARE_DISK_BYTES)

    def path(self, image: Tensor) -> Path:
        """Where the features of a resized (3, H, W) image belong."""
        digest = self._digest.copy()
        digest.update(str(tuple(image.shape)).encode())
        digest.update(image.permute(1, 2, 0).to("cpu", torch.uint8).contiguous().numpy())
        return self._folder / f"{digest.hexdigest()}.safetensors"

    def load(self, path: Path) -> Features | None:
        try:
            stored = load_file(path)
        except (FileNotFoundError, SafetensorError):
            return None
        path.touch()
        return {name: value.permute(0, 3, 1, 2) if value.dim() == 4 else value for name, value in stored.items()}

    def store(self, path: Path, features: Features) -> None:
        """Maps are stored channels-last, as the heads read them."""
        stored = {name: (x.permute(0, 2, 3, 1) if x.dim() == 4 else x).contiguous() for name, x in features.items()}
        size = sum(value.nbytes for value in stored.values())
        while self._room < size and self._newest_first:
            self._evict(self._newest_first.pop())
        if self._room >= size:
            self._room -= size
            with atomic_path(path) as partial:
                save_file(stored, partial)

    def _evict(self, file: Path) -> None:
        with contextlib.suppress(FileNotFoundError):  # Another worker was first.
            if (status := file.stat()).st_mtime < self._opened:
                file.unlink()
                self._room += status.st_size
