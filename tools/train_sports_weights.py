"""`python -m uniondet_d2.sports.rebuild OUTPUT`: train the shipped weights again from $DETECTRON2_DATASETS."""

import argparse
from pathlib import Path

import numpy as np

from uniondet_d2.data.builtin import datasets_root
from uniondet_d2.data.photos import find_photos, read_photo
from uniondet_d2.outputs import check_outputs
from uniondet_d2.sports.body.head import SHIPPED_BODY_HEAD
from uniondet_d2.sports.body.people import read_people
from uniondet_d2.sports.body.training import train_body_head
from uniondet_d2.sports.naming.classifier import SHIPPED_CLASSIFIER, SportClassifier
from uniondet_d2.sports.naming.datasets import public_split
from uniondet_d2.sports.naming.folders import split_examples
from uniondet_d2.sports.naming.training import describe, digest, fit_classifier, without_copies
from uniondet_d2.sports.scene import SceneReader

EVENT_PHOTOS = 40
"""For each sport of `sport_events`: about as many as PAMI'09 has."""
KNOWN_EQUIPMENT = ("tennis racket", "snowboard")


def everyday_photos(root: Path) -> tuple[list[Path], list[Path]]:
    """COCO photos of people: some to find look-alikes in, and others to measure on."""
    photos = find_photos([root / "people" / "photos"])
    return [path for index, path in enumerate(photos) if index % 8 in (2, 4, 6)], photos[::8]


def shows_known_equipment(reader: SceneReader, path: Path) -> bool:
    """Whether a COCO photo is, by the detector's label, of a sport that the shipped classifier knows."""
    found = reader.detect(read_photo(path))
    return bool(np.isin(found.names[found.scores > 0.5], KNOWN_EQUIPMENT).any())


def build_classifier(root: Path) -> SportClassifier:
    events = split_examples(public_split(root / "sport_events")[0], train_per_class=EVENT_PHOTOS)[0]
    classifier = fit_classifier(without_copies(*public_split(root / "pami09")) + events)
    # Skiing, baseball and riding pass for snowboarding, cricket and polo until the classifier is shown some.
    reader, photos = SceneReader(), everyday_photos(root)[0]
    features = describe(reader, photos, ["photo"])["photo"]
    passing = np.flatnonzero(classifier.recognises(features, slack=0.1))
    look_alikes = [index for index in passing if not shows_known_equipment(reader, photos[index])]
    return classifier.with_outsiders(features[look_alikes], [digest(photos[index]) for index in look_alikes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder for the two files; uniondet_d2/weights ships them")
    parser.add_argument("--overwrite", action="store_true", help="replace the files there")
    args, root = parser.parse_args(), datasets_root()
    body, classes = (args.output / shipped.name for shipped in (SHIPPED_BODY_HEAD, SHIPPED_CLASSIFIER))
    check_outputs([body, classes], overwrite=args.overwrite)
    train_body_head(read_people(root / "people" / "keypoints_train.json", root / "people" / "photos")).save(body)
    build_classifier(root).save(classes)


if __name__ == "__main__":
    main()
