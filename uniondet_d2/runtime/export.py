"""One ONNX file from a photo's pixels to scored triplets: the network's own forward pass, traced."""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from onnxruntime.quantization.quant_utils import add_pre_process_metadata
from torch import Tensor, nn
from torch.nn import functional as F

from ..data.photos import read_photo
from ..outputs import atomic_path
from ..structures.network_output import NetworkOutput
from .onnx_model import FORMAT_VERSION

MAX_CALIBRATION_PHOTOS = 32


class _Resize(torch.autograd.Function):
    """Antialiased resizing, which ONNX has but the exporter does not map."""

    @staticmethod
    def forward(context: Any, image: Tensor, shape: Tensor) -> Tensor:
        return F.interpolate(image, shape[2:].tolist(), mode="bilinear", antialias=True)

    @staticmethod
    def symbolic(graph: Any, image: Any, shape: Any) -> Any:
        absent = graph.op("prim::Constant").setType(torch._C.OptionalType.ofTensor())
        resized = graph.op("Resize", image, absent, absent, shape, mode_s="linear", antialias_i=1)
        return resized.setType(image.type().with_sizes([1, 3, None, None]))


class _FromPixels(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.network, self.input_size = model.network, model.input_size

    def forward(self, photo: Tensor) -> tuple[Tensor, ...]:
        size = torch._shape_as_tensor(photo)[:2]
        resized = self.input_size.of_tensor(size)
        pixels = photo.permute(2, 0, 1)[None].float()
        image = _Resize.apply(pixels, torch.cat([torch.tensor([1, 3]), resized])).round()
        detector = self.network.detector
        rows, columns = detector.padded_size(resized[0], resized[1])
        image = F.pad(detector.normalize(image), (0, columns - resized[1], 0, rows - resized[0]))
        boxes, *rest = self.network(image, resized.flip(0).float()[None])
        scale = (size / resized).flip(0)
        return tuple(output[0] for output in (boxes * torch.cat([scale, scale]), *rest))


def export_onnx(model: nn.Module, path: Path, calibration_photos: Sequence[Path] = ()) -> None:
    """With calibration photos, the convolutions run in int8. The file takes photos of any size."""
    with tempfile.TemporaryDirectory() as folder:
        traced = Path(folder, "traced.onnx")
        with torch.no_grad(), warnings.catch_warnings():
            # The tracer warns of each Python branch on a shape; none of ours depends on the photo.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                _FromPixels(model.cpu()).eval(),
                (torch.zeros(150, 200, 3, dtype=torch.uint8),),
                traced,
                input_names=["photo"],
                output_names=list(NetworkOutput._fields),
                dynamic_axes={"photo": {0: "height", 1: "width"}},
                opset_version=18,
                dynamo=False,
            )
        exported = onnx.load(_quantize(traced, calibration_photos) if calibration_photos else traced)
    properties = {"vocabulary": model.vocabulary.to_json(), "score_threshold": str(model.score_thresh)}
    onnx.helper.set_model_props(exported, properties | {"format_version": str(FORMAT_VERSION)})
    with atomic_path(path) as partial:
        onnx.save(exported, partial)


class _Photos(quantization.CalibrationDataReader):
    def __init__(self, paths: Sequence[Path]) -> None:
        spread = np.linspace(0, len(paths) - 1, min(len(paths), MAX_CALIBRATION_PHOTOS)).astype(int)
        self._inputs = ({"photo": read_photo(paths[index])} for index in spread)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def _quantize(traced: Path, photos: Sequence[Path]) -> Path:
    folded, quantized = traced.with_name("folded.onnx"), traced.with_name("int8.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # Folds the norms.
    options.optimized_model_filepath, options.log_severity_level = str(folded), 3
    onnxruntime.InferenceSession(traced, options, providers=["CPUExecutionProvider"])
    model = onnx.load(folded)
    add_pre_process_metadata(model)  # Or the quantiser asks for the folding that has just been done.
    onnx.save(model, folded)
    quantization.quantize_static(
        folded,
        quantized,
        _Photos(photos),
        op_types_to_quantize=["Conv", *_BETWEEN_CONVOLUTIONS],
        nodes_to_quantize=_convolutional_nodes(model.graph),
        per_channel=True,
        reduce_range=True,  # Full-range weights overflow on CPUs without VNNI.
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"CalibMovingAverage": True},  # The mean of the photos' ranges, which outliers do not stretch.
    )
    return quantized


_BETWEEN_CONVOLUTIONS = ("Add", "Relu", "MaxPool")


def _convolutional_nodes(graph: onnx.GraphProto) -> list[str]:
    """The convolutions and what lies only between them, so that maps stay in int8 throughout."""
    names: list[str] = []
    maps: set[str] = set()
    for node in graph.node:
        if node.op_type == "Conv" or (node.op_type in _BETWEEN_CONVOLUTIONS and maps.issuperset(node.input)):
            names.append(node.name)
            maps.update(node.output)
    return names
