"""`uniondet label`: write a model-labelled data set of plain photos. The work is done by `label_photos`."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its `parser`."""
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTOS", help="photos and folders of them")
    parser.add_argument("--output", type=Path, default=Path("output/labels.json"), help="default: %(default)s")
    action_source = parser.add_mutually_exclusive_group()
    action_source.add_argument(
        "--actions", nargs="+", default=[], help='such as "ride: bicycle, horse" "wave", or a text file with one a line'
    )
    action_source.add_argument("--vocabulary", metavar="DATASET", help="take the actions of this data set")
    parser.add_argument("--labelled", nargs="+", default=[], metavar="DATASET", help="labelled photos, to fit a probe")
    parser.add_argument("--layout", nargs="+", default=[], metavar="DATASET", help="labels, to fit the layout prior")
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
    from uniondet_d2.labelling.label import label_photos
    from uniondet_d2.labelling.siglip import DEFAULT_TEACHER

    skipped = label_photos(
        args.photos,
        args.output,
        actions=args.actions,
        vocabulary_of=args.vocabulary,
        labelled=args.labelled,
        layout=args.layout,
        siglip=args.teacher or DEFAULT_TEACHER,
        overrides=args.opts,
        overwrite=args.overwrite,
    )
    if skipped:
        print(f"Wrote {args.output}, without {len(skipped)} unreadable files")
        return 1
    print(f"Wrote {args.output}")
    return 0
