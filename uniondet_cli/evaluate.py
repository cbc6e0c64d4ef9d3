"""`uniondet evaluate`: score a detections file against a data set."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: the sub-parser of this command.
    """
    parser.add_argument(
        "detections",
        type=Path,
        help="a detections file (.jsonl, .jsonl.gz), PPDM-style predictions (.json), "
        "a V-COCO pickle (.pkl) or a HICO-DET MATLAB cache (.mat, or a folder of them)",
    )
    parser.add_argument("--dataset", required=True, metavar="NAME", help="a data set's name, or a .json file")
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
    parser.add_argument(
        "--missing",
        choices=["error", "empty", "skip"],
        default="error",
        help="for photos that the file lacks: stop (default), count them as without detections, or leave them out",
    )
    parser.add_argument("--ignore-unknown", action="store_true", help="drop detections with names the data set lacks")
    ppdm = parser.add_argument_group("PPDM-style predictions")
    ppdm.add_argument("--verb-order", metavar="ORDER", help="vcoco_qpic or vcoco_ppdm, for V-COCO")
    ppdm.add_argument("--pixel-base", choices=["0", "1", "continuous"], help="PPDM writes 0, QPIC continuous")


def run(args: argparse.Namespace) -> None:
    """Score the file, print the tables, and write the files that were asked for.

    Args:
        args: the options of `add_arguments`.

    Raises:
        UserError: if an input is faulty, the options do not go together, or an output would replace an input.
    """
    # Imported here so that --help does not wait for torch.
    from uniondet_d2.data import load_dataset
    from uniondet_d2.errors import UserError
    from uniondet_d2.evaluation import export_official, score_file
    from uniondet_d2.evaluation.export import export_files
    from uniondet_d2.evaluation.formats.recognition import MATLAB_CACHE_PATTERN
    from uniondet_d2.evaluation.protocols import choose_protocol
    from uniondet_d2.outputs import check_outputs

    dataset = load_dataset(args.dataset)
    protocol = choose_protocol(dataset, args.protocol)
    if args.export and args.missing == "skip":
        raise UserError("the official programs score the whole split, so --export cannot go with --missing skip")

    # Each output that the user named, with the files behind it: an export may be a folder of many.
    outputs = [(path, [path]) for path in (args.json, args.report) if path]
    if args.export:
        outputs.append((args.export, export_files(args.export, protocol)))
    output_files = [file for _, files in outputs for file in files]
    detection_files = args.detections.glob(MATLAB_CACHE_PATTERN) if args.detections.is_dir() else [args.detections]
    check_outputs(output_files, [*detection_files, *dataset.input_files()], overwrite=True)
    replaced_files = {file for file in output_files if file.exists()}

    results = score_file(
        args.detections,
        dataset,
        protocol=protocol,
        missing=args.missing,
        ignore_unknown=args.ignore_unknown,
        verb_order=args.verb_order,
        pixel_base=args.pixel_base,
    )
    if args.per_class:
        print(results.format_classes(), end="\n\n")
    print(results.format_summary())

    if args.json:
        results.save(args.json)
    if args.report:
        from uniondet_d2.visualization.report import write_report

        write_report(args.report, results, title=f"{args.detections.name} on {Path(args.dataset).name}")
    if args.export:
        export_official(args.export, results)
    for path, files in outputs:
        print("Replaced" if replaced_files.intersection(files) else "Wrote", path)
