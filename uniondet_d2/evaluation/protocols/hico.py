"""HICO-DET's mAP: the official one (ywchao/ho-rcnn), and the variant of hitachi-rd-cv/qpic."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...data.dataset import HoiDataset
from ...data.formats.hico_mat import read_present_classes
from ...data.vocabularies.hico import HICO_CLASSES, HICO_RARE, HICO_VOCABULARY
from ..matching import eleven_point_ap, groups, match_pairs, rank
from ..results import Results, Table
from ..triplets import Triplets

CLASS_NAMES = [f"{verb} {name}" for verb, name in HICO_CLASSES]
CLASS_ACTIONS = np.array([HICO_VOCABULARY.action_index(verb) for verb, _ in HICO_CLASSES])
CLASS_OBJECTS = np.array([HICO_VOCABULARY.object_index(name) for _, name in HICO_CLASSES])
_QPIC_DETECTIONS_PER_PHOTO = 100


def hico_classes(rows: Triplets) -> np.ndarray:
    """Positions in `HICO_CLASSES`; -1 for a row that is none of the 600."""
    table = np.full((len(HICO_VOCABULARY.actions), len(HICO_VOCABULARY.objects) + 1), -1)
    table[CLASS_ACTIONS, CLASS_OBJECTS] = np.arange(len(HICO_CLASSES))
    return table[rows.actions, rows.objects]


def score_hico(dataset: HoiDataset, found: Triplets) -> Results:
    results, classes = _start("hico", dataset, found)
    targets = match_pairs(found, classes, results.truth, results.truth_classes)
    _add_setting(results, "default", classes >= 0, classes, targets)
    if dataset.image_labels is None or not dataset.image_labels.is_file():
        place = dataset.image_labels or "anno.mat"
        results.notes.append(f"No Known Object figures: they need the image-level labels in {place}, which is missing.")
        return results
    present = read_present_classes(dataset.image_labels, [Path(record["file_name"]).name for record in dataset.records])
    known = np.array([present[rows].any(axis=0) for rows in groups(CLASS_OBJECTS, len(HICO_VOCABULARY.objects))])
    _add_setting(results, "known_object", (classes >= 0) & known[found.objects, found.photos], classes, targets)
    return results


def score_hico_as_qpic(dataset: HoiDataset, found: Triplets) -> Results:
    results, classes = _start("hico-qpic", dataset, found)
    counted = np.zeros(len(found), bool)
    for record, rows in zip(dataset.records, groups(found.photos, len(dataset.records)), strict=True):
        if record["interactions"]:
            rows = rows[classes[rows] >= 0]
            counted[rows[np.argsort(-found.scores[rows], kind="stable")[:_QPIC_DETECTIONS_PER_PHOTO]]] = True
    # QPIC takes continuous detections for 1-based inclusive ones, and a one-pixel overlap for none.
    shift = (-1, -1, 0, 0)
    misread = replace(found, person_boxes=found.person_boxes + shift, object_boxes=found.object_boxes + shift)
    targets = match_pairs(misread, classes, results.truth, results.truth_classes, min_side=1)
    _add_setting(results, "default", counted, classes, targets)
    results.notes.append("QPIC's variant, not the official metric: 100 detections a photo, photos with pairs only.")
    return results


def _start(protocol: str, dataset: HoiDataset, found: Triplets) -> tuple[Results, np.ndarray]:
    truth = Triplets.from_records(dataset.records)
    truth = truth[hico_classes(truth) >= 0]
    results, classes = Results(protocol, dataset, found, truth, hico_classes(truth)), hico_classes(found)
    if strays := int((classes < 0).sum()):
        results.notes.append(f"Not scored: {strays:,} detections whose verb and object are none of the 600 classes.")
    return results, classes


def _add_setting(results: Results, name: str, counted: np.ndarray, classes: np.ndarray, targets: np.ndarray) -> None:
    positives = np.bincount(results.truth_classes, minlength=len(CLASS_NAMES))
    curves = rank(results.detections, counted, classes, targets, positives)
    results.add_table(name, Table(CLASS_NAMES, curves, eleven_point_ap))
    suffix = "" if name == "default" else f"_{name}"
    results.add_mean(f"mAP_full{suffix}", name)
    for subset, rare in (("rare", True), ("nonrare", False)):
        members = [label for index, label in enumerate(CLASS_NAMES) if (index in HICO_RARE) == rare]
        results.add_mean(f"mAP_{subset}{suffix}", name, members)
