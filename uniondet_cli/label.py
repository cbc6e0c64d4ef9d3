"""`uniondet label`: write a model-labelled data set of plain photos. The work is done by `label_photos`."""

import argparse
from pathlib import Path

from . import add_actions_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its `parser`."""
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTOS", help="photos and folders of them")
    parser.add_argument("--output", type=Path, default=Path("output/labels.json"), help="default: %(default)s")
    action_source = parser.add_mutually_exclusive_group()
    add_actions_argument(action_source)
    action_source.add_argument("--vocabulary", metavar="DATASET", help="take the actions of this data set")
    parser.add_argument("--config", help="a model with SigLIP, such as one that you trained; default: V-COCO's")
    parser.add_argument("--weights", help="a checkpoint, in place of the config's")
    parser.add_argument("--teacher", metavar="MODEL", help="a SigLIP model's hub name or folder")
    parser.add_argument("--overwrite", action="store_true", help="replace another run's output")
    parser.add_argument("--opts", nargs=argparse.REMAINDER, default=[], metavar="KEY VALUE", help="config overrides")


def run(args: argparse.Namespace) -> int:
    """Label the photos.

    Args:
        args: the parsed command line.

    Returns:
        The exit status: 1 if a photo could not be read and was left out, else 0.
    """
    from uniondet_d2 import get_config
    from uniondet_d2.labelling.label import label_photos

    cfg = get_config(args.config, args.opts, actions=args.actions)
    if args.weights:
        cfg.MODEL.WEIGHTS = args.weights
    if args.teacher and args.teacher != cfg.MODEL.UNIONDET.SIGLIP.SOURCE:
        cfg.MODEL.UNIONDET.SIGLIP.SOURCE = args.teacher
        cfg.MODEL.UNIONDET.SIGLIP.REVISION = ""
    skipped = label_photos(cfg, args.photos, args.output, vocabulary_of=args.vocabulary, overwrite=args.overwrite)
    if skipped:
        print(f"Wrote {args.output}, without {len(skipped)} unreadable files")
        return 1
    print(f"Wrote {args.output}")
    return 0
