"""How many slots a padded tensor gets: as many as the batch needs, so that a crowd fits and a portrait stays cheap.

A CUDA graph must do the same work for every photo. It gets the usual number, and a batch that needs more is noticed
and run again without the graph.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor

_overflows: ContextVar[list[Tensor] | None] = ContextVar("overflows", default=None)


@contextmanager
def fixed_slots() -> Iterator[list[Tensor]]:
    """Within this context no value is read back to the host.

    Yields:
        A list that gains a boolean scalar with each `slot_count`: whether that one gave too few slots.
    """
    overflows: list[Tensor] = []
    token = _overflows.set(overflows)
    try:
        yield overflows
    finally:
        _overflows.reset(token)


def has_fixed_slots(values: Tensor) -> bool:
    """Say whether work on `values` must not depend on them: within `fixed_slots`, or as they are only shapes."""
    return _overflows.get() is not None or values.is_meta


def slot_count(is_real: Tensor, usual: int, least: int = 1) -> Any:
    """Count the slots that hold every real entry of each photo, once those are moved to the front.

    Args:
        is_real: (B, K) bool.
        usual: the answer if the slots are fixed.
        least: the lowest answer otherwise.

    Returns:
        An int, or a scalar tensor while the ONNX export traces.
    """
    needed = is_real.sum(1).max().clamp(min=least)
    if not has_fixed_slots(is_real):
        return needed if torch.jit.is_tracing() else int(needed)
    overflows = _overflows.get()
    if overflows is not None:
        overflows.append(needed > usual)
    return usual
