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
from typing import NamedTuple

import numpy as np

from uniondet_d2.data import load_dataset
from uniondet_d2.data.dataset import HoiDataset
from uniondet_d2.evaluation import score_file
from uniondet_d2.evaluation.formats.jsonl import write_jsonl
from uniondet_d2.evaluation.protocols import PROTOCOLS, choose_protocol
from uniondet_d2.evaluation.results import format_table
from uniondet_d2.evaluation.triplets import Triplets

DATASETS = ("hico_det_test", "vcoco_val")
DETECTIONS_PER_PHOTO = (10, 100)

# This share of the detections are copies of their own photo's labels, so that matching has work to do.
_SHARE_FROM_OWN_PHOTO = 0.5
# Each edge of a copied box moves by up to this share of the box's width or height.
_MAX_JITTER = 0.25

# The child process prints its own peak memory in KiB. The kernel's figure for children would start at the size of
# this process, from which the child is forked.
_COMMAND_SCRIPT = """
import re, sys, uniondet_cli
status = uniondet_cli.main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


class ScoringCost(NamedTuple):
    """What one run took.

    Attributes:
        wall_seconds: on the clock.
        cpu_seconds: of user and system time, summed over all threads.
        peak_gb: the most memory in use at once; None where it was not measured.
    """

    wall_seconds: float
    cpu_seconds: float
    peak_gb: float | None = None


def make_detections(dataset: HoiDataset, per_photo: int) -> Triplets:
    """Make up detections by copying labels and moving their boxes a little.

    Args:
        dataset: the ground truth. Half the copies are of their own photo's labels, and the rest of any photo's.
        per_photo: how many detections each photo gets.

    Returns:
        The detections, with random scores. They are the same at every call.
    """
    rng = np.random.default_rng(0)
    truth = Triplets.from_records(dataset.records)
    photos = np.repeat(np.arange(len(dataset.records)), per_photo)

    # The ground truth is in the order of the photos, so each photo's labels are one stretch of it.
    own_starts = np.searchsorted(truth.photos, photos, "left")
    own_ends = np.searchsorted(truth.photos, photos, "right")
    from_own_photo = (own_ends > own_starts) & (rng.random(len(photos)) < _SHARE_FROM_OWN_PHOTO)
    starts = np.where(from_own_photo, own_starts, 0)
    ends = np.where(from_own_photo, own_ends, len(truth))
    copies = truth[rng.integers(starts, ends)]

    person_boxes = _jitter(copies.person_boxes, rng)
    object_boxes = _jitter(copies.object_boxes, rng)
    scores = rng.random(len(photos))
    return replace(copies, photos=photos, scores=scores, person_boxes=person_boxes, object_boxes=object_boxes)


def _jitter(boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move the edges of (N, 4) boxes at random, and round them as a detections file does."""
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return (boxes + sides * rng.uniform(-_MAX_JITTER, _MAX_JITTER, boxes.shape)).round(3)


def time_call(function: Callable[..., object], *arguments: object) -> ScoringCost:
    """Time one call in this process.

    Args:
        function: what to call. Its result is dropped.
        *arguments: what to pass to it.

    Returns:
        The times, without a figure for memory.
    """
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    function(*arguments)
    return ScoringCost(time.perf_counter() - wall_start, time.process_time() - cpu_start)


def time_command(file: Path, dataset_name: str) -> ScoringCost:
    """Time `uniondet evaluate` in a new process. This works only on Linux.

    Args:
        file: the detections to score.
        dataset_name: what to pass as --dataset.

    Returns:
        The times and the peak memory.
    """
    command = [sys.executable, "-c", _COMMAND_SCRIPT, "evaluate", str(file), "--dataset", dataset_name]
    before = os.times()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    after = os.times()
    user_seconds = after.children_user - before.children_user
    system_seconds = after.children_system - before.children_system
    peak_kib = int(output.split()[-1])
    return ScoringCost(after.elapsed - before.elapsed, user_seconds + system_seconds, peak_kib * 1024 / 1e9)


def time_dataset(name: str, folder: Path) -> dict[str, ScoringCost]:
    """Time each stage of scoring on one data set.

    Args:
        name: a registered data set.
        folder: where to put the detections file.

    Returns:
        The cost of each case, by its description.
    """
    dataset = load_dataset(name)
    file = folder / f"{name}.jsonl"
    score = PROTOCOLS[choose_protocol(dataset, None)]
    score(dataset, make_detections(dataset, 1))  # This does the lazy imports, which are no part of scoring.

    costs = {}
    for per_photo in DETECTIONS_PER_PHOTO:
        case = f"{name}, {per_photo} a photo"
        detections = make_detections(dataset, per_photo)
        costs[f"{case}: scoring once read"] = time_call(score, dataset, detections)
        write_jsonl(file, dataset, detections)
        costs[f"{case}: reading and scoring"] = time_call(score_file, file, dataset)
    # The file now holds the last and largest case.
    costs[f"{case}: whole command"] = time_command(file, name)
    return costs


def main() -> None:
    """Run all cases and print one table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--vcoco-detections", type=Path, help="a detections file for vcoco_val, to time as well")
    args = parser.parse_args()

    costs = {}
    if args.vcoco_detections:
        case = f"{args.vcoco_detections.name}: loading labels, reading and scoring"
        costs[case] = time_call(lambda: score_file(args.vcoco_detections, load_dataset("vcoco_val")))
    with tempfile.TemporaryDirectory() as folder:
        for name in DATASETS:
            costs.update(time_dataset(name, Path(folder)))
    rows = [[case, *cost] for case, cost in costs.items()]
    print(format_table(rows, ["case", "wall s", "CPU s", "peak GB"]))


if __name__ == "__main__":
    main()
