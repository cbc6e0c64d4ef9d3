"""Pretrained models from the Hugging Face hub or a local folder."""

import atexit
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from tqdm import tqdm

from .errors import UserError
from .progress import progress_options, tell

_ANNOUNCED_BYTES = 10**7
"""A smaller download is over before anyone could read about it."""


@dataclass(frozen=True)
class HubModel:
    """Where the files of a pretrained model come from.

    Attributes:
        source: a local folder, or a name on the hub such as "facebook/detr-resnet-50".
        revision: the commit on the hub; empty for the newest.
    """

    source: str
    revision: str = ""

    def file(self, name: str) -> str:
        """Find one of the model's files. If it is not in the cache yet, download it, showing its size and progress.

        Args:
            name: the file, such as "model.safetensors".

        Returns:
            The file's local path.

        Raises:
            UserError: if the folder lacks the file, or it cannot be downloaded.
        """
        if Path(self.source).is_dir():
            if not Path(self.source, name).is_file():
                raise UserError(f"the model folder {self.source} has no {name}")
            return str(Path(self.source, name))
        from huggingface_hub import try_to_load_from_cache

        try:
            # Looking in the cache first spares a request to the hub on every start.
            cached = try_to_load_from_cache(self.source, name, revision=self.revision or None)
            return cached if isinstance(cached, str) else self._download(name)
        except Exception as error:  # The hub's client passes on the errors of several other libraries.
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise UserError(
                f"{self.source} is not a folder, and its {name} could not be downloaded from huggingface.co "
                f"({cause}); check the name and the connection, and repeat the command"
            ) from error

    def folder(self, *names: str) -> str:
        """Return the local folder that holds the files with these `names`, each found as `file` does."""
        paths = [Path(self.file(name)) for name in names]
        return str(paths[0].parent)

    def _download(self, name: str) -> str:
        from huggingface_hub import constants, hf_hub_download

        options = {"revision": self.revision or None, "cache_dir": _download_folder(constants.HF_HUB_CACHE)}
        plan = hf_hub_download(self.source, name, dry_run=True, **options)
        if plan.will_download and plan.file_size >= _ANNOUNCED_BYTES:
            tell(f"Downloading {self.source} ({plan.file_size / 1e6:.0f} MB). This is needed only once.")
        return hf_hub_download(self.source, name, tqdm_class=_DownloadBar, **options)


@cache
def _download_folder(hub_cache: str) -> str:
    """The hub's cache or, if that cannot be written, a folder that lasts as long as this process."""
    try:
        Path(hub_cache).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=hub_cache).close()
    except OSError as error:
        tell(f"{hub_cache} cannot be written ({error.strerror}), so each start downloads again. Set HF_HOME.")
        folder = tempfile.mkdtemp(prefix="uniondet-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return folder
    return hub_cache


class _DownloadBar(tqdm):
    """A bar that also reports into a log file, where the hub's own stays silent."""

    def __init__(self, *args: Any, **options: Any) -> None:
        from huggingface_hub.utils import are_progress_bars_disabled

        options.pop("name", None)  # Some versions of the hub pass this, which only their own bar knows.
        super().__init__(*args, **options | progress_options() | {"disable": are_progress_bars_disabled()})
