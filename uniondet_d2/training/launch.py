"""What `train_net.py` and `uniondet train` do, in one process or many."""

import argparse
import os
from typing import Any

import torch
import torch.distributed as dist
from detectron2.config import CfgNode
from detectron2.engine import default_setup, launch
from detectron2.utils import comm
from detectron2.utils.logger import setup_logger

from ..config import get_config
from ..errors import UserError
from ..inference.loading import HoiCheckpointer, load_model
from .trainer import Trainer


def run_training(args: argparse.Namespace) -> None:
    """`args` are those of detectron2's `default_argument_parser`."""
    cfg = get_config(args.config_file, args.opts)
    if dist.is_torchelastic_launched():
        _run_under_torchrun(cfg, args)
        return
    if args.num_gpus * args.num_machines > 1 and args.num_gpus > torch.cuda.device_count():
        raise UserError(
            f"--num-gpus is {args.num_gpus}, but {torch.cuda.device_count()} are here; CPUs go through torchrun"
        )
    launch(_main, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, args=(cfg, args))


def _run_under_torchrun(cfg: CfgNode, args: argparse.Namespace) -> None:
    on_gpu = cfg.MODEL.DEVICE.startswith("cuda")
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if on_gpu else "gloo")
    comm._LOCAL_PROCESS_GROUP, _ = dist.new_subgroups(int(os.environ["LOCAL_WORLD_SIZE"]))
    _main(cfg, args)
    comm.synchronize()
    dist.destroy_process_group()


def _main(cfg: CfgNode, args: argparse.Namespace) -> Any:
    checkpointer = HoiCheckpointer(torch.nn.Identity(), cfg.OUTPUT_DIR)
    if checkpointer.has_checkpoint() and not (args.resume or args.eval_only):
        raise UserError(f"{cfg.OUTPUT_DIR} holds another run's checkpoints: pass --resume, or set OUTPUT_DIR")
    if args.eval_only and args.resume and checkpointer.has_checkpoint():
        cfg.MODEL.WEIGHTS = checkpointer.get_checkpoint_file()
    if args.eval_only and not cfg.DATASETS.TEST:
        raise UserError("DATASETS.TEST is empty: name a data set or a .json file")
    cfg.freeze()
    # It would open the config by the name given, which may be a shipped one's.
    default_setup(cfg, argparse.Namespace(**{**vars(args), "config_file": ""}))
    setup_logger(cfg.OUTPUT_DIR, comm.get_rank(), name="uniondet_d2", abbrev_name="hoi")
    if args.eval_only:
        return Trainer.test(cfg, load_model(cfg))
    trainer = Trainer(cfg)
    trainer.resume_or_load(resume=args.resume)
    return trainer.train()
