"""The `uniondet` command.

It stands beside `uniondet_d2` because importing that package loads torch and detectron2, which
`--help` must not wait for. Each command module has `add_arguments` and `run`, and imports
`uniondet_d2` inside `run`.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Callable, Sequence

COMMANDS = {
    "detect": "find interactions in photos, videos or a camera stream",
    "evaluate": "score a detections file against a data set",
    "check": "count, verify and draw a data set's labels",
    "label": "label plain photos with a slow teacher model",
    "train": "train or evaluate a model, like train_net.py",
    "benchmark": "time the models beside their stock baselines",
    "export": "write a model as one ONNX file",
    "sports": "analyse players and recognise sports",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="uniondet", description="Human-object interaction detection.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command_parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[:1] == [name]:
            command = importlib.import_module(f"{__name__}.{name}")
            command.add_arguments(command_parser)
            command_parser.set_defaults(run=command.run)
    args = parser.parse_args(words)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # It warns of harmless details in the hub's files.
    return report_errors(lambda: args.run(args))


def report_errors(work: Callable[[], int | None]) -> int:
    """The exit status of `work`, with bad input told in one line instead of a traceback."""
    try:
        from uniondet_d2.errors import UserError
    except ImportError as error:
        return _fail(error)
    try:
        return work() or 0
    except UserError as error:
        return _fail(error)
    except ModuleNotFoundError as error:
        return _fail(f"this command needs a package that is not installed: pip install {error.name}")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error)
    except KeyboardInterrupt:
        return 130


def _fail(cause: object) -> int:
    print(f"error: {cause}", file=sys.stderr)
    return 1
