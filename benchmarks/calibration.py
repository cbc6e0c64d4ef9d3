"""How often triplets are right, by score: python benchmarks/calibration.py DETECTIONS.jsonl VCOCO_SPLIT

A triplet is a row with a role, judged by the official matching of each scenario.
"""

import sys
from itertools import pairwise

import numpy as np

from uniondet_d2 import get_config
from uniondet_d2.data import load_dataset
from uniondet_d2.evaluation import score_file

if __name__ == "__main__":
    results = score_file(sys.argv[1], load_dataset(sys.argv[2]))
    threshold = get_config().MODEL.UNIONDET.SCORE_THRESH
    for scenario in (1, 2):
        curves = results.tables[f"role_scenario{scenario}"].curves
        scores = results.detections.scores[np.concatenate([curve.rows for curve in curves])]
        hits, shown = np.concatenate([curve.hits for curve in curves]), scores >= threshold
        recall = hits[shown].sum() / sum(curve.positives for curve in curves)
        print(f"Scenario {scenario}, at {threshold}: precision {hits[shown].mean():.1%}, recall {recall:.1%}")
        for low, high in pairwise((0.1, 0.3, 0.5, 0.7, 0.9, 1.0)):
            near = (low <= scores) & (scores < high)
            said, right = scores[near].mean(), hits[near].mean()
            print(f"  {low} to {high}: {near.sum()} rows, mean score {said:.2f}, {right:.1%} right")
