"""What all the suites of one benchmark run share."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode

from ..config import CONFIG_DIR, get_config
from ..config.loading import overrides_by_key
from ..data.photos import read_photo
from ..runtime import RuntimeOptions
from ..runtime.tuning import choose_dtype
from .random_weights import save_lifelike_models
from .timing import Timing, compare_with_first, time_in_turns

PAPER_CONFIG = "V-COCO/uniondet_R_50_FPN.yaml"
DEMO_PHOTOS = CONFIG_DIR.with_name("demo")
"""The folder of photos that ships with the package, for when the user names none."""
_HARDWARE_KEYS = ("MODEL.DEVICE", "MODEL.UNIONDET.PRECISION")

Contenders = Mapping[str, Callable[[np.ndarray], object]]
"""The functions to time on each photo, by the title of their row. The first is the baseline."""


@dataclass
class BenchmarkContext:
    """The user's options, and what is prepared from them once for all suites.

    Attributes:
        paths: one or more photo files.
        scratch: a temporary folder for checkpoints, exports and results that are thrown away.
        runs: how many photos, or training steps, are timed.
        int8: whether the "paper" and "shipped" suites also export their model to int8 ONNX and time that.
        onnx: an exported model that the "shipped" suite times as well.
        overrides: config keys and values in turn, applied to every config.
        dataset: what the "training" suite trains on. It then also names the paper model's actions.
    """

    paths: Sequence[Path]
    scratch: Path
    runs: int = 20
    int8: bool = False
    onnx: Path | None = None
    overrides: Sequence[Any] = ()
    dataset: str | None = None

    @cached_property
    def hardware(self) -> str:
        """One line that names the processor, the precision and the version of torch."""
        # The other overrides may be meant for the paper's model, and the shipped one would refuse them.
        pairs = overrides_by_key(self.overrides).items()
        cfg = get_config(overrides={key: value for key, value in pairs if key in _HARDWARE_KEYS})
        device = torch.device(cfg.MODEL.DEVICE)
        if device.type == "cuda":
            processor = torch.cuda.get_device_name(device)
        else:
            processor = f"{torch.get_num_threads()} CPU threads ({torch.backends.cpu.get_cpu_capability()})"
        dtype = choose_dtype(cfg.MODEL.UNIONDET.PRECISION, device)
        int8 = " and int8" if RuntimeOptions.from_config(cfg).uses_int8(device) else ""
        return f"{processor}, {dtype}{int8}, torch {torch.__version__}"

    @cached_property
    def photos(self) -> list[np.ndarray]:
        """One decoded BGR photo for each run, spread over `paths`, and repeated if there are too few."""
        stride = max(1, len(self.paths) // self.runs)
        chosen = itertools.islice(itertools.cycle(self.paths[::stride]), self.runs)
        return [read_photo(path) for path in chosen]

    @cached_property
    def paper_configs(self) -> tuple[CfgNode, CfgNode]:
        """The configs of the paper's model and of stock RetinaNet, with the same random detector. Clone to edit."""
        cfg = get_config(PAPER_CONFIG, [*self.overrides, "MODEL.WEIGHTS", ""])
        if self.dataset is not None:
            cfg.DATASETS.TRAIN = (self.dataset,)
        return save_lifelike_models(cfg, self.photos[0], self.scratch)

    def time_on_photos(self, contenders: Contenders) -> list[Timing]:
        """Warm the contenders up, and time them in turns on each of `photos`.

        Args:
            contenders: functions of an (H, W, 3) uint8 BGR photo, by title.

        Returns:
            A row for each, with the first as the baseline of the others.
        """
        # A GPU sets itself up anew for each size of photo, but a CPU only once.
        warm_up = self.photos if torch.cuda.is_initialized() else self.photos[:1]
        return compare_with_first(time_in_turns(contenders, self.photos, warm_up))
