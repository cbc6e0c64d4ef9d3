"""Measures the figures of docs/sports.md on $DETECTRON2_DATASETS.

python benchmarks/sports.py [PART ...]    accuracy; all parts take about 25 minutes of one core
python benchmarks/sports.py speed         the two timings, in under 30 seconds
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torchvision.ops import box_iou

from tools.train_sports_weights import everyday_photos, shows_known_equipment
from uniondet_d2.data.builtin import datasets_root
from uniondet_d2.data.photos import read_photo
from uniondet_d2.sports import SportClassifier, SportsAnalyzer, evaluate, fit_ellipses, train
from uniondet_d2.sports.body.key_points import key_point_accuracy
from uniondet_d2.sports.body.people import read_people
from uniondet_d2.sports.naming.datasets import public_split
from uniondet_d2.sports.naming.evaluation import score_examples
from uniondet_d2.sports.naming.training import describe, fit_classifier
from uniondet_d2.sports.scene import PERSON_THRESHOLD, RECIPES, SceneReader
from uniondet_d2.sports.shapes.ellipses import AIC_PENALTY, coverage, monomials
from uniondet_d2.sports.shapes.outline import pixel_centres

ROOT = datasets_root()


def true_masks() -> Iterator[tuple[Path, np.ndarray]]:
    """PAMI'09's training photos, each with its player's silhouette."""
    for path, _ in public_split(ROOT / "pami09")[0]:
        yield path, cv2.imread(str(path.parents[1] / "silh" / f"sil{path.stem[-2:]}.png"), cv2.IMREAD_GRAYSCALE) > 127


def pami09() -> None:
    for recipe in RECIPES:
        result = evaluate(ROOT / "pami09", train(ROOT / "pami09", recipe=recipe))
        print(f"pami09 test, {recipe} recipe", result.format(), sep="\n")


def sport_events() -> None:
    splits = (public_split(ROOT / "sport_events", seed) for seed in range(5))
    results = [score_examples(test, fit_classifier(training)) for training, test in splits]
    accuracies = [result.to_record()["summary"]["accuracy"] for result in results]
    print(f"sport_events, seeds 0 to 4: {np.round(accuracies, 1)}, mean {np.mean(accuracies):.1f}")


def shipped() -> None:
    classifier, reader = SportClassifier.load(), SceneReader()
    print("shipped classifier, pami09 test", evaluate(ROOT / "pami09", classifier).format(), sep="\n")
    known = [path for path, _ in public_split(ROOT / "sport_events")[1]]
    turned_away = ~classifier.recognises(describe(reader, known, ["photo"])["photo"])
    print(f"turned away: {turned_away.sum()} of {len(known)} sport_events test photos")
    photos = everyday_photos(ROOT)[1]
    named = np.compress(classifier.recognises(describe(reader, photos, ["photo"])["photo"]), photos)
    right = sum(shows_known_equipment(reader, path) for path in named)
    print(f"given a sport: {len(named)} of {len(photos)} COCO photos, {right} with a tennis racket or a snowboard")


def silhouettes() -> None:
    """The main player as the detector finds it; no player counts as 0."""
    for recipe in RECIPES:
        reader, overlaps = SceneReader(recipe, max_players=1), []
        for path, truth in true_masks():
            players = reader(read_photo(path)).players
            mask = players[0].silhouette(truth.shape) if players else np.zeros_like(truth)
            overlaps.append((mask & truth).sum() / (mask | truth).sum())
        print(f"silhouette IoU, {recipe} recipe: {np.mean(overlaps):.3f} over {len(overlaps)} masks")


def ellipses() -> None:
    """Coverage of the true masks, counted at their full size."""
    for recipe, options in zip(RECIPES, ({}, {"penalty": AIC_PENALTY}), strict=True):
        fits = ((mask, fit_ellipses(mask, **options).ellipses) for _, mask in true_masks())
        shares, counts = np.transpose([(coverage(monomials(pixel_centres(mask)), fit), len(fit)) for mask, fit in fits])
        print(
            f"coverage, {recipe} recipe: mean {shares.mean():.1%}, least {shares.min():.1%}, "
            f"{np.sum(shares >= 0.9)} of {len(shares)} masks at 90% or more, {counts.mean():.1f} ellipses"
        )


def key_points() -> None:
    """From labelled boxes, and from the detected box that overlaps each most; under IoU 0.5 all points are missed."""
    readers = {recipe: SceneReader(recipe) for recipe in RECIPES}
    found: dict[str, list[np.ndarray]] = {"default recipe": [], "paper recipe": [], "default recipe, detected": []}
    truth, scene = [], None
    for person in read_people(ROOT / "people" / "keypoints_val.json", ROOT / "people" / "photos"):
        truth.append(person.key_points)
        for recipe, reader in readers.items():
            found[f"{recipe} recipe"].append(reader(person.photo).player(person.box).key_points[:, :2])
        if scene is None or scene.photo is not person.photo:
            scene = readers["default"](person.photo)
        seen = scene.detections
        boxes = seen.boxes[(seen.names == "person") & (seen.scores >= PERSON_THRESHOLD)]
        overlaps = box_iou(torch.tensor(boxes), torch.tensor(person.box[None]).float()).numpy()
        matched = overlaps.max(initial=0) >= 0.5
        points = scene.player(boxes[overlaps.argmax()]).key_points[:, :2] if matched else np.full((17, 2), np.nan)
        found["default recipe, detected"].append(points)
    for name, rows in found.items():
        print(f"key points within 12 pixels, {name}: {key_point_accuracy(np.array(rows), np.array(truth)):.1f}%")


def speed() -> None:
    """Wall time, with the models loaded. Analysis runs from the file to the numbers."""
    times = [_milliseconds(fit_ellipses, mask) for _, mask in true_masks()]
    _report(f"ellipse fit, {len(times)} masks", times)
    analyzer, photos = SportsAnalyzer(), [path for path, _ in public_split(ROOT / "pami09")[1][::7]]
    analysis = analyzer(photos[0])
    times = [_milliseconds(lambda path: analyzer(path).to_record(), path) for path in photos]
    _report(f"whole analysis, {len(times)} photos, {torch.get_num_threads()} threads", times)
    _report("drawing the sheet", [_milliseconds(analysis.draw) for _ in range(3)])


def _milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def _report(name: str, times: list[float]) -> None:
    print(f"{name}: median {np.median(times):.0f} ms, mean {np.mean(times):.0f}, slowest {max(times):.0f}")


if __name__ == "__main__":
    accuracy = [pami09, sport_events, shipped, silhouettes, ellipses, key_points]
    parts = {part.__name__: part for part in [*accuracy, speed]}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    names = parser.parse_args().parts
    if unknown := set(names) - set(parts):
        parser.error(f"unknown part {unknown.pop()}; the parts are {', '.join(parts)}")
    for part in [parts[name] for name in names] or accuracy:
        part()
