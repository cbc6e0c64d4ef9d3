"""Train the two shipped sports models again, from the data sets in $DETECTRON2_DATASETS.

    python tools/train_sports_weights.py uniondet_d2/weights --overwrite

It reads the folders pami09, sport_events and people, which docs/sports.md describes.
"""

import argparse
from pathlib import Path

import numpy as np

from uniondet_d2.data.builtin import datasets_root
from uniondet_d2.data.photos import photo_digest
from uniondet_d2.outputs import check_outputs
from uniondet_d2.sports.body.head import SHIPPED_BODY_HEAD
from uniondet_d2.sports.body.people import read_people
from uniondet_d2.sports.body.training import train_body_head
from uniondet_d2.sports.naming.classifier import SHIPPED_CLASSIFIER, SportClassifier
from uniondet_d2.sports.naming.copies import without_copies
from uniondet_d2.sports.naming.datasets import public_split
from uniondet_d2.sports.naming.features import extract_features
from uniondet_d2.sports.naming.folders import split_examples
from uniondet_d2.sports.naming.look_alikes import everyday_photos, shows_known_equipment
from uniondet_d2.sports.naming.training import fit_classifier
from uniondet_d2.sports.scene import SceneReader

PHOTOS_PER_EVENT = 40
"""The training photos of each sport in `sport_events`: about as many as PAMI'09 has."""
LOOK_ALIKE_SLACK = 0.1
"""An everyday photo whose similarity falls short of passing for a sport by no more than this is a look-alike too."""


def build_classifier(root: Path) -> SportClassifier:
    """Train the classifier of the 13 shipped sports.

    Args:
        root: the folder of the data sets.

    Returns:
        The classifier, with its look-alikes.
    """
    pami_train, pami_test = public_split(root / "pami09")
    events_train, _ = public_split(root / "sport_events")
    events_train, _ = split_examples(events_train, train_per_class=PHOTOS_PER_EVENT)
    classifier = fit_classifier(without_copies(pami_train, pami_test) + events_train)
    photos, _ = everyday_photos(root)
    return add_look_alikes(classifier, photos)


def add_look_alikes(classifier: SportClassifier, photos: list[Path]) -> SportClassifier:
    """Teach a classifier to turn away the everyday photos that it takes for a sport.

    Until it is shown some, skiing, baseball and riding pass for snowboarding, cricket and polo.

    Args:
        classifier: trained on the sports alone.
        photos: everyday photos, without labels.

    Returns:
        A classifier whose outsiders are the photos that pass, or nearly pass, and show no known equipment.
    """
    reader = SceneReader()
    features = extract_features(reader, photos, ["photo"])["photo"]
    passing = np.flatnonzero(classifier.recognises(features, slack=LOOK_ALIKE_SLACK))
    look_alikes = [index for index in passing if not shows_known_equipment(reader, photos[index])]
    digests = [photo_digest(photos[index]) for index in look_alikes]
    return classifier.with_outsiders(features[look_alikes], digests)


def main() -> None:
    """Train the body head and the classifier, and write both to the folder that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path, help="a folder for the two files; uniondet_d2/weights ships them")
    parser.add_argument("--overwrite", action="store_true", help="replace the files there")
    args = parser.parse_args()
    head_file = args.output / SHIPPED_BODY_HEAD.name
    classifier_file = args.output / SHIPPED_CLASSIFIER.name
    check_outputs([head_file, classifier_file], overwrite=args.overwrite)

    root = datasets_root()
    people = read_people(root / "people" / "keypoints_train.json", root / "people" / "photos")
    train_body_head(people).save(head_file)
    build_classifier(root).save(classifier_file)


if __name__ == "__main__":
    main()
