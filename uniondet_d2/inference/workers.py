"""Sharing independent work among processes.

The processes exchange only small Python objects and no tensors, so the gloo backend serves on GPUs too.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from detectron2.utils import comm

from ..errors import UserError

Share = TypeVar("Share")
Result = TypeVar("Result")

_GROUP_TIMEOUT = timedelta(days=20)
"""In effect no limit, since a process with little to do must wait for the one with the longest video. A process
that dies is noticed at once all the same."""
_GLOO_CLEAN_UP_SECONDS = 0.2


def run_in_group(main: Callable[[], int], process_count: int = 1) -> int:
    """Run a function in every process of a process group.

    Args:
        main: takes no arguments and returns an exit status. For several processes it must be picklable.
        process_count: how many processes to start; 1 calls `main` in this one. It is ignored under torchrun,
            which has started the processes already.

    Returns:
        The exit status of `main`. Of several new processes, that of the first to fail, or 0.

    Raises:
        UserError: if a signal kills one of the new processes, as when memory runs out.
    """
    if dist.is_torchelastic_launched():
        return _run_as_member(main)
    if process_count == 1:
        return main()
    with tempfile.TemporaryDirectory() as folder:
        store_file = Path(folder, "store")  # The processes find each other through this file.
        try:
            torch.multiprocessing.spawn(_run_spawned, args=(main, process_count, store_file), nprocs=process_count)
        except torch.multiprocessing.ProcessExitedException as error:
            if error.signal_name:
                raise UserError(f"process {error.error_index} was killed by {error.signal_name}") from None
            return error.exit_code
    return 0


def distribute_work(plan: Callable[[int], Sequence[Share]], work: Callable[[Share], Result]) -> list[Result]:
    """Divide a job in the main process, do one share in each process, and gather the results.

    Every process of the group must call this. It also works without a group. Shares and results must be picklable.

    Args:
        plan: called in the main process only, with the number of processes. It returns a share for each, by rank.
        work: called in every process, with that process's share.

    Returns:
        In the main process, the results by rank. In the others, an empty list.

    Raises:
        UserError: for bad input in any process. It is raised in the main process alone, so that it is reported
            once and no process is left waiting.
        OSError: likewise, for a failed file operation.
    """
    process_count = comm.get_world_size()
    if process_count == 1:
        (only_share,) = plan(1)
        return [work(only_share)]

    share = _scatter_shares(plan, process_count)
    if share is None:
        return []
    outcome: Result | Exception
    try:
        outcome = work(share)
    except (UserError, OSError) as error:
        outcome = error

    if not comm.is_main_process():
        dist.gather_object(outcome, None)
        return []
    outcomes: list[Any] = [None] * process_count
    dist.gather_object(outcome, outcomes)
    for gathered in outcomes:
        if isinstance(gathered, Exception):
            raise gathered
    return outcomes


def _scatter_shares(plan: Callable[[int], Sequence[Share]], process_count: int) -> Share | None:
    """Return this process's share, or None if planning failed in the main process."""
    shares: list[Share | None] = [None] * process_count
    received: list[Share | None] = [None]
    try:
        if comm.is_main_process():
            shares = list(plan(process_count))
    finally:
        # The other processes are waiting for this call, so it is made even if `plan` raises.
        dist.scatter_object_list(received, shares)
    return received[0]


def _run_spawned(rank: int, main: Callable[[], int], process_count: int, store_file: Path) -> None:
    """The entry point of a process that `run_in_group` has started."""
    os.environ["LOCAL_RANK"] = str(rank)  # As torchrun does. It selects the process's GPU.
    torch.set_num_threads(max(1, torch.get_num_threads() // process_count))
    store = dist.FileStore(str(store_file), process_count)
    sys.exit(_run_as_member(main, store=store, rank=rank, world_size=process_count))


def _run_as_member(main: Callable[[], int], **group_options: Any) -> int:
    """Join the process group, run `main` and leave. Without options, torchrun's variables describe the group."""
    dist.init_process_group("gloo", timeout=_GROUP_TIMEOUT, **group_options)
    try:
        return main()
    finally:
        # gloo's threads need the interpreter lock to free the last messages. torch 2.6 holds it while it waits for them
        # to end, and so would wait for ever if they had not had their turn.
        time.sleep(_GLOO_CLEAN_UP_SECONDS)
        dist.destroy_process_group()
