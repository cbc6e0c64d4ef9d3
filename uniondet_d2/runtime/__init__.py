"""How a network runs fast. Apart from int8, nothing here changes what it computes beyond rounding.

runner.py chooses among the ways: tuning.py makes a faster copy of the network (with winograd.py for convolutions on a
CPU), int8.py runs DETR and SigLIP in ONNX Runtime on a CPU, graphs.py replays the copy on a GPU, and feature_cache.py
spares a frozen network from seeing a photo twice. export.py writes an ONNX file, and onnx_model.py runs one. Both uses
of ONNX share onnx_graphs.py and quantization.py.
"""

from .runner import Runtime, RuntimeOptions

__all__ = ["Runtime", "RuntimeOptions"]
