"""3 x 3 convolution by Winograd's F(4, 3) (Lavin and Gray, 2016), which takes a quarter of the multiplications.

The input is cut into overlapping 6 x 6 tiles, each of which gives 4 x 4 outputs. For a tile d and a filter g these are

    A^T [(G g G^T) * (B^T d B)] A

where * is the element-wise product: 36 multiplications in place of the 16 x 9 of direct convolution. It is the fastest
way on a CPU without 16-bit arithmetic, and differs from direct convolution by rounding only.
"""

import math

import numpy as np
import torch
from torch import Tensor

_INPUT_TILE = 6
_OUTPUT_TILE = 4

# G, multiplied by the denominator so that it can be written in whole numbers.
_FILTER_TRANSFORM = [
    [6, 0, 0],
    [-4, -4, -4],
    [-4, 4, -4],
    [1, 2, 4],
    [1, -2, 4],
    [0, 0, 24],
]
_FILTER_DENOMINATOR = 24
# B^T.
_INPUT_TRANSFORM = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
# A^T.
_OUTPUT_TRANSFORM = [
    [1, 1, 1, 1, 1, 0],
    [0, 1, -1, 2, -2, 0],
    [0, 1, 1, 4, 4, 0],
    [0, 1, -1, 8, -8, 1],
]

_BIAS_POSITION = 7
"""Row 1 and column 1 of a flattened 6 x 6 tile. Column 1 of A^T is all ones, so a value that is added at this one
position reaches all 16 outputs unchanged."""
_TILES_PER_STRIP = 80
"""About this many tiles are computed at once: few enough that their transforms stay in the CPU's cache."""


class WinogradConv:
    """A 3 x 3 convolution with stride 1 and padding 1, for inference on the CPU in 32 bits.

    Args:
        weight: (C_out, C_in, 3, 3) float32.
        bias: (C_out,) float32.
        relu: whether a ReLU follows. It then costs no pass over memory of its own.
    """

    def __init__(self, weight: Tensor, bias: Tensor, relu: bool) -> None:
        out_channels, in_channels = weight.shape[:2]
        flat_filters = weight.permute(2, 3, 1, 0).reshape(3 * 3, -1)
        filter_transform = _on_both_axes(_FILTER_TRANSFORM) / _FILTER_DENOMINATOR**2
        self.filters = (filter_transform @ flat_filters).view(_INPUT_TILE**2, in_channels, out_channels)
        self.input_transform = _on_both_axes(_INPUT_TRANSFORM)
        self.output_transform = _on_both_axes(_OUTPUT_TRANSFORM)
        self.bias = bias
        self.relu = relu

    def __call__(self, images: Tensor) -> Tensor:
        """Convolve a batch of feature maps.

        Args:
            images: (B, C_in, H, W) float32.

        Returns:
            (B, C_out, H, W) float32, channels-last. It is a view, cut from a buffer of whole tiles.
        """
        batch_size, _, height, width = images.shape
        tiles = _cut_into_tiles(images)
        tile_rows, tile_columns = tiles.shape[1:3]
        result = _empty_buffer(batch_size, tile_rows, _OUTPUT_TILE, tile_columns, _OUTPUT_TILE, len(self.bias))

        strip_count = math.ceil(tile_rows * tile_columns / _TILES_PER_STRIP)
        for image_tiles, image_result in zip(tiles, result, strict=True):
            for strip, out in zip(image_tiles.chunk(strip_count), image_result.chunk(strip_count), strict=True):
                self._convolve_strip(strip, out)

        result = result.view(batch_size, _OUTPUT_TILE * tile_rows, _OUTPUT_TILE * tile_columns, -1)
        return result[:, :height, :width].permute(0, 3, 1, 2)

    def _convolve_strip(self, tiles: Tensor, out: Tensor) -> None:
        """Convolve some rows of tiles (rows, columns, 6, 6, C_in) into `out` (rows, 4, columns, 4, C_out)."""
        rows, columns, _, _, in_channels = tiles.shape
        transformed = _transform_each(self.input_transform, tiles.reshape(-1, _INPUT_TILE**2, in_channels))
        # Summing the element-wise products over the input channels is one matrix product for each of the 36 positions.
        products = torch.bmm(transformed.transpose(0, 1), self.filters)
        products[_BIAS_POSITION] += self.bias
        output_tiles = _transform_each(self.output_transform, products.transpose(0, 1))
        output_tiles = output_tiles.view(rows, columns, _OUTPUT_TILE, _OUTPUT_TILE, -1).transpose(1, 2)
        if self.relu:
            torch.clamp(output_tiles, min=0, out=out)
        else:
            out.copy_(output_tiles)


def _cut_into_tiles(images: Tensor) -> Tensor:
    """Pad maps (B, C, H, W) with zeros, and view them as overlapping tiles (B, tile rows, tile columns, 6, 6, C)."""
    batch_size, channels, height, width = images.shape
    # Whole output tiles, and the convolution's own padding of 1 on each side.
    padded_height = _OUTPUT_TILE * math.ceil(height / _OUTPUT_TILE) + 2
    padded_width = _OUTPUT_TILE * math.ceil(width / _OUTPUT_TILE) + 2
    padded = _empty_buffer(batch_size, padded_height, padded_width, channels)
    # Only the border is zeroed, which saves a pass over the rest.
    padded[:, 0] = 0
    padded[:, height + 1 :] = 0
    padded[:, :, 0] = 0
    padded[:, :, width + 1 :] = 0
    padded[:, 1 : height + 1, 1 : width + 1] = images.permute(0, 2, 3, 1)
    tiles = padded.unfold(1, _INPUT_TILE, _OUTPUT_TILE).unfold(2, _INPUT_TILE, _OUTPUT_TILE)
    return tiles.permute(0, 1, 2, 4, 5, 3)


def _on_both_axes(matrix: list[list[int]]) -> Tensor:
    """For a matrix M, the one matrix that computes M X M^T when X and the result are flattened."""
    transform = torch.tensor(matrix, dtype=torch.float32)
    return torch.kron(transform, transform)


def _transform_each(transform: Tensor, tiles: Tensor) -> Tensor:
    """Multiply each flattened tile (tiles, 36, C) by a transform (K, 36), giving (tiles, K, C).

    One small product for each tile stays in the CPU's cache, which makes it faster than one wide product.
    """
    return torch.bmm(transform.expand(len(tiles), -1, -1), tiles)


def _empty_buffer(*shape: int) -> Tensor:
    """Allocate through NumPy, which asks the system for huge pages and so spares a large map thousands of faults."""
    return torch.from_numpy(np.empty(shape, np.float32))
