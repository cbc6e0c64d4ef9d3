"""Exporting a model as one ONNX file, from a photo's pixels to scored triplets; see docs/export.md.

The file is the network's own forward pass, traced, so there is no second implementation to keep in step.
"""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from .onnx_model import FORMAT_VERSION, INPUT_NAME, LOG_ERRORS_ONLY

if TYPE_CHECKING:
    from ..modeling import UnionDet

MAX_CALIBRATION_PHOTOS = 32
"""The most photos on which the ranges of an int8 model's activations are measured."""

_OPSET_VERSION = 18
"""The first whose Resize operator can antialias."""
_TRACED_PHOTO_SHAPE = (150, 200, 3)
"""Any size would do, since the height and the width stay variable in the file."""
_OPERATORS_BETWEEN_CONVOLUTIONS = ("Add", "Relu", "MaxPool")


def export_onnx(model: "UnionDet", path: Path, calibration_photos: Sequence[Path] = ()) -> None:
    """Write an ONNX file that takes one photo of any size, and that `OnnxModel` can run.

    The file's metadata holds the vocabulary, the score threshold and the format's version.

    Args:
        model: the trained model. It is moved to the CPU, and its network is left in evaluation mode.
        path: the file to write, atomically.
        calibration_photos: with any, the convolutions are quantised to int8. Up to `MAX_CALIBRATION_PHOTOS` are
            used, spread over the list. They should be like the photos that the model will see.

    Raises:
        UserError: if a calibration photo cannot be read.
    """
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "traced.onnx")
        _trace(model, file)
        if calibration_photos:
            file = _quantize(file, calibration_photos)
        exported = onnx.load(file)
    metadata = {
        "vocabulary": model.vocabulary.to_json(),
        "score_threshold": str(model.score_thresh),
        "format_version": str(FORMAT_VERSION),
    }
    onnx.helper.set_model_props(exported, metadata)
    with atomic_path(path) as partial:
        onnx.save(exported, partial)


def _trace(model: "UnionDet", file: Path) -> None:
    """Write the model in 32 bits, without metadata."""
    with torch.no_grad(), warnings.catch_warnings():
        # The tracer warns of every Python branch on a shape, but none of ours depends on the photo.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _FromPixels(model.cpu()).eval(),
            (torch.zeros(_TRACED_PHOTO_SHAPE, dtype=torch.uint8),),
            file,
            input_names=[INPUT_NAME],
            output_names=list(NetworkOutput._fields),
            dynamic_axes={INPUT_NAME: {0: "height", 1: "width"}},
            opset_version=_OPSET_VERSION,
            dynamo=False,
        )


class _FromPixels(nn.Module):
    """The network, with the resizing before it and the way back to the photo's pixels after it."""

    def __init__(self, model: "UnionDet") -> None:
        super().__init__()
        self.network = model.network
        self.input_size = model.input_size

    def forward(self, photo: Tensor) -> tuple[Tensor, ...]:
        """Run the model on one photo.

        Args:
            photo: (H, W, 3) uint8 BGR.

        Returns:
            The fields of `NetworkOutput`, without the batch dimension and with the boxes in the photo's pixels.
        """
        # Both sizes are (height, width). They stay tensors, or the tracer would store them as constants.
        photo_size = torch._shape_as_tensor(photo)[:2]
        resized_size = self.input_size.of_tensor(photo_size)
        pixels = photo.permute(2, 0, 1)[None].float()
        resized_shape = torch.cat([torch.tensor([1, 3]), resized_size])
        image = _Resize.apply(pixels, resized_shape).round()  # Resizing in PyTorch gives whole values too.

        detector = self.network.detector
        padded_height, padded_width = detector.padded_size(resized_size[0], resized_size[1])
        image = detector.normalize(image)
        image = F.pad(image, (0, padded_width - resized_size[1], 0, padded_height - resized_size[0]))
        width_and_height = resized_size.flip(0).float()
        outputs = self.network(image, width_and_height[None])

        scale_xy = (photo_size / resized_size).flip(0)
        outputs = outputs._replace(boxes=outputs.boxes * torch.cat([scale_xy, scale_xy]))
        return tuple(output[0] for output in outputs)


class _Resize(torch.autograd.Function):
    """Antialiased bilinear resizing, which ONNX has but PyTorch's exporter does not translate."""

    @staticmethod
    def forward(context: Any, image: Tensor, shape: Tensor) -> Tensor:
        """Return the (1, 3, H, W) `image` resized to `shape` (4,), while tracing. Autograd's `context` is unused."""
        return F.interpolate(image, shape[2:].tolist(), mode="bilinear", antialias=True)

    @staticmethod
    def symbolic(graph: Any, image: Any, shape: Any) -> Any:
        """Add to the ONNX `graph` the node that resizes `image` to `shape`. Return that node's output."""
        omitted = graph.op("prim::Constant").setType(torch._C.OptionalType.ofTensor())  # For `roi` and `scales`.
        resized = graph.op("Resize", image, omitted, omitted, shape, mode_s="linear", antialias_i=1)
        return resized.setType(image.type().with_sizes([1, 3, None, None]))


def _quantize(traced: Path, photos: Sequence[Path]) -> Path:
    """Write a copy of a traced model with its convolutions in int8, beside it, and return the copy's path."""
    folded = traced.with_name("folded.onnx")
    quantized = traced.with_name("int8.onnx")
    graph = _fold_norms(traced, folded).graph
    quantization.quantize_static(
        folded,
        quantized,
        _CalibrationPhotos(photos),
        op_types_to_quantize=["Conv", *_OPERATORS_BETWEEN_CONVOLUTIONS],
        nodes_to_quantize=_convolutional_nodes(graph),
        per_channel=True,
        reduce_range=True,  # With weights of the full 8 bits, the sums overflow on CPUs without VNNI.
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"CalibMovingAverage": True},  # Average the photos' ranges, so that outliers stretch them less.
    )
    return quantized


def _fold_norms(traced: Path, folded: Path) -> onnx.ModelProto:
    """Fold the batch norms into the convolutions, write the result to `folded`, and return it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    options.log_severity_level = LOG_ERRORS_ONLY
    onnxruntime.InferenceSession(traced, options, providers=["CPUExecutionProvider"])  # Opening it writes the file.

    model = onnx.load(folded)
    add_pre_process_metadata(model)  # Without this mark, the quantiser asks for the folding that has just been done.
    onnx.save(model, folded)
    return model


def _convolutional_nodes(graph: onnx.GraphProto) -> list[str]:
    """Name the convolutions and the nodes that only pass their results on, so that feature maps stay in int8."""
    names: list[str] = []
    feature_maps: set[str] = set()
    for node in graph.node:
        passes_maps_on = node.op_type in _OPERATORS_BETWEEN_CONVOLUTIONS and feature_maps.issuperset(node.input)
        if node.op_type == "Conv" or passes_maps_on:
            names.append(node.name)
            feature_maps.update(node.output)
    return names


class _CalibrationPhotos(quantization.CalibrationDataReader):
    """Feeds the quantiser photos from all over a list, and decodes each only when it is asked for."""

    def __init__(self, paths: Sequence[Path]) -> None:
        count = min(len(paths), MAX_CALIBRATION_PHOTOS)
        indices = np.linspace(0, len(paths) - 1, count).astype(int)
        self._inputs = ({INPUT_NAME: read_photo(paths[index])} for index in indices)

    def get_next(self) -> dict[str, np.ndarray] | None:
        """Return the model's inputs for the next photo, or None after the last."""
        return next(self._inputs, None)
