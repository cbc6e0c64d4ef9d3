"""A frozen model's features on disk. An entry is named by a hash of the weights and the pixels, so none goes stale."""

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
from ..progress import tell
from ..structures.tensors import Features

_FORMAT_VERSION = 1
"""Part of every entry's hash. Raise it whenever a detector's `extract` changes, so that older entries are not found."""
_SPARE_DISK_BYTES = 5 * 2**30
"""The cache leaves this much of its disk free."""
_ENTRY_PATTERN = "[0-9a-f]" * 64 + ".safetensors"
"""An entry is named by its SHA-256 digest. Any other file in the folder is the user's, and is never evicted."""


def weights_digest(module: nn.Module) -> str:
    """Return the hexadecimal SHA-256 digest of the weights of a `module`, which may be on any device."""
    digest = hashlib.sha256()
    for weight in module.state_dict().values():
        digest.update(weight.cpu().contiguous().numpy())
    return digest.hexdigest()


def fingerprint(*modules: nn.Module) -> str:
    """Return text that identifies some `modules` by their content: it changes with any layer or weight."""
    return " ".join(f"{module!r} {weights_digest(module)}" for module in modules)


class FeatureCache:
    """A folder with one safetensors file for each image, which several models and processes may share.

    When it is full, the entries that this run has not used make room, least recently used first. After that nothing
    is added: training goes round its photos again and again, so it will need all of its own entries once more.

    Args:
        folder: where the entries lie. It is made if need be. If it cannot be written, nothing is added.
        max_bytes: the most that the features in the folder may take. Each process counts what was there when it
            opened the cache and what it has added itself.
        source: text that identifies everything but the image that the features depend on, such as the model's
            `fingerprint` and precision.
    """

    def __init__(self, folder: Path, max_bytes: float, source: str) -> None:
        self._folder = folder
        self._opened_at = time.time()
        self._source_digest = hashlib.sha256(f"{_FORMAT_VERSION} {source}".encode())

        self._is_writable = True
        self._free_bytes = 0.0
        self._newest_first: list[Path] = []
        try:
            self._take_stock(max_bytes)
        except OSError as error:
            self._stop_writing(error)

    def _take_stock(self, max_bytes: float) -> None:
        folder = self._folder
        folder.mkdir(parents=True, exist_ok=True)
        entries = []
        for file in folder.glob(_ENTRY_PATTERN):
            with contextlib.suppress(FileNotFoundError):  # Another process may have just evicted it.
                status = file.stat()
                entries.append((status.st_mtime, status.st_size, file))
        self._newest_first = [file for _, _, file in sorted(entries, reverse=True)]
        used_bytes = sum(size for _, size, _ in entries)
        self._free_bytes = min(max_bytes - used_bytes, shutil.disk_usage(folder).free - _SPARE_DISK_BYTES)

    def _stop_writing(self, error: Exception) -> None:
        """The cache only saves time, so a folder that cannot be written must not stop the work."""
        self._is_writable = False
        tell(f"{self._folder} cannot be written ({getattr(error, 'strerror', error)}), so no features are cached.")

    def path(self, image: Tensor) -> Path:
        """Find where an image's entry belongs.

        Args:
            image: (3, H, W) with whole values from 0 to 255, resized as the model will see it.

        Returns:
            The file to pass to `load` and `store`. It need not exist.
        """
        pixels = image.permute(1, 2, 0).to("cpu", torch.uint8).contiguous().numpy()
        return self.path_of(str(tuple(image.shape)).encode() + pixels.tobytes())

    def path_of(self, content: bytes) -> Path:
        """Do as `path` does for any other input, such as a sentence, whose `content` is given as bytes."""
        digest = self._source_digest.copy()
        digest.update(content)
        return self._folder / f"{digest.hexdigest()}.safetensors"

    def load(self, path: Path) -> Features | None:
        """Read an entry, and mark it as used by this run.

        Args:
            path: what `path` gave for the image.

        Returns:
            The tensors as they were stored, on the host. None if the entry is missing or damaged.
        """
        try:
            stored = load_file(path)
        except (OSError, SafetensorError):
            return None
        with contextlib.suppress(OSError):
            path.touch()  # The modification time stands for the last use.
        return {name: value.permute(0, 3, 1, 2) if value.dim() == 4 else value for name, value in stored.items()}

    def store(self, path: Path, features: Features) -> None:
        """Write an entry atomically, or do nothing if no room can be made for it.

        Args:
            path: what `path` gave for the image.
            features: tensors by name. Feature maps (B, C, H, W) are stored channels-last, as the heads read them.
        """
        if not self._is_writable:
            return
        stored = {}
        for name, value in features.items():
            if value.dim() == 4:
                value = value.permute(0, 2, 3, 1)
            stored[name] = value.contiguous()
        size = sum(value.nbytes for value in stored.values())

        try:
            while self._free_bytes < size and self._newest_first:
                self._evict_if_unused(self._newest_first.pop())
            if self._free_bytes >= size:
                self._free_bytes -= size
                with atomic_path(path) as partial:
                    save_file(stored, partial)
        except (OSError, SafetensorError) as error:
            self._stop_writing(error)

    def _evict_if_unused(self, file: Path) -> None:
        """Delete an entry, unless it has been used since the cache was opened."""
        with contextlib.suppress(FileNotFoundError):  # Another process may have deleted it first.
            status = file.stat()
            if status.st_mtime < self._opened_at:
                file.unlink()
                self._free_bytes += status.st_size
