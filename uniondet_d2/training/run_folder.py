"""Preparing a run and guarding its folder. Nothing but resuming a run changes that run's folder."""

import argparse
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from detectron2.config import CfgNode
from detectron2.engine import default_setup
from detectron2.utils import comm
from detectron2.utils.logger import setup_logger

from ..config.loading import files_read
from ..config.trained_models import MERGED_CONFIG, RUN_CONFIG, RUN_CONFIG_KIND, run_config_text, training_start
from ..config.typed_values import set_value
from ..errors import UserError
from ..outputs import atomic_path, is_of_kind, locked, unused_paths
from ..weight_files import last_checkpoint
from .processes import at_end_of_run, decide_in_main_process, end_run, join_torchrun
from .run_log import logging_into, start_log

# Where --eval-only writes if OUTPUT_DIR holds a run.
_EVALUATION_OUTPUT = Path("output", "evaluate")
# detectron2 appends to this file, whose lines are JSON objects with an "iteration".
_METRICS_FILE = "metrics.json"
_METRICS_KIND = rb'\A\Z|"iteration": \d+.*\}\n'

logger = logging.getLogger(__name__)

_locked_folders: set[str] = set()


def setup_run(cfg: CfgNode, args: argparse.Namespace) -> None:
    """Do what detectron2's `default_setup` does, without changing another run or any file of the user's.

    Args:
        cfg: the run's config. Its MODEL.WEIGHTS and OUTPUT_DIR may be changed, as docs/training.md says, so freeze it
            only afterwards.
        args: those of detectron2's `default_argument_parser`.

    Raises:
        UserError: if another run has OUTPUT_DIR and this one does not resume it, or there is nothing to evaluate.
    """
    end_run()
    join_torchrun(cfg.MODEL.DEVICE)
    if args.config_file and os.path.isfile(args.config_file):
        files_read(cfg).append(Path(args.config_file))  # The script may have merged it by itself.
    if args.eval_only:
        _prepare_evaluation(cfg, resume=args.resume)
    else:
        _prepare_training(cfg, resume=args.resume, overridden=args.opts or ())
    folder = Path(cfg.OUTPUT_DIR)

    # Given the folder, `default_setup` would write config.yaml at once. It would also open --config-file to log it,
    # which fails for a shipped config's name.
    without_folder = cfg.clone()
    without_folder.OUTPUT_DIR = None
    at_end_of_run().enter_context(logging_into(folder))
    default_setup(without_folder, argparse.Namespace(**{**vars(args), "config_file": ""}))
    setup_logger(None, comm.get_rank(), name="uniondet_d2", abbrev_name="hoi")
    logger.info("Running with full config:\n%s", cfg.dump())
    if args.eval_only:
        logger.info("Evaluating %s. The results go to %s", cfg.MODEL.WEIGHTS, folder)
    if last_checkpoint(folder) is None:
        start_log()


def _prepare_evaluation(cfg: CfgNode, *, resume: bool) -> None:
    if not cfg.DATASETS.TEST:
        raise UserError("DATASETS.TEST is empty: name a data set or a .json file")
    checkpoint = last_checkpoint(Path(cfg.OUTPUT_DIR))
    if checkpoint is not None:
        if resume:
            cfg.MODEL.WEIGHTS = str(checkpoint)
        cfg.OUTPUT_DIR = decide_in_main_process(lambda: str(unused_paths(_EVALUATION_OUTPUT, [""])[0]))
    elif resume:
        raise UserError(f"{cfg.OUTPUT_DIR} holds no checkpoint; leave out --resume to evaluate MODEL.WEIGHTS")
    decide_in_main_process(lambda: _lock(Path(cfg.OUTPUT_DIR), at_end_of_run()))


def _prepare_training(cfg: CfgNode, *, resume: bool, overridden: Sequence[str]) -> None:
    for key, value in training_start(cfg).items():
        if key not in overridden:
            set_value(cfg, key, value)
    cfg.MODEL.UNIONDET.TRAINING_START = ()
    folder = Path(cfg.OUTPUT_DIR)
    at_end_of_run().enter_context(training_in(folder, resume=resume))
    config = folder / RUN_CONFIG
    if last_checkpoint(folder) is None and _is_foreign(config, RUN_CONFIG_KIND) and not _was_read(cfg, config):
        raise UserError(f"{config} would be taken for this run's config; train from that file, or set OUTPUT_DIR")


@contextmanager
def training_in(folder: Path, *, resume: bool) -> Iterator[None]:
    """Keep other runs out of a folder. Every process must enter this, and may have done so already.

    Args:
        folder: the run's OUTPUT_DIR.
        resume: whether the checkpoints in it, if there are any, are this run's own.

    Yields:
        Nothing.

    Raises:
        UserError: if it holds another run, finished or not, or a file of the user's that the run would write to.
    """

    def claim() -> None:
        _lock(folder, stack)
        if last_checkpoint(folder) and not resume:
            raise UserError(f"{folder} holds another run's checkpoints: pass --resume, or set OUTPUT_DIR")
        for name, kind in ((_METRICS_FILE, _METRICS_KIND), (MERGED_CONFIG, RUN_CONFIG_KIND)):
            if _is_foreign(folder / name, kind):
                raise UserError(f"training would write to {folder / name}, which is no run's; set OUTPUT_DIR")

    with ExitStack() as stack:
        decide_in_main_process(claim)
        yield


def _lock(folder: Path, stack: ExitStack) -> None:
    """Lock a folder until the stack is closed, unless this process has it already."""
    key = os.path.realpath(folder)
    if key not in _locked_folders:
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(locked(folder))
        _locked_folders.add(key)
        stack.callback(_locked_folders.remove, key)


def _is_foreign(file: Path, kind: bytes) -> bool:
    return file.exists() and not (file.is_file() and is_of_kind(file, kind))


def _was_read(cfg: CfgNode, file: Path) -> bool:
    return file.exists() and any(source.exists() and source.samefile(file) for source in files_read(cfg))


def write_run_config(cfg: CfgNode) -> None:
    """Write the config that gives a run's trained model. Call this before each checkpoint is saved.

    Args:
        cfg: what the run was started with. If config.yaml is the user's own file, merged_config.yaml is written.
    """
    folder = Path(cfg.OUTPUT_DIR)
    file = folder / RUN_CONFIG
    # A complete config is the user's too if a new run starts from it, as from an edited copy of another run's.
    starts_from_it = _was_read(cfg, file) and last_checkpoint(folder) is None
    if starts_from_it or _is_foreign(file, RUN_CONFIG_KIND) or (folder / MERGED_CONFIG).exists():
        file = folder / MERGED_CONFIG
    with atomic_path(file) as partial:
        partial.write_text(run_config_text(cfg))


def evaluation_folder(cfg: CfgNode, dataset_name: str) -> Path:
    """Name the folder for the results on one data set.

    Args:
        cfg: the run's config.
        dataset_name: one of its DATASETS.TEST.

    Returns:
        OUTPUT_DIR/inference/NAME. Of sets such as a/labels.json and b/labels.json, the second gets labels-2.
    """
    stem = Path(dataset_name).stem
    namesakes = [name for name in cfg.DATASETS.TEST if Path(name).stem.casefold() == stem.casefold()]
    number = namesakes.index(dataset_name) + 1 if dataset_name in namesakes else 1
    return Path(cfg.OUTPUT_DIR, "inference", stem if number == 1 else f"{stem}-{number}")
