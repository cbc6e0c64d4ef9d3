"""Treating a named tuple of tensors as a table whose rows lie along the first dimension. The tuples may nest."""

from collections.abc import Sequence

import torch
from torch import Tensor


def select_rows[T: tuple](table: T, index: Tensor) -> T:
    """Index every tensor of a named tuple alike.

    Args:
        table: tensors of equal length, or further such tuples.
        index: (K,) row numbers, or a boolean mask with an entry for each row.

    Returns:
        A tuple of the same type, with only those rows.
    """
    columns = [column[index] if isinstance(column, Tensor) else select_rows(column, index) for column in table]
    return type(table)(*columns)


def concatenate_rows[T: tuple](tables: Sequence[T]) -> T:
    """Join named tuples of tensors end to end.

    Args:
        tables: one or more tuples of one type, whose tensors differ only in their first dimension.

    Returns:
        A tuple of that type, with the rows of all in order.
    """
    columns = []
    for parts in zip(*tables, strict=True):
        columns.append(torch.cat(parts) if isinstance(parts[0], Tensor) else concatenate_rows(parts))
    return type(tables[0])(*columns)
