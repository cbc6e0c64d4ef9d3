"""`uniondet label`."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTOS", help="photos and folders of them")
    parser.add_argument("--output", type=Path, default=Path("output/labels.json"), help="default: %(default)s")
    names = parser.add_mutually_exclusive_group()
    names.add_argument(
        "--actions", nargs="+", default=[], help='such as "ride: bicycle, horse" "wave", or a text file with one a line'
    )
    names.add_argument("--vocabulary", metavar="DATASET", help="take the actions of this data set")
    parser.add_argument("--labelled", nargs="+", default=[], metavar="DATASET", help="labelled photos, to fit a probe")
    parser.add_argument("--layout", nargs="+", default=[], metavar="DATASET", help="labels, to fit the layout prior")
    parser.add_argument("--teacher", metavar="MODEL", help="a SigLIP model's hub name or folder")
    parser.add_argument("--overwrite", action="store_true", help="replace another run's output")
    parser.add_argument("--opts", nargs=argparse.REMAINDER, default=[], metavar="KEY VALUE", help="config overrides")


def run(args: argparse.Namespace) -> int:
    from uniondet_d2.labelling.label import DEFAULT_TEACHER, label_photos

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
    print(f"Wrote {args.output}" + (f", without {len(skipped)} unreadable files" if skipped else ""))
    return 1 if skipped else 0
