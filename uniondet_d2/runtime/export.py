"""Exporting a model as one ONNX file, from a photo's pixels to scored triplets; see docs/export.md.

The file is the network's own forward pass, traced, so there is no second implementation to keep in step.
"""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..data.photos import read_photo
from ..outputs import atomic_path
from .onnx_graphs import trace
from .onnx_model import INPUT_NAME, OUTPUTS_BY_VERSION
from .quantization import fold_norms, measure_ranges, quantize_convolutions, quantize_linear_layers

if TYPE_CHECKING:
    from ..modeling import UnionDet

MAX_CALIBRATION_PHOTOS = 32
"""The most photos on which the ranges of an int8 model's activations are measured."""

_TRACED_PHOTO_SHAPE = (150, 200, 3)
"""Any size would do, since the height and the width stay variable in the file."""


def export_onnx(model: "UnionDet", path: Path, calibration_photos: Sequence[Path] = ()) -> None:
    """Write an ONNX file that takes one photo of any size, and that `OnnxModel` can run.

    The file's metadata holds the vocabulary, the score threshold and the format's version.

    Args:
        model: the trained model. It is moved to the CPU, and its network is left in evaluation mode.
        path: the file to write, atomically.
        calibration_photos: with any, the heavy layers are quantised to int8. Up to `MAX_CALIBRATION_PHOTOS` are
            used, spread over the list. They should be like the photos that the model will see.

    Raises:
        UserError: if a calibration photo cannot be read.
    """
    # Only a model whose rows name their own objects needs the later format.
    version = 2 if bool((model.network.compatibility.objects >= 0).any()) else 1
    outputs = OUTPUTS_BY_VERSION[version]
    example = torch.zeros(_TRACED_PHOTO_SHAPE, dtype=torch.uint8)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "traced.onnx")
        trace(_FromPixels(model.cpu(), outputs), example, file, INPUT_NAME, outputs, {0: "height", 1: "width"})
        if calibration_photos:
            _quantize(file, model, calibration_photos)
        exported = onnx.load(file)
    metadata = {
        "vocabulary": model.vocabulary.to_json(),
        "score_threshold": str(model.score_thresh),
        "format_version": str(version),
    }
    onnx.helper.set_model_props(exported, metadata)
    with atomic_path(path) as partial_file:
        onnx.save(exported, partial_file)


class _FromPixels(nn.Module):
    """The network, with the resizing before it and the way back to the photo's pixels after it."""

    def __init__(self, model: "UnionDet", outputs: Sequence[str]) -> None:
        super().__init__()
        self.outputs = outputs
        self.network = model.network
        self.input_size = model.input_size

    def forward(self, photo: Tensor) -> tuple[Tensor, ...]:
        """Run the model on one photo.

        Args:
            photo: (H, W, 3) uint8 BGR.

        Returns:
            The chosen fields of `NetworkOutput`, without the batch dimension and with the boxes in the photo's pixels.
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
        return tuple(getattr(outputs, name)[0] for name in self.outputs)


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


def _quantize(file: Path, model: "UnionDet", photos: Sequence[Path]) -> None:
    """Turn the convolutions of a traced model into int8, and the linear layers of DETR and SigLIP, in place."""
    fold_norms(file)
    indices = np.linspace(0, len(photos) - 1, min(len(photos), MAX_CALIBRATION_PHOTOS)).astype(int)
    ranges = measure_ranges(file, (read_photo(photos[index]) for index in indices))
    plans = {path.split(".")[-1]: part.int8_plan for path, part in model.named_modules() if hasattr(part, "int8_plan")}

    def is_chosen(node_name: str, *, without_plan: bool) -> bool:
        for module_name, plan in plans.items():
            if f"/{module_name}/" in node_name:
                return plan.quantizes(node_name)
        return without_plan

    quantize_linear_layers(file, partial(is_chosen, without_plan=False))
    example = np.zeros(_TRACED_PHOTO_SHAPE, np.uint8)
    quantize_convolutions(file, partial(is_chosen, without_plan=True), ranges, example)
