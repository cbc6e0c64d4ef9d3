"""Preparing a run: its folder, its logs and its seed."""

import argparse

from detectron2.config import CfgNode
from detectron2.engine import default_setup
from detectron2.utils import comm
from detectron2.utils.logger import setup_logger
from torch import nn

from ..errors import UserError
from ..modeling import HoiCheckpointer
from .processes import join_torchrun


def setup_run(cfg: CfgNode, args: argparse.Namespace) -> None:
    """Do detectron2's `default_setup`, after checking that the run would not replace another one's checkpoints.

    Args:
        cfg: the run's config. With both --eval-only and --resume, its MODEL.WEIGHTS becomes the folder's last
            checkpoint, so freeze it only afterwards.
        args: those of detectron2's `default_argument_parser`.

    Raises:
        UserError: if OUTPUT_DIR holds checkpoints and the run does not resume them, or there is nothing to evaluate.
    """
    join_torchrun(cfg.MODEL.DEVICE)
    checkpointer = HoiCheckpointer(nn.Identity(), cfg.OUTPUT_DIR)
    if checkpointer.has_checkpoint() and not (args.resume or args.eval_only):
        raise UserError(f"{cfg.OUTPUT_DIR} holds another run's checkpoints: pass --resume, or set OUTPUT_DIR")
    if args.eval_only and args.resume and checkpointer.has_checkpoint():
        cfg.MODEL.WEIGHTS = checkpointer.get_checkpoint_file()
    if args.eval_only and not cfg.DATASETS.TEST:
        raise UserError("DATASETS.TEST is empty: name a data set or a .json file")
    # `default_setup` would open --config-file to log it, which fails for a shipped config's name. It logs the whole
    # merged config anyway.
    default_setup(cfg, argparse.Namespace(**{**vars(args), "config_file": ""}))
    setup_logger(cfg.OUTPUT_DIR, comm.get_rank(), name="uniondet_d2", abbrev_name="hoi")
