"""The `uniondet` command.

This package stands beside `uniondet_d2` because importing that one loads torch and detectron2, which `--help` must
not wait for. Each command is a module with `add_arguments(parser)` and `run(args)`, and imports `uniondet_d2` only
inside its functions.
"""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

COMMANDS = {
    "detect": "find interactions in photos, videos or a camera stream",
    "evaluate": "score a model, or a file of its detections, against a data set",
    "check": "count, verify and draw a data set's labels",
    "label": "write what a model sees in plain photos as a data set to train on",
    "train": "train or evaluate a model with train_net.py",
    "benchmark": "time the models beside their stock baselines",
    "export": "write a model as one ONNX file",
    "sports": "analyse players and recognise sports",
}
# The exit status that shells give a program ended by Ctrl-C.
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command.

    Args:
        argv: the words after `uniondet`. The default is this process's command line.

    Returns:
        The exit status.

    Example:
        >>> from uniondet_cli import main
        >>> main(["detect", "demo/football.jpg", "--output", "found", "--quiet"])
        0
    """
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="uniondet", description="Human-object interaction detection.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command_parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[:1] == [name]:
            command = importlib.import_module(f"{__name__}.{name}")
            command.add_arguments(command_parser)
            command_parser.set_defaults(run=command.run, imports=[])
            if name != "sports":  # It reads no config and no catalog entry, so a user's module could change nothing.
                add_import_argument(command_parser)
    args = parser.parse_args(words)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # It warns of harmless details in the hub's files.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # A camera that cannot be opened gets our one line.
    warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")  # detectron2 calls it as it is imported.
    return report_errors(lambda: _run(args))


def _run(args: argparse.Namespace) -> int | None:
    from uniondet_d2.registries import import_modules

    import_modules(args.imports)
    return args.run(args)


def add_model_arguments(parser: argparse._ActionsContainer) -> None:
    """Add to a command's `parser` the options that choose a model, for `model_config`."""
    parser.add_argument(
        "--config",
        metavar="C",
        help="a shipped config's name, a YAML file, a run's folder, a checkpoint or an .onnx file (default: V-COCO's)",
    )
    parser.add_argument("--weights", metavar="W", help="a checkpoint or a run's folder, in place of the config's")
    parser.add_argument(
        "--actions",
        nargs="+",
        action="extend",
        metavar="ACTION",
        help='in place of the model\'s own, such as "smoke" "play: guitar", or a text file with one a line',
    )
    parser.add_argument(
        "--opts", nargs="+", action="extend", default=[], metavar="KEY VALUE", help="such as MODEL.DEVICE cpu"
    )


def model_config(args: argparse.Namespace) -> Any:
    """Return the config that the parsed `args` of `add_model_arguments` ask for."""
    from uniondet_d2.config.loading import get_config, overrides_by_key

    overrides = dict(overrides_by_key(args.opts))
    if args.weights is not None:
        overrides["MODEL.WEIGHTS"] = args.weights
    return get_config(args.config, overrides, actions=args.actions)


def add_import_argument(parser: argparse.ArgumentParser) -> None:
    """Add --import to a `parser`. The modules that it names are collected in `args.imports`."""
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="a .py file or a module that registers your own parts, config keys or data sets; may be repeated",
    )


def report_errors(work: Callable[[], int | None]) -> int:
    """Run a command, and report bad input in one line instead of a traceback.

    Args:
        work: the command. It returns its exit status, or None for success.

    Returns:
        The exit status.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from uniondet_d2.errors import UserError, printable
    except ImportError as error:
        return _fail(error)
    try:
        return work() or 0
    except UserError as error:
        return _fail(error)
    except ModuleNotFoundError as error:
        return _fail(f"this command needs a package that is not installed: pip install {error.name}")
    except OSError as error:
        return _fail(printable(f"{error.filename}: {error.strerror}" if error.filename else error))
    except KeyboardInterrupt:
        return _INTERRUPTED


def _fail(cause: object) -> int:
    print(f"error: {cause}", file=sys.stderr)
    return 1
