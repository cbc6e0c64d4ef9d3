"""`uniondet check`: count, verify and draw a data set's labels."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: the sub-parser of this command.
    """
    parser.add_argument("dataset", metavar="DATASET", help="a data set's name, or its file")
    parser.add_argument("--samples", type=int, default=12, metavar="N", help="photos to draw (default: %(default)s)")
    parser.add_argument("--output", type=Path, metavar="DIR", help="where to draw them (default: output/check/DATASET)")
    parser.add_argument("--overwrite", action="store_true", help="replace files there that are no earlier samples too")


def run(args: argparse.Namespace) -> int:
    """Print the data set's problems and counts, and draw a sample of its labels.

    Args:
        args: the options of `add_arguments`.

    Returns:
        The exit status: 1 if there are problems, and otherwise 0.

    Raises:
        UserError: if the data set cannot be read at all, or the samples cannot be written.
    """
    # Imported here so that --help does not wait for torch.
    from uniondet_d2.data.catalog import read_dataset
    from uniondet_d2.data.checks import action_counts, photo_problems
    from uniondet_d2.errors import UserError
    from uniondet_d2.evaluation.results import format_table
    from uniondet_d2.progress import print_lines
    from uniondet_d2.visualization.samples import draw_samples

    if args.samples < 0:
        raise UserError("--samples cannot be negative")
    dataset = read_dataset(args.dataset)

    # The problems come first, so that a long list of them does not push the counts off the screen.
    problems = [*dataset.problems, *photo_problems(dataset)]
    if problems:
        print_lines(*problems, "")

    counts = action_counts(dataset.records, dataset.vocabulary)
    print(format_table(counts, ["action", "interactions", "with object", "photos"]))
    num_boxes = sum(len(record["annotations"]) for record in dataset.records)
    num_interactions = sum(interactions for _, interactions, _, _ in counts)
    print(f"\n{len(dataset.records):,} photos, {num_boxes:,} boxes, {num_interactions:,} interactions")

    folder = args.output or Path("output", "check", Path(args.dataset).stem)
    pictures, errors = draw_samples(dataset, args.samples, folder, overwrite=args.overwrite)
    for error in errors:
        print(f"Not drawn: {error}")
    if pictures:
        print_lines(f"Drew {len(pictures)} of them in {folder}")

    if not problems:
        print("No problems")
        return 0
    noun = "problem" if len(problems) == 1 else "problems"
    print(f"{len(problems):,} {noun}, listed above")
    return 1
