#!/usr/bin/env python
"""Train or evaluate a human-object interaction model. Copy this file and edit it for a project of your own.

    python train_net.py --config-file configs/V-COCO/uniondet_detr_R_50.yaml [--resume] [--eval-only] [KEY VALUE ...]

`uniondet train` runs this file too.
"""

import argparse
import sys
from collections.abc import Iterable
from typing import Any

from detectron2.config import CfgNode, get_cfg
from detectron2.engine import default_argument_parser
from detectron2.evaluation import DatasetEvaluator, verify_results
from detectron2.utils import comm

from uniondet_cli import add_import_argument, report_errors
from uniondet_d2 import add_uniondet_config, merge_config
from uniondet_d2.data import HoiMapper, build_hoi_train_loader
from uniondet_d2.evaluation import HOIEvaluator
from uniondet_d2.modeling import load_trained_weights
from uniondet_d2.registries import import_modules
from uniondet_d2.training import HoiTrainer, evaluation_folder, launch, setup_run


class Trainer(HoiTrainer):
    """detectron2's `DefaultTrainer` for interactions. Its other `build_*` methods can be overridden as usual."""

    @classmethod
    def build_evaluator(cls, cfg: CfgNode, dataset_name: str) -> DatasetEvaluator:
        """Build the evaluator of one set in DATASETS.TEST. Use `DatasetEvaluators` to run your own beside it.

        Args:
            cfg: the run's config.
            dataset_name: a name in the catalog, or the path of a .json file.

        Returns:
            An evaluator that scores by the data set's own metric, and writes its results into the run's folder.
        """
        return HOIEvaluator(dataset_name, evaluation_folder(cfg, dataset_name))

    @classmethod
    def build_train_loader(cls, cfg: CfgNode) -> Iterable[list[dict[str, Any]]]:
        """Build the training loader. Give the mapper your `augmentations`, or the loader your `sampler`.

        Args:
            cfg: the run's config.

        Returns:
            Endless batches of the model's inputs.
        """
        mapper = HoiMapper(cfg)
        return build_hoi_train_loader(cfg, mapper=mapper)


def setup(args: argparse.Namespace) -> CfgNode:
    """Make the config, and set up the run's folder, logs and seed.

    Args:
        args: the parsed command line.

    Returns:
        The frozen config.
    """
    import_modules(getattr(args, "imports", []))
    cfg = get_cfg()
    add_uniondet_config(cfg)
    # Keys of your own go here, before the file and the overrides are merged.
    merge_config(cfg, args.config_file, args.opts)
    setup_run(cfg, args)
    cfg.freeze()
    return cfg


def main(args: argparse.Namespace) -> Any:
    """Train, or with --eval-only just evaluate. Each process runs this.

    Args:
        args: the parsed command line.

    Returns:
        The results of --eval-only, or what `Trainer.train` returns.
    """
    cfg = setup(args)

    if args.eval_only:
        model = Trainer.build_model(cfg)
        load_trained_weights(model, cfg.MODEL.WEIGHTS)
        results = Trainer.test(cfg, model)
        if comm.is_main_process():
            verify_results(cfg, results)
        return results

    trainer = Trainer(cfg)
    trainer.resume_or_load(resume=args.resume)
    return trainer.train()


if __name__ == "__main__":
    parser = default_argument_parser()
    add_import_argument(parser)
    parser.set_defaults(dist_url="auto")  # A free port, so that two runs can share a machine.
    args = parser.parse_args()
    status = report_errors(
        lambda: launch(main, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, args=(args,))
    )
    sys.exit(status)
