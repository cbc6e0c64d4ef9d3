"""`uniondet detect`: find interactions in photos, videos or a camera stream."""

import argparse
import io
import os
import sys
import warnings
from functools import partial
from typing import Any

from . import add_actions_argument, report_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's inputs and options to its `parser`."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="photos, videos, folders of them, or one camera index such as 0")
    add_actions_argument(parser)
    add("--output", metavar="DIR", help="for interactions.jsonl and the pictures (default: a new output/detect*)")
    add(
        "--config",
        metavar="C",
        help="a config's name or path, or an exported .onnx file (default: V-COCO's)",
    )
    add("--weights", metavar="W", help="a checkpoint to use instead of the config's")
    add("--threshold", type=float, metavar="T", help="the lowest score kept; 0 keeps all that evaluation needs")
    add("--no-pictures", action="store_true", help="write no annotated photos or videos")
    add("--quiet", action="store_true", help="do not print the triplets")
    add("--overwrite", action="store_true", help="replace another run's results in DIR")
    add("--num-gpus", type=int, default=1, metavar="N", help="share the files among N processes, one a GPU")
    add("--opts", nargs="+", default=[], metavar="KEY VALUE", help="config overrides, such as MODEL.DEVICE cpu")


def run(args: argparse.Namespace) -> int:
    """Do what the parsed `args` ask. Return the exit status, which is 1 if an input could not be read."""
    from uniondet_d2.config import get_config
    from uniondet_d2.errors import UserError
    from uniondet_d2.inference.workers import run_in_group

    if args.threshold is not None and not 0 <= args.threshold < float("inf"):
        raise UserError(f"--threshold must be 0 or more, not {args.threshold}")
    if args.num_gpus < 1:
        raise UserError(f"--num-gpus must be at least 1, not {args.num_gpus}")
    cfg = get_config(args.config, args.opts, actions=args.actions)
    if args.weights is not None:
        cfg.MODEL.WEIGHTS = args.weights
    if args.threshold is not None:
        cfg.MODEL.UNIONDET.SCORE_THRESH = args.threshold
    # Each process reports its own errors, since an exception would reach this one as a traceback.
    work = partial(report_errors, partial(_detect, cfg, args))
    return run_in_group(work, args.num_gpus)


def _detect(cfg: Any, args: argparse.Namespace) -> int:
    """One process's part of the command."""
    import cv2
    from PIL import Image

    from uniondet_d2.inference.detect import detect
    from uniondet_d2.registries import import_modules

    import_modules(args.imports)  # A process that was spawned has not imported them yet.
    # A broken or huge file gets our one line, without the decoders' own remarks.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    unreadable = detect(
        cfg, args.inputs, args.output, pictures=not args.no_pictures, overwrite=args.overwrite, quiet=args.quiet
    )
    return 1 if unreadable else 0
