"""`uniondet label`: write a model-labelled data set of plain photos. The work is done by `label_photos`."""

import argparse
from pathlib import Path

from . import add_model_arguments, model_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its `parser`."""
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTOS", help="photos and folders of them")
    parser.add_argument("--output", type=Path, default=Path("output/labels.json"), help="default: %(default)s")
    add_model_arguments(parser)
    parser.add_argument("--vocabulary", metavar="DATASET", help="take the actions of this data set")
    parser.add_argument("--teacher", metavar="MODEL", help="a SigLIP model's hub name or folder")
    parser.add_argument("--overwrite", action="store_true", help="replace another run's output")


def run(args: argparse.Namespace) -> int:
    """Label the photos.

    Args:
        args: the parsed command line.

    Returns:
        The exit status: 1 if a photo could not be read and was left out, else 0.
    """
    from uniondet_d2 import UserError
    from uniondet_d2.labelling.label import label_photos
    from uniondet_d2.progress import print_lines

    if args.actions and args.vocabulary:
        raise UserError("--actions and --vocabulary both name the actions; give one of them")
    cfg = model_config(args)
    if args.teacher and args.teacher != cfg.MODEL.UNIONDET.SIGLIP.SOURCE:
        cfg.MODEL.UNIONDET.SIGLIP.SOURCE = args.teacher
        cfg.MODEL.UNIONDET.SIGLIP.REVISION = ""
    skipped = label_photos(cfg, args.photos, args.output, vocabulary_of=args.vocabulary, overwrite=args.overwrite)
    if skipped:
        print_lines(f"Wrote {args.output}, without {len(skipped)} unreadable files")
        return 1
    print_lines(f"Wrote {args.output}")
    return 0
