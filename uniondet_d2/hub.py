"""Pretrained models from the Hugging Face hub or a local folder."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from .errors import UserError
from .progress import progress_options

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
        except (OSError, ValueError) as error:
            raise UserError(
                f"{self.source} is not a folder, and its {name} could not be downloaded from huggingface.co "
                f"({type(error).__name__}); check the name and the connection"
            ) from error

    def _download(self, name: str) -> str:
        from huggingface_hub import hf_hub_download

        revision = self.revision or None
        size = hf_hub_download(self.source, name, revision=revision, dry_run=True).file_size
        if size >= _ANNOUNCED_BYTES:
            print(f"Downloading {self.source} ({size / 1e6:.0f} MB). This is needed only once.", file=sys.stderr)
        return hf_hub_download(self.source, name, revision=revision, tqdm_class=_DownloadBar)


class _DownloadBar(tqdm):
    """A bar that also reports into a log file, where the hub's own stays silent."""

    def __init__(self, *args: Any, **options: Any) -> None:
        from huggingface_hub.utils import are_progress_bars_disabled

        super().__init__(*args, **options | progress_options() | {"disable": are_progress_bars_disabled()})
