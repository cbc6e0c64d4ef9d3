"""`uniondet benchmark`."""

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path

SUITES = ("paper", "shipped", "points", "folder", "training")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="*", type=Path, metavar="PHOTOS", help="default: the bundled demo photos")
    parser.add_argument(
        "--only", nargs="+", choices=SUITES, default=["paper", "shipped"], help="default: paper shipped"
    )
    parser.add_argument("--runs", type=int, default=10, help="photos or steps to time (default: %(default)s)")
    parser.add_argument("--int8", action="store_true", help="also export the models to int8 ONNX and time those")
    parser.add_argument("--onnx", type=Path, metavar="FILE", help="also time this export beside the shipped model")
    parser.add_argument("--dataset", help="what the training suite trains on")
    parser.add_argument("--json", type=Path, metavar="OUT", help="write the figures here too")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing OUT")
    parser.add_argument("--opts", nargs=argparse.REMAINDER, default=[], metavar="KEY VALUE", help="config overrides")


def run(args: argparse.Namespace) -> None:
    from uniondet_d2 import UserError
    from uniondet_d2.benchmark.suites import DEMO_PHOTOS, Benchmark
    from uniondet_d2.benchmark.timing import format_timings
    from uniondet_d2.data.photos import find_photos
    from uniondet_d2.outputs import atomic_path, check_outputs

    if args.runs < 1:
        raise UserError("--runs must be at least 1")
    photos = find_photos(args.photos or [DEMO_PHOTOS])
    check_outputs([args.json] if args.json else [], photos, overwrite=args.overwrite)
    timings = []
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(photos, Path(scratch), args.runs, args.int8, args.onnx, args.opts, args.dataset)
        print(benchmark.hardware)
        for suite in args.only:
            rows = getattr(benchmark, suite)()
            print(f"\n{format_timings(rows)}", flush=True)
            timings += rows
    if args.json:
        with atomic_path(args.json) as partial:
            partial.write_text(
                json.dumps({"hardware": benchmark.hardware, "timings": [*map(asdict, timings)]}, indent=1)
            )
