"""`uniondet benchmark`: time the models beside their stock baselines. The suites are in `uniondet_d2.benchmark`."""

import argparse
import tempfile
from dataclasses import asdict
from pathlib import Path

# The keys of uniondet_d2.benchmark.suites.SUITES. Importing that here would make --help wait for torch.
SUITE_NAMES = ("paper", "shipped", "points", "folder", "training")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its `parser`."""
    parser.add_argument("photos", nargs="*", type=Path, metavar="PHOTOS", help="default: the bundled demo photos")
    parser.add_argument(
        "--only", nargs="+", choices=SUITE_NAMES, default=["paper", "shipped"], help="default: paper shipped"
    )
    parser.add_argument("--runs", type=int, default=10, help="photos or steps to time (default: %(default)s)")
    parser.add_argument("--int8", action="store_true", help="also export the models to int8 ONNX and time those")
    parser.add_argument("--onnx", type=Path, metavar="FILE", help="also time this export beside the default model")
    parser.add_argument("--dataset", help="what the training suite trains on")
    parser.add_argument("--json", type=Path, metavar="OUT", help="write the figures here too")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing OUT")
    parser.add_argument("--opts", nargs=argparse.REMAINDER, default=[], metavar="KEY VALUE", help="config overrides")


def run(args: argparse.Namespace) -> None:
    """Run the chosen suites, and print each one's table as soon as it is done.

    Args:
        args: the parsed command line.

    Raises:
        UserError: if an option is out of range, there are no photos, or the JSON file may not be written.
    """
    from uniondet_d2 import UserError
    from uniondet_d2.benchmark.context import DEMO_PHOTOS, BenchmarkContext
    from uniondet_d2.benchmark.suites import SUITES
    from uniondet_d2.benchmark.timing import format_timings
    from uniondet_d2.data.catalog import dataset_files
    from uniondet_d2.data.file_search import find_photos
    from uniondet_d2.outputs import claim_outputs, write_json

    if args.runs < 1:
        raise UserError("--runs must be at least 1")
    photos = find_photos(args.photos or [DEMO_PHOTOS])
    # The overrides may name weights and data sets.
    inputs = [*photos, *filter(None, [args.onnx]), *args.opts, *(dataset_files(args.dataset) if args.dataset else ())]

    timings = []
    claim = claim_outputs([args.json] if args.json else [], inputs, overwrite=args.overwrite)
    with claim, tempfile.TemporaryDirectory() as scratch:
        context = BenchmarkContext(
            paths=photos,
            scratch=Path(scratch),
            runs=args.runs,
            int8=args.int8,
            onnx=args.onnx,
            overrides=args.opts,
            dataset=args.dataset,
        )
        print(context.hardware)
        for name in args.only:
            suite_timings = SUITES[name](context)
            print(f"\n{format_timings(suite_timings)}", flush=True)
            timings += suite_timings

        if args.json:
            figures = {"hardware": context.hardware, "timings": [asdict(timing) for timing in timings]}
            write_json(args.json, figures, indent=1)
