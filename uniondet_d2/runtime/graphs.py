"""Replaying the whole forward pass as one CUDA graph, which saves launching each of its kernels from Python."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from ..structures.network_output import NetworkOutput

if TYPE_CHECKING:
    from ..modeling.network import HoiNetwork

T = TypeVar("T")

MAX_GRAPHS = 64
"""Each input shape needs its own graph. Further shapes run eagerly, so that capture time and memory stay bounded."""
_WARM_UP_STEPS = 2


def capture_graph(step: Callable[[], T], pool: Any = None) -> tuple[torch.cuda.CUDAGraph, T]:
    """Record the GPU work of a function as a CUDA graph.

    Args:
        step: is called a few times, and must not read a value back to the host. A replay reads the very tensors
            that `step` read, so the caller must keep those alive, and fill them with each new input.
        pool: a handle from `torch.cuda.graph_pool_handle`, to share memory with graphs that never run at the same
            time. None gives the graph memory of its own.

    Returns:
        The graph, and what `step` returned. Each replay overwrites those tensors.
    """
    # cuDNN and cuBLAS set themselves up on first use, which must not happen during a capture.
    warm_up_stream = torch.cuda.Stream()
    warm_up_stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up_stream):
        for _ in range(_WARM_UP_STEPS):
            step()
    torch.cuda.current_stream().wait_stream(warm_up_stream)

    graph = torch.cuda.CUDAGraph()
    # "thread_local" lets other threads go on using CUDA meanwhile, as those that upload the next photos do.
    with torch.cuda.graph(graph, pool=pool, capture_error_mode="thread_local"):
        outputs = step()
    return graph, outputs


class _Capture(NamedTuple):
    """A graph, with the input tensors that each replay reads and the output tensors that it fills."""

    graph: torch.cuda.CUDAGraph
    images: Tensor
    sizes: Tensor
    outputs: NetworkOutput


class GraphedNetwork:
    """Runs a network through CUDA graphs, and captures one the first time that it meets each input shape.

    Threads may share it. They take turns, because all the graphs share one memory pool.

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
            if capture is None:
                outputs = self._network(images, sizes)
            else:
                capture.images[:batch_size] = images
                capture.sizes[:batch_size] = sizes
                capture.graph.replay()
                outputs = capture.outputs
            # All the copies are queued first, so that there is only one wait for the GPU.
            results = NetworkOutput(*(output[:batch_size].to("cpu", non_blocking=True) for output in outputs))
            torch.cuda.current_stream().synchronize()
        return results

    def _capture(self, shape: tuple[int, ...], device: torch.device) -> _Capture:
        """Capture the network on placeholder inputs of this shape."""
        images = torch.zeros(shape, device=device).contiguous(memory_format=torch.channels_last)
        sizes = torch.ones(shape[0], 2, device=device)
        graph, outputs = capture_graph(lambda: self._network(images, sizes), self._pool)
        return _Capture(graph, images, sizes, outputs)
