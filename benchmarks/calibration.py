"""Measure how often triplets are right at each score. With calibrated scores, those near 0.8 are right 80% of the time.

    python benchmarks/calibration.py DETECTIONS.jsonl VCOCO_SPLIT

A triplet is a row with a role. It is right if the official matching of the scenario makes it a true positive.
"""

import argparse
from itertools import pairwise

import numpy as np

from uniondet_d2 import get_config
from uniondet_d2.data import load_dataset
from uniondet_d2.evaluation import Results, score_file

SCORE_BIN_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


def print_calibration(results: Results, scenario: int, threshold: float) -> None:
    """Print the precision and recall at a threshold, and the share of right triplets in each bin of scores.

    Args:
        results: from the protocol "vcoco". All roles are pooled.
        scenario: 1 or 2.
        threshold: the lowest score that a user would be shown.
    """
    curves = results.tables[f"role_scenario{scenario}"].curves
    rows = np.concatenate([curve.rows for curve in curves])
    scores = results.detections.scores[rows]
    is_right = np.concatenate([curve.true_positives for curve in curves])

    shown_is_right = is_right[scores >= threshold]
    precision = shown_is_right.mean()
    recall = shown_is_right.sum() / sum(curve.num_positives for curve in curves)
    print(f"Scenario {scenario}, at {threshold}: precision {precision:.1%}, recall {recall:.1%}")

    for low, high in pairwise(SCORE_BIN_EDGES):
        in_bin = (low <= scores) & (scores < high)
        mean_score = scores[in_bin].mean()
        share_right = is_right[in_bin].mean()
        print(f"  {low} to {high}: {in_bin.sum()} rows, mean score {mean_score:.2f}, {share_right:.1%} right")


def main() -> None:
    """Score the file and print both scenarios, at the default model's threshold."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("detections", help="a detections file, from `uniondet detect --threshold 0`")
    parser.add_argument("dataset", help="a split of V-COCO, such as vcoco_val")
    args = parser.parse_args()

    results = score_file(args.detections, load_dataset(args.dataset))
    threshold = get_config().MODEL.UNIONDET.SCORE_THRESH
    for scenario in (1, 2):
        print_calibration(results, scenario, threshold)


if __name__ == "__main__":
    main()
