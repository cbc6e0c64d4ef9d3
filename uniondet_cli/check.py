"""`uniondet check`: count, verify and draw a data set's labels."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uniondet_d2.data.dataset import HoiDataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="a data set's name, or a .json file")
    parser.add_argument("--samples", type=int, default=12, metavar="N", help="photos to draw (default: %(default)s)")
    parser.add_argument("--output", type=Path, metavar="DIR", help="where to draw them (default: output/check/DATASET)")


def run(args: argparse.Namespace) -> int:
    from uniondet_d2.data.catalog import read_dataset
    from uniondet_d2.data.checks import action_counts, photo_problems
    from uniondet_d2.errors import UserError
    from uniondet_d2.evaluation.results import format_table

    if args.samples < 0:
        raise UserError("--samples cannot be negative")
    dataset = read_dataset(args.dataset)
    problems = [*dataset.problems, *photo_problems(dataset)]
    if problems:  # First, so that a long list does not push the counts off the screen.
        print(*problems, sep="\n", end="\n\n")
    counts = action_counts(dataset.records, dataset.vocabulary)
    print(format_table(counts, ["action", "interactions", "with object", "photos"]))
    boxes = sum(len(record["annotations"]) for record in dataset.records)
    print(f"\n{len(dataset.records):,} photos, {boxes:,} boxes, {sum(row[1] for row in counts):,} interactions")
    _draw_samples(dataset, args.samples, args.output or Path("output", "check", Path(args.dataset).stem))
    print(f"{len(problems):,} problem{'s' * (len(problems) > 1)}, listed above" if problems else "No problems")
    return 1 if problems else 0


def _draw_samples(dataset: "HoiDataset", count: int, folder: Path) -> None:
    """Draw the labels as training sees them."""
    from dataclasses import replace

    from uniondet_d2.data.catalog import training_records
    from uniondet_d2.data.checks import varied_sample
    from uniondet_d2.data.photos import read_photo
    from uniondet_d2.errors import UserError
    from uniondet_d2.evaluation.triplets import Triplets
    from uniondet_d2.outputs import check_outputs, write_picture
    from uniondet_d2.visualization import draw_interactions

    records = training_records(replace(dataset, records=varied_sample(dataset.records, count)))
    targets = [folder / f"{n:02d}_{Path(record['file_name']).stem[:60]}.jpg" for n, record in enumerate(records, 1)]
    check_outputs(targets, dataset.input_files(), overwrite=True)
    drawn = 0
    for record, target in zip(records, targets, strict=True):
        try:
            photo = read_photo(record["file_name"], ignore_exif=record.get("ignore_exif", False))
        except UserError as error:
            print(f"Not drawn: {error}")
            continue
        picture = draw_interactions(photo, Triplets.from_records([record]).to_labels(dataset.vocabulary))
        write_picture(target, picture)
        drawn += 1
    if drawn:
        print(f"Drew {drawn} of them in {folder}")
