"""Measure the model card's table of what each part adds.

Each row runs `uniondet train` into output/ablation/, and is skipped if it has a result there. Delete a row's folder
to measure it again.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import NamedTuple

import uniondet_cli

SHIPPED = "V-COCO/uniondet_detr_R_50"
PAPER = "V-COCO/uniondet_detr_R_50_eq6"
OUTPUT = Path("output/ablation")

NO_HEAD: dict[str, object] = {"MODEL.UNIONDET.HEAD.NAME": ""}
# One step that changes no weight. Unlike --eval-only, it fits the layout prior and uses the feature cache.
NO_TRAINING: dict[str, object] = {"SOLVER.MAX_ITER": 1, "SOLVER.BASE_LR": 0}


class Row(NamedTuple):
    """One row of the table.

    Attributes:
        config: a shipped config's name.
        overrides: what the row changes in it.
        rescores: for a switch that acts in prediction alone, the row whose weights it uses instead of training.
    """

    config: str
    overrides: dict[str, object]
    rescores: str | None = None


ROWS = {
    "paper": Row(PAPER, {}),
    "paper-no-union": Row(PAPER, NO_HEAD, rescores="paper"),
    "paper-iou": Row(PAPER, {"MODEL.UNIONDET.UNION.MATCHING_SCORE": False}, rescores="paper"),
    "paper-no-target-loss": Row(PAPER, {"MODEL.UNIONDET.UNION.TARGET_OBJECT_LOSS": False}),
    "paper-plain-focal": Row(PAPER, {"MODEL.UNIONDET.UNION.FOREGROUND_FOCAL_LOSS": False}),
    "points": Row("V-COCO/points_detr_R_50", {}),
    "shipped": Row(SHIPPED, {}),
    "shipped-no-union": Row(SHIPPED, NO_HEAD),
    "shipped-no-prior": Row(SHIPPED, {"DATASETS.LAYOUT": ()}),
    "shipped-no-model-labels": Row(SHIPPED, {"DATASETS.TRAIN": "vcoco_minitrain", "SOLVER.MAX_ITER": 300}),
    "prior-alone": Row(SHIPPED, NO_HEAD | NO_TRAINING),
}


def measure(name: str, labels: str) -> dict[str, float]:
    """Train and score one row, unless it has a result already.

    Args:
        name: a key of `ROWS`.
        labels: the file of model labels that `make weights` writes.

    Returns:
        The row's figures on vcoco_minival, by metric.
    """
    row = ROWS[name]
    results = OUTPUT / name / "inference/vcoco_minival/results.json"
    if not results.exists():
        settings = {"MODEL.WEIGHTS": "", "DATASETS.TRAIN": ("vcoco_minitrain", labels), "OUTPUT_DIR": OUTPUT / name}
        if row.rescores:
            measure(row.rescores, labels)
            settings |= NO_TRAINING | {"MODEL.WEIGHTS": OUTPUT / row.rescores / "model_final.pth"}
        words = [str(word) for pair in (settings | row.overrides).items() for word in pair]
        status = uniondet_cli.main(["train", "--config-file", row.config, "--resume", *words])
        if status:
            sys.exit(status)
    return json.loads(results.read_text())["summary"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", help="the model labels, such as output/weights/labels.json")
    parser.add_argument("rows", nargs="*", choices=ROWS, help="default: all")
    args = parser.parse_args()
    summaries = {name: measure(name, args.labels) for name in args.rows or ROWS}
    print("| Row | Scenario 1 | Scenario 2 |\n|---|---|---|")
    for name, summary in summaries.items():
        print(f"| {name} | {summary['AP_role1']:.1f} | {summary['AP_role2']:.1f} |")
