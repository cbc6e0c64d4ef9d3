"""What two of detectron2's classes do differently when their model is a `UnionDet`. Other models are not affected.

Users build these classes themselves, and neither has a hook.
"""

import functools
from typing import Any

import numpy as np
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.engine import DefaultPredictor

from ..modeling import HoiCheckpointer, UnionDet
from .photo_check import check_photo


def check_photos_in_default_predictor() -> None:
    """Make `DefaultPredictor` call `check_photo`.

    The model cannot do this check itself. `DefaultPredictor` turns every array into float32 before the model sees it,
    and fails on a grey photo with NumPy's "axes don't match array".
    """
    stock_call = DefaultPredictor.__call__

    @functools.wraps(stock_call)
    def checked_call(self: DefaultPredictor, original_image: np.ndarray) -> Any:
        if isinstance(self.model, UnionDet):
            check_photo(original_image)
        return stock_call(self, original_image)

    DefaultPredictor.__call__ = checked_call


def load_safely_in_stock_checkpointer() -> None:
    """Make `DetectionCheckpointer`, which `DefaultPredictor` uses, load through `HoiCheckpointer`.

    By itself it would run any code that a .pkl file holds.
    """
    stock_load = DetectionCheckpointer.load

    @functools.wraps(stock_load)
    def safe_load(self: DetectionCheckpointer, path: str, *arguments: Any, **options: Any) -> Any:
        if isinstance(self.model, UnionDet) and not isinstance(self, HoiCheckpointer):
            return HoiCheckpointer(self.model, **self.checkpointables).load(path, *arguments, **options)
        return stock_load(self, path, *arguments, **options)

    DetectionCheckpointer.load = safe_load
