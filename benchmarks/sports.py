"""Measures the figures of docs/sports.md on $DETECTRON2_DATASETS.

python benchmarks/sports.py [PART ...]    accuracy; all parts take about 25 minutes of one core
python benchmarks/sports.py speed         the two timings, in under 30 seconds
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torchvision.ops import box_iou

from uniondet_d2.data.builtin import datasets_root
from uniondet_d2.data.photos import read_photo
from uniondet_d2.sports import SportClassifier, SportsAnalyzer, evaluate, fit_ellipses, train
from uniondet_d2.sports.body.key_points import NUM_KEY_POINTS, key_point_accuracy
from uniondet_d2.sports.body.people import read_people
from uniondet_d2.sports.naming.datasets import public_split
from uniondet_d2.sports.naming.evaluation import score_examples
from uniondet_d2.sports.naming.features import extract_features
from uniondet_d2.sports.naming.look_alikes import everyday_photos, shows_known_equipment
from uniondet_d2.sports.naming.training import fit_classifier
from uniondet_d2.sports.scene import RECIPES, Scene, SceneReader
from uniondet_d2.sports.shapes.ellipse_fit import AIC_PENALTY, DEFAULT_PENALTY
from uniondet_d2.sports.shapes.ellipses import coverage, monomials
from uniondet_d2.sports.shapes.masks import pixel_centres

ROOT = datasets_root()
PAMI09 = ROOT / "pami09"
SPORT_EVENTS = ROOT / "sport_events"

NUM_SEEDS = 5
"""`sport_events` has no split of its own, so its accuracy is the mean over this many random ones."""
MIN_BOX_IOU = 0.5
"""A labelled person counts as detected if a box overlaps theirs by at least this."""
TIMING_STRIDE = 7
"""The analysis is timed on every seventh test photo of PAMI'09."""


def pami09() -> None:
    """Train each recipe on PAMI'09's training photos, and score it on the test photos."""
    for recipe in RECIPES:
        result = evaluate(PAMI09, train(PAMI09, recipe=recipe))
        print(f"pami09 test, {recipe} recipe")
        print(result.format())


def sport_events() -> None:
    """Train and score the default recipe on several random splits of `sport_events`."""
    accuracies = []
    for seed in range(NUM_SEEDS):
        training, test = public_split(SPORT_EVENTS, seed)
        result = score_examples(test, fit_classifier(training))
        accuracies.append(result.to_record()["summary"]["accuracy"])
    print(f"sport_events, seeds 0 to {NUM_SEEDS - 1}: {np.round(accuracies, 1)}, mean {np.mean(accuracies):.1f}")


def shipped() -> None:
    """Score the shipped classifier, and count the photos of sports that it turns away and the others that it names."""
    classifier = SportClassifier.load()
    reader = SceneReader()

    def recognised(photos: list[Path]) -> list[Path]:
        passes = classifier.recognises(extract_features(reader, photos, ["photo"])["photo"])
        return [photos[index] for index in np.flatnonzero(passes)]

    result = evaluate(PAMI09, classifier)
    print("shipped classifier, pami09 test")
    print(result.format())

    _, test = public_split(SPORT_EVENTS)
    num_turned_away = len(test) - len(recognised([path for path, _ in test]))
    print(f"turned away: {num_turned_away} of {len(test)} sport_events test photos")

    _, everyday = everyday_photos(ROOT)
    named = recognised(everyday)
    num_right = sum(shows_known_equipment(reader, path) for path in named)
    print(
        f"given a sport: {len(named)} of {len(everyday)} COCO photos, {num_right} with a tennis racket or a snowboard"
    )


def silhouettes() -> None:
    """Compare the silhouette of the main player, as detected, with the true one. Finding no player scores 0."""
    for recipe in RECIPES:
        reader = SceneReader(recipe, max_players=1)
        overlaps = []
        for path, truth in _true_masks():
            players = reader(read_photo(path)).players
            mask = players[0].silhouette(truth.shape) if players else np.zeros_like(truth)
            overlaps.append((mask & truth).sum() / (mask | truth).sum())
        print(f"silhouette IoU, {recipe} recipe: {np.mean(overlaps):.3f} over {len(overlaps)} masks")


def ellipses() -> None:
    """Fit ellipses to the true masks, and measure how much of each they cover."""
    for recipe, penalty in {"default": DEFAULT_PENALTY, "paper": AIC_PENALTY}.items():
        shares = []
        counts = []
        for _, mask in _true_masks():
            fit = fit_ellipses(mask, penalty)
            # `fit.coverage` is that of a shrunk mask, so it is counted again at full size.
            shares.append(coverage(monomials(pixel_centres(mask)), fit.ellipses))
            counts.append(len(fit.ellipses))
        num_well_covered = sum(share >= 0.9 for share in shares)
        print(
            f"coverage, {recipe} recipe: mean {np.mean(shares):.1%}, least {min(shares):.1%}, "
            f"{num_well_covered} of {len(shares)} masks at 90% or more, {np.mean(counts):.1f} ellipses"
        )


def key_points() -> None:
    """Score each recipe's key points from labelled boxes, and the default recipe's from detected boxes too."""
    readers = {recipe: SceneReader(recipe) for recipe in RECIPES}
    predicted = defaultdict(list)
    truth = []
    scene = None
    for person in read_people(ROOT / "people" / "keypoints_val.json", ROOT / "people" / "photos"):
        truth.append(person.key_points)
        for recipe, reader in readers.items():
            player = reader(person.photo).player(person.box)
            predicted[f"{recipe} recipe"].append(player.key_points[:, :2])
        # The people of one photo share a scene, so that the detector runs on it only once.
        if scene is None or scene.photo is not person.photo:
            scene = readers["default"](person.photo)
        predicted["default recipe, detected"].append(_key_points_as_detected(scene, person.box))
    for name, points in predicted.items():
        accuracy = key_point_accuracy(np.array(points), np.array(truth))
        print(f"key points within 12 pixels, {name}: {accuracy:.1f}%")


def speed() -> None:
    """Time the ellipse fit, the analysis from a file to its numbers, and the sheet, with the models already loaded."""
    times = [_milliseconds(fit_ellipses, mask) for _, mask in _true_masks()]
    _print_times(f"ellipse fit, {len(times)} masks", times)

    analyzer = SportsAnalyzer()
    _, test = public_split(PAMI09)
    photos = [path for path, _ in test[::TIMING_STRIDE]]
    analysis = analyzer(photos[0])  # The first call loads the models.
    times = [_milliseconds(lambda path: analyzer(path).to_record(), path) for path in photos]
    _print_times(f"whole analysis, {len(times)} photos, {torch.get_num_threads()} threads", times)
    _print_times("drawing the sheet", [_milliseconds(analysis.draw) for _ in range(3)])


def _true_masks() -> Iterator[tuple[Path, np.ndarray]]:
    """Yield each of PAMI'09's training photos, with the (H, W) bool silhouette of its player."""
    training, _ = public_split(PAMI09)
    for path, _ in training:
        # The mask of SPORT/train/image07.png is SPORT/silh/sil07.png.
        mask_file = path.parents[1] / "silh" / f"sil{path.stem[-2:]}.png"
        yield path, cv2.imread(str(mask_file), cv2.IMREAD_GRAYSCALE) > 127


def _key_points_as_detected(scene: Scene, true_box: np.ndarray) -> np.ndarray:
    """Find (17, 2) key points in the detected box that overlaps the true one most; all NaN if none does enough."""
    boxes = scene.detections.boxes[scene.detections.is_person]
    overlaps = box_iou(torch.tensor(boxes), torch.tensor(true_box[None]).float()).numpy()
    if overlaps.max(initial=0) < MIN_BOX_IOU:
        return np.full((NUM_KEY_POINTS, 2), np.nan)
    return scene.player(boxes[overlaps.argmax()]).key_points[:, :2]


def _milliseconds(work: Callable[..., object], *arguments: object) -> float:
    """Measure the wall time of one call."""
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def _print_times(name: str, times: list[float]) -> None:
    print(f"{name}: median {np.median(times):.0f} ms, mean {np.mean(times):.0f}, slowest {max(times):.0f}")


def main() -> None:
    """Run the parts that the command line names; by default all those that measure accuracy."""
    accuracy_parts = [pami09, sport_events, shipped, silhouettes, ellipses, key_points]
    parts = {part.__name__: part for part in [*accuracy_parts, speed]}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    names = parser.parse_args().parts
    for name in names:
        if name not in parts:
            parser.error(f"unknown part {name}; the parts are {', '.join(parts)}")
    chosen = [parts[name] for name in names] if names else accuracy_parts
    for part in chosen:
        part()


if __name__ == "__main__":
    main()
