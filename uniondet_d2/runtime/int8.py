"""The int8 engine: a frozen network runs in ONNX Runtime on a CPU, after a conversion that is done once and kept."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import onnxruntime
import torch
from filelock import FileLock
from torch import Tensor, nn

from ..outputs import atomic_path, remove_partial_files, write_json
from ..progress import tell
from .feature_cache import fingerprint, weights_digest
from .onnx_graphs import ProcessSession, open_session, session_options, trace

_CONVERSION_VERSION = 1
"""Part of each converted file's name. Raise it whenever the conversion or a converted network's code changes."""
_INPUT_NAME = "images"


@dataclass(frozen=True)
class Int8Plan:
    """How a network is converted. A module that has one as its `int8_plan` runs in the int8 engine.

    The module must be frozen, take one batch of images, and return one tensor or a dict of tensors.

    Attributes:
        title: its name in the line that announces the conversion.
        side: the height and width of an image that it takes. Any other size must run through the same layers.
        float_layers: parts of the names of the layers that stay in fp32.
        outputs: the keys of its result, in their order; empty if the result is one tensor.
        calibration: a file from `write_calibration`. Without one for these very weights, convolutions stay in fp32.
    """

    title: str
    side: int
    float_layers: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    calibration: Path | None = None

    def quantizes(self, node_name: str) -> bool:
        """Say whether the ONNX node with this `node_name` goes into int8."""
        return not any(layer in node_name for layer in self.float_layers)


class Int8Network:
    """Stands in for the `forward` of a `network` that has an `int8_plan`. Threads may share it."""

    def __init__(self, network: nn.Module) -> None:
        self._plan: Int8Plan = network.int8_plan
        self._session = ProcessSession(partial(_open_converted, network))

    def __call__(self, images: Tensor) -> Tensor | dict[str, Tensor]:
        """Run the network on `images` (B, 3, H, W), and return what it would. The first call may convert it."""
        session = self._session.get()
        # The linear layers choose one range for a whole batch, so a batch would let images affect each other.
        results = [session.run(None, {_INPUT_NAME: image[None].contiguous().numpy()}) for image in images]
        outputs = [torch.cat([torch.from_numpy(array) for array in arrays]) for arrays in zip(*results, strict=True)]
        return dict(zip(self._plan.outputs, outputs, strict=True)) if self._plan.outputs else outputs[0]


def engine_version(plan: Int8Plan) -> str:
    """Return text that changes with everything but the weights that the results under a `plan` depend on."""
    calibration = hashlib.sha256(plan.calibration.read_bytes()).hexdigest() if plan.calibration else ""
    return f"int8 {_CONVERSION_VERSION} {torch.__version__} {onnxruntime.__version__} {plan.float_layers} {calibration}"


def converted_folder() -> Path:
    """Return the folder that keeps the converted networks: under XDG_CACHE_HOME, or else ~/.cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "uniondet_d2" / "int8"


def converted_file(network: nn.Module) -> Path:
    """Return where the conversion of this `network`, with these weights and these libraries, is kept."""
    key = hashlib.sha256(f"{fingerprint(network)} {engine_version(network.int8_plan)}".encode()).hexdigest()
    return converted_folder() / f"{key}.onnx"


def write_calibration(network: nn.Module, images: Iterable[Tensor], path: Path) -> None:
    """Measure the ranges that the network's convolutions need in int8.

    Args:
        network: on the CPU, with an `int8_plan`.
        images: typical inputs, each (1, 3, H, W).
        path: the JSON file to write.
    """
    from .quantization import measure_ranges

    with tempfile.TemporaryDirectory() as folder:
        file = _trace_folded(network, Path(folder))
        ranges = measure_ranges(file, (image.contiguous().numpy() for image in images))
    write_json(path, {"weights": weights_digest(network), "ranges": ranges}, indent=0)


def _open_converted(network: nn.Module) -> onnxruntime.InferenceSession:
    file = converted_file(network)
    if session := _try_to_open(file):
        return session
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        # Of several processes that start together, one converts and the others wait for it. A kill frees the lock.
        with FileLock(file.parent / "converting.lock"):
            remove_partial_files([file.parent])
            return _try_to_open(file) or _convert(network, keep_as=file)
    except OSError as error:
        tell(f"{file.parent} cannot be written ({error.strerror}), so each start converts again.")
        return _convert(network, keep_as=None)


def _try_to_open(file: Path) -> onnxruntime.InferenceSession | None:
    """A session for a converted file; None if that is missing or damaged."""
    try:
        return _open(file)
    except Exception:  # ONNX Runtime's errors share no closer base class.
        return None


def _open(file: Path) -> onnxruntime.InferenceSession:
    options = session_options()
    # Its threads would otherwise keep the cores busy while torch runs the rest of the model.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return open_session(file, options)


def _convert(network: nn.Module, keep_as: Path | None) -> onnxruntime.InferenceSession:
    """Convert a network, keep the result if a file is given, and open it."""
    from .quantization import quantize_convolutions, quantize_linear_layers  # Only a conversion needs their imports.

    plan = network.int8_plan
    tell(f"Converting {plan.title} to int8 for this CPU, which takes some seconds, once.")
    with tempfile.TemporaryDirectory() as folder:
        file = _trace_folded(network, Path(folder))
        quantize_linear_layers(file, plan.quantizes)
        calibration = json.loads(plan.calibration.read_bytes()) if plan.calibration else {}
        if calibration.get("weights") == weights_digest(network):
            quantize_convolutions(file, plan.quantizes, calibration["ranges"], _example(plan).numpy())
        if keep_as:
            with atomic_path(keep_as) as partial_file:
                shutil.copyfile(file, partial_file)
        return _open(file)


def _trace_folded(network: nn.Module, folder: Path) -> Path:
    from .quantization import fold_norms

    plan = network.int8_plan
    file = folder / "network.onnx"
    axes = {2: "height", 3: "width"}
    trace(network, _example(plan), file, _INPUT_NAME, plan.outputs or ("output",), axes)
    fold_norms(file)
    return file


def _example(plan: Int8Plan) -> Tensor:
    return torch.zeros(1, 3, plan.side, plan.side)
