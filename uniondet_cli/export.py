"""`uniondet export`: write a model as one ONNX file."""

import argparse
import itertools
from pathlib import Path

from . import add_model_arguments, model_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its `parser`."""
    parser.add_argument("--output", type=Path, default=Path("output/model.onnx"), help="default: %(default)s")
    add_model_arguments(parser)
    parser.add_argument("--int8", type=Path, metavar="PHOTOS", help="quantise, calibrated on this folder of photos")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")


def run(args: argparse.Namespace) -> None:
    """Export the model that the parsed `args` name."""
    from uniondet_d2 import UserError
    from uniondet_d2.data.file_search import find_photos
    from uniondet_d2.inference.loading import load_model, model_files
    from uniondet_d2.outputs import claim_outputs
    from uniondet_d2.progress import print_lines
    from uniondet_d2.runtime.export import export_onnx

    cfg = model_config(args)
    if args.output.suffix.lower() != ".onnx" or cfg.MODEL.WEIGHTS.lower().endswith(".onnx"):
        raise UserError("export reads a checkpoint and writes a file whose name ends in .onnx")
    photos = find_photos([args.int8]) if args.int8 else []
    with claim_outputs([args.output], itertools.chain(photos, model_files(cfg)), overwrite=args.overwrite):
        export_onnx(load_model(cfg), args.output, photos)
    print_lines(f"Wrote {args.output}")
