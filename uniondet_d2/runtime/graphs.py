"""Replaying the whole forward pass as one CUDA graph, which saves launching each of its kernels from Python."""

import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from ..structures.network_output import NetworkOutput
from ..structures.slots import fixed_slots

if TYPE_CHECKING:
    from ..modeling.network import HoiNetwork

T = TypeVar("T")

MAX_GRAPHS = 64
"""Each input shape needs its own graph. Further shapes run eagerly, so that capture time and memory stay bounded."""
_WARM_UP_STEPS = 2
_CAPTURE_LOCK = threading.Lock()  # torch allows one capture at a time in a process, whatever the model or the GPU.


def capture_graph(step: Callable[[], T], pool: Any = None) -> tuple[torch.cuda.CUDAGraph, T]:
    """Record the work of a function on the current GPU as a CUDA graph.

    Args:
        step: is called a few times, and must not read a value back to the host. A replay reads the very tensors
            that `step` read, so the caller must keep those alive, and fill them with each new input.
        pool: a handle from `torch.cuda.graph_pool_handle`, to share memory with graphs that never run at the same
            time. None gives the graph memory of its own.

    Returns:
        The graph, and what `step` returned. Each replay overwrites those tensors.
    """
    with _CAPTURE_LOCK:
        stream = _capture_stream(torch.cuda.current_device())
        # cuDNN and cuBLAS set themselves up on first use, which must not happen during a capture.
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream), fixed_slots():
            for _ in range(_WARM_UP_STEPS):
                step()
        torch.cuda.current_stream().wait_stream(stream)

        graph = torch.cuda.CUDAGraph()
        # "thread_local" lets other threads go on using CUDA meanwhile, as those that upload the next photos do.
        with torch.cuda.graph(graph, pool=pool, stream=stream, capture_error_mode="thread_local"), fixed_slots():
            outputs = step()
    return graph, outputs


@cache
def _capture_stream(device_index: int) -> torch.cuda.Stream:
    """A stream for each GPU. torch's default is a single one, on whichever GPU was the first to capture."""
    return torch.cuda.Stream(device_index)


class _Capture(NamedTuple):
    """A graph, with the input tensors that each replay reads and the output tensors that it fills.

    `overflow` is a boolean scalar: whether a photo had more people than the graph has slots.
    """

    graph: torch.cuda.CUDAGraph
    images: Tensor
    sizes: Tensor
    outputs: NetworkOutput
    overflow: Tensor


class GraphedNetwork:
    """Runs a network through CUDA graphs, and captures one the first time that it meets each input shape.

    A batch with a crowd, which needs more slots than the graphs have, runs eagerly. Threads may share it. They
    take turns, because all the graphs share one memory pool.

    Args:
        network: on a GPU and in evaluation mode. Its weights must not be moved or replaced afterwards.
    """

    def __init__(self, network: "HoiNetwork") -> None:
        self._network = network
        self._lock = threading.Lock()
        self._captures: dict[tuple[int, ...], _Capture] = {}
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, images: Tensor, sizes: Tensor) -> NetworkOutput:
        """Run the network on a batch.

        Args:
            images: (B, 3, H, W) normalised and padded, on the network's GPU.
            sizes: (B, 2) each image's width and height without the padding.

        Returns:
            The network's output, copied to the host, so that later calls do not change it.
        """
        batch_size = len(images)
        # Rounding the batch size up to a power of two lets a few graphs serve all sizes. The spare rows are ignored.
        graph_batch_size = 1 << (batch_size - 1).bit_length()
        shape = (graph_batch_size, *images.shape[1:])

        with self._lock, torch.cuda.device(images.device):
            if shape not in self._captures and len(self._captures) < MAX_GRAPHS:
                self._captures[shape] = self._capture(shape, images.device)
            capture = self._captures.get(shape)
            if capture is not None:
                capture.images[:batch_size] = images
                capture.images[batch_size:] = 0  # An earlier batch's crowd must not count as an overflow.
                capture.sizes[:batch_size] = sizes
                capture.graph.replay()
            outputs = self._network(images, sizes) if capture is None or capture.overflow else capture.outputs
            # All the copies are queued first, so that there is only one wait for the GPU.
            fields = [field[:batch_size].to("cpu", non_blocking=True) for field in outputs if field is not None]
            torch.cuda.current_stream().synchronize()
        return NetworkOutput(*fields)

    def _capture(self, shape: tuple[int, ...], device: torch.device) -> _Capture:
        """Capture the network on placeholder inputs of this shape."""
        images = torch.zeros(shape, device=device).contiguous(memory_format=torch.channels_last)
        sizes = torch.ones(shape[0], 2, device=device)

        def step() -> tuple[NetworkOutput, Tensor]:
            with fixed_slots() as overflows:
                outputs = self._network(images, sizes)
            return outputs, torch.stack([images.new_zeros((), dtype=torch.bool), *overflows]).any()

        graph, (outputs, overflow) = capture_graph(step, self._pool)
        return _Capture(graph, images, sizes, outputs, overflow)
