"""Grouping the rows of a table by an integer key, without a Python loop over the rows."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

# A combined key has the class in this many low bits, and the photo above them.
_CLASS_BITS = 32


def group_positions(keys: np.ndarray, num_groups: int) -> Iterator[np.ndarray]:
    """Find the rows of each group.

    Args:
        keys: (N,) the group of each row, from 0 to `num_groups` - 1.
        num_groups: how many groups there are, the empty ones included.

    Returns:
        For group 0, 1, 2, ... in turn, the positions of its rows in rising order.
    """
    # numpy sorts integers of up to 16 bits in linear time, so the keys get the smallest type that holds them.
    small_keys = keys.astype(np.min_scalar_type(num_groups))
    order = np.argsort(small_keys, kind="stable")
    group_sizes = np.bincount(keys, minlength=num_groups)
    bounds = np.concatenate([[0], np.cumsum(group_sizes)])
    return (order[start:end] for start, end in pairwise(bounds))


def photo_class_keys(photos: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Combine a photo and a class into one key.

    Args:
        photos: (N,) int64 positions in the data set's records.
        classes: (N,) indices of any kind, such as actions; -1 for a row that has no class.

    Returns:
        (N,) keys, equal where both the photo and the class are. Every row without a class gets -1.
    """
    return photos << _CLASS_BITS | classes
