"""Time the evaluators on seeded, made-up detections over the real HICO-DET test and V-COCO val labels.

    DETECTRON2_DATASETS=... python benchmarks/evaluation.py [--vcoco-detections FILE]

Each figure is one run. "Whole command" is `uniondet evaluate` in a new process, imports included.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from uniondet_d2.data import load_dataset
from uniondet_d2.data.dataset import HoiDataset
from uniondet_d2.evaluation import score_file
from uniondet_d2.evaluation.formats.jsonl import write_jsonl
from uniondet_d2.evaluation.protocols import PROTOCOLS
from uniondet_d2.evaluation.results import format_table
from uniondet_d2.evaluation.triplets import Triplets

# The child reports its own peak, since the kernel's figure for children starts at the parent's size.
_COMMAND = """
import re, sys, uniondet_cli
status = uniondet_cli.main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


def make_detections(dataset: HoiDataset, per_photo: int) -> Triplets:
    """Half are shaken copies of the photo's own labels, so that matching has work to do; half are other photos'."""
    rng = np.random.default_rng(0)
    labels = Triplets.from_records(dataset.records)
    photos = np.repeat(np.arange(len(dataset.records)), per_photo)
    firsts, ends = (np.searchsorted(labels.photos, photos, side) for side in ("left", "right"))
    own = (ends > firsts) & (rng.random(len(photos)) < 0.5)
    found = labels[rng.integers(np.where(own, firsts, 0), np.where(own, ends, len(labels)))]

    def shaken(boxes: np.ndarray) -> np.ndarray:
        sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        return (boxes + sides * rng.uniform(-0.25, 0.25, boxes.shape)).round(3)

    people, objects = shaken(found.person_boxes), shaken(found.object_boxes)
    return replace(found, photos=photos, scores=rng.random(len(photos)), person_boxes=people, object_boxes=objects)


def timed(work: Callable[..., object], *arguments: object) -> list[float | None]:
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    return [time.perf_counter() - wall, time.process_time() - cpu, None]


def timed_command(file: Path, dataset: str) -> list[float]:
    """Wall and CPU seconds, and peak memory in GB (Linux only)."""
    before = os.times()
    command = [sys.executable, "-c", _COMMAND, "evaluate", str(file), "--dataset", dataset]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    _, _, user, system, wall = np.subtract(os.times(), before).tolist()
    return [wall, user + system, int(output.split()[-1]) * 1024 / 1e9]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--vcoco-detections", type=Path, help="a detections file for vcoco_val, to time as well")
    args = parser.parse_args()
    rows = []
    if given := args.vcoco_detections:
        cost = timed(lambda: score_file(given, load_dataset("vcoco_val")))
        rows.append([f"{given.name}: loading labels, reading and scoring", *cost])
    with tempfile.TemporaryDirectory() as folder:
        for name in ("hico_det_test", "vcoco_val"):
            dataset, file = load_dataset(name), Path(folder, f"{name}.jsonl")
            score = PROTOCOLS[dataset.protocol]
            score(dataset, make_detections(dataset, 1))  # Imports are not part of scoring.
            for per_photo in (10, 100):
                found, case = make_detections(dataset, per_photo), f"{name}, {per_photo} a photo"
                rows.append([f"{case}: scoring once read", *timed(score, dataset, found)])
                write_jsonl(file, dataset, found)
                rows.append([f"{case}: reading and scoring", *timed(score_file, file, dataset)])
            rows.append([f"{case}: whole command", *timed_command(file, name)])
    print(format_table(rows, ["case", "wall s", "CPU s", "peak GB"]))


if __name__ == "__main__":
    main()
