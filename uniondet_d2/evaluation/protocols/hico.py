"""HICO-DET's mAP: the official one (eval_one.m in ywchao/ho-rcnn), and the variant of hitachi-rd-cv/qpic.

A class is one of 600 combinations of a verb and an object class. Both boxes of a detection need an IoU of 0.5 with
a true pair of its class, and AP is taken at 11 points.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...data.dataset import HoiDataset
from ...data.formats.hico_mat import read_present_classes
from ...data.pixels import shift_to_continuous
from ...data.vocabularies.hico import HICO_CLASSES, HICO_RARE, HICO_VOCABULARY
from ..average_precision import build_curves, eleven_point_ap
from ..grouping import group_positions
from ..matching import match_pairs
from ..results import APTable, Results
from ..triplets import Triplets

CLASS_NAMES = [f"{verb} {object_name}" for verb, object_name in HICO_CLASSES]
"""The 600 classes in their official order, named like "ride bicycle"."""

CLASS_ACTIONS = np.array([HICO_VOCABULARY.action_index(verb) for verb, _ in HICO_CLASSES])
"""(600,) the verb of each class, as an index into the vocabulary's actions."""

CLASS_OBJECTS = np.array([HICO_VOCABULARY.object_index(object_name) for _, object_name in HICO_CLASSES])
"""(600,) the object of each class, as an index into the vocabulary's objects."""

CLASSES_OF_OBJECT = list(group_positions(CLASS_OBJECTS, len(HICO_VOCABULARY.objects)))
"""For each of the 80 objects in COCO's order, its classes. They are consecutive."""

_RARE_NAMES = [name for index, name in enumerate(CLASS_NAMES) if index in HICO_RARE]
_NON_RARE_NAMES = [name for index, name in enumerate(CLASS_NAMES) if index not in HICO_RARE]

# QPIC's evaluator keeps only this many of a photo's best detections.
_QPIC_DETECTIONS_PER_PHOTO = 100
# It takes an intersection that is only one pixel wide or high for none.
_QPIC_MIN_SIDE = 1


def hico_classes(triplets: Triplets) -> np.ndarray:
    """Find the class of each row among the 600.

    Args:
        triplets: N rows in HICO-DET's vocabulary.

    Returns:
        (N,) positions in `CLASS_NAMES`; -1 for a row whose verb and object form no class.
    """
    # The extra last column is what the object index -1, for no object, picks.
    class_table = np.full((len(HICO_VOCABULARY.actions), len(HICO_VOCABULARY.objects) + 1), -1)
    class_table[CLASS_ACTIONS, CLASS_OBJECTS] = np.arange(len(HICO_CLASSES))
    return class_table[triplets.actions, triplets.objects]


def score_hico(dataset: HoiDataset, detections: Triplets) -> Results:
    """Score detections as the official program does.

    In the Default setting every photo counts for every class. In the Known Object setting a class is scored only
    on the photos that contain its object.

    Args:
        dataset: a split of HICO-DET. The Known Object setting also needs its image-level labels, anno.mat.
        detections: in the data set's vocabulary.

    Returns:
        The tables "default" and, if anno.mat is there, "known_object"; for each, the mAP over all classes, over
        the rare ones and over the others.
    """
    classes = hico_classes(detections)
    has_class = classes >= 0
    results = _empty_results("hico", dataset, detections, classes)
    matches = match_pairs(detections, classes, results.truth, results.truth_classes)
    _add_setting(results, "default", has_class, classes, matches)

    if dataset.image_labels is None or not dataset.image_labels.is_file():
        file = dataset.image_labels or "anno.mat"
        results.notes.append(f"No Known Object figures: they need the image-level labels in {file}, which is missing.")
        return results
    photo_names = [Path(record["file_name"]).name for record in dataset.records]
    class_in_photo = read_present_classes(dataset.image_labels, photo_names)
    # A photo contains an object if it is labelled with any class of that object.
    object_in_photo = np.array([class_in_photo[members].any(axis=0) for members in CLASSES_OF_OBJECT])
    object_is_present = object_in_photo[detections.objects, detections.photos]
    _add_setting(results, "known_object", has_class & object_is_present, classes, matches)
    return results


def score_hico_as_qpic(dataset: HoiDataset, detections: Triplets) -> Results:
    """Score detections as QPIC's evaluator does, for comparison with the papers that use it.

    It differs from the official program in four ways: it keeps 100 detections a photo, drops the photos without
    pairs, reads detected boxes as 1-based inclusive, and counts a one-pixel overlap as none.

    Args:
        dataset: a split of HICO-DET.
        detections: in the data set's vocabulary.

    Returns:
        The table "default", and the mAP over all classes, over the rare ones and over the others.
    """
    classes = hico_classes(detections)
    results = _empty_results("hico-qpic", dataset, detections, classes)

    counted = np.zeros(len(detections), bool)
    rows_by_photo = group_positions(detections.photos, len(dataset.records))
    for record, photo_rows in zip(dataset.records, rows_by_photo, strict=True):
        if record["interactions"]:
            rows = photo_rows[classes[photo_rows] >= 0]
            best_first = rows[np.argsort(-detections.scores[rows], kind="stable")]
            counted[best_first[:_QPIC_DETECTIONS_PER_PHOTO]] = True

    # QPIC compares its continuous boxes with the 1-based inclusive ground truth without converting either. Our
    # ground truth has been converted, so the same shift on the detections gives QPIC's overlaps.
    shift = shift_to_continuous(1)
    shifted_detections = replace(
        detections, person_boxes=detections.person_boxes + shift, object_boxes=detections.object_boxes + shift
    )
    matches = match_pairs(shifted_detections, classes, results.truth, results.truth_classes, min_side=_QPIC_MIN_SIDE)
    _add_setting(results, "default", counted, classes, matches)
    results.notes.append("QPIC's variant, not the official metric: 100 detections a photo, photos with pairs only.")
    return results


def _empty_results(protocol: str, dataset: HoiDataset, detections: Triplets, classes: np.ndarray) -> Results:
    """Make results that hold the ground truth but no scores yet, with a note on detections without a class."""
    truth = Triplets.from_records(dataset.records)
    has_class = hico_classes(truth) >= 0
    truth = truth[has_class]
    results = Results(protocol, dataset, detections, truth, hico_classes(truth))
    if not has_class.all():
        results.notes.append(f"Not scored: {int((~has_class).sum()):,} labels that are none of the 600 classes.")
    num_without_class = int((classes < 0).sum())
    if num_without_class:
        results.notes.append(
            f"Not scored: {num_without_class:,} detections whose verb and object are none of the 600 classes."
        )
    return results


def _add_setting(results: Results, setting: str, counted: np.ndarray, classes: np.ndarray, matches: np.ndarray) -> None:
    """Add one setting's table and its three means. The arrays are as for `build_curves`."""
    num_positives = np.bincount(results.truth_classes, minlength=len(CLASS_NAMES))
    curves = build_curves(results.detections, counted, classes, matches, num_positives)
    results.add_table(setting, APTable(CLASS_NAMES, curves, eleven_point_ap))
    suffix = "" if setting == "default" else f"_{setting}"
    results.add_mean(f"mAP_full{suffix}", setting)
    results.add_mean(f"mAP_rare{suffix}", setting, _RARE_NAMES)
    results.add_mean(f"mAP_nonrare{suffix}", setting, _NON_RARE_NAMES)
