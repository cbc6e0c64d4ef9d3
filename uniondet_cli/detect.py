"""`uniondet detect`: find interactions in photos, videos or a camera stream."""

import argparse
import warnings
from functools import partial
from typing import Any

from . import add_model_arguments, model_config, report_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's inputs and options to its `parser`."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="photos, videos, folders of them, or one camera index such as 0")
    add_model_arguments(parser)
    add("--output", metavar="DIR", help="for interactions.jsonl and the pictures (default: a new output/detect*)")
    add("--threshold", type=float, metavar="T", help="the lowest score kept; 0 keeps all that evaluation needs")
    add("--no-pictures", action="store_true", help="write no annotated photos or videos")
    add("--quiet", action="store_true", help="do not print the triplets")
    add("--overwrite", action="store_true", help="replace another run's results in DIR")
    add("--num-gpus", type=int, default=1, metavar="N", help="share the files among N processes, one a GPU")


def run(args: argparse.Namespace) -> int:
    """Do what the parsed `args` ask. Return the exit status, which is 1 if an input could not be read."""
    from uniondet_d2.errors import UserError
    from uniondet_d2.inference.workers import run_in_group

    if args.threshold is not None and not 0 <= args.threshold < float("inf"):
        raise UserError(f"--threshold must be 0 or more, not {args.threshold}")
    if args.num_gpus < 1:
        raise UserError(f"--num-gpus must be at least 1, not {args.num_gpus}")
    cfg = model_config(args)
    if args.threshold is not None:
        cfg.MODEL.UNIONDET.SCORE_THRESH = args.threshold
    # Each process reports its own errors, since an exception would reach this one as a traceback.
    work = partial(report_errors, partial(_detect, cfg, args))
    return run_in_group(work, args.num_gpus)


def _detect(cfg: Any, args: argparse.Namespace) -> int:
    """One process's part of the command."""
    import av
    from PIL import Image

    from uniondet_d2.inference.detect import detect
    from uniondet_d2.registries import import_modules

    import_modules(args.imports)  # A process that was spawned has not imported them yet.
    # A broken or huge file gets our one line, without the decoders' own remarks.
    av.logging.set_level(None)
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    unreadable = detect(
        cfg, args.inputs, args.output, pictures=not args.no_pictures, overwrite=args.overwrite, quiet=args.quiet
    )
    return 1 if unreadable else 0
