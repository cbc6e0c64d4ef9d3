"""Starting training in one process or many, through detectron2's launcher or under torchrun."""

import atexit
import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

import detectron2.engine
import torch
import torch.distributed as dist
from detectron2.utils import comm
from torch import nn
from torch.multiprocessing import ProcessRaisedException

from ..errors import UserError

T = TypeVar("T")

_until_end_of_run = ExitStack()
atexit.register(_until_end_of_run.close)  # A script may start its run without `launch`.


def launch(
    main: Callable[..., object],
    num_gpus: int,
    num_machines: int = 1,
    machine_rank: int = 0,
    dist_url: str | None = None,
    args: tuple[Any, ...] = (),
) -> None:
    """Run `main` in each process, like detectron2's `launch`. Unlike that, it also works under torchrun.

    Args:
        main: what each process runs. It must call `setup_run` before it trains.
        num_gpus: the processes on each machine, one for each GPU.
        num_machines: how many machines take part.
        machine_rank: this machine's number, from 0.
        dist_url: where the processes meet, such as "tcp://HOST:PORT". On one machine, "auto" finds a free port.
        args: the arguments of `main`.

    Raises:
        UserError: if there are too few GPUs, or a process raised one.
    """
    if dist.is_torchelastic_launched():  # torchrun has started the processes already.
        _run_to_its_end(main, *args)
        comm.synchronize()
        dist.destroy_process_group()
        return
    if num_gpus * num_machines > 1 and num_gpus > torch.cuda.device_count():
        raise UserError(f"--num-gpus is {num_gpus}, but {torch.cuda.device_count()} are here; CPUs go through torchrun")
    try:
        detectron2.engine.launch(_run_to_its_end, num_gpus, num_machines, machine_rank, dist_url, (main, *args))
    except ProcessRaisedException as error:
        # torch passes on only the text of a process's traceback. Bad input should still get its one line.
        kind, _, message = str(error).strip().splitlines()[-1].partition(": ")
        if kind.startswith("uniondet_d2."):
            raise UserError(message) from None
        raise


def _run_to_its_end(main: Callable[..., object], *args: Any) -> None:
    try:
        main(*args)
    finally:
        end_run()


def at_end_of_run() -> ExitStack:
    """Return the stack for what must outlast `setup_run`: the lock on the run's folder, and its log."""
    return _until_end_of_run


def end_run() -> None:
    """Close what is on `at_end_of_run`, so that this process does not keep later runs out."""
    _until_end_of_run.close()


def decide_in_main_process(decide: Callable[[], T]) -> T:
    """Call `decide` in the main process alone. Every process gets its result, or raises its `UserError`."""
    outcome: Any = None
    if comm.is_main_process():
        try:
            outcome = decide()
        except UserError as error:
            outcome = error
    outcome = comm.all_gather(outcome)[0]
    if isinstance(outcome, UserError):
        raise outcome
    return outcome


def join_torchrun(device: str) -> None:
    """Join the other processes if torchrun started this one. Otherwise do nothing.

    Args:
        device: the value of MODEL.DEVICE, which decides between NCCL for GPUs and gloo for CPUs.
    """
    if not dist.is_torchelastic_launched() or dist.is_initialized():
        return
    on_gpu = device.startswith("cuda")
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if on_gpu else "gloo")
    # detectron2's launcher would set this group of the machine's own processes, which `comm.get_local_rank` needs.
    comm._LOCAL_PROCESS_GROUP, _ = dist.new_subgroups(int(os.environ["LOCAL_WORLD_SIZE"]))


def fit_in_main_process(module: nn.Module, fit: Callable[[], None]) -> None:
    """Call `fit` in the main process alone, and then send the weights of the `module` to the other processes."""
    if comm.is_main_process():
        fit()
    if comm.get_world_size() > 1:
        for weight in module.parameters():
            dist.broadcast(weight.detach(), 0)
