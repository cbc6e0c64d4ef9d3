"""How a network runs fast. Apart from the int8 export, nothing here changes what it computes beyond rounding.

runner.py chooses among the ways: tuning.py makes a faster copy of the network (with winograd.py for convolutions on a
CPU), graphs.py replays that on a GPU, and feature_cache.py spares a frozen detector from seeing a photo twice.
export.py writes an ONNX file, and onnx_model.py runs one.
"""

from .runner import Runtime, RuntimeOptions

__all__ = ["Runtime", "RuntimeOptions"]
