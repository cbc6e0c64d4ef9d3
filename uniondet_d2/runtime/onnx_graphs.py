"""What the export and the int8 engine share: tracing a module into an ONNX file, and opening one."""

import ctypes
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from torch import Tensor, nn

_OPSET_VERSION = 20
"""The first that has GELU. Resize can antialias since 18."""
_LOG_ERRORS_ONLY = 3
_EXPORTER_LOCK = threading.Lock()  # torch's exporter keeps its state in globals.


def trace(
    module: nn.Module, example: Tensor, file: Path, input_name: str, output_names: Sequence[str], axes: dict[int, str]
) -> None:
    """Write a module's forward pass as an ONNX file in 32 bits.

    Args:
        module: on the CPU. It takes one tensor, and is left in evaluation mode.
        example: an input to trace it with.
        file: where to write.
        input_name: the name of the file's input.
        output_names: those of its outputs, in the order in which the module returns them.
        axes: a name for each axis of the input whose length stays variable.
    """
    with _EXPORTER_LOCK, torch.no_grad(), warnings.catch_warnings():
        # The tracer warns of every Python branch on a shape, but none of ours depends on the photo.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            (example,),
            file,
            input_names=[input_name],
            output_names=list(output_names),
            dynamic_axes={input_name: axes},
            opset_version=_OPSET_VERSION,
            dynamo=False,
        )


def session_options() -> onnxruntime.SessionOptions:
    """Return options under which ONNX Runtime is quiet, and uses as many threads as torch does."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = _LOG_ERRORS_ONLY
    options.enable_mem_pattern = False  # Otherwise it keeps a memory plan for every size of photo that it meets.
    return options


def open_session(file: Path | str | bytes, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    """Return a session that runs an ONNX `file`, or its content, on the CPU, with these `options`."""
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


class ProcessSession:
    """A session that each process opens for itself on first use, so that it can be pickled and survives a fork.

    Args:
        open_anew: returns the session.
    """

    def __init__(self, open_anew: Callable[[], onnxruntime.InferenceSession]) -> None:
        self._open_anew = open_anew
        self._lock = threading.Lock()
        self._by_process: dict[int, onnxruntime.InferenceSession] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return ProcessSession, (self._open_anew,)

    def get(self) -> onnxruntime.InferenceSession:
        """Return this process's session. Threads may share it."""
        with self._lock:
            if os.getpid() not in self._by_process:
                for inherited in self._by_process.values():
                    # Freeing it, even at exit, would wait for its threads, which a fork does not copy.
                    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))
                self._by_process[os.getpid()] = self._open_anew()
            return self._by_process[os.getpid()]
