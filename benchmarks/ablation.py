"""The model card's ablation: python benchmarks/ablation.py MODEL_LABELS.json [ROW ...]

Each row trains through `uniondet train` into output/ablation/, and is skipped once it has a result.
"""

import json
import sys
from pathlib import Path

from uniondet_cli import main

SHIPPED, PAPER = "V-COCO/uniondet_detr_R_50", "V-COCO/uniondet_detr_R_50_eq6"
OUTPUT = Path("output/ablation")
KEY = "MODEL.UNIONDET."


def rescored(row: str) -> list[str]:
    """For a switch that acts at inference only, and so needs no training of its own."""
    return ["MODEL.WEIGHTS", str(OUTPUT / row / "model_final.pth"), "SOLVER.MAX_ITER", "1", "SOLVER.BASE_LR", "0"]


ROWS = {
    "paper": (PAPER, []),
    "paper-no-union": (PAPER, [f"{KEY}HEAD.NAME", "", *rescored("paper")]),
    "paper-iou": (PAPER, [f"{KEY}UNION.MATCHING_SCORE", "False", *rescored("paper")]),
    "paper-no-target-loss": (PAPER, [f"{KEY}UNION.TARGET_OBJECT_LOSS", "False"]),
    "paper-plain-focal": (PAPER, [f"{KEY}UNION.FOREGROUND_FOCAL_LOSS", "False"]),
    "points": ("V-COCO/points_detr_R_50", []),
    "shipped": (SHIPPED, []),
    "shipped-no-union": (SHIPPED, [f"{KEY}HEAD.NAME", ""]),
    "shipped-no-prior": (SHIPPED, ["DATASETS.LAYOUT", "()"]),
    "shipped-no-model-labels": (SHIPPED, ["DATASETS.TRAIN", "vcoco_minitrain", "SOLVER.MAX_ITER", "300"]),
    "prior-alone": (SHIPPED, [f"{KEY}HEAD.NAME", "", "SOLVER.MAX_ITER", "1", "SOLVER.BASE_LR", "0"]),
}


def score(row: str, labels: str) -> dict[str, float]:
    config, overrides = ROWS[row]
    results = OUTPUT / row / "inference/vcoco_minival/results.json"
    common = ["MODEL.WEIGHTS", "", "DATASETS.TRAIN", repr(("vcoco_minitrain", labels)), "OUTPUT_DIR", str(OUTPUT / row)]
    if not results.exists() and (status := main(["train", "--config-file", config, "--resume", *common, *overrides])):
        sys.exit(status)
    return json.loads(results.read_text())["summary"]


if __name__ == "__main__":
    summaries = {row: score(row, sys.argv[1]) for row in sys.argv[2:] or ROWS}
    print("| Row | Scenario 1 | Scenario 2 |\n|---|---|---|")
    for row, summary in summaries.items():
        print(f"| {row} | {summary['AP_role1']:.1f} | {summary['AP_role2']:.1f} |")
