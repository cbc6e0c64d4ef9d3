"""Replaying the whole forward pass as one CUDA graph."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..structures.network_output import NetworkOutput

MAX_GRAPHS = 64
"""Shapes beyond this many run eagerly, so that captures and memory stay bounded."""


def capture_graph[T](step: Callable[[], T], pool: Any = None) -> tuple[torch.cuda.CUDAGraph, T]:
    """The graph of `step`, and the tensors that each replay fills."""
    # cuDNN and cuBLAS set themselves up on first use, which cannot happen during a capture.
    warm_up = torch.cuda.Stream()
    warm_up.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up):
        for _ in range(2):
            step()
    torch.cuda.current_stream().wait_stream(warm_up)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=pool, capture_error_mode="thread_local"):
        outputs = step()
    return graph, outputs


class _Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    images: Tensor
    sizes: Tensor
    outputs: NetworkOutput


class GraphedNetwork:
    """Gives its results on the host. Threads take turns, as all graphs share one memory pool."""

    def __init__(self, network: nn.Module) -> None:
        self._network, self._lock = network, threading.Lock()
        self._captures: dict[tuple[int, ...], _Capture] = {}
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, images: Tensor, sizes: Tensor) -> NetworkOutput:
        count = len(images)
        shape = (1 << (count - 1).bit_length(), *images.shape[1:])  # Batch sizes round up to a power of two.
        with self._lock, torch.cuda.device(images.device):
            if shape not in self._captures and len(self._captures) < MAX_GRAPHS:
                self._captures[shape] = self._capture(shape, images.device)
            if (capture := self._captures.get(shape)) is None:
                outputs = self._network(images, sizes)
            else:
                capture.images[:count], capture.sizes[:count] = images, sizes
                capture.graph.replay()
                outputs = capture.outputs
            results = NetworkOutput(*(output[:count].to("cpu", non_blocking=True) for output in outputs))
            torch.cuda.current_stream().synchronize()
        return results

    def _capture(self, shape: tuple[int, ...], device: torch.device) -> _Capture:
        images = torch.zeros(shape, device=device).contiguous(memory_format=torch.channels_last)
        sizes = torch.ones(shape[0], 2, device=device)
        graph, outputs = capture_graph(lambda: self._network(images, sizes), self._pool)
        return _Capture(graph, images, sizes, outputs)
