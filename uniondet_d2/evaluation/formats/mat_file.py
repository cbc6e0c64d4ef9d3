"""Encoding one cell array of matrices as a MATLAB file, in the MAT-file level 5 format.

scipy can write such files too, but takes minutes over the 5.8 million cells of a HICO-DET cache. Nearly all of
them are empty, and here an empty cell costs almost nothing.
"""

import struct
import zlib
from collections.abc import Mapping

import numpy as np

MAT_KIND = b"MATLAB 5.0 MAT-file, from uniondet_d2"
"""The text at the start of a written file, which tells it from another program's."""

# 116 bytes of text, 8 unused bytes, the format's version, and "IM" to say that numbers are little-endian.
_HEADER = MAT_KIND.ljust(116) + bytes(8) + b"\x00\x01IM"

# The format's codes for the type of a data element.
_INT8 = 1
_INT32 = 5
_UINT32 = 6
_DOUBLE = 9
_MATRIX = 14
_COMPRESSED = 15

# Its codes for the class of an array.
_CELL_CLASS = 1
_DOUBLE_CLASS = 6

# Every element that is not compressed is padded to a multiple of this many bytes.
_ALIGNMENT = 8
# zlib's fastest level, which is enough for long runs of empty cells.
_COMPRESSION_LEVEL = 1


def encode_cell_array(name: str, shape: tuple[int, int], matrices: Mapping[int, np.ndarray]) -> bytes:
    """Encode a file whose only variable is a cell array.

    Args:
        name: the variable's name in MATLAB.
        shape: the number of rows and columns of cells.
        matrices: the 2-D array in each cell that is not empty, stored as doubles. The key is the cell's position
            when counting column by column from 0, as MATLAB stores cells.

    Returns:
        The content of the .mat file.
    """
    num_rows, num_columns = shape
    empty_cell = _element(_MATRIX, b"")
    cells = [empty_cell] * (num_rows * num_columns)
    for position, matrix in matrices.items():
        values = _element(_DOUBLE, matrix.astype("<f8").tobytes(order="F"))
        cells[position] = _array(_DOUBLE_CLASS, matrix.shape, "", values)
    variable = _array(_CELL_CLASS, shape, name, b"".join(cells))
    compressed = zlib.compress(variable, _COMPRESSION_LEVEL)
    return _HEADER + _tag(_COMPRESSED, len(compressed)) + compressed


def _array(array_class: int, shape: tuple[int, ...], name: str, content: bytes) -> bytes:
    """Encode a 2-D array: its class, its shape, its name, and then the elements that `content` holds."""
    flags = _element(_UINT32, struct.pack("<II", array_class, 0))
    dimensions = _element(_INT32, struct.pack("<ii", *shape))
    return _element(_MATRIX, flags + dimensions + _element(_INT8, name.encode()) + content)


def _element(data_type: int, data: bytes) -> bytes:
    padding = bytes(-len(data) % _ALIGNMENT)
    return _tag(data_type, len(data)) + data + padding


def _tag(data_type: int, num_bytes: int) -> bytes:
    return struct.pack("<II", data_type, num_bytes)
