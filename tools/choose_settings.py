"""Compare settings by cross-validation on the training photos, so that no test photo has a say in them.

    python tools/choose_settings.py --try SOLVER.MAX_ITER 300 --try SOLVER.MAX_ITER 300 SOLVER.BASE_LR 0.001

The first set in DATASETS.TRAIN is split into folds. The config as it is, and each --try, is trained once without each
fold and scored on it. A fold that has a result is not trained again, so the same command resumes.
"""

import argparse
import hashlib
import json
import math
import random
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.utils.env import seed_all_rng
from detectron2.utils.logger import setup_logger
from tabulate import tabulate

from uniondet_cli import add_import_argument, report_errors
from uniondet_d2 import UserError, Vocabulary, get_config
from uniondet_d2.data import Record, get_records, get_vocabulary
from uniondet_d2.data.catalog import vocabulary_dataset
from uniondet_d2.evaluation import HOIEvaluator
from uniondet_d2.modeling.checkpoints import read_vocabulary
from uniondet_d2.registries import import_modules
from uniondet_d2.training import HoiTrainer
from uniondet_d2.training.layout_prior import without_photos

Summary = dict[str, float]
"""The figures of one fold, by metric."""


class FoldTrainer(HoiTrainer):
    """Scores the held-out photos against the set that they came from, by that set's own metric."""

    @classmethod
    def build_evaluator(cls, cfg: CfgNode, dataset_name: str) -> HOIEvaluator:
        """See `DefaultTrainer.build_evaluator`."""
        image_ids = [record["image_id"] for record in get_records(dataset_name)]
        return HOIEvaluator(MetadataCatalog.get(dataset_name).fold_of, cfg.OUTPUT_DIR, image_ids=image_ids)


def split_folds(records: Sequence[Record], count: int) -> list[tuple[list[Record], list[Record]]]:
    """Deal photos into folds at random, but in the same way every time.

    Args:
        records: the photos of one data set.
        count: how many folds there are.

    Returns:
        For each fold, the records to train on and the held-out ones.
    """
    if not 2 <= count <= len(records):
        raise UserError(f"--folds must be from 2 to the number of photos, {len(records)}")
    shuffled = random.Random(0).sample(records, len(records))
    return [
        ([record for position, record in enumerate(shuffled) if position % count != fold], shuffled[fold::count])
        for fold in range(count)
    ]


def cross_validate(cfg: CfgNode, folds: int, output: Path) -> list[Summary]:
    """Train and score one config on each fold.

    Args:
        cfg: the config. Its DATASETS.TEST and OUTPUT_DIR are not used.
        folds: how many folds there are.
        output: each run gets a folder below this.

    Returns:
        The summary of each fold.
    """
    vocabulary_dataset(cfg)  # This refuses a config without training data.
    source, *other_sets = cfg.DATASETS.TRAIN
    records = get_records(source)
    vocabulary = get_vocabulary(source)
    other_records = [record for name in other_sets for record in get_records(name)]
    if len(without_photos(records, other_records)) < len(records):
        raise UserError(f"another set in DATASETS.TRAIN has photos of {source}, so they could not be held out")
    # A result is found again only for the same settings and the same labels.
    run_id = hashlib.sha256(f"{cfg.dump()} {folds} {records} {other_records}".encode()).hexdigest()[:12]

    summaries = []
    for fold, (trained, held_out) in enumerate(split_folds(records, folds)):
        folder = output / run_id / f"fold-{fold}"
        if not (folder / "results.json").exists():
            fold_cfg = cfg.clone()
            fold_cfg.OUTPUT_DIR = str(folder)
            fold_cfg.DATASETS.TRAIN = (_register(f"{folder}/train", trained, vocabulary), *other_sets)
            # As the test set, the fold is also kept out of the layout prior's fit.
            fold_cfg.DATASETS.TEST = (_register(f"{folder}/held-out", held_out, vocabulary),)
            MetadataCatalog.get(fold_cfg.DATASETS.TEST[0]).fold_of = source
            _train(fold_cfg)
        summaries.append(json.loads((folder / "results.json").read_text())["summary"])
    return summaries


def _register(name: str, records: list[Record], vocabulary: Vocabulary) -> str:
    DatasetCatalog.register(name, lambda: records)
    MetadataCatalog.get(name).vocabulary = vocabulary
    return name


def _train(cfg: CfgNode) -> None:
    if read_vocabulary(cfg.MODEL.WEIGHTS) is not None:
        cfg.MODEL.WEIGHTS = ""  # Trained interaction heads may have seen the held-out photos. A plain detector stays.
    seed_all_rng(None if cfg.SEED < 0 else cfg.SEED)
    cfg.TEST.EVAL_PERIOD = cfg.SOLVER.MAX_ITER  # One evaluation, but through the cache, which the folds share.
    trainer = FoldTrainer(cfg)
    trainer.resume_or_load(resume=True)
    trainer.train()


def comparison_row(summaries: Sequence[Summary], baseline: Sequence[Summary], metric: str) -> list[float]:
    """Compare a setting with the baseline fold by fold, which cancels how hard each fold is.

    Args:
        summaries: the setting's figures on each fold.
        baseline: those of the config as it is, on the same folds.
        metric: a key of the summaries.

    Returns:
        The setting's mean, its mean gain over the baseline, and the standard error of that gain.
    """
    values = [summary[metric] for summary in summaries]
    gains = [value - summary[metric] for value, summary in zip(values, baseline, strict=True)]
    return [statistics.mean(values), statistics.mean(gains), statistics.stdev(gains) / math.sqrt(len(gains))]


def main(args: argparse.Namespace) -> None:
    """Cross-validate each setting in the parsed `args`, and print a table of them."""
    import_modules(args.imports)
    settings = {" ".join(words) or "as it is": words for words in [[], *args.tries]}
    # All configs are made first, so that a mistyped key does not stop the run after hours.
    configs = {title: get_config(args.config_file, [*args.opts, *words]) for title, words in settings.items()}
    if len({cfg.DATASETS.TRAIN[:1] for cfg in configs.values()}) > 1:
        raise UserError("each --try must keep the first set of DATASETS.TRAIN, since the folds are cut from it")
    setup_logger()
    results = {title: cross_validate(cfg, args.folds, args.output) for title, cfg in configs.items()}

    baseline = results["as it is"]
    # A figure is None on a fold that has no positives for it, and cannot be compared then.
    metrics = [metric for metric in baseline[0] if all(summary.get(metric) is not None for summary in baseline)]
    rows = [
        [metric, title, *comparison_row(summaries, baseline, metric)]
        for metric in metrics
        for title, summaries in results.items()
    ]
    print(tabulate(rows, ["Metric", "Setting", "Mean", "Gain", "Standard error"], tablefmt="github", floatfmt=".1f"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--config-file", help="a YAML file or a shipped config's name; default: V-COCO's, with SigLIP")
    parser.add_argument("--folds", type=int, default=4)
    parser.add_argument("--output", type=Path, default=Path("output/folds"), help="default: output/folds")
    parser.add_argument(
        "--try", dest="tries", action="append", nargs="+", default=[], metavar="KEY VALUE", help="may be repeated"
    )
    parser.add_argument("--opts", nargs="+", default=[], metavar="KEY VALUE", help="overrides for every setting")
    add_import_argument(parser)
    sys.exit(report_errors(lambda: main(parser.parse_args())))
