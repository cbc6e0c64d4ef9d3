"""`uniondet export`: write a model as one ONNX file."""

import argparse
from pathlib import Path

from . import add_actions_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its `parser`."""
    parser.add_argument("--output", type=Path, default=Path("output/model.onnx"), help="default: %(default)s")
    add_actions_argument(parser)
    parser.add_argument("--config", help="a YAML file or a shipped config's name; default: V-COCO's, with SigLIP")
    parser.add_argument("--weights", help="a checkpoint, in place of the config's")
    parser.add_argument("--int8", type=Path, metavar="PHOTOS", help="quantise, calibrated on this folder of photos")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")
    parser.add_argument("--opts", nargs=argparse.REMAINDER, default=[], metavar="KEY VALUE", help="config overrides")


def run(args: argparse.Namespace) -> None:
    """Export the model that the parsed `args` name."""
    from uniondet_d2 import UserError, get_config
    from uniondet_d2.data.photos import find_photos
    from uniondet_d2.inference.loading import load_model
    from uniondet_d2.outputs import check_outputs
    from uniondet_d2.runtime.export import export_onnx

    cfg = get_config(args.config, args.opts, actions=args.actions)
    if args.weights:
        cfg.MODEL.WEIGHTS = args.weights
    if args.output.suffix.lower() != ".onnx" or cfg.MODEL.WEIGHTS.lower().endswith(".onnx"):
        raise UserError("export reads a checkpoint and writes a file whose name ends in .onnx")
    check_outputs([args.output], overwrite=args.overwrite)
    photos = find_photos([args.int8]) if args.int8 else []
    export_onnx(load_model(cfg), args.output, photos)
    print(f"Wrote {args.output}")
