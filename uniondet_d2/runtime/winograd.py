"""3 x 3 convolution by Winograd's F(4, 3) (Lavin and Gray, 2016): a quarter of the multiplications.

It is the fastest way on a CPU without 16-bit arithmetic, and differs from direct convolution by rounding only.
"""

import numpy as np
import torch
from torch import Tensor

_FILTER = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]  # over 24
_INPUT = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_OUTPUT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
_TILES_AT_ONCE = 80
"""Few enough that a strip's transforms stay in the cache."""


def _both_axes(matrix: list[list[int]]) -> Tensor:
    transform = torch.tensor(matrix, dtype=torch.float32)
    return torch.kron(transform, transform)


class WinogradConv:
    """Stride 1 and padding 1, in 32 bits. The result is a channels-last view, cut from whole tiles."""

    def __init__(self, weight: Tensor, bias: Tensor, relu: bool) -> None:
        outputs, inputs = weight.shape[:2]
        taps = weight.permute(2, 3, 1, 0).reshape(9, -1)
        self.filters = (_both_axes(_FILTER) / 24**2 @ taps).view(36, inputs, outputs)
        self.to_tiles, self.from_tiles = _both_axes(_INPUT), _both_axes(_OUTPUT)
        self.bias, self.relu = bias, relu

    def __call__(self, images: Tensor) -> Tensor:
        batch, channels, height, width = images.shape
        rows, columns = -(-height // 4), -(-width // 4)
        padded = _buffer(batch, 4 * rows + 2, 4 * columns + 2, channels)
        padded[:, 0] = padded[:, height + 1 :] = padded[:, :, 0] = padded[:, :, width + 1 :] = 0
        padded[:, 1 : height + 1, 1 : width + 1] = images.permute(0, 2, 3, 1)
        tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(0, 1, 2, 4, 5, 3)
        result = _buffer(batch, rows, 4, columns, 4, len(self.bias))
        strips = -(-rows * columns // _TILES_AT_ONCE)
        for source, target in zip(tiles, result, strict=True):
            for strip, out in zip(source.chunk(strips), target.chunk(strips), strict=True):
                # One small product per tile stays in the cache, which makes it faster than one wide product.
                spectra = _each(self.to_tiles, strip.reshape(-1, 36, channels))
                products = torch.bmm(spectra.transpose(0, 1), self.filters)
                products[7] += self.bias  # This product reaches all 16 outputs with a weight of 1.
                blocks = _each(self.from_tiles, products.transpose(0, 1)).view(len(out), columns, 4, 4, -1)
                if self.relu:
                    torch.clamp(blocks.transpose(1, 2), min=0, out=out)
                else:
                    out.copy_(blocks.transpose(1, 2))
        return result.view(batch, 4 * rows, 4 * columns, -1)[:, :height, :width].permute(0, 3, 1, 2)


def _each(transform: Tensor, tiles: Tensor) -> Tensor:
    return torch.bmm(transform.expand(len(tiles), -1, -1), tiles)


def _buffer(*shape: int) -> Tensor:
    """NumPy asks the system for huge pages, which spares a large map thousands of page faults."""
    return torch.from_numpy(np.empty(shape, np.float32))
