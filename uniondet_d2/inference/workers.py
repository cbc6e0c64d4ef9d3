"""Sharing independent work among processes. Only small objects travel, so gloo serves GPUs too."""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from detectron2.utils import comm

from ..errors import UserError

# A process with little to do waits for the one with the longest video. A dead one is noticed at once.
_PATIENCE = timedelta(days=20)


def run_in_group(main: Callable[[], int], process_count: int = 1) -> int:
    """The exit status of `main`, run in torchrun's process group or in a new one of this size."""
    if dist.is_torchelastic_launched():
        return _run_as_member(main)
    if process_count == 1:
        return main()
    with tempfile.TemporaryDirectory() as folder:
        try:
            torch.multiprocessing.spawn(_spawned, (main, process_count, Path(folder, "store")), process_count)
        except torch.multiprocessing.ProcessExitedException as error:
            if error.signal_name:
                raise UserError(f"process {error.error_index} was killed by {error.signal_name}") from None
            return error.exit_code
    return 0


def share_out[Share, Result](plan: Callable[[int], Sequence[Share]], work: Callable[[Share], Result]) -> list[Result]:
    """The main process plans a share for each process, and gets all the results; the others get none.

    Bad input or a failed file operation, wherever it happens, is raised in the main process alone. So
    it is told once, and nobody is left waiting.
    """
    count = comm.get_world_size()
    if count == 1:
        return [work(*plan(1))]
    shares: list[Share | None] = [None] * count
    received: list[Share | None] = [None]
    try:
        if comm.is_main_process():
            shares = list(plan(count))
    finally:
        dist.scatter_object_list(received, shares)
    if received[0] is None:
        return []
    outcome: Result | Exception
    try:
        outcome = work(received[0])
    except (UserError, OSError) as error:
        outcome = error
    outcomes: list[Any] = [None] * count if comm.is_main_process() else []
    dist.gather_object(outcome, outcomes or None)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    return outcomes


def _spawned(rank: int, main: Callable[[], int], count: int, store: Path) -> None:
    os.environ["LOCAL_RANK"] = str(rank)
    torch.set_num_threads(max(1, torch.get_num_threads() // count))
    sys.exit(_run_as_member(main, store=dist.FileStore(str(store), count), rank=rank, world_size=count))


def _run_as_member(main: Callable[[], int], **membership: Any) -> int:
    dist.init_process_group("gloo", timeout=_PATIENCE, **membership)
    try:
        return main()
    finally:
        dist.destroy_process_group()
