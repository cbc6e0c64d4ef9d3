"""`uniondet evaluate`: score a model, or a file of its detections, against a data set."""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import add_model_arguments, model_config

_MODEL_OPTIONS = ("config", "weights", "actions", "opts")
_FILE_OPTIONS = ("missing", "verb_order", "pixel_base")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: the sub-parser of this command.
    """
    parser.add_argument(
        "detections",
        nargs="?",
        type=Path,
        help="a detections file (.jsonl, .jsonl.gz), PPDM-style or CDN's predictions (.json), a V-COCO pickle (.pkl) "
        "or a HICO-DET MATLAB cache (.mat, or a folder of them); without it, the model is run on the data set",
    )
    parser.add_argument("--dataset", required=True, metavar="NAME", help="a data set's name, or its file")
    parser.add_argument(
        "--protocol", choices=["hico", "hico-qpic", "vcoco", "triplet"], help="the metric (default: the data set's own)"
    )
    parser.add_argument("--per-class", action="store_true", help="print the AP of each class too")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the summary and the AP of each class")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write an HTML page of curves and mistakes")
    parser.add_argument(
        "--export",
        type=Path,
        metavar="PATH",
        help="write the detections for the official program: a .pkl file for V-COCO, a folder for HICO-DET",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files that are no earlier results too")
    add_model_arguments(parser.add_argument_group("running a model"))
    file = parser.add_argument_group("scoring a file")
    file.add_argument(
        "--missing",
        choices=["error", "empty", "skip"],
        help="for photos that the file lacks: stop (default), count them as without detections, or leave them out",
    )
    file.add_argument("--ignore-unknown", action="store_true", help="drop detections with names the data set lacks")
    file.add_argument("--verb-order", metavar="ORDER", help="of PPDM-style V-COCO files: vcoco_qpic or vcoco_ppdm")
    file.add_argument("--pixel-base", choices=["0", "1", "continuous"], help="of PPDM-style files; PPDM writes 0")


def run(args: argparse.Namespace) -> None:
    """Score the model or the file, print the tables, and write the files that were asked for.

    Args:
        args: the options of `add_arguments`.

    Raises:
        UserError: if an input is faulty, the options do not go together, or an output would replace what must be kept.
    """
    # Imported here so that --help does not wait for torch.
    from uniondet_d2.data import load_dataset
    from uniondet_d2.evaluation import export_official, score_file
    from uniondet_d2.evaluation.export import export_files
    from uniondet_d2.evaluation.protocols import choose_protocol
    from uniondet_d2.evaluation.results import RESULTS_KIND
    from uniondet_d2.inference.scoring import score_model
    from uniondet_d2.outputs import OutputFile, claim_outputs
    from uniondet_d2.progress import print_lines
    from uniondet_d2.visualization.report import REPORT_KIND, write_report

    _refuse_mixed_options(args)
    cfg = None if args.detections else model_config(args)
    dataset = load_dataset(args.dataset)
    protocol = choose_protocol(dataset, args.protocol)

    # Each output that the user named, with the files behind it: an export may be a folder of many.
    single_files = [OutputFile(args.json, RESULTS_KIND), OutputFile(args.report, REPORT_KIND)]
    outputs = [(file.path, [file]) for file in single_files if file.path]
    if args.export:
        outputs.append((args.export, export_files(args.export, protocol)))
    output_files = [file for _, files in outputs for file in files]
    inputs = itertools.chain(_scored_files(args.detections, cfg), dataset.input_files())

    with claim_outputs(output_files, inputs, overwrite=args.overwrite):
        verbs = ["Replaced" if any(file.path.exists() for file in files) else "Wrote" for _, files in outputs]
        if cfg is not None:
            results = score_model(cfg, args.dataset, protocol=protocol)
        else:
            results = score_file(
                args.detections,
                dataset,
                protocol=protocol,
                missing=args.missing or "error",
                ignore_unknown=args.ignore_unknown,
                verb_order=args.verb_order,
                pixel_base=args.pixel_base,
            )
        if args.per_class:
            print(results.format_classes(), end="\n\n")
        print(results.format_summary())

        if args.export:  # It comes first, since it may refuse.
            export_official(args.export, results)
        if args.json:
            results.save(args.json)
        if args.report:
            scored = Path(args.detections or args.weights or args.config or "The default model")
            write_report(args.report, results, title=f"{scored.name} on {Path(args.dataset).name}")
    for verb, (path, _) in zip(verbs, outputs, strict=True):
        print_lines(f"{verb} {path}")


def _refuse_mixed_options(args: argparse.Namespace) -> None:
    from uniondet_d2.errors import UserError

    if args.export and args.missing == "skip":
        raise UserError("the official programs score the whole split, so --export cannot go with --missing skip")
    for option in _MODEL_OPTIONS if args.detections else _FILE_OPTIONS:
        if getattr(args, option):
            scored = "running a model, in place of" if args.detections else "scoring"
            raise UserError(f"--{option.replace('_', '-')} is for {scored} a detections file")


def _scored_files(detections: Path | None, cfg: Any) -> Iterator[Any]:
    """The files of the detections or, without any, those of the model."""
    from uniondet_d2.evaluation.formats.recognition import MATLAB_CACHE_PATTERN
    from uniondet_d2.inference.loading import model_files

    if detections is None:
        return model_files(cfg)
    return detections.glob(MATLAB_CACHE_PATTERN) if detections.is_dir() else iter([detections])
